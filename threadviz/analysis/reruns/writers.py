"""Who met at the places that several threads wrote. The records keep only the lowest, and a second run the rest."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from threadviz.analysis.result import ArrayResult, Result
from threadviz.backends.logs import Bools, Ints
from threadviz.model.errors import ThreadvizError
from threadviz.model.limits import limits
from threadviz.model.marks import Mark, has

NAMED = 4
"""The most writers of one place that are named."""

_BAND = 2**14  # elements that one run is asked about, which is few enough for their accesses to fit in its log
# A map waits for the run, so a launch that is larger or slower than this is not run again.
_MOST_THREADS = _MOST_ELEMENTS = 2**21
_MOST_SECONDS = 1.0
_MOST_BANDS = 32  # that are looked up at once, with a run for each


class Writers(NamedTuple):
    """The different threads that wrote one place."""

    named: tuple[int, ...]
    """Rising IDs: all of them, or else the lowest few and the highest."""
    total: int | None
    """How many there are. None where it is known only that there are more than one."""


class WriterTable(NamedTuple):
    """The writers of some places, with a row for each place."""

    places: Ints
    """Rising."""
    named: Ints
    """`NAMED` columns, filled up with -1."""
    totals: Ints
    """0 where the number is not known."""

    def look_up(self, places: Ints) -> list[Writers | None]:
        """The writers of each of these places, or None for one that the table does not have."""
        if not len(self.places):
            return [None] * len(places)
        rows = self.places.searchsorted(places).clip(max=len(self.places) - 1)
        counts = np.where(self.places[rows] == places, (self.named[rows] >= 0).sum(axis=1), 0)
        found = zip(self.named[rows].tolist(), counts.tolist(), self.totals[rows].tolist(), strict=True)
        return [Writers(tuple(named[:count]), total or None) if count else None for named, count, total in found]

    def where(self, rows: Bools) -> "WriterTable":
        return WriterTable(*(column[rows] for column in self))


_NOTHING = WriterTable(np.zeros(0, np.int64), np.zeros((0, NAMED), np.int64), np.zeros(0, np.int64))


class WriterSearch:
    """Looks up the writers of one array's places, when they are first asked for."""

    def __init__(self, result: Result, array: ArrayResult) -> None:
        self._recording, self._array = result.recording, array
        self._bands: dict[int, WriterTable] = {}

    def of_elements(self, flat: Ints, lowest: Ints) -> list[Writers]:
        """The writers of some elements that have several. Where they cannot be had, only the `lowest` is named."""
        found: dict[int, Writers | None] = {}
        for band in np.unique(flat // _BAND).tolist():
            own = np.flatnonzero(flat // _BAND == band)
            found.update(zip(own.tolist(), self._band(band).look_up(flat[own]), strict=True))
        return [found[at] or Writers((id_,), None) for at, id_ in enumerate(lowest.tolist())]

    def of_all_elements(self) -> WriterTable:
        """The table of every element whose writers can be had, by C-order index. It is empty if that takes too long."""
        bands = -(-self._array.size // _BAND)
        if not self._array.count(Mark.SEVERAL_WRITERS):
            return _NOTHING
        if bands > _MOST_BANDS or bands * self._recording.seconds > _MOST_SECONDS:
            return _NOTHING
        return WriterTable(*map(np.concatenate, zip(*map(self._band, range(bands)), strict=True)))

    @cached_property
    def of_strays(self) -> WriterTable:
        """The places outside the array that several threads stored to, by their rows in `ArrayResult.strays`."""
        view, log = self._array.view, self._array.records.stray_stores()
        indices = log.landed_indices(view)
        outside = ~view.contains_each(indices)
        rows = np.unique(indices[outside], axis=0, return_inverse=True)[1].ravel()
        table = _tabled(rows, log.thread[outside])
        table = table.where(table.totals > 1)
        return table._replace(totals=np.zeros_like(table.totals)) if log.truncated else table

    def _band(self, number: int) -> WriterTable:
        if number not in self._bands:
            try:
                self._bands[number] = self._search(number * _BAND) if self._is_affordable else _NOTHING
            except ThreadvizError:  # there was no room for the run, or it was stopped
                self._bands[number] = _NOTHING
        return self._bands[number]

    @property
    def _is_affordable(self) -> bool:
        recording = self._recording
        small = recording.launch.threads <= _MOST_THREADS and self._array.size <= _MOST_ELEMENTS
        return recording.complete and small and recording.seconds <= _MOST_SECONDS

    def _search(self, start: int) -> WriterTable:
        """The table of the band of elements that begins at `start`."""
        array, recording = self._array, self._recording
        sample = array.sample(np.arange(start, min(start + _BAND, array.size)))
        wanted = np.flatnonzero(has(sample.marks, Mark.SEVERAL_WRITERS))
        if not len(wanted) or (sample.writes + sample.reads)[wanted[0] : wanted[-1] + 1].sum() > limits.log_length:
            return _NOTHING
        threads = range(recording.launch.threads) if array.block is None else recording.threads_of(array.block)
        flat, writer = recording.replay.writes_to(array.view, wanted + start, threads)
        table = _tabled(flat, writer)
        # Where addresses depend on a race, the second run may go otherwise than the one that the map shows.
        at = table.places - start
        as_recorded = (np.bincount(flat - start)[at] == sample.writes[at]) & (table.named[:, 0] == sample.writer[at])
        return table.where(as_recorded & (table.totals > 1))


def _tabled(places: Ints, threads: Ints) -> WriterTable:
    """The table of some writes, each of which has a place and a thread."""
    pairs = np.sort(places.astype(np.int64) << 32 | threads)
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    distinct, first, totals = np.unique(pairs >> 32, return_index=True, return_counts=True)
    ranks = np.tile(np.arange(NAMED), (len(distinct), 1))
    ranks[:, -1] = np.maximum(totals, NAMED) - 1
    ids = pairs.take(first[:, None] + ranks, mode="clip") & 0xFFFFFFFF
    return WriterTable(distinct, np.where(ranks < totals[:, None], ids, -1), totals)
