"""What can be said of one element, or of a few, after a run."""

from dataclasses import dataclass
from enum import IntFlag

import numpy as np
from numpy.typing import NDArray


class Mark(IntFlag):
    """The bits of an element's byte of marks. At most one of the two race bits is set."""

    WRITTEN = 1  # by a store or an atomic
    READ = 2
    SEVERAL_WRITERS = 4  # different threads wrote it, in order or not
    RACE_ERROR = 8  # its value, or one that was read from it, may depend on the order of threads
    RACE_WARNING = 16  # threads stored one value in no fixed order, or a lock may order them
    UNINITIALIZED = 32  # in shared memory: read before any write
    ATOMIC = 64  # every write was atomic
    WRONG = 128  # differs from `expect`


class ValueMark(IntFlag):
    """What following a launch's values showed of an element of a global array."""

    UNSET = 1  # nothing had set it, and what was read from it reached a result, an index or a branch
    SPOILED = 2  # its last value comes from one that nothing had set, or from a tile cell that was left over
    LOST = 4  # an input that is left out of the sum which its neighbours are in
    NOT_A_NUMBER = 8  # its last value is a NaN or an infinity that arose in this launch
    SUM = 16  # its last value holds a sum of several inputs


class Deed(IntFlag):
    """What one thread did, besides reading and writing global memory within bounds."""

    OVERRAN = 1  # made an access out of bounds
    WRAPPED = 2  # used a negative index
    RACED = 4  # wrote a global element that has a race error
    RACE_WARNED = 8  # wrote one that has a race warning
    FAILED = 16  # divided by zero, failed an assertion, ran away, or was the first at a divergent barrier
    USED_SHARED = 32


def has(marks: NDArray[np.uint8], wanted: Mark | ValueMark | Deed) -> NDArray[np.bool_]:
    """Which elements have any of the `wanted` bits."""
    return np.asarray(marks & np.uint8(wanted) != 0)


@dataclass(frozen=True)
class Strays:
    """Out-of-bounds stores whose place is known, one row per place. There may be more than the log could hold."""

    index: NDArray[np.int64]
    """Shape (places, ndim), outside the array on some axis. A flat overrun carries on along the first axis."""
    writer: NDArray[np.int64]
    writes: NDArray[np.int64]
