"""Decodes what a run logged: accesses, printed values, and the steps of a thread's arithmetic."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.placed_array import Index, Indices, PlacedArray
from threadviz.backends.plan import Plan
from threadviz.backends.runner import RawLog
from threadviz.instrument import layout
from threadviz.model.halves import as_numbers
from threadviz.model.kernel import INDEX_AXES, OUTSIDE, Site

Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
_Entries = NDArray[np.void]

# The words of an entry, as instrument/layout.py lists them. A print or a note has an entry for each of its values, in
# which `array` is the value's place among them, `offset` their number, and `status` the value's type code.
_WORDS = ("thread", "site", "array", "offset", "status", "low", "high", "phase", "epoch", "steps")
_ENTRY = np.dtype([*((name, np.int64) for name in _WORDS), ("index", np.int64, INDEX_AXES)])
assert _ENTRY.itemsize == layout.ENTRY_BYTES


class LoggedAccess(NamedTuple):
    """One read, write or atomic."""

    thread: int
    site: Site
    view: PlacedArray
    written_index: Index
    """The element. For an access out of bounds, the subscripts as the user wrote them, where those are known."""
    landed_index: Index
    """The same, once Numba has counted negative subscripts from the end."""
    in_bounds: bool
    value: Any
    """What was read, what was stored, or the atomic's operand."""
    phase: int
    """The barriers that the thread had passed."""


class LoggedNote(NamedTuple):
    """One assignment, condition or subscript of a thread, with the values that it had."""

    site: Site
    result: Any
    operands: list[Any]


class Printed(NamedTuple):
    """What one thread printed with one call."""

    thread: int
    text: str


@dataclass(frozen=True, eq=False)
class AccessLog:
    """Accesses as columns, with a row for each. Iterating gives each as a `LoggedAccess`.

    The order is the same on every backend: by block, barrier phase and thread, and then as the thread ran.
    """

    _plan: Plan
    _entries: _Entries
    truncated: bool
    """Whether there were more accesses than `limits.log_length` keeps."""

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[LoggedAccess]:
        written: dict[int, Index] = {}
        landed: dict[int, Index] = {}
        views = [self._plan.views[handle] for handle in self._entries["array"].tolist()]
        for view in set(views):
            rows = np.flatnonzero(self.is_to(view))
            own = self.where(rows)
            written.update(zip(rows.tolist(), map(tuple, own.written_indices(view).tolist()), strict=True))
            landed.update(zip(rows.tolist(), map(tuple, own.landed_indices(view).tolist()), strict=True))
        columns = zip(views, self.thread.tolist(), self.in_bounds.tolist(), self.phase.tolist(), strict=True)
        for row, (view, thread, in_bounds, phase) in enumerate(columns):
            site, value = self.site_at(row), self.value_at(row)
            yield LoggedAccess(thread, site, view, written[row], landed[row], in_bounds, value, phase)

    @property
    def thread(self) -> Ints:
        """The thread's ID."""
        return self._entries["thread"]

    @property
    def site(self) -> Ints:
        """The site, as a position in the recording's `sites`."""
        return self._entries["site"]

    @property
    def op(self) -> NDArray[np.str_]:
        """The operation: "read", "write" or "atomic"."""
        return np.array([site.op for site in self._plan.program.sites], np.str_)[self.site]

    @property
    def in_bounds(self) -> Bools:
        return np.asarray(self._entries["status"] & OUTSIDE == 0)

    @property
    def phase(self) -> Ints:
        """The barriers that the thread had passed."""
        return self._entries["phase"]

    @property
    def epoch(self) -> Ints:
        """A count that rises at each barrier and each syncwarp of a whole warp. It orders the lanes of one warp."""
        return self._entries["epoch"]

    @property
    def trips(self) -> Ints:
        """The loop trips that the thread had begun, over all its loops."""
        return self._entries["steps"]

    def where(self, rows: Bools | Ints) -> "AccessLog":
        """The rows that a mask or a list of positions picks."""
        return replace(self, _entries=self._entries[rows])

    def is_to(self, view: PlacedArray) -> Bools:
        """Which accesses name this array, and not another in the same memory."""
        return np.asarray(self._entries["array"] == view.array.handle)

    def site_at(self, row: int) -> Site:
        return self._plan.program.sites[int(self._entries["site"][row])]

    def value_at(self, row: int) -> Any:
        """What one access read or stored, or its operand if it is an atomic."""
        dtype, entry = self.site_at(row).dtype, self._entries[row]
        assert dtype is not None
        return _from_bits(entry["low"], entry["high"], dtype)

    def values(self, dtype: np.dtype[Any]) -> NDArray[Any]:
        """What each access read or stored, or its operand, taken as a `dtype`."""
        bits = np.stack([self._entries["low"], self._entries["high"]], axis=1)
        return as_numbers(np.ndarray(len(self), dtype, bits, 0, (2 * bits.itemsize,)))

    def byte_ranges(self) -> tuple[Ints, Ints]:
        """Where each access starts and ends, in the memory that its array may share with others."""
        sizes = np.array([site.dtype.itemsize if site.dtype is not None else 0 for site in self._plan.program.sites])
        starts = self._entries["offset"].copy()
        for view in self._plan.views.values():
            if view.offset:
                starts[self.is_to(view)] += view.offset
        return starts, starts + sizes[self.site]

    def has_value_of(self, row: int) -> Bools:
        """Which accesses have the same value as that one, bit for bit."""
        low, high = self._entries["low"], self._entries["high"]
        return np.asarray((low == low[row]) & (high == high[row]))

    def written_indices(self, view: PlacedArray) -> Indices:
        """Each `LoggedAccess.written_index`, for a log whose accesses are all to `view`."""
        indices, known = view.indices_at(self._entries["offset"]), self._has_subscripts(view)
        if known.any():
            indices[known] = self._entries["index"][known, : len(view.shape)]
        return indices

    def landed_indices(self, view: PlacedArray) -> Indices:
        """Each `LoggedAccess.landed_index`, for a log whose accesses are all to `view`."""
        indices, known = self.written_indices(view), self._has_subscripts(view)
        if known.any():
            indices[known] = view.wrapped(indices[known])
        return indices

    def _has_subscripts(self, view: PlacedArray) -> Bools:
        """Which accesses were logged with their subscripts. Only those out of bounds need them."""
        by_site = np.array([view.has_subscripts_at(site) for site in self._plan.program.sites], bool)
        return np.asarray(by_site[self.site] & ~self.in_bounds)


