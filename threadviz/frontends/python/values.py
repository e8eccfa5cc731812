"""What lowering knows of an expression's value, and arithmetic on the body's code.

Code has no effects, and is an atom or in parentheses, so that it can be put anywhere.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

Code = int | str
"""An integer of the body: the number itself where it is known."""

VARIABLE = re.compile(r"\bv\d+\b")


@dataclass(frozen=True)
class Const:
    """Known at compile time: a number, but also a module, a type or a function. `literal` means spelled out here."""

    value: Any
    literal: bool = False


@dataclass(frozen=True)
class Scalar:
    """A number known at run time, whose type Numba infers. `formula` spells out a call such as `cuda.grid(1)`."""

    code: str
    formula: str = ""


@dataclass(frozen=True)
class Items:
    """A tuple."""

    items: tuple["Value", ...]
    fields: tuple[str, ...] = ()


@dataclass(frozen=True)
class Along:
    """An axis of the whole array that a view's `axis` runs along."""

    axis: int
    start: Code = 0
    step: Code = 1


@dataclass(frozen=True)
class ArrayRef:
    """An array or a part of one. `status` is what the subscripts that made it pass on to its accesses."""

    dtype: np.dtype[Any]
    handle: Code
    shape: tuple[Code, ...]
    strides: tuple[Code, ...]
    root: tuple[Code | Along, ...] | None
    """For each axis of the whole array, its subscript or the view's axis. None where that is not known."""
    offset: Code = 0
    status: Code = 0
    contiguous: bool = False
    readonly: bool = False

    @property
    def ndim(self) -> int:
        return len(self.shape)


@dataclass(frozen=True)
class Stepped:
    """A `slice` or a `range`."""

    kind: type
    start: "Value"
    stop: "Value"
    step: "Value"


@dataclass(frozen=True)
class Series:
    """What a loop runs over. `at` lowers the reading of one item."""

    length: Code
    at: Callable[[str], "Value"]


@dataclass(frozen=True)
class Method:
    owner: "Value"
    name: str


@dataclass(frozen=True)
class CudaName:
    """A kernel-side name of `numba.cuda`, such as `atomic.add`, whichever flavour of Numba it came from."""

    path: str


Value = Const | Scalar | Items | ArrayRef | Stepped | Series | Method

NONE = Const(None)


def own_axes(ndim: int) -> tuple[Along, ...]:
    """The `root` of a whole array."""
    return tuple(Along(axis) for axis in range(ndim))


def is_number(value: Value) -> bool:
    return isinstance(value, Scalar) or (
        isinstance(value, Const) and isinstance(value.value, int | float | complex | np.number | np.bool_)
    )


def known_integer(value: Value) -> int | None:
    known = value.value if isinstance(value, Const) else None
    return int(known) if isinstance(known, int | np.integer) and not isinstance(known, bool) else None


def as_value(code: Code) -> Value:
    return Const(code) if isinstance(code, int) else Scalar(code)


def describe(value: Value) -> str:
    """What a message calls it."""
    match value:
        case _ if is_number(value):
            return "a number"
        case ArrayRef():
            return f"a {value.ndim}D array of {value.dtype}"
        case Items():
            return f"a tuple of {len(value.items)}"
        case Stepped():
            return f"a {value.kind.__name__}"
        case Const(None):
            return "None"
        case Const(CudaName(path)):
            return f"`cuda.{path}`"
        case Const(known):
            return f"of type {type(known).__name__}"
    return "a method" if isinstance(value, Method) else "an iterator"


def map_code(value: Value, change: Callable[[str], str]) -> Value:
    """The same value, with each piece of run-time code put through `change`."""

    def one(code: Code) -> Code:
        return change(code) if isinstance(code, str) else code

    def axis(entry: Code | Along) -> Code | Along:
        return Along(entry.axis, one(entry.start), one(entry.step)) if isinstance(entry, Along) else one(entry)

    match value:
        case Scalar(code):
            return Scalar(change(code))
        case Items(items, fields):
            return Items(tuple(map_code(item, change) for item in items), fields)
        case Stepped(kind, start, stop, step):
            return Stepped(kind, *(map_code(part, change) for part in (start, stop, step)))
        case Method(owner, name):
            return Method(map_code(owner, change), name)
        case ArrayRef():
            return replace(
                value,
                handle=one(value.handle),
                shape=tuple(map(one, value.shape)),
                strides=tuple(map(one, value.strides)),
                root=None if value.root is None else tuple(map(axis, value.root)),
                offset=one(value.offset),
                status=one(value.status),
            )
    return value


def _as_int64(number: int) -> int:
    """The number wrapped round, as the body's own arithmetic would give it."""
    return (number + 2**63) % 2**64 - 2**63


def add(left: Code, right: Code) -> Code:
    if isinstance(left, int) and isinstance(right, int):
        return _as_int64(left + right)
    return left if right == 0 else right if left == 0 else f"({left} + {right})"


def multiply(left: Code, right: Code) -> Code:
    if isinstance(left, int) and isinstance(right, int):
        return _as_int64(left * right)
    if 0 in (left, right):
        return 0
    return left if right == 1 else right if left == 1 else f"({left} * {right})"


def either(left: Code, right: Code) -> Code:
    """The status of two axes together."""
    if isinstance(left, int) and isinstance(right, int):
        return left | right
    return left if right == 0 else right if left == 0 else f"({left} | {right})"


def steps_between(start: Code, stop: Code, step: Code) -> Code:
    """The length of a range, whose step is not 0."""
    if isinstance(start, int) and isinstance(stop, int) and isinstance(step, int):
        return len(range(start, stop, step))
    if step == 1:
        return f"greater({stop} - {start}, 0)"
    return f"greater(-(({start} - {stop}) // {step}), 0)"


def display(codes: tuple[Code, ...] | list[str]) -> str:
    """A tuple in the body."""
    return f"({', '.join(map(str, codes))}{',' * (len(codes) == 1)})"
