"""Finds the two accesses behind a race. The records say that there is one, and a second run says who."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from threadviz.backends.logs import AccessLog, Bools, Ints
from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.recording import Recording
from threadviz.model.kernel import Site
from threadviz.model.launch import WARP_SIZE

_TRIED_STORES = 64  # at each site, for a partner that conflicts, before settling for one that stores the same value
_BARRIER_BITS = 24  # a phase or an epoch fits in these, since `limits.barrier_waits` does


@dataclass(frozen=True)
class Party:
    """One of the two accesses of a race."""

    thread: int
    site: Site
    value: Any
    trips: int
    """The loop trips that the thread had begun, over all its loops."""


@dataclass(frozen=True)
class Witness:
    """Two accesses to one element that nothing orders, of which at least the first stores."""

    writer: Party
    other: Party
    conflicting: bool
    """False where both store one value."""
    updates: bool
    """Whether both threads read the element and write it, each on one line."""
    threads: int | None
    """How many distinct threads write the element, if the log held them all."""


class _OrderScope(NamedTuple):
    """A column of each for a log. Nothing orders two accesses that have the same `group` and different `owner`s."""

    group: Ints
    owner: Ints


class _ElementHistory:
    """The logged accesses to one element, and which of them race. An access is known by its row in the log."""

    def __init__(self, recording: Recording, log: AccessLog) -> None:
        self._log, self._sites = log, recording.sites
        self._ops = log.op
        self._plain, self._atomic = self._ops == "write", self._ops == "atomic"
        is_seed = np.array([site in recording.seeds for site in self._sites])[log.site]
        self._safe_beside_atomics = self._atomic | is_seed
        block, rank = np.divmod(log.thread, recording.launch.block_threads)
        warp = rank // WARP_SIZE
        self._scopes = (
            _OrderScope(np.zeros_like(block), owner=block),
            _OrderScope(block << _BARRIER_BITS | log.phase, owner=warp),
            _OrderScope((block * WARP_SIZE + warp) << _BARRIER_BITS | log.epoch, owner=rank),
        )

    def witness(self) -> Witness | None:
        """A racing pair that conflicts, if there is one. Of several, one whose store is on the lowest line."""
        stores = self._racing_stores()
        if not len(stores):
            return None
        sites = self._log.site[stores]
        tried = (store for site in dict.fromkeys(sites.tolist()) for store in stores[sites == site][:_TRIED_STORES])
        with_conflict = (store for store in tried if len(self._partners(store, conflicting=True)))
        found = next(with_conflict, None)
        conflicting = found is not None
        store = stores[0] if found is None else found
        other = self._partners(store, conflicting=conflicting)[0]
        writers = len(np.unique(self._log.thread[self._plain | self._atomic]))
        return Witness(
            writer=self._party(store),
            other=self._party(other),
            conflicting=conflicting,
            updates=self._reads_and_writes(store) and self._reads_and_writes(other),
            threads=None if self._log.truncated else writers,
        )

    def _racing_stores(self) -> Ints:
        """The stores and atomics that are unordered with some other access, from the top line down."""
        count = len(self._log)
        racing = np.zeros(count, bool)
        for keys, owner in self._scopes:
            group = np.unique(keys, return_inverse=True)[1]
            # A plain store races with any access, and an atomic with any that is not atomic.
            for stores, partners in ((self._plain, np.ones(count, bool)), (self._atomic, ~self._safe_beside_atomics)):
                lowest, highest = np.full(count, np.iinfo(np.int64).max), np.full(count, -1, np.int64)
                np.minimum.at(lowest, group[partners], owner[partners])
                np.maximum.at(highest, group[partners], owner[partners])
                racing |= stores & ((lowest[group] < owner) | (highest[group] > owner))
        rows = np.flatnonzero(racing)
        lines = np.array([site.span.line for site in self._sites])[self._log.site[rows]]
        return rows[np.argsort(lines, kind="stable")]

    def _partners(self, store: int, *, conflicting: bool) -> Ints:
        """The accesses that race with a store: those that conflict with it, or else those that store its value."""
        in_scopes = [(group == group[store]) & (owner != owner[store]) for group, owner in self._scopes]
        racing = np.any(in_scopes, axis=0) & ~(self._safe_beside_atomics & self._atomic[store])
        same: Bools = self._plain & self._plain[store] & self._log.has_value_of(store)
        return np.flatnonzero(racing & (~same if conflicting else same))

    def _party(self, row: int) -> Party:
        log = self._log
        return Party(int(log.thread[row]), log.site_at(row), log.value_at(row), int(log.trips[row]))

    def _reads_and_writes(self, row: int) -> bool:
        """Whether the thread of this access both reads and writes the element on its line, with no barrier between."""
        log, span = self._log, self._log.site_at(row).span
        on_line = np.array([site.span == span for site in self._sites])[log.site]
        own = on_line & (log.thread == log.thread[row]) & (log.epoch == log.epoch[row])
        return {"read", "write"} <= set(self._ops[own])


def find_witness(recording: Recording, view: PlacedArray, offset: int, block: int) -> Witness | None:
    """Two accesses that race on the element at a byte offset. For a shared array, in `block`'s copy.

    It gives None if the race does not show again: addresses may themselves depend on a race.
    """
    if not recording.complete:  # it would run away again
        return None
    found = (_ElementHistory(recording, log).witness() for log in recording.replay.history(view, offset, block))
    return next(filter(None, found), None)
