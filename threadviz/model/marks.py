"""What can be said of one element, or of a few, after a run."""

from dataclasses import dataclass
from enum import IntFlag
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Mark(IntFlag):
    """The bits of an element's byte of marks. At most one of the two race bits is set."""

    WRITTEN = 1
    READ = 2
    DUPLICATED = 4
    RACE_ERROR = 8
    RACE_WARNING = 16
    UNINITIALIZED = 32
    ATOMIC = 64  # every write was atomic
    WRONG = 128  # differs from `expect`


def has(marks: NDArray[np.uint8], wanted: Mark) -> NDArray[np.bool_]:
    """Which elements have any of the `wanted` bits."""
    return np.asarray(marks & np.uint8(wanted) != 0)


@dataclass(frozen=True)
class Sample:
    """The records of chosen elements, each array shaped like the choice. A thread ID of -1 means none."""

    values: NDArray[Any]
    writes: NDArray[np.int64]
    reads: NDArray[np.int64]
    writer: NDArray[np.int64]
    reader: NDArray[np.int64]


@dataclass(frozen=True)
class Strays:
    """Out-of-bounds stores whose place is known, one row per place. There may be more than the log could hold."""

    index: NDArray[np.int64]
    """Shape (places, ndim), outside the array on some axis. A flat overrun carries on along the first axis."""
    writer: NDArray[np.int64]
    writes: NDArray[np.int64]
