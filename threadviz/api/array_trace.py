"""What happened to one array, element by element."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.result import ArrayResult
from threadviz.model.halves import dtype_name
from threadviz.model.marks import Mark, has


class ArrayTrace:
    """Per-element results, as NumPy arrays of the argument's shape. Each leaves the backend when it is first read.

    >>> import threadviz as tv
    >>> m = tv.examples["border-fill"].trace()["m"]
    >>> int(m.duplicated.sum()), m.oob_writes
    (112, 251)
    """

    def __init__(self, array: ArrayResult) -> None:
        self._array = array

    @cached_property
    def values(self) -> NDArray[Any]:
        """The contents after the run."""
        return self._array.records.values().copy()

    @cached_property
    def writes(self) -> NDArray[np.int64]:
        """Stores and atomics per element."""
        return self._array.records.counts(writes=True)

    @cached_property
    def reads(self) -> NDArray[np.int64]:
        """Loads per element."""
        return self._array.records.counts(writes=False)

    @cached_property
    def writer(self) -> NDArray[np.int64]:
        """The lowest ID of a thread that wrote each element, or -1."""
        return self._array.records.lowest_threads(writes=True)

    @cached_property
    def reader(self) -> NDArray[np.int64]:
        """The lowest ID of a thread that read each element, or -1."""
        return self._array.records.lowest_threads(writes=False)

    @property
    def unwritten(self) -> NDArray[np.bool_]:
        """Where no thread stored."""
        return ~has(self._array.marks, Mark.WRITTEN)

    @property
    def duplicated(self) -> NDArray[np.bool_]:
        """Where two or more distinct threads stored, atomically or not."""
        return has(self._array.marks, Mark.SEVERAL_WRITERS)

    @property
    def raced(self) -> NDArray[np.bool_]:
        """Where there is a race, of either severity."""
        return has(self._array.marks, Mark.RACE_ERROR | Mark.RACE_WARNING)

    @property
    def oob_writes(self) -> int:
        """Stores and atomics that missed the array. For a shared array, those of all blocks."""
        return self._array.oob_writes

    @property
    def oob_reads(self) -> int:
        """Loads that missed the array."""
        return self._array.oob_reads

    def __repr__(self) -> str:
        return f"<ArrayTrace {self._array.name!r}: {dtype_name(self._array.dtype)}, shape {self._array.shape}>"
