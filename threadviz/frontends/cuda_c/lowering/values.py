"""C's values, and its arithmetic on them. Signed integers wrap round, as they do on a GPU."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeVar, cast

import numpy as np

from threadviz.frontends.cuda_c.ctype import (
    BFLOAT16,
    BOOL,
    DOUBLE,
    FLOAT,
    HALVES,
    INT,
    LONG,
    ULONG,
    CType,
    Number,
    Pointer,
)
from threadviz.model import intrinsics, ir
from threadviz.model.halves import as_numbers, bfloat16

_COMPARISONS = {
    **{"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    **{"==": operator.eq, "!=": operator.ne},
}
_PLAIN_SHIFT_COUNTS = range(64)  # those that `ir.BinaryOp` takes
_SAFE_TO_TRUNCATE = 2**31  # a float from 0 up to here gives the same integer on every machine
_EXACT_IN_DOUBLE, _BEYOND_DOUBLE = 2**53, 2**11 - 1  # the second has the bits of a `long` that a `double` may lose


@dataclass(frozen=True)
class CScalar:
    """A number, as the expression that gives it."""

    node: ir.Expr

    @property
    def type(self) -> Number:
        return number_of(self.node.type)

    @property
    def literal(self) -> int | float | None:
        """The number's value, if that is known. A `bool` is 0 or 1."""
        if not isinstance(self.node, ir.Immediate):
            return None
        value = self.node.value
        assert not isinstance(value, complex)
        return int(value) if isinstance(value, bool) else value


@dataclass(frozen=True)
class Address:
    """A pointer: an array's handle, and bytes from its start. Both are `long`."""

    handle: CScalar
    offset: CScalar


@dataclass(frozen=True)
class Composite:
    """A struct, as its numbers and pointers by byte offset. With none, it is the value of a `void` expression."""

    leaves: dict[int, CScalar | Address]


class Slot(NamedTuple):
    """Where a scalar lies in a value. A pointer has two slots at one byte offset: its handle, and its own offset."""

    offset: int
    is_handle: bool = False

    def moved(self, distance: int) -> "Slot":
        return Slot(self.offset + distance, self.is_handle)


Value = CScalar | Address | Composite
AnyValue = TypeVar("AnyValue", bound=Value)
NOTHING = Composite({})


# Constants


@cache
def dtype_of(number: Number) -> ir.Type:
    return np.dtype(number.name)


def number_of(dtype: ir.Type) -> Number:
    return BFLOAT16 if dtype == ir.BFLOAT16 else Number(dtype.kind, dtype.itemsize)


def literal(value: int | float, ctype: Number = LONG) -> CScalar:
    """The constant that `value` becomes in this type: rounded for a float, and wrapped round for an integer."""
    dtype = dtype_of(ctype)
    if ctype == BOOL:
        value = bool(value)
    elif ctype.kind == "f":
        with np.errstate(over="ignore"):
            value = as_numbers(bfloat16(value)).item() if ctype == BFLOAT16 else float(dtype.type(value))
    else:
        count = 1 << 8 * ctype.size
        lowest = -count // 2 if ctype.kind == "i" else 0
        value = (int(value) - lowest) % count + lowest
    return CScalar(ir.Immediate(value, type=dtype))


def bytes_of(constant: CScalar) -> bytes:
    """A constant as it lies in memory."""
    assert constant.literal is not None
    dtype = constant.node.type
    return (bfloat16(constant.literal) if dtype == ir.BFLOAT16 else np.array(constant.literal, dtype)).tobytes()


def start_of(handle: int) -> Address:
    """The pointer to the first byte of an array."""
    return Address(literal(handle), literal(0))


NULL = start_of(0)


def zero(ctype: Number | Pointer) -> CScalar | Address:
    return literal(0, ctype) if isinstance(ctype, Number) else NULL


# Taking values apart


