"""What lowering knows of an expression's value, and arithmetic on the nodes that compute it.

The nodes have no types yet: `inference.py` adds those once the whole body is there.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from threadviz.model import ir
from threadviz.model.source import NOWHERE, Span

Code = int | ir.Expr
"""An `int64` of the body: the number itself where it is known."""


@dataclass(frozen=True)
class Const:
    """Known at compile time: a number, but also a module, a type or a function. `literal` means spelled out here."""

    value: Any
    literal: bool = False
    span: Span = field(default=NOWHERE, compare=False)


class Operand(NamedTuple):
    """A number that a note shows in place of the characters from `start` to `end` of its text."""

    start: int
    end: int
    code: ir.Expr


class Formula(NamedTuple):
    """What a call such as `cuda.grid(1)` stands for, spelled out for a note."""

    text: str
    operands: tuple[Operand, ...]


@dataclass(frozen=True)
class Scalar:
    """A number that is known only at run time."""

    code: ir.Expr
    formula: Formula | None = None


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
    at: Callable[[ir.Local], "Value"]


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


def map_code(value: Value, change: Callable[[ir.Expr], ir.Expr]) -> Value:
    """The same value, with each piece of run-time code put through `change`."""

    def one(code: Code) -> Code:
        return code if isinstance(code, int) else change(code)

    def axis(entry: Code | Along) -> Code | Along:
        return Along(entry.axis, one(entry.start), one(entry.step)) if isinstance(entry, Along) else one(entry)

    match value:
        case Scalar(code):
            return Scalar(change(code))
        case Items(items, fields):
            return Items(tuple(map_code(item, change) for item in items), fields)
        case Stepped(kind, start, stop, step):
            return Stepped(kind, *(map_code(bound, change) for bound in (start, stop, step)))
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


def as_node(code: Code) -> ir.Expr:
    return ir.integer(code) if isinstance(code, int) else code


def binary(op: str, left: Code, right: Code) -> ir.Expr:
    return ir.BinaryOp(op, as_node(left), as_node(right))


def compare(op: str, left: Code, right: Code) -> ir.Expr:
    return ir.Compare(op, as_node(left), as_node(right))


def negated(condition: bool | ir.Expr) -> ir.Expr:  # noqa: FBT001 - a condition that is known, and no option
    if isinstance(condition, bool):
        return ir.FALSE if condition else ir.TRUE
    return ir.UnaryOp("not", condition)


def intrinsic(name: str, *arguments: Code) -> ir.Expr:
    return ir.Intrinsic(name, tuple(map(as_node, arguments)))


def cast(value: Code, dtype: ir.Type) -> ir.Expr:
    return ir.Cast(as_node(value), type=dtype)


def pair_of(pair: ir.Expr) -> "Items":
    """The two numbers of a variable that holds a pair."""
    return Items(tuple(Scalar(ir.TupleItem(pair, ir.integer(position))) for position in range(2)))


def _as_int64(number: int) -> int:
    """The number wrapped round, as the body's own arithmetic would give it."""
    return (number + 2**63) % 2**64 - 2**63


def add(left: Code, right: Code) -> Code:
    if isinstance(left, int) and isinstance(right, int):
        return _as_int64(left + right)
    return left if right == 0 else right if left == 0 else binary("+", left, right)


def multiply(left: Code, right: Code) -> Code:
    if isinstance(left, int) and isinstance(right, int):
        return _as_int64(left * right)
    if 0 in (left, right):
        return 0
    return left if right == 1 else right if left == 1 else binary("*", left, right)


def either(left: Code, right: Code) -> Code:
    """The status of two axes together."""
    if isinstance(left, int) and isinstance(right, int):
        return left | right
    return left if right == 0 else right if left == 0 else binary("|", left, right)


def steps_between(start: Code, stop: Code, step: Code) -> Code:
    """The length of a range, whose step is not 0."""
    if isinstance(start, int) and isinstance(stop, int) and isinstance(step, int):
        return max(-((start - stop) // step), 0)
    if step == 1:
        return intrinsic("greater", binary("-", stop, start), 0)
    return intrinsic("greater", ir.UnaryOp("-", binary("//", binary("-", start, stop), step)), 0)
