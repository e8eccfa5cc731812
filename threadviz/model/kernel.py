"""A kernel in the form that both front ends produce and both backends run.

`Kernel.body` is a tree of the nodes in `ir.py`. It holds none of the user's text: names, strings and formats stay in
the tables beside it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from threadviz.model import ir
from threadviz.model.finding import Finding
from threadviz.model.source import Language, Listing, Span

MAX_AXES = 8
INDEX_AXES = 4  # how many subscripts of a faulty access are kept

# What a front end's bounds rule says of an access. Those of several axes are combined with `|`.
INSIDE, WRAPPED, OUTSIDE = 0, 1, 2


class Space(IntEnum):
    """Where an array lives. Global and shared memory are recorded; the others are only checked for bounds."""

    GLOBAL = 0
    SHARED = 1
    LOCAL = 2
    CONSTANT = 3


@dataclass(frozen=True)
class ScalarType:
    dtype: np.dtype[Any]


@dataclass(frozen=True)
class ArrayType:
    dtype: np.dtype[Any]
    ndim: int
    layout: Literal["C", "F", "A"] = "A"


@dataclass(frozen=True)
class TupleType:
    items: tuple["ArgumentType", ...]


ArgumentType = ScalarType | ArrayType | TupleType

NULL_POINTER = ()
"""The argument that gives a C kernel's pointer no array."""


@dataclass(frozen=True, eq=False)
class Array:
    """An array that the kernel can reach. `handle` stands for it in the body; handle 0 is the null pointer.

    An argument has neither `shape` nor `data`. Constant arrays, and global ones that are no argument, have `data`.
    Shared and local arrays have a `shape`, except in dynamic shared memory, where all arrays start at one address.
    """

    name: str
    handle: int
    space: Space
    dtype: np.dtype[Any]
    shape: tuple[int, ...] | None = None
    data: NDArray[Any] | None = None
    struct_elements: int = 1
    """For a C argument that points to structs: how many of its elements make one."""


@dataclass(frozen=True)
class SharedPointer:
    """A variable of the user's that points into dynamic shared memory, or that holds a slice of it.

    Its expressions are constants, or variables of the body whose first value is the one that is meant.
    """

    name: str
    offset: ir.Expr
    """In bytes."""
    dtype: np.dtype[Any] | None
    """Of its elements. None if it can name none: it is moved later, is a parameter, or points to rows or structs."""
    length: ir.Expr | None = None
    """In elements. A C pointer has none."""


def make_handle(number: int, space: Space) -> int:
    """The handle of the `number`-th array, from 1. It holds the space, so that compilers can fold tests of it."""
    return number << 2 | space


Operation = Literal[
    "read",
    "write",
    "atomic",
    "barrier",
    "warp",
    "divide",
    "assert",
    "print",
    "loop",
    "line",
    "assign",
    "branch",
    "index",
]


@dataclass(frozen=True, eq=False)
class Site:
    """One operation in the user's source, with its own `text`, such as `m[x + y * cols]`."""

    op: Operation
    span: Span
    text: str
    dtype: np.dtype[Any] | None = None
    """Of the element that an access moves."""
    axes: int = 0
    """How many subscripts of the whole array an access passes on; 0 where only its byte offset is known."""
    detail: str = ""
    """The message of an `assert`, or the variable that an `assign` sets."""
    operands: tuple[tuple[int, int], ...] = ()
    """For a note: where in `text` each of its operands stands, as (start, end)."""
    format: Callable[[Sequence[Any]], str] | None = None
    """For a `print`: the text, newline included, given the values."""
    alignment: int = 1
    """For an access to a member of a struct: that of the struct, or of one around it, up to `WIDEST_ACCESS`."""
    padding: int = 0
    """The unused bytes after that member, where the struct is copied whole."""
    is_volatile: bool = False


@dataclass(frozen=True, eq=False)
class Kernel:
    """A kernel lowered for one set of argument types and constants."""

    name: str
    language: Language
    listings: tuple[Listing, ...]
    """The kernel's own source first, then that of the device functions which it calls."""
    body: ir.Body
    sites: tuple[Site, ...]
    arrays: tuple[Array, ...]
    """In the order of their handles. The array arguments come first, left to right and into tuples."""
    scalars: tuple[np.dtype[Any], ...]
    """The type that each scalar argument is converted to, in the same order."""
    warnings: tuple[Finding, ...] = ()
    launch_bound: int | None = None
    """The most threads in a block, where `__launch_bounds__` or `launch_bounds=` sets that."""
    shared_opt_in: int | None = None
    """The most bytes of dynamic shared memory, where `cudaFuncSetAttribute` has set that."""
    variable_names: Mapping[str, str] = field(default_factory=dict)
    """The user's names for those variables of the body that may be read before they are set."""
    shared_pointers: tuple[SharedPointer, ...] = ()
    """The names that the kernel gives to parts of dynamic shared memory."""

    @cached_property
    def registers(self) -> tuple[ir.SpecialRegister, ...]:
        """The special registers that the body reads, each once, in the order of their first uses."""
        return tuple(dict.fromkeys(node for node in ir.walk(*self.body) if isinstance(node, ir.SpecialRegister)))

    @cached_property
    def variables(self) -> dict[str, set[ir.Type]]:
        """The types that each variable has, in one place or another."""
        found: dict[str, set[ir.Type]] = {}
        for node in ir.walk(*self.body):
            if isinstance(node, ir.Local):
                found.setdefault(node.name, set()).add(node.type)
        return found

    @cached_property
    def retyped(self) -> frozenset[str]:
        """The variables that hold numbers of different types in different places."""
        return frozenset(name for name, types in self.variables.items() if len(types) > 1)

    def array(self, handle: int) -> Array:
        return self.arrays[(handle >> 2) - 1]

    def where(self, span: Span) -> str:
        """`line 6`, or "line 3 of `helper`" outside the kernel's own listing, and in any header."""
        inside = span.listing == self.listings[0]
        return f"line {span.place}" if inside else f"line {span.line} of `{span.listing.name}`"


class KernelSource(ABC):
    """The user's kernel as a front end has read it, before the types of its arguments are known."""

    name: str
    language: Language
    listing: Listing
    parameters: tuple[str, ...]

    @abstractmethod
    def lower(self, arguments: tuple[ArgumentType, ...], constants: Mapping[str, Any]) -> Kernel:
        """Lower it, or raise `KernelError` or `UnsupportedError`. Every trace calls this, so repeats must be cheap."""