def leaves_of(value: Value, offset: int = 0) -> dict[int, CScalar | Address]:
    """The numbers and pointers of a value that starts at `offset`, by byte offset."""
    if isinstance(value, Composite):
        return {offset + at: leaf for at, leaf in value.leaves.items()}
    return {offset: value}


def from_leaves(leaves: dict[int, CScalar | Address], ctype: CType) -> Value:
    return leaves[0] if isinstance(ctype, Number | Pointer) else Composite(leaves)


def slots_of(value: Value) -> dict[Slot, CScalar]:
    """The scalars of a value, with two for each pointer."""
    slots = {}
    for at, leaf in leaves_of(value).items():
        if isinstance(leaf, CScalar):
            slots[Slot(at)] = leaf
        else:
            slots[Slot(at)], slots[Slot(at, is_handle=True)] = leaf.offset, leaf.handle
    return slots


def from_slots(slots: dict[Slot, CScalar], ctype: CType) -> Value:
    leaves: dict[int, CScalar | Address] = {}
    for slot, scalar in slots.items():
        if not slot.is_handle:
            handle = slots.get(Slot(slot.offset, is_handle=True))
            leaves[slot.offset] = scalar if handle is None else Address(handle, scalar)
    return from_leaves(leaves, ctype)


def map_scalars(value: AnyValue, change: Callable[[CScalar], CScalar]) -> AnyValue:
    """A value of the same shape, with each of its scalars put through `change`."""
    changed: Value
    if isinstance(value, CScalar):
        changed = change(value)
    elif isinstance(value, Address):
        changed = Address(change(value.handle), change(value.offset))
    else:
        changed = Composite({at: map_scalars(leaf, change) for at, leaf in leaves_of(value).items()})
    return cast("AnyValue", changed)


# Arithmetic


def intrinsic(name: str, *arguments: CScalar) -> CScalar:
    """A call of one of `model/intrinsics.py`, with the type that is given there."""
    return CScalar(intrinsics.call(name, *(each.node for each in arguments)))


def convert(value: CScalar, target: Number) -> CScalar:
    source, known = value.type, value.literal
    if source == target:
        return value
    if source in HALVES and target != FLOAT:
        return _from_half(value, target)
    if target == BFLOAT16 and source in (LONG, ULONG):
        return convert(_rounded_to_odd(value), target)
    truncates = source.kind == "f" and target.kind in "iu"
    if known is not None and (not truncates or 0 <= known < _SAFE_TO_TRUNCATE):
        return literal(known, target)
    if target == BOOL:
        return binary("!=", value, literal(0, source))
    if truncates and target.size < INT.size:  # nvcc saturates at 32 bits, and then keeps the low ones
        value = convert(value, Number(target.kind, INT.size))
    return CScalar(ir.Cast(value.node, type=dtype_of(target)))


def reinterpreted(value: CScalar, target: Number) -> CScalar:
    """The same bits, as another type of that size."""
    if value.type == target or (value.type.kind in "iu" and target.kind in "iu"):
        return convert(value, target)
    if value.literal is not None:
        number = as_numbers(np.frombuffer(bytes_of(value), dtype_of(target))).item()
        if number == number and value.literal == value.literal:  # a constant does not keep the bits of a NaN
            return literal(number, target)
    return CScalar(ir.Bitcast(value.node, type=dtype_of(target)))


def widened(value: CScalar) -> CScalar:
    """A float of 16 bits as a `float`, in which all arithmetic on it is done. Any other number stays as it is."""
    return convert(value, FLOAT) if value.type in HALVES else value


def _from_half(value: CScalar, target: Number) -> CScalar:
    """Unlike a `float`, it saturates at the ends of even the narrowest integers."""
    value = widened(value)
    if target.kind in "iu" and target.size < INT.size:
        limits = np.iinfo(dtype_of(target))
        value = intrinsic("lesser", convert(value, INT), literal(limits.max, INT))
        value = intrinsic("greater", value, literal(limits.min, INT))
    return convert(value, target)


