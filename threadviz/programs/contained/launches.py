"""`kernel<<<...>>>(...)`: turns C's arguments into those of a trace."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from threadviz.api.trace import Trace, result_of
from threadviz.backends.arguments import read_arguments
from threadviz.frontends.cuda_c.ctype import (
    CHAR,
    ArrayOf,
    CType,
    Number,
    Pointer,
    Record,
    element_types,
    holds_pointers,
    numbers_in,
)
from threadviz.frontends.cuda_c.refusal import refusal
from threadviz.model.errors import LaunchError, UnsupportedError
from threadviz.model.kernel import Array, Space
from threadviz.model.marks import Mark, has
from threadviz.model.mask import Bools
from threadviz.model.pointers import pointer_bits
from threadviz.programs.contained import errors
from threadviz.programs.contained.footprint import Footprint
from threadviz.programs.contained.heap import ON_DEVICE, Bytes
from threadviz.programs.contained.ordering import Work
from threadviz.programs.contained.pending import LAUNCH
from threadviz.programs.contained.process import LAUNCH_PREFIX, Process
from threadviz.programs.contained.streams import stream_of
from threadviz.programs.contained.uses import Access

_VARIABLES: Final = ("symbol", "managed")
_SHAPE = 4  # the grid, the block, the shared bytes and the stream come before the kernel's own arguments


def _refusal(process: Process, what: str) -> UnsupportedError:
    return refusal(what, process.call.span)


def _typed(data: Bytes, dtype: np.dtype[Any]) -> NDArray[Any]:
    return data[: data.size - data.size % dtype.itemsize].view(dtype)


class _LaunchArguments:
    """Those of one launch. `arrays` has each pointer with the array that stands for it, in the kernel's order."""

    def __init__(self, process: Process, given: Sequence[Any]) -> None:
        self._process = process
        self.arrays: list[tuple[int, NDArray[Any]]] = []
        types = (argument.type for argument in process.call.arguments[_SHAPE:])
        self.values = tuple(
            self._value(ctype, iter(value if isinstance(value, tuple) else (value,)))
            for ctype, value in zip(types, given, strict=True)
        )

    def _value(self, ctype: CType, words: Iterator[Any]) -> Any:
        match ctype:
            case Number():
                return np.dtype(ctype.name).type(next(words))
            case Pointer():
                return self._array(ctype, next(words))
            case ArrayOf(item, count):
                return tuple(self._value(item, words) for _ in range(count or 0))
            case Record(union=False):
                return tuple(self._value(member.type, words) for member in ctype.fields)
        raise _refusal(self._process, "a union as a kernel's argument")

    def _array(self, ctype: Pointer, pointer: int) -> Any:
        """The whole allocation. One that a GPU cannot reach is copied, so that the map shows what the kernel tried."""
        allocation, offset = self._process.heap.find(pointer)
        data = np.zeros(0, np.uint8) if allocation is None else allocation.data
        unit = next(iter(element_types(ctype)), CHAR)
        array = _typed(data if allocation and allocation.space in ON_DEVICE else data.copy(), np.dtype(unit.name))
        self.arrays.append((pointer, array))
        if allocation is None or offset == 0:
            return array
        if offset % unit.size:
            raise _refusal(self._process, "a kernel's argument that is not aligned for its type")
        return array, offset // unit.size


