"""One case of an exercise: its plain values, the check that they fit the starter, and an answer's place in it."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.options import Options, expected_values
from threadviz.analysis.validation import checked_options, checked_unset
from threadviz.api.problem import Problem
from threadviz.api.problem_spec import evaluate_field, launch_for
from threadviz.api.running import read_kernel
from threadviz.backends.arguments import Arguments, read_arguments
from threadviz.model.errors import KernelError, ThreadvizError
from threadviz.model.kernel import Kernel, KernelSource, Space
from threadviz.model.launch import Dim3, as_dim3

LAUNCHER = "launch"
"""A function of this name is an answer's launcher, whatever it does."""

_MANY_TERMS = 10  # inputs for each result; a default tolerance hides no term of a sum that is 100 times as long
_INTEGER_JUNK, _FLOAT_JUNK = -1, -1e30  # the float is so large that it shows through any tolerance

_DECLARATIONS = {
    Space.GLOBAL: re.compile(r"\b__(?:device|managed)__[^;(){}=\[]*\b(\w+)\s*[\[;=]"),
    Space.SHARED: re.compile(r"\b__shared__[^;(){}=\[]*\b(\w+)\s*[\[;]|(\w+)\s*=\s*[\w.]*shared\.array\b"),
}

_FUNCTIONS_OF_SIZES = (
    "args",
    "shared_bytes",
    "constants",
    "tolerance",
    "allow",
    "unset",
    "expect",
    "widths",
    "copied_bytes",
)


