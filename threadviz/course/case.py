"""One case of an exercise, and the check that its author's options fit the kernel."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from threadviz.analysis.options import Options, expected_values
from threadviz.analysis.validation import checked_options, checked_unset
from threadviz.api.problem import Problem
from threadviz.api.problem_spec import evaluate_field, launch_for
from threadviz.api.running import read_kernel
from threadviz.backends.arguments import Arguments, read_arguments
from threadviz.model.errors import KernelError, ThreadvizError
from threadviz.model.kernel import Space
from threadviz.model.launch import as_dim3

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
            shapes = {array.name: array.shape for array in self._arguments().arrays}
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
        return self.changed(allow=options.allow)

    def changed(self, **changes: Any) -> "Case":
        return replace(self, problem=replace(self.problem, **changes))

    def lowered_arrays(self) -> dict[str, Space]:
        """The kernel's arrays by name, the arguments first. This raises if the kernel does not compile."""
        lowered = read_kernel(self.problem.kernel).lower(self._arguments().types, dict(self.problem.constants or {}))
        return {array.name: array.space for array in lowered.arrays}

    def argument_names(self) -> list[str]:
        """The names of the arrays that are arguments. C names one in a struct `m.data`, where Python has `m[1]`."""
        names = [array.name for array in self._arguments().arrays]
        if set(names) <= set(read_kernel(self.problem.kernel).parameters):
            return names
        with suppress(ThreadvizError):
            return list(self.lowered_arrays())[: len(names)]
        return names

    def _arguments(self) -> Arguments:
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