def _rounded_to_odd(integer: CScalar) -> CScalar:
    """An integer of 64 bits as a `double`, in such a way that a second rounding gives what a single one would."""
    if integer.literal is not None and abs(integer.literal) < _EXACT_IN_DOUBLE:
        return convert(integer, DOUBLE)
    beyond = literal(_BEYOND_DOUBLE, integer.type)
    sticky = binary("|", integer, binary("+", binary("&", integer, beyond), beyond))
    is_exact = binary("<", intrinsic("fabs", convert(integer, DOUBLE)), literal(_EXACT_IN_DOUBLE, DOUBLE))
    return convert(select(is_exact, integer, binary("&", sticky, unary("~", beyond))), DOUBLE)


def unary(op: str, value: CScalar) -> CScalar:
    """`+`, `-` or `~` of a promoted number, or `!` of a `bool`."""
    if op == "+":
        return value
    if op == "!":
        return negation(value) if value.literal is None else literal(not value.literal, BOOL)
    if value.type in HALVES:
        return convert(unary(op, widened(value)), value.type)
    if value.type.kind == "f":
        return CScalar(ir.UnaryOp("-", value.node, type=value.node.type))
    return binary("-", literal(0, value.type), value) if op == "-" else binary("^", value, literal(-1, value.type))


def negation(condition: CScalar) -> CScalar:
    return CScalar(ir.UnaryOp("not", condition.node, type=ir.BOOL))


def binary(op: str, left: CScalar, right: CScalar) -> CScalar:
    """The operands have one type, except in a shift. Whoever divides integers checks the divisor first."""
    if left.type in HALVES:  # a `float` has over twice the digits, so to round its result again does no harm
        result = binary(op, widened(left), widened(right))
        return result if op in _COMPARISONS else convert(result, left.type)
    if op in _COMPARISONS:
        if left.literal is not None and right.literal is not None:
            return literal(_COMPARISONS[op](left.literal, right.literal), BOOL)
        return CScalar(ir.Compare(op, left.node, right.node))
    if op in ("<<", ">>"):
        return _shifted(op, left, right)
    if op in ("/", "%") and left.type.kind != "f":
        return _divided(op, left, right)
    if op in ("+", "-", "*") and left.type == LONG:  # only an unsigned 64-bit result is sure to wrap round
        return convert(operation(op, convert(left, ULONG), convert(right, ULONG)), LONG)
    return operation(op, left, right)


def operation(op: str, left: CScalar, right: CScalar) -> CScalar:
    """The operator as `ir.BinaryOp` defines it, which is not always as C does."""
    return CScalar(ir.BinaryOp(op, left.node, right.node, type=left.node.type))


def _divided(op: str, left: CScalar, right: CScalar) -> CScalar:
    """C rounds towards zero, which for unsigned numbers is the same as rounding down."""
    if left.type.kind == "u":
        return operation("//" if op == "/" else "%", left, right)
    return convert(intrinsic("quotient" if op == "/" else "remainder_of", left, right), left.type)


def _shifted(op: str, value: CScalar, count: CScalar) -> CScalar:
    if count.literal is not None and count.literal in _PLAIN_SHIFT_COUNTS:
        return operation(op, value, convert(count, LONG))
    return convert(intrinsic("shift_left" if op == "<<" else "shift_right", value, count), value.type)


def select(condition: CScalar, yes: CScalar, no: CScalar) -> CScalar:
    return yes if yes == no else CScalar(ir.Select(condition.node, yes.node, no.node, type=yes.node.type))


def is_any_of(value: CScalar, choices: Sequence[int]) -> CScalar:
    """Whether an integer is one of the choices. They are split in halves, so that many make no deep tree."""
    if not choices:
        return literal(0, BOOL)
    if len(choices) == 1:
        return binary("==", value, literal(choices[0], value.type))
    middle = len(choices) // 2
    return operation("|", is_any_of(value, choices[:middle]), is_any_of(value, choices[middle:]))
