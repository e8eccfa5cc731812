"""An array's marks, and sets of its elements that are chosen by them, without bringing a GPU's marks to the host."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.device import Bytes, Device, Memory, Reduction
from threadviz.backends.jobs import run_job, uploaded
from threadviz.instrument import layout, search
from threadviz.model.mask import Bools, HostMask, Mask

Ints = NDArray[np.int64]

ALL_MARKS = np.arange(256, dtype=np.uint8)
"""Every byte of marks that there can be. A rule about marks, applied to this, gives a table to look them up in."""


@dataclass(frozen=True, eq=False)
class Marks:
    """A byte of `Mark` bits per element, in C order."""

    device: Device
    memory: Memory
    shape: tuple[int, ...]
    histogram: Ints
    """How many elements have each byte."""

    @property
    def remote(self) -> bool:
        """Whether `on_host` costs a transfer."""
        return self.device.name == "cuda"

    @cached_property
    def on_host(self) -> Bytes:
        marks = self.device.download(self.memory, 0, math.prod(self.shape)).reshape(self.shape)
        marks.flags.writeable = False
        return marks

    def count(self, table: Bools) -> int:
        """How many elements have a byte for which `table` is true."""
        return int(self.histogram @ table)

    def where(self, rule: Callable[[Bytes], Bools]) -> Mask:
        """The elements whose byte meets `rule`."""
        return RemoteMask(self, rule(ALL_MARKS), self.shape) if self.remote else HostMask(rule(self.on_host))

    def pooled(self, table: Bytes, rows: Ints, row_bands: Ints, columns: Ints, column_bands: Ints) -> Bytes:
        """For each crossing of a band of rows and one of columns, all the bits that `table` gives its elements.

        An element is at a row's offset plus a column's, where neither is -1. The bands are given by their edges.
        """
        kept_rows, real = np.flatnonzero(rows >= 0), columns >= 0
        # Neighbouring columns of one band are searched as one run of elements.
        follows = np.diff(columns, prepend=-2) == 1
        follows[1:] &= real[:-1]
        follows[column_bands[:-1]] = False
        starts = np.flatnonzero(real & ~follows)
        lengths = np.add.reduceat(real, starts, dtype=np.int64) if len(starts) else starts
        lists = {
            search.ROW_BANDS: np.searchsorted(kept_rows, row_bands),
            search.ROWS: rows[kept_rows],
            search.RUN_BANDS: np.searchsorted(starts, column_bands),
            search.RUNS: np.column_stack([columns[starts], lengths]).ravel(),
        }
        words = uploaded(self.device, np.concatenate(list(lists.values()), dtype=np.int64))
        offsets = np.cumsum([0, *map(len, lists.values())], dtype=np.int64) * layout.WORD + words.address
        height, width = len(row_bands) - 1, len(column_bands) - 1
        output = self.device.allocate(height * width, zeroed=False)
        fields = {search.OUTPUT: output.address, search.WIDTH: width, search.ELEMENTS: math.prod(self.shape)}
        fields |= dict(zip(lists, offsets.tolist(), strict=False))
        _kept_until_downloaded = self._search(search.pool, height * width, table, fields)
        return self.device.download(output, 0, height * width).reshape(height, width)

    def seek(self, table: Bools, fields: dict[int, int]) -> int:
        """The flat index of the first element that `search.seek` finds for these words, or else the array's size."""
        size = math.prod(self.shape)
        job, _kept_until_downloaded = self._search(search.seek, size, table.view(np.uint8), {**fields, search.FOUND: 0})
        return size - int(self.device.download(job, search.FOUND, layout.WORD).view(np.int64)[0])

    def _search(self, reduction: Reduction, size: int, table: Bytes, fields: dict[int, int]) -> tuple[Memory, Memory]:
        """Start a job of instrument/search.py. It gives the job and its copy of `table`."""
        lookup = uploaded(self.device, table)
        fields = fields | {search.SIZE: size, search.MARKS: self.memory.address, search.LOOKUP: lookup.address}
        return run_job(self.device, reduction, size, fields), lookup


@dataclass(frozen=True, eq=False)
class RemoteMask(Mask):
    """The elements for whose marks `table` is true. Each question about them is a search on the backend."""

    marks: Marks
    table: Bools
    shape: tuple[int, ...]

    @property
    def count(self) -> int:
        return self.marks.count(self.table)

    def __invert__(self) -> Mask:
        return replace(self, table=~self.table)

    def reshaped(self, shape: tuple[int, ...]) -> Mask:
        return replace(self, shape=shape)

    def first(self, start: int = 0) -> int:
        return self.marks.seek(self.table, {search.START: start})

    def repeats(self, period: int) -> bool:
        return self.marks.seek(self.table, {search.START: period, search.PERIOD: period}) == self.size

    def factors(self) -> list[Bools] | None:
        corner, lines = self.first(), []
        index = np.unravel_index(corner, self.shape)
        for axis, extent in enumerate(self.shape):
            offsets = corner + (np.arange(extent) - index[axis]) * math.prod(self.shape[axis + 1 :])
            lines.append(self._at(offsets))
        if math.prod(int(np.count_nonzero(line)) for line in lines) != self.count:
            return None
        extents = {search.EXTENTS + n * layout.WORD: extent for n, extent in enumerate(reversed(self.shape))}
        exception = self.marks.seek(self.table, {search.AXES: len(self.shape), search.CORNER: corner, **extents})
        return lines if exception == self.size else None

    def _at(self, flat: Ints) -> Bools:
        """Which of these elements are in the mask. They are pooled as one row, with a band for each."""
        row, row_band, bands = np.array([0]), np.array([0, 1]), np.arange(len(flat) + 1)
        return self.marks.pooled(self.table.view(np.uint8), row, row_band, flat, bands).ravel().view(np.bool_)
