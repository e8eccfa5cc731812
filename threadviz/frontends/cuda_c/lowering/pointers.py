"""C's arithmetic on pointers. An offset never wraps round, so a wild pointer cannot come back into its array."""

from threadviz.frontends.cuda_c.ctype import LONG
from threadviz.frontends.cuda_c.lowering.values import Address, CScalar, convert, intrinsic, literal, operation
from threadviz.model import ir
from threadviz.model.pointers import WILD_OFFSET, pointer_bits


def advanced(address: Address, count: CScalar, size: int) -> Address:
    """The pointer `count` elements of `size` bytes further on; `size` is negative to go back.

    Where the types allow the offset to reach `WILD_OFFSET`, the intrinsic `advance` holds it there. An unsigned 64-bit
    count is read as signed, since that is how `row[-1 * pitch]` steps back when `pitch` is a `size_t`.
    """
    start, steps = address.offset, convert(count, LONG)
    if steps.literal == 0 or size == 0:
        return address
    if steps.literal is not None and start.literal is not None:
        offset = start.literal + steps.literal * size if abs(start.literal) < WILD_OFFSET else start.literal
        return Address(address.handle, literal(max(-WILD_OFFSET, min(offset, WILD_OFFSET))))
    if _greatest_magnitude(start.node) + _greatest_magnitude(steps.node) * abs(size) >= WILD_OFFSET:
        return Address(address.handle, intrinsic("advance", start, count, literal(size)))
    distance = operation("*", steps, literal(size)) if steps.literal is None else literal(steps.literal * size)
    return Address(address.handle, distance if start.literal == 0 else operation("+", start, distance))


def _greatest_magnitude(number: ir.Expr) -> int:
    """How far from zero a `long` can be at most, going by its constants and by the types that it was widened from."""
    match number:
        case ir.Immediate(value=int(value)):
            return abs(value)
        case ir.Cast(value=narrower) if narrower.type.kind != "f":
            return 1 << 8 * narrower.type.itemsize
        case ir.BinaryOp("+", left, right):
            return _greatest_magnitude(left) + _greatest_magnitude(right)
        case ir.BinaryOp("*", left, right):
            return _greatest_magnitude(left) * _greatest_magnitude(right)
    return 1 << 8 * LONG.size


def packed(pointer: Address) -> CScalar:
    """The pointer as an integer."""
    handle, offset = pointer.handle, pointer.offset
    if handle.literal is not None and offset.literal is not None:
        return literal(pointer_bits(int(handle.literal), int(offset.literal)))
    return intrinsic("pointer_bits", handle, offset)


def as_number(leaf: CScalar | Address) -> CScalar:
    """A number as it is, and a pointer as an integer."""
    return leaf if isinstance(leaf, CScalar) else packed(leaf)