class HostLauncher:
    def __init__(self) -> None:
        self._changed_statics: set[str] = set()

    def launch(self, process: Process, *arguments: Any) -> None:
        errors.attempt(process, self._launch, *arguments)

    def _launch(self, process: Process, grid: Any, block: Any, shared_bytes: int, handle: int, *given: Any) -> None:
        if process.lasting_error:
            raise errors.CudaError(process.lasting_error)
        stream = stream_of(process, handle, _SHAPE - 1)
        process.pending.catch_up()
        kernel, arguments = (
            process.kernels[process.call.name.removeprefix(LAUNCH_PREFIX)],
            _LaunchArguments(process, given),
        )
        arrays = kernel.lower(read_arguments(kernel.name, kernel.parameters, arguments.values).types, {}).arrays
        passed = {array.name: each for array, each in zip(arrays, arguments.arrays, strict=False)}
        variables, constants = {name: array for name, (_, array) in passed.items()}, {}
        pointers = {name: pointer for name, (pointer, _) in passed.items()}
        for array in arrays[len(passed) :]:
            if array.data is not None and (found := self._variable(process, array)):
                name, ctype, pointers[array.name] = found
                data = process.heap.rest(pointers[array.name], _VARIABLES)
                constants[name] = _typed(data, np.dtype(next(iter(numbers_in(ctype)), CHAR).name)).copy()
                variables[array.name] = _typed(data, array.dtype)
        before = {name: _contents(process, pointer) for name, pointer in pointers.items()}
        try:
            traced = process.journal.launch(
                *(kernel, grid, block, arguments.values),
                shared_bytes=shared_bytes,
                constants=constants,
                variables=variables,
                span=process.call.span,
                quiet=True,
            )
        except LaunchError:
            raise errors.CudaError(errors.INVALID_VALUE) from None
        process.launches += 1
        work = process.pending.ordering.submit(stream, LAUNCH, process.call.span)
        process.pending.printed(work, traced.output)
        own = traced.arrays.keys() - variables.keys()
        self._changed_statics |= {name for name in own if traced[name].writes.any()}
        if any(finding.kind == "assertion" for finding in traced.findings):
            process.lasting_error = errors.ASSERT
        for name, (pointer, _) in passed.items():
            _check_pointer(process, traced, name, pointer)
        _note_uses(process, work, traced, pointers, before)

    def _variable(self, process: Process, array: Array) -> tuple[str, CType, int] | None:
        """The program's own copy of a `__device__` or `__constant__` variable that a kernel uses."""
        name = array.name.partition("#")[0]
        objects = enumerate(process.objects, 1)
        found = [(handle, each.type) for handle, each in objects if each.name == name and each.residence != "host"]
        if len(found) > 1:
            raise _refusal(process, f"two device variables that are both named `{name}`")
        if not found:
            if array.space == Space.GLOBAL and array.name in self._changed_statics:
                raise _refusal(process, f"a kernel's `static` variable `{name}` in a second launch")
            return None
        (handle, ctype), *_ = found
        if holds_pointers(ctype) and process.heap.rest(pointer_bits(handle), _VARIABLES).any():
            raise _refusal(process, f"a pointer that is kept in the device variable `{name}`")
        return name, ctype, pointer_bits(handle)


def _contents(process: Process, pointer: int) -> Bytes | None:
    """A device's allocation before a launch: a copy, where the host may get to see that. None for other memory."""
    allocation, _ = process.heap.find(pointer)
    if allocation is None or allocation.space not in (*ON_DEVICE, "symbol"):
        return None
    return allocation.data.copy() if allocation.space in ("managed", "pinned") else allocation.data


def _note_uses(
    process: Process, work: Work, traced: Trace, pointers: Mapping[str, int], before: Mapping[str, Bytes | None]
) -> None:
    """Tell which bytes the launch touched, so that the host and other streams are free to use the rest."""
    results = result_of(traced).arrays
    for name, pointer in pointers.items():
        if (contents := before[name]) is None or name not in results:  # reads of constant memory are not recorded
            continue
        marks = results[name].marks.ravel()
        written, atomic = has(marks, Mark.WRITTEN), has(marks, Mark.ATOMIC)
        touched: dict[Access, Bools] = {
            "read": has(marks, Mark.READ) & ~written,
            "write": written & ~atomic,
            "atomic": atomic,
        }
        for access, elements in touched.items():
            if footprint := Footprint.of_elements(elements, results[name].dtype.itemsize):
                process.pending.used(work, pointer, f"`{name}`", access, footprint, contents)


def _check_pointer(process: Process, traced: Trace, name: str, pointer: int) -> None:
    """A GPU faults only where a kernel uses a bad pointer."""
    allocation, _ = process.heap.find(pointer)
    if allocation and allocation.space in ON_DEVICE:
        return
    array = traced[name]
    if not (array.oob_reads or array.oob_writes or array.reads.any() or array.writes.any()):
        return
    process.lasting_error = errors.ILLEGAL_ADDRESS
    hint = "Pass a pointer from `cudaMalloc`, and copy the data there first."
    if allocation and allocation.space == "symbol":
        hint = "Use the variable by its name inside the kernel, or pass what `cudaGetSymbolAddress` gives."
    process.found(
        "invalid-pointer",
        f"{process.subject} gives `{name}` a pointer to {process.heap.describe(pointer)}. "
        "A GPU stops the kernel with an illegal memory access.",
        hint,
    )
