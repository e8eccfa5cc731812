"""The arithmetic of C's pointers, for kernels and for host code. It never wraps round to a valid address."""

from typing import Any

from threadviz.instrument.compiled.intrinsics import I64, instruction
from threadviz.model.pointers import (
    FAR_OFFSET,
    GATHER,
    HIGHEST_OFFSET,
    LOWEST_OFFSET,
    OFFSET_BITS,
    SCATTER,
    SCATTERED_BITS,
    WILD_OFFSET,
)


def _clamped(builder: Any, value: Any, least: Any, most: Any) -> Any:
    value = builder.select(builder.icmp_signed(">", value, most), most, value)
    return builder.select(builder.icmp_signed("<", value, least), least, value)


@instruction
def advance(builder: Any, start: Any, count: Any, size: Any) -> Any:
    """`start + count * size`, held at plus or minus `WILD_OFFSET` once it gets there.

    `size` is a constant other than 0, and no larger than `WILD_OFFSET`, so the division below is folded away.
    """
    magnitude = builder.select(builder.icmp_signed("<", size, I64(0)), builder.neg(size), size)
    enough = builder.add(builder.udiv(I64(2 * WILD_OFFSET), magnitude), I64(1))  # steps that are wild from any start
    moved = builder.add(start, builder.mul(_clamped(builder, count, builder.neg(enough), enough), size))
    was_exact = builder.icmp_unsigned("<", builder.add(start, I64(WILD_OFFSET - 1)), I64(2 * WILD_OFFSET - 1))
    return _clamped(builder, builder.select(was_exact, moved, start), I64(-WILD_OFFSET), I64(WILD_OFFSET))


def _permuted(builder: Any, number: Any, factor: int) -> Any:
    """A number with its low bits scattered, or gathered again, by a multiplication."""
    mask = (1 << SCATTERED_BITS) - 1
    return builder.or_(builder.and_(number, I64(~mask)), builder.and_(builder.mul(number, I64(factor)), I64(mask)))


def _upper_bits(builder: Any, bits: Any) -> Any:
    """The scattered handle in a pointer's bits, from which a negative offset has borrowed."""
    return builder.ashr(builder.sub(bits, I64(LOWEST_OFFSET)), I64(OFFSET_BITS))


@instruction
def pointer_bits(builder: Any, handle: Any, offset: Any) -> Any:
    """The pointer as an integer, as in model/pointers.py."""
    upper = builder.shl(_permuted(builder, handle, SCATTER), I64(OFFSET_BITS))
    lower = builder.select(builder.icmp_signed(">", offset, I64(HIGHEST_OFFSET)), I64(FAR_OFFSET), offset)
    lower = builder.select(builder.icmp_signed("<", offset, I64(LOWEST_OFFSET)), I64(-FAR_OFFSET), lower)
    bits = builder.add(upper, lower)
    return builder.select(builder.icmp_signed("==", handle, I64(0)), offset, bits)


@instruction
def handle_in(builder: Any, bits: Any) -> Any:
    """The handle of the pointer with these bits."""
    return _permuted(builder, _upper_bits(builder, bits), GATHER)


@instruction
def offset_in(builder: Any, bits: Any) -> Any:
    """The offset of the pointer with these bits."""
    upper = _upper_bits(builder, bits)
    offset = builder.sub(bits, builder.shl(upper, I64(OFFSET_BITS)))
    for far, wild in ((-FAR_OFFSET, -WILD_OFFSET), (FAR_OFFSET, WILD_OFFSET)):
        offset = builder.select(builder.icmp_signed("==", offset, I64(far)), I64(wild), offset)
    return builder.select(builder.icmp_signed("==", upper, I64(0)), bits, offset)


NAMES = {"advance": advance, "pointer_bits": pointer_bits, "handle_in": handle_in, "offset_in": offset_in}