def read_accesses(plan: Plan, log: RawLog) -> AccessLog:
    """Decode a log that holds only accesses."""
    return AccessLog(plan, _in_order(plan, log), log.truncated)


def read_prints(plan: Plan, log: RawLog) -> Iterator[Printed]:
    """Decode a log of printed values, in the order of an `AccessLog`."""
    entries = _in_order(plan, log)
    for start in np.flatnonzero(entries["array"] == 0).tolist():
        render = plan.program.sites[entries["site"][start]].format
        assert render is not None
        yield Printed(int(entries["thread"][start]), render(_values_from(entries, start)))


def read_steps(plan: Plan, log: RawLog) -> Iterator[LoggedAccess | LoggedNote]:
    """Decode the log of a build that notes its arithmetic between its accesses."""
    entries = _in_order(plan, log)
    is_access = np.array([site.op in ("read", "write", "atomic") for site in plan.program.sites], bool)[entries["site"]]
    accesses = iter(AccessLog(plan, entries[is_access], log.truncated))
    for row in np.flatnonzero(is_access | (entries["array"] == 0)).tolist():
        if is_access[row]:
            yield next(accesses)
        else:
            result, *operands = _values_from(entries, row)
            yield LoggedNote(plan.program.sites[entries["site"][row]], result, operands)


def _in_order(plan: Plan, log: RawLog) -> _Entries:
    entries = log.entries.view(_ENTRY).ravel()
    block = entries["thread"] // plan.launch.block_threads
    return entries[np.lexsort((entries["thread"], entries["phase"], block))]


def _values_from(entries: _Entries, start: int) -> list[Any]:
    """The values of the print or the note whose first entry is at `start`."""
    own = entries[start : start + entries["offset"][start]]
    return [_from_bits(entry["low"], entry["high"], np.dtype(chr(entry["status"]))) for entry in own]


def _from_bits(low: int, high: int, dtype: np.dtype[Any]) -> Any:
    """The Python value of logged bits."""
    return as_numbers(np.frombuffer(np.array([low, high], np.int64).tobytes(), dtype, count=1))[0].item()
