"""C's values as Python expressions, and its arithmetic on them.

Numba computes with integers in 64 bits. The low bits of a sum, a product or a bitwise result depend only on the low
bits of the operands, so a chain of those is cast once, where its value is needed. Each cast costs compile time.
But LLVM takes an `int64` never to overflow, so a chain is also cast before it could.
"""

import math
import operator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from threadviz.frontends.cuda_c.ctype import BOOL, INT, LONG, ULONG, CType, Number, Pointer
from threadviz.model.pointers import WILD_OFFSET, pointer_bits

_COMPARISONS = {
    **{"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    **{"==": operator.eq, "!=": operator.ne},
}


@dataclass(frozen=True)
class CScalar:
    type: Number
    code: str
    literal: int | float | None = None
    loose: bool = False
    """Whether Numba's type for `code` may not be `type`. An integer's low bits are right all the same."""
    reach: int | None = None
    """For an integer, the greatest size that `code` can have, where that is not its type's."""

    @property
    def magnitude(self) -> int:
        if self.literal is not None:
            return abs(int(self.literal))
        return self.reach or 1 << 8 * self.type.size - (self.type.kind == "i" and not self.loose)

    @property
    def exact(self) -> str:
        """Code of just this type."""
        return f"cast({self.code}, {self.type.name})" if self.loose else self.code

    @property
    def number(self) -> str:
        """Code of just this value, to compare or to index with."""
        return self.code if self.literal is not None and self.type.kind != "f" and self.type != ULONG else self.exact


@dataclass(frozen=True)
class Address:
    """A pointer: an array's handle, and bytes from its start. Both are `int64`."""

    handle: CScalar
    offset: CScalar


@dataclass(frozen=True)
class Composite:
    """A struct, as its scalars by byte offset. With none, it is also the value of a `void` expression."""

    leaves: dict[int, CScalar | Address]


class Slot(NamedTuple):
    """Where a scalar lies in a value. A pointer has two slots at one byte offset: its handle, and its own offset."""

    offset: int
    is_handle: bool = False

    def moved(self, distance: int) -> "Slot":
        return Slot(self.offset + distance, self.is_handle)


Value = CScalar | Address | Composite
NOTHING = Composite({})


def dtype_of(number: Number) -> np.dtype[Any]:
    return np.dtype(number.name)


def literal(value: int | float, ctype: Number = LONG) -> CScalar:
    if ctype.kind == "b":
        return CScalar(ctype, str(bool(value)), int(bool(value)))
    if ctype.kind == "f":
        with np.errstate(over="ignore"):
            value = float(np.dtype(ctype.name).type(value))
    else:
        span = 1 << 8 * ctype.size
        lowest = -span // 2 if ctype.kind == "i" else 0
        value = (int(value) - lowest) % span + lowest
    code = f"({value!r})" if math.copysign(1, value) < 0 else repr(value)
    return CScalar(ctype, code, value, loose=ctype.size < 8 or ctype == ULONG)


NULL = Address(literal(0), literal(0))


def start_of(handle: int) -> Address:
    """The pointer to the first byte of an array."""
    return Address(literal(handle), literal(0))


def zero(ctype: Number | Pointer) -> CScalar | Address:
    return literal(0, ctype) if isinstance(ctype, Number) else NULL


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


def packed(pointer: Address) -> CScalar:
    """The pointer as an integer."""
    handle, offset = pointer.handle, pointer.offset
    if handle.literal is not None and offset.literal is not None:
        return literal(pointer_bits(int(handle.literal), int(offset.literal)))
    return CScalar(LONG, f"pointer_bits({handle.code}, {offset.code})")


def as_number(leaf: CScalar | Address) -> CScalar:
    return leaf if isinstance(leaf, CScalar) else packed(leaf)


def convert(value: CScalar, target: Number) -> CScalar:
    source = value.type
    if source == target:
        return value
    if value.literal is not None and (source.kind != "f" or target.kind in "fb" or 0 <= value.literal < 2**31):
        return literal(value.literal, target)
    if target == BOOL:
        return CScalar(BOOL, f"({value.exact} != 0)")
    if source.kind == "f" and target.kind in "iu" and target.size < INT.size:  # nvcc saturates at 32 bits, Numba at 16
        return convert(convert(value, Number(target.kind, INT.size)), target)
    if source.kind in "iu" and target.kind in "iu" and target.size <= min(source.size, 4):
        return CScalar(target, value.code, loose=True, reach=value.magnitude)
    return CScalar(target, f"cast({value.exact}, {target.name})")


def unary(op: str, value: CScalar) -> CScalar:
    if op == "+":
        return value
    if op == "!":
        return CScalar(BOOL, f"(not {value.code})") if value.literal is None else literal(not value.literal, BOOL)
    if value.type.kind == "f":
        return CScalar(value.type, f"(-{value.exact})")
    return binary("-", literal(0, value.type), value) if op == "-" else binary("^", value, literal(-1, value.type))


def binary(op: str, left: CScalar, right: CScalar) -> CScalar:
    """The operands have one type, except in a shift. Whoever divides integers checks the divisor first."""
    ctype = left.type
    if op in _COMPARISONS:
        if left.literal is not None and right.literal is not None:
            return literal(_COMPARISONS[op](left.literal, right.literal), BOOL)
        return CScalar(BOOL, f"({left.number} {op} {right.number})")
    if ctype.kind == "f":
        return CScalar(ctype, f"({left.exact} {op} {right.exact})")
    narrow = ctype.size < 8
    if op in ("/", "%"):
        if ctype.kind == "u":
            return CScalar(ctype, f"({left.number} {'//' if op == '/' else op} {right.number})", loose=narrow)
        return CScalar(
            ctype, f"{'quotient' if op == '/' else 'remainder_of'}({left.number}, {right.number})", loose=narrow
        )
    if op in ("<<", ">>"):
        return _shifted(op, left, right)
    if narrow:
        return _chained(op, left, right)
    if ctype == LONG and op in "+-*":
        return CScalar(ctype, f"(cast({left.code}, uint64) {op} cast({right.code}, uint64))", loose=True)
    return CScalar(ctype, f"({left.exact} {op} {right.exact})")


def _shifted(op: str, left: CScalar, right: CScalar) -> CScalar:
    narrow = left.type.size < 8
    keeps_low_bits = narrow and op == "<<"
    value = left.code if keeps_low_bits else left.number
    if right.literal is not None and 0 <= right.literal < 64:
        code, most = f"({value} {op} {right.code})", int(right.literal)
    else:
        code, most = f"{'shift_left' if op == '<<' else 'shift_right'}({value}, {right.exact})", 63
    return CScalar(left.type, code, loose=narrow, reach=left.magnitude << most if keeps_low_bits else None)


def _chained(op: str, left: CScalar, right: CScalar) -> CScalar:
    def reach() -> int:
        if op == "*":
            return left.magnitude * right.magnitude
        return left.magnitude + right.magnitude if op in "+-" else 2 * max(left.magnitude, right.magnitude)

    ctype = left.type
    if op in "+-*" and reach() >= 1 << 63:
        left, right = (
            CScalar(INT, f"cast({each.code}, int32)") if each.magnitude > 1 << 31 else each for each in (left, right)
        )
    return CScalar(ctype, f"({left.code} {op} {right.code})", loose=True, reach=reach())


def select(condition: CScalar, yes: CScalar, no: CScalar) -> CScalar:
    return yes if yes == no else CScalar(yes.type, f"({yes.exact} if {condition.code} else {no.exact})")


def advanced(address: Address, count: CScalar, size: int) -> Address:
    """`count` elements of `size` bytes further on; `size` is negative to go back.

    The offset never wraps round: where the types allow it to reach `WILD_OFFSET`, `advance` holds it there. An unsigned
    64-bit count is read as signed, since that is how `row[-1 * pitch]` steps back when `pitch` is a `size_t`.
    """
    start = address.offset
    if count.literal is not None or count.type in (BOOL, ULONG):
        count = convert(count, LONG)
    if count.literal == 0 or size == 0:
        return address
    if count.literal is not None and start.literal is not None:
        offset = start.literal + count.literal * size if start.magnitude < WILD_OFFSET else start.literal
        return Address(address.handle, literal(max(-WILD_OFFSET, min(offset, WILD_OFFSET))))
    steps = count.magnitude if count.literal is not None else 1 << 8 * count.type.size
    reach = start.magnitude + steps * abs(size)
    if reach >= WILD_OFFSET:
        return Address(address.handle, CScalar(LONG, f"advance({start.code}, {count.exact}, {size})"))
    # A product with a literal is an int64, whatever the other factor is.
    step = f"({count.exact} * {size})" if count.literal is None else literal(count.literal * size).code
    return Address(
        address.handle, CScalar(LONG, step if start.literal == 0 else f"({start.code} + {step})", reach=reach)
    )
