"""A C pointer is an array's handle and a byte offset. This is how the two make one integer, in memory or after a cast.

The upper 24 bits stand for the handle, and the lower 40 are the signed offset. Handles are scattered over their bits,
so a sum of integers that carries into them gives a pointer to nothing, and not one to the array that was made next.
instrument/compiled/offsets.py has the same for compiled code.
"""

WILD_OFFSET = 1 << 61
"""An offset is exact below this size. One that gets there stays there, and is outside every array."""

OFFSET_BITS = 40
LOWEST_OFFSET, HIGHEST_OFFSET = -(1 << OFFSET_BITS - 1), (1 << OFFSET_BITS - 1) - 1
FAR_OFFSET = 0x5A_3C96_E100
"""In an integer, this or its negative stands for every offset that does not fit, and comes back wild. It is no round
number, so that no likely sum leads from it back into the array."""

SCATTERED_BITS = 23  # all but the sign, so that a real pointer is a positive number
GATHER = 5_184_445  # 2**23 over the golden ratio, whose small multiples all stay far from 0
SCATTER = pow(GATHER, -1, 1 << SCATTERED_BITS)


def _permuted(number: int, factor: int) -> int:
    mask = (1 << SCATTERED_BITS) - 1
    return (number & ~mask) | (number * factor & mask)


def pointer_bits(handle: int, offset: int = 0) -> int:
    """The pointer as an integer. With the null handle, that is just the offset.

    >>> unpacked(pointer_bits(3, -8)), unpacked(pointer_bits(3, 2**40)) == (3, WILD_OFFSET)
    ((3, -8), True)
    """
    if handle == 0:
        return offset
    if not LOWEST_OFFSET <= offset <= HIGHEST_OFFSET:
        offset = FAR_OFFSET if offset > 0 else -FAR_OFFSET
    return (_permuted(handle, SCATTER) << OFFSET_BITS) + offset


def unpacked(bits: int) -> tuple[int, int]:
    """The handle and the offset of a pointer that was made an integer."""
    upper = (bits - LOWEST_OFFSET) >> OFFSET_BITS
    offset = bits - (upper << OFFSET_BITS)
    if upper and abs(offset) == FAR_OFFSET:
        offset = WILD_OFFSET if offset > 0 else -WILD_OFFSET
    return _permuted(upper, GATHER), offset
