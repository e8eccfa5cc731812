"""Guessed arguments, in a form that can be shown and changed, and the `Problem` that they make."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.api.problem import Problem
from threadviz.guessing.formulas import evaluate
from threadviz.model.errors import KernelError
from threadviz.model.kernel import MAX_AXES, KernelSource
from threadviz.model.launch import MAX_GRID, Dim3
from threadviz.model.limits import require_within

ZEROS, ONES, COUNT, RANDOM, INDICES = FILLS = "zeros", "ones", "0, 1, 2, ...", "random", "shuffled indices"
"""What an array can hold at the start, as the user sees the choices."""
SHARED = "shared memory"
"""The name of the setting for the bytes of dynamic shared memory."""

_INDEX_BYTES = 8  # contents are first made as 64-bit numbers, and then converted
_BYTE_VALUES = 256  # random integers stay below this, as pixels do


@dataclass(frozen=True)
class Setting:
    """The guess for one argument or macro."""

    formula: str
    """An array's shape, or else the value, in terms of the sizes."""
    dtype: str = ""
    fill: str | None = None
    """One of `FILLS` for an array, and None for anything else."""
    below: str = "1"
    """The formula for the number that shuffled indices stay below."""


@dataclass(frozen=True, eq=False)
class Proposal:
    """A guessed launch and guessed arguments for one kernel. All but the sizes are formulas."""

    kernel: KernelSource
    names: tuple[Any, ...]
    """The arguments' names, nested as the arguments are."""
    sizes: Mapping[str, int]
    settings: Mapping[str, Setting]
    """The settings for arrays, for scalars that are no size, for `macros`, and for dynamic shared memory."""
    grid: str
    block: str
    macros: tuple[str, ...] = ()
    """The macros that the source leaves undefined."""
    widths: Mapping[str, str] = field(default_factory=dict)
    """The row width at which to draw each flat array that has rows."""
    remarks: tuple[str, ...] = ()
    """Sentences on how the guess may hide a fault."""
    indirect: tuple[str, ...] = ()
    """The arrays whose subscripts come from data."""

    def changed(self, name: str, **changes: Any) -> "Proposal":
        """A copy in which some fields of one setting are changed."""
        return replace(self, settings={**self.settings, name: replace(self.settings[name], **changes)})

    def problem(self) -> Problem:
        """The guess as a `Problem`, which works out the formulas again for each launch."""

        def args(block: Dim3, **sizes: int) -> Any:
            return self._argument(self.names, self._known(block, sizes))

        def shared_bytes(block: Dim3, **sizes: int) -> Any:
            return self._scalar(SHARED, self._known(block, sizes)) if SHARED in self.settings else 0

        return Problem(
            self.kernel,
            lambda block, **sizes: self._grid(block, sizes),
            lambda **sizes: tuple(max(side, 1) for side in evaluate(self.block, self._by_own_name(sizes), "The block")),
            args,
            sizes={_size_keyword(name): size for name, size in self.sizes.items()},
            name=self.kernel.name,
            shared_bytes=shared_bytes,
            constants=lambda: {name: self._scalar(name, {}) for name in self.macros},
            widths=lambda block, **sizes: {
                name: max(evaluate(width, self._known(block, sizes), "A row")[0], 1)
                for name, width in self.widths.items()
            },
        )

    def _by_own_name(self, sizes: Mapping[str, int]) -> dict[str, int]:
        return {name: sizes[_size_keyword(name)] for name in self.sizes}

    def _grid(self, block: Dim3, sizes: Mapping[str, int]) -> Dim3:
        sides = evaluate(self.grid, self._by_own_name(sizes) | sides_of("blockDim", block), "The grid")
        return Dim3(*(min(max(side, 1), most) for side, most in zip(sides, MAX_GRID, strict=False)))

    def _known(self, block: Dim3, sizes: Mapping[str, int]) -> dict[str, int]:
        """The value of every name that a formula may use."""
        known = self._by_own_name(sizes) | sides_of("blockDim", block) | sides_of("gridDim", self._grid(block, sizes))
        for name, setting in self.settings.items():
            if setting.fill is None and "int" in setting.dtype and name != SHARED:
                known[name] = self._scalar(name, known)
        return known

    def _argument(self, name: Any, known: Mapping[str, int]) -> Any:
        if isinstance(name, tuple):
            return tuple(self._argument(each, known) for each in name)
        if name in self.sizes:
            return known[name]
        return self._array(name, known) if self.settings[name].fill else self._scalar(name, known)

    def _scalar(self, name: str, known: Mapping[str, int]) -> Any:
        setting, what = self.settings[name], "The shared memory" if name == SHARED else f"The value of `{name}`"
        values, integer = evaluate(setting.formula, known, what), "int" in setting.dtype
        if len(values) != 1 or (integer and not isinstance(values[0], int)):
            raise KernelError(f"{what} must be one whole number." if integer else f"{what} must be one number.")
        if "float" in setting.dtype:
            return float(values[0])
        return bool(values[0]) if setting.dtype == "bool" else values[0]

    def _array(self, name: str, known: Mapping[str, int]) -> NDArray[Any]:
        setting, what = self.settings[name], f"The shape of `{name}`"
        shape, dtype = evaluate(setting.formula, known, what), np.dtype(setting.dtype)
        if not (0 < len(shape) <= MAX_AXES and all(isinstance(side, int) and side >= 0 for side in shape)):
            raise KernelError(f"{what} must be 1 to {MAX_AXES} whole numbers, none negative, and it is {shape}.")
        size, random = math.prod(shape), np.random.default_rng(0)
        require_within("recorded_bytes", size * (_INDEX_BYTES + dtype.itemsize), f"To make `{name}` takes {{}} bytes")
        if setting.fill in (ZEROS, ONES):
            return np.full(shape, setting.fill == ONES, dtype)
        values: NDArray[Any]
        if setting.fill == INDICES:
            values = random.permutation(size) % max(evaluate(setting.below, known, what)[0], 1)
        elif setting.fill == RANDOM and dtype.kind in "fc":
            values = random.random(size)
        elif setting.fill == RANDOM:
            values = random.integers(2 if dtype.kind == "b" else _BYTE_VALUES, size=size)
        else:
            values = np.arange(size)
        return values.astype(dtype).reshape(shape)


def sides_of(name: str, size: Dim3) -> dict[str, int]:
    """The sides of a grid or a block, by the names that formulas use: `blockDim.x` and so on."""
    return {f"{name}.{axis}": side for axis, side in zip("xyz", size, strict=True)}


def _size_keyword(name: str) -> str:
    """What a size is called in the `Problem`, which keeps some names for itself."""
    return f"{name}_" if name in ("grid", "block", "backend") else name
