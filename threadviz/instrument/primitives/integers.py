"""Small sums on 64-bit integers, which the recorder makes at nearly every access."""

import operator

from threadviz.instrument import layout
from threadviz.model.kernel import INSIDE, OUTSIDE, WRAPPED

_SIGN, _ALL_BITS = 1 << 63, (1 << 64) - 1

rarely = operator.truth
"""A condition that seldom holds, so that a compiler favours the other way with registers and layout."""


def as_word(value: int) -> int:
    """The low 64 bits of a number, with their sign: all that compiled code keeps of it."""
    return ((value + _SIGN) & _ALL_BITS) - _SIGN


def wrapped(index: int, length: int) -> int:
    """The position that a Python subscript means: a negative one counts from the end, if it is in range so."""
    return index + length if -length <= index < 0 else index


def axis_status(index: int, length: int) -> int:
    """Python's bounds rule for one axis: `INSIDE`, `WRAPPED` or `OUTSIDE`."""
    if 0 <= index < length:
        return INSIDE
    return WRAPPED if -length <= index < 0 else OUTSIDE


elements = operator.floordiv
"""`offset // size`, for a size that is a power of two."""


def row_of(table: int, handle: int) -> int:
    """The address of an array's row."""
    return table + layout.ROWS + (handle >> layout.SPACE_BITS) * layout.ROW_BYTES


def blame(steps: int, steps_at_entry: int, inner: int, outer: int) -> int:
    """Of two nested loops, the one that ran away: the inner only if it took most of the trips in one go."""
    return inner if steps > 2 * steps_at_entry else outer


def mailbox(slot: int, rank: int) -> int:
    """The address of a thread's mailbox."""
    return slot + layout.MAILBOXES + rank * layout.BOX_BYTES


def mix(key: int, value: int) -> int:
    """A hash of `key` and one more value."""
    product = (key + value) * layout.SCRAMBLER & _ALL_BITS
    return as_word(product ^ product >> 29)


def count_bits(mask: int) -> int:
    return (mask & _ALL_BITS).bit_count()