@dataclass(frozen=True)
class Case:
    """An exercise's problem at one set of sizes. `problem` holds plain values, and no function of the sizes."""

    exercise: Problem
    sizes: dict[str, int]
    problem: Problem

    @classmethod
    def of(cls, exercise: Problem, sizes: dict[str, int], launch: tuple[Any, Any] | None = None) -> "Case":
        return cls.unchecked(exercise, sizes, launch).checked()

    @classmethod
    def unchecked(cls, exercise: Problem, sizes: dict[str, int], launch: tuple[Any, Any] | None = None) -> "Case":
        grid, block = launch or launch_for(exercise, sizes=sizes)
        known = {**sizes, "block": as_dim3(block, "block")}
        values = {field: evaluate_field(exercise, field, known) for field in _FUNCTIONS_OF_SIZES}
        return cls(exercise, sizes, replace(exercise, grid=grid, block=block, sizes=None, ranges=None, **values))

    def checked(self) -> "Case":
        """This case, with `allow` as a tuple of rules, or a `KernelError` that says which of its options is wrong."""
        problem = self.problem
        options = Options(problem.expect, problem.tolerance, problem.allow, problem.widths, problem.copied_bytes)
        try:
            if not isinstance(problem.expect, Mapping) or not problem.expect:
                raise KernelError("expect must give a dict of the right values by array name, and does not.")
            shapes = {array.name: array.shape for array in self.arguments().arrays}
            try:  # most options name only arguments, and then the kernel need not be lowered
                options = checked_options(options, dict.fromkeys(shapes, Space.GLOBAL))
            except KernelError:
                options = checked_options(options, self._starter_arrays())
            if problem.unset:
                checked_unset(problem.unset, dict.fromkeys(self.argument_names(), Space.GLOBAL))
            for name in shapes.keys() & problem.expect.keys():
                expected_values(name, problem.expect[name], shapes[name])
        except KernelError as error:
            raise KernelError(f"The exercise cannot be checked for {self.sizes}: {error}") from None
        return self.changed(allow=options.allow, args=self._with_junk())

    @property
    def is_pictured(self) -> bool:
        """Whether these are the problem's own sizes."""
        return self.sizes == self.exercise.sizes

    @property
    def spelled(self) -> str:
        return ", ".join(f"{name} = {size:,}" for name, size in self.sizes.items())

    @property
    def block(self) -> Dim3:
        return as_dim3(self.problem.block, "block")

    @property
    def threads(self) -> int:
        return math.prod(as_dim3(self.problem.grid, "grid")) * math.prod(self.block)

    @property
    def kernel_name(self) -> str:
        return read_kernel(self.problem.kernel).name.partition("<")[0]

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        return read_kernel(self.problem.kernel).parameters

    @cached_property
    def values(self) -> dict[str, Any]:
        """All that an answer can be given: the arguments by the starter's names for them, and the other sizes."""
        arguments = dict(zip(self.parameters, self.problem.args, strict=False))
        return arguments | {name: size for name, size in self.sizes.items() if name not in arguments}

    @property
    def launcher(self) -> str:
        """The signature that a task suggests for a launcher."""
        return f"`{LAUNCHER}({', '.join(self.values)})`"

    @property
    def array_names(self) -> list[str]:
        """The starter's parameters that are given an array."""
        return [name for name, value in self.values.items() if getattr(value, "ndim", 0)]

    @property
    def zeroed(self) -> list[str]:
        """The expected arrays that start as zeros, so that a kernel may just add to them."""
        starts = {name: self.values.get(name) for name in self.problem.expect if name not in self.problem.unset}
        return [name for name, start in starts.items() if isinstance(start, np.ndarray) and not start.any()]

    @property
    def may_hide_a_loss(self) -> bool:
        """Whether the results may be right though an input is lost: it may be a zero, or one of very many terms."""
        arrays = (self.values[name] for name in self.array_names if name not in (*self.problem.unset, *self.zeroed))
        inputs = [each for each in arrays if isinstance(each, np.ndarray) and each.dtype.kind in "biufc"]
        if not inputs or self.problem.tolerance or not all(each.all() and each.itemsize > 2 for each in inputs):
            return True
        fewest_results = min(self.expected(name).size for name in self.problem.expect)
        return max(each.size for each in inputs) >= _MANY_TERMS * fewest_results

    def is_input(self, name: str) -> bool:
        """Whether an argument is an array that starts out with data in it."""
        given = self.values.get(name)
        if not isinstance(given, np.ndarray) or given.dtype.kind not in "biufc" or name in self.problem.unset:
            return False
        return len(np.unique(given)) > 1 if name in self.problem.expect else bool(given.any())

    def expected(self, name: str) -> NDArray[Any]:
        """An array's target, in the array's shape. Nothing is run for this, since a starter need not compile."""
        wanted = self.problem.expect[name]
        return expected_values(name, wanted, tuple(getattr(self.values.get(name), "shape", np.shape(wanted))))

    def width(self, name: str) -> int | None:
        """The length of an array's rows."""
        shape: tuple[int, ...] = getattr(self.values.get(name), "shape", ())
        return (self.problem.widths or {}).get(name) or (shape[-1] if len(shape) == 2 else None)

    def with_kernel(self, kernel: KernelSource, order: Sequence[str] | None = None) -> "Case":
        """The case for an answer's kernel, which takes the `values` of these names. By default, see `_order_for`."""
        problem, order = self.problem, order or self._order_for(kernel)
        words = set(re.findall(r"\w+", kernel.listing.text))
        answered = self.changed(
            kernel=kernel,
            args=tuple(self.values[name] for name in order),
            constants={name: value for name, value in (problem.constants or {}).items() if name in words},
        )
        # Arrays that are arguments match as their parameters do, and the others by name.
        arrays = list(answered.lowered_arrays())
        is_in_order = list(order) == [*self.parameters[: len(order)], *order[len(self.parameters) :]]
        passed = self.argument_names() if is_in_order else [name for name in order if name in self.array_names]
        names = {name: name for name in arrays} | dict(zip(passed, arrays, strict=False))
        return answered.changed(
            allow=_renamed_rules(problem.allow, names),
            # No entry of `expect` is dropped, so an answer that lacks the array fails.
            expect={names.get(name, name): value for name, value in problem.expect.items()},
            unset=_renamed(problem.unset, names),
            widths=_renamed(problem.widths, names),
            copied_bytes=_renamed(problem.copied_bytes, names),
        )

    def remark_on_order(self, kernel: KernelSource) -> str:
        """A sentence for a kernel that has the starter's names in other places, and else nothing."""
        if kernel.parameters == self.parameters or sorted(kernel.parameters) != sorted(self.parameters):
            return ""
        return f"Parameters match by position, so `{kernel.name}` is given `({', '.join(self.parameters)})`."

    def _order_for(self, kernel: KernelSource) -> list[str]:
        """Parameters match by position. Further ones are named after sizes, since a C pointer has no length.

        An array in Python knows its shape, so there a kernel may leave out the sizes that come last.
        """
        own, count = self.parameters, len(kernel.parameters)
        further, left_out = kernel.parameters[len(own) :], own[count:]
        may_leave_out = self.sizes.keys() if kernel.language == "python" else set()
        if not (set(left_out) <= may_leave_out and set(further) <= self.sizes.keys()):
            spare = " or ".join(f"`{name}`" for name in self.sizes if name not in own)
            wrong = f"`{kernel.name}` takes ({', '.join(kernel.parameters)}), and should take ({', '.join(own)})."
            raise KernelError(f"{wrong} After those it may take {spare}." if spare else wrong)
        return [*own[:count], *further]

    def _with_junk(self) -> Any:
        """The arguments, with junk in each unset array of numbers, so that no element is right before it is written."""
        junk = {}
        for name in self.problem.unset:
            if isinstance(given := self.values.get(name), np.ndarray):
                junk[id(given)] = junk_for(given, self.expected(name) if name in self.problem.expect else None)
        return tuple(junk.get(id(each), each) for each in self.problem.args) if junk else self.problem.args

    def changed(self, **changes: Any) -> "Case":
        return replace(self, problem=replace(self.problem, **changes))

    def lowered_arrays(self) -> dict[str, Space]:
        """The kernel's arrays by name, the arguments first. This raises if the kernel does not compile."""
        return {array.name: array.space for array in self.lowered().arrays}

    def lowered(self) -> Kernel:
        return read_kernel(self.problem.kernel).lower(self.arguments().types, dict(self.problem.constants or {}))

    def argument_names(self) -> list[str]:
        """The names of the arrays that are arguments. C names one in a struct `m.data`, where Python has `m[1]`."""
        names = [array.name for array in self.arguments().arrays]
        if set(names) <= set(read_kernel(self.problem.kernel).parameters):
            return names
        with suppress(ThreadvizError):
            return list(self.lowered_arrays())[: len(names)]
        return names

    def arguments(self) -> Arguments:
        source = read_kernel(self.problem.kernel)
        return read_arguments(source.name, source.parameters, self.problem.args)

    def _starter_arrays(self) -> dict[str, Space]:
        """A starter need not compile, nor use all that it declares, so its declarations count too."""
        arrays = dict.fromkeys(self.argument_names(), Space.GLOBAL)
        text = read_kernel(self.problem.kernel).listing.text
        for space, declaration in _DECLARATIONS.items():
            arrays |= {found[found.lastindex or 0]: space for found in declaration.finditer(text)}
        with suppress(ThreadvizError):
            arrays |= self.lowered_arrays()
        return arrays


def junk_for(array: NDArray[Any], unlike: NDArray[Any] | None) -> NDArray[Any]:
    """An array like this one, with values that no task leaves, and that differ from those of `unlike`."""
    if array.dtype.kind not in "biufc":
        return array
    junk = np.empty_like(array)
    is_float = array.dtype.kind in "fc"
    junk[...] = max(_FLOAT_JUNK, float(np.finfo(array.dtype).min)) if is_float else np.array(_INTEGER_JUNK)
    if unlike is not None:
        junk[junk == unlike] = 0
    return junk


def _renamed(by_array: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """Entries for the starter's shared arrays are dropped, unless the answer has arrays of those names."""
    return {names[name]: value for name, value in by_array.items() if name in names}


def _renamed_rules(rules: Iterable[str | tuple[str, str]], names: Mapping[str, str]) -> list[str | tuple[str, str]]:
    """The same for the rules of `allow`."""
    kept = (rule for rule in rules if isinstance(rule, str) or rule[1] in names)
    return [rule if isinstance(rule, str) else (rule[0], names[rule[1]]) for rule in kept]
