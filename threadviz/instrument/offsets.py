"""The arithmetic of C's pointers, for kernels and for host code. It never wraps round to a valid address."""

from typing import Any

from threadviz.instrument.routine import I64, instruction
from threadviz.model.kernel import WILD_OFFSET


def _clamped(builder: Any, value: Any, most: Any) -> Any:
    least = builder.neg(most)
    value = builder.select(builder.icmp_signed(">", value, most), most, value)
    return builder.select(builder.icmp_signed("<", value, least), least, value)


@instruction
def advance(builder: Any, start: Any, count: Any, size: Any) -> Any:
    """`start + count * size`, held at plus or minus `WILD_OFFSET` once it gets there.

    `size` is a constant other than 0, and no larger than `WILD_OFFSET`, so the division below is folded away.
    """
    wild = I64(WILD_OFFSET)
    magnitude = builder.select(builder.icmp_signed("<", size, I64(0)), builder.neg(size), size)
    enough = builder.add(builder.udiv(I64(2 * WILD_OFFSET), magnitude), I64(1))  # steps that are wild from any start
    moved = builder.add(start, builder.mul(_clamped(builder, count, enough), size))
    was_exact = builder.icmp_unsigned("<", builder.add(start, I64(WILD_OFFSET - 1)), I64(2 * WILD_OFFSET - 1))
    return _clamped(builder, builder.select(was_exact, moved, start), wild)
