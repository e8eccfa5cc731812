"""Guessed arguments, in a form that can be shown and changed, and the `Problem` that they make."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.api.problem import Problem
from threadviz.guessing.formulas import evaluate
from threadviz.model.errors import KernelError
from threadviz.model.halves import as_dtype, dtype_named
from threadviz.model.ir import value_type
from threadviz.model.kernel import MAX_AXES, KernelSource
from threadviz.model.launch import MAX_GRID, Dim3
from threadviz.model.limits import require_within

FILLS = "zeros", "ones", "0, 1, 2, ...", "random", "shuffled indices", "lowest value"
"""What an array can hold at the start, as the user sees the choices."""
ZEROS, ONES, COUNT, RANDOM, INDICES, LOWEST = FILLS
SHARED = "shared memory"
"""The name of the setting for the bytes of dynamic shared memory."""

_DTYPES = ("float32", "float64", "int32", "int64", "uint8", "uint32", "uint64", "bool", "complex64", "complex128")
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

    @property
    def is_integer(self) -> bool:
        """Whether it is one whole number, which other formulas can use."""
        return self.fill is None and "int" in self.dtype

    @property
    def dtypes(self) -> list[str]:
        """The types that the user can choose from, in a Python kernel."""
        return sorted({*_DTYPES, self.dtype})

    def meaning(self, name: str) -> str:
        """A word for what the formula gives, in the setting of this name."""
        if self.fill:
            return "shape"
        return "bytes" if name == SHARED else "value"

    def described(self, name: str) -> str:
        """A clause that says what the argument of this name is."""
        if self.fill:
            return f"`{name}` is {self.dtype} ({self.fill}), of shape `{self.formula}`"
        return f"shared memory has `{self.formula}` bytes" if name == SHARED else f"`{name} = {self.formula}`"

    def worked_out(self, name: str, known: Mapping[str, int]) -> str:
        """The argument in a few words, for these values of the names in its formula."""
        numbers = ", ".join(map(str, evaluate(self.formula, known, f"`{name}`")))
        if self.fill:
            return f"{self.dtype}[{numbers}] ({self.fill})"
        return f"{numbers} bytes" if name == SHARED else numbers

    def value(self, name: str, known: Mapping[str, int]) -> Any:
        """The argument, for these values of the names in its formula."""
        return self._array(name, known) if self.fill else self._scalar(name, known)

    def _scalar(self, name: str, known: Mapping[str, int]) -> Any:
        what = "The shared memory" if name == SHARED else f"The value of `{name}`"
        values, integer = evaluate(self.formula, known, what), "int" in self.dtype
        if len(values) != 1 or (integer and not isinstance(values[0], int)):
            raise KernelError(f"{what} must be one whole number." if integer else f"{what} must be one number.")
        if "float" in self.dtype:
            return float(values[0])
        return bool(values[0]) if self.dtype == "bool" else values[0]

    def _array(self, name: str, known: Mapping[str, int]) -> NDArray[Any]:
        what = f"The shape of `{name}`"
        shape, dtype = evaluate(self.formula, known, what), dtype_named(self.dtype)
        if not (0 < len(shape) <= MAX_AXES and all(isinstance(side, int) and side >= 0 for side in shape)):
            raise KernelError(f"{what} must be 1 to {MAX_AXES} whole numbers, none negative, and it is {shape}.")
        size, random = math.prod(shape), np.random.default_rng(0)
        require_within("recorded_bytes", size * (_INDEX_BYTES + dtype.itemsize), f"To make `{name}` takes {{}} bytes")
        if self.fill in (ZEROS, ONES):
            return np.full(shape, as_dtype(self.fill == ONES, dtype))
        if self.fill == LOWEST:
            return np.full(shape, as_dtype(np.iinfo(dtype).min if dtype.kind in "iu" else -np.inf, dtype))
        values: NDArray[Any]
        if self.fill == INDICES:
            values = random.permutation(size).astype(np.int64) % max(evaluate(self.below, known, what)[0], 1)
        elif self.fill == RANDOM and value_type(dtype).kind in "fc":
            values = random.random(size)
        elif self.fill == RANDOM:
            values = random.integers(2 if dtype.kind == "b" else _BYTE_VALUES, size=size)
        else:
            values = np.arange(size)
        return as_dtype(values, dtype).reshape(shape)


@dataclass(frozen=True)
class ParameterType:
    """What a kernel's text says of one parameter."""

    dtype: str
    axes: int
    """0 for a number, and 1 for any pointer."""
    declared: bool
    """Whether a signature gives the dtype. Otherwise it is an integer's if it must be, and else a float's."""

    def overrules(self, dtype: str) -> bool:
        """Whether a value of this other dtype must be converted."""
        return dtype != self.dtype if self.declared else "int" in self.dtype and "int" not in dtype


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
    types: Mapping[str, ParameterType | None] = field(default_factory=dict)
    """The type of each name in `names`, in their order. It is None where the text does not tell."""
    axes: str = "x"
    """The axes that the launch has."""
    unguarded: tuple[str, ...] = ()
    """The sizes that an index runs up to with no guard."""
    ends_inside: Mapping[str, int] = field(default_factory=dict)
    """The values of those sizes and macros with no guard that were chosen to end inside a block."""
    one_block: bool = False
    """Whether the grid is one block because the kernel does not use `blockIdx`."""
    subscript_names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The scalar parameters in each array's subscripts."""
    indirect: tuple[str, ...] = ()
    """The arrays whose subscripts come from data."""

    # The rest comes from host code, where the text has a launch.
    launch_line: int | None = None
    launch_checksum: int = 0
    """It changes with what the host code says of the launch, and not with the kernel."""
    given: tuple[str, ...] = ()
    """What is taken from the host code, and so is no guess: settings, sizes, "grid" and "block"."""
    conditions: tuple[str, ...] = ()
    """What must hold for the host code to come to the launch."""
    copied_in: Mapping[str, str] = field(default_factory=dict)
    """The bytes that are copied to an array before the launch."""
    copied_back: Mapping[str, str] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    """For an array that is passed again, the parameter that had it first."""
    notes: tuple[str, ...] = ()
    """Sentences on where the guess departs from the host code."""

    @property
    def origin(self) -> str:
        """A sentence on where the launch and the arguments come from."""
        if self.launch_line is None:
            return "The launch and the arguments are guessed from the kernel's text."
        where = f", where `{' and '.join(self.conditions)}`" if self.conditions else ""
        guessed = " and ".join(f"the {level}" for level in ("grid", "block") if level not in self.given)
        return f"The launch is from line {self.launch_line}{where}{f', with a guess for {guessed}' if guessed else ''}."

    @property
    def remarks(self) -> tuple[str, ...]:
        """Sentences on how the guess may hide a fault, for a run that shows none."""
        if self.unguarded:
            names = " or ".join(f"`{name}`" for name in self.unguarded)
            return *self.notes, f"No guard on {names} was seen. A size that does not fill whole blocks would need one."
        if self.one_block:
            return *self.notes, "The kernel does not use `blockIdx`, so the guess is one block."
        return self.notes

    def depends_on_launch(self, name: str) -> bool:
        """Whether an array's shape is in terms of the launch. That of any other memory may be, if some is dynamic."""
        setting = self.settings.get(name) or self.settings.get(SHARED)
        return setting is not None and re.search(r"\b(grid|block)Dim\b", setting.formula) is not None

    def changed(self, name: str, **changes: Any) -> "Proposal":
        """A copy in which some fields of one setting are changed."""
        return replace(self, settings={**self.settings, name: replace(self.settings[name], **changes)})

    def problem(self) -> Problem:
        """The guess as a `Problem`, which works out the formulas again for each launch."""

        def args(block: Dim3, **sizes: int) -> Any:
            known = self._known(block, sizes)
            values = {name: self._argument(name, known) for name in self.names}
            for name, first in self.aliases.items():  # one that the user gives another shape or type is its own
                if (values[name].shape, values[name].dtype) == (values[first].shape, values[first].dtype):
                    values[name] = values[first]
            return tuple(values[name] for name in self.names)

        def copied_bytes(block: Dim3, **sizes: int) -> dict[str, int]:
            known = self._known(block, sizes)
            return {name: max(evaluate(each, known, "A copy")[0], 0) for name, each in self.copied_back.items()}

        def unset(block: Dim3, **sizes: int) -> dict[str, NDArray[np.bool_]]:
            known = self._known(block, sizes)
            masks = {name: self._beyond_copy(name, known) for name in self.copied_in}
            return {name: mask for name, mask in masks.items() if mask.any()}

        def shared_bytes(block: Dim3, **sizes: int) -> Any:
            return self.settings[SHARED].value(SHARED, self._known(block, sizes)) if SHARED in self.settings else 0

        return Problem(
            self.kernel,
            lambda block, **sizes: self._grid(block, sizes),
            lambda **sizes: self._block(self._by_own_name(sizes)),
            args,
            sizes={_size_keyword(name): size for name, size in self.sizes.items()},
            name=self.kernel.name,
            shared_bytes=shared_bytes,
            copied_bytes=copied_bytes,
            unset=unset,
            constants=self._macro_values,
            widths=lambda block, **sizes: {
                name: max(evaluate(width, self._known(block, sizes), "A row")[0], 1)
                for name, width in self.widths.items()
            },
        )

    def numbers(self, sizes: Mapping[str, int]) -> dict[str, int]:
        """The value of every name that a formula may use, for these sizes. CUDA's limits do not apply."""
        known = {**self._macro_values(), **sizes}
        known |= sides_of("blockDim", Dim3(*self._block(known)))
        return self._with_settings(known | sides_of("gridDim", Dim3(*evaluate(self.grid, known, "The grid"))))

    def _macro_values(self) -> dict[str, int]:
        return {name: self.settings[name].value(name, {}) for name in self.macros}

    def _by_own_name(self, sizes: Mapping[str, int]) -> dict[str, int]:
        return self._macro_values() | {name: sizes[_size_keyword(name)] for name in self.sizes}

    def _block(self, known: Mapping[str, int]) -> tuple[int, ...]:
        sides = evaluate(self.block, known, "The block")
        return sides if "block" in self.given else tuple(max(side, 1) for side in sides)

    def _grid(self, block: Dim3, sizes: Mapping[str, int]) -> Dim3:
        """A guess keeps within CUDA's limits. The user's own arithmetic is left to meet them."""
        sides = evaluate(self.grid, self._by_own_name(sizes) | sides_of("blockDim", block), "The grid")
        if "grid" in self.given:
            return Dim3(*sides)
        return Dim3(*(min(max(side, 1), most) for side, most in zip(sides, MAX_GRID, strict=False)))

    def _beyond_copy(self, name: str, known: Mapping[str, int]) -> NDArray[np.bool_]:
        """The elements of an array that the copy to it leaves out."""
        setting = self.settings[name]
        shape, (nbytes,) = evaluate(setting.formula, known, "A shape"), evaluate(self.copied_in[name], known, "A copy")
        copied: int = nbytes // dtype_named(setting.dtype).itemsize
        return (np.arange(math.prod(shape)) >= copied).reshape(shape)

    def _known(self, block: Dim3, sizes: Mapping[str, int]) -> dict[str, int]:
        known = self._by_own_name(sizes) | sides_of("blockDim", block) | sides_of("gridDim", self._grid(block, sizes))
        return self._with_settings(known)

    def _with_settings(self, known: dict[str, int]) -> dict[str, int]:
        for name, setting in self.settings.items():
            if setting.is_integer and name != SHARED:
                known[name] = setting.value(name, known)
        return known

    def _argument(self, name: Any, known: Mapping[str, int]) -> Any:
        if isinstance(name, tuple):
            return tuple(self._argument(each, known) for each in name)
        return self.settings[name].value(name, known) if name in self.settings else known[name]


def flattened(names: Any) -> list[str]:
    """The names in an argument, or in a tuple of arguments, from left to right."""
    return [name for each in names for name in flattened(each)] if isinstance(names, tuple) else [names]


def sides_of(name: str, size: Dim3) -> dict[str, int]:
    """The sides of a grid or a block, by the names that formulas use: `blockDim.x` and so on."""
    return {f"{name}.{axis}": side for axis, side in zip("xyz", size, strict=True)}


def _size_keyword(name: str) -> str:
    """What a size is called in the `Problem`, which keeps some names for itself."""
    return f"{name}_" if name in ("grid", "block", "backend") else name
