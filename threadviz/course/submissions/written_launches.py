"""The launch in a student's own test, such as a `main`, carried over to an exercise's sizes.

A test makes its own arrays, so it cannot be run for a case. But its grid is a formula of the sizes that it passes to
the kernel, and that formula can be worked out for other sizes.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from threadviz.course.case import Case
from threadviz.guessing.formulas import number_of
from threadviz.guessing.host.values import Buffer, HostLaunch, Value, symbols_in, three_sides
from threadviz.model.errors import KernelError
from threadviz.model.kernel import KernelSource
from threadviz.model.launch import Dim3


def follows_sizes(launch: HostLaunch) -> bool:
    """Whether a launch can be worked out for any arguments, and changes with them."""
    settings = [*three_sides(launch.grid), *three_sides(launch.block), launch.shared_bytes]
    if not all(isinstance(each, str) for each in settings):
        return False
    used, passed = set(symbols_in(*settings)), [size for each in launch.arguments for size in _sizes(each)]
    free = {key for key in passed if key in launch.symbols}
    derived = [size for size in passed if size not in free and set(symbols_in(size)) & used]
    is_known = all(key in launch.symbols and launch.symbols[key].value is not None for key in used - free)
    return bool(used & free) and is_known and not derived


def with_written_launch(kernel: KernelSource, launch: HostLaunch, order: Sequence[str], case: Case) -> Case:
    """The case for a kernel that takes the exercise's values in this order.

    A test on square matrices passes one number for several sizes. The largest of them stands in for it.
    """
    passed: dict[str, int] = {}
    for written, name in zip(launch.arguments, order, strict=False):
        for key, size in _paired(written, case.values[name]):
            passed[key] = max(size, passed.get(key, size))
    known = {key: symbol.value for key, symbol in launch.symbols.items()} | passed

    def number(formula: Value) -> int:
        value = number_of(formula, known) if isinstance(formula, str) else None
        if value is None:
            raise KernelError(f"The launch on line {launch.line} cannot be worked out for {case.spelled}.")
        return int(value)

    grid, block = (Dim3(*map(number, three_sides(size))) for size in (launch.grid, launch.block))
    return case.with_kernel(kernel, order).changed(grid=grid, block=block, shared_bytes=number(launch.shared_bytes))


def _sizes(argument: Value) -> list[str]:
    """The formulas for a number, or for an array's sides and its count of elements."""
    sizes = [*argument.layout.sides.values(), argument.layout.count] if isinstance(argument, Buffer) else [argument]
    return [each for each in sizes if isinstance(each, str)]


def _paired(written: Value, value: Any) -> Iterator[tuple[str, int]]:
    """Each of those formulas, with what it is for the exercise's value."""
    if isinstance(written, str) and isinstance(value, int | np.integer):
        yield written, int(value)
    elif isinstance(written, Buffer):
        shape, layout = np.shape(value), written.layout
        if layout.is_whole and len(layout.sides) == 1:
            shape = (np.size(value),)
        yield from ((side, shape[axis]) for axis, side in layout.sides.items() if axis < len(shape))
        if layout.count:
            yield layout.count, np.size(value)
