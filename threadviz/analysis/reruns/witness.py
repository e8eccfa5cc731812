"""Finds the two accesses behind a race. The records say that there is one, and a second run says who."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.reruns import log
from threadviz.backends.plan import PlacedArray
from threadviz.backends.recording import Recording
from threadviz.backends.runner import Probe
from threadviz.model.kernel import OUTSIDE, Site, Space
from threadviz.model.launch import WARP_SIZE

_TRIED_STORES = 64  # for a partner that conflicts, before settling for one that stores the same value


@dataclass(frozen=True)
class Party:
    thread: int
    site: Site
    value: Any
    trips: int
    """Of all its loops, so far."""


@dataclass(frozen=True)
class Witness:
    site: Site
    """The storing site, on the lowest line, of any racing pair."""
    writer: Party
    other: Party
    conflicting: bool
    """False where both store one value."""
    updates: bool
    """Whether both threads read the element and write it, each on one line."""
    threads: int | None
    """How many distinct threads write the element, if the log held them all."""


def history(recording: Recording, view: PlacedArray, offset: int, block: int) -> list[tuple[log.Entries, bool]]:
    """Logs of one element, each with whether it is whole. Where all will not fit, a repeatable sample comes first."""
    threads = (
        log.block_threads(recording, block) if view.array.space == Space.SHARED else range(recording.launch.threads)
    )
    probe = Probe(log.element_ranges(recording, view, offset), threads)
    first = recording.runner.run(probe=probe)
    runs = (
        [first] if first.log_is_whole else [recording.runner.run(probe=replace(probe, extremes_of=first.table)), first]
    )
    logs = [log.entries(recording, run.log) for run in runs]
    return [(rows[rows["status"] & OUTSIDE == 0], first.log_is_whole) for rows in logs]


def _scopes(recording: Recording, rows: log.Entries) -> list[tuple[NDArray[np.int64], NDArray[np.int64]]]:
    """(group, owner) for each scope: two accesses are unordered if, in one of them, they share a group but no owner."""
    block, rank = np.divmod(rows["thread"], recording.launch.block_threads)
    warp = rank // WARP_SIZE
    return [
        (np.zeros_like(block), block),
        (block << 24 | rows["phase"], warp),
        ((block * WARP_SIZE + warp) << 24 | rows["epoch"], rank),
    ]


def _racing_stores(scopes: list[Any], plain: NDArray[np.bool_], atomic: NDArray[np.bool_]) -> NDArray[np.bool_]:
    racing = np.zeros(len(plain), bool)
    for keys, owner in scopes:
        group = np.unique(keys, return_inverse=True)[1]
        for stores, partners in ((plain, np.ones_like(plain)), (atomic, ~atomic)):
            lowest, highest = np.full(len(plain), 2**62), np.full(len(plain), -1)
            np.minimum.at(lowest, group[partners], owner[partners])
            np.maximum.at(highest, group[partners], owner[partners])
            racing |= stores & ((lowest[group] < owner) | (highest[group] > owner))
    return racing


def _witness(recording: Recording, rows: log.Entries, whole: bool) -> Witness | None:
    ops = np.array([site.op for site in recording.sites])[rows["site"]]
    lines = np.array([site.span.line for site in recording.sites])[rows["site"]]
    plain, atomic, scopes = ops == "write", ops == "atomic", _scopes(recording, rows)
    stores = np.flatnonzero(_racing_stores(scopes, plain, atomic))
    if not len(stores):
        return None
    stores = stores[np.argsort(lines[stores], kind="stable")]

    def partners(store: int, conflicting: bool) -> NDArray[np.int64]:
        unordered = np.any([(keys == keys[store]) & (owner != owner[store]) for keys, owner in scopes], axis=0)
        same = plain & plain[store] & (rows["low"] == rows["low"][store]) & (rows["high"] == rows["high"][store])
        return np.flatnonzero(unordered & ~(atomic & atomic[store]) & (same != conflicting))

    def party(entry: int) -> Party:
        site = recording.sites[rows["site"][entry]]
        return Party(int(rows["thread"][entry]), site, log.value_of(rows[entry], site), int(rows["steps"][entry]))

    def updates(entry: int) -> bool:
        span = recording.sites[rows["site"][entry]].span
        at_span = np.array([site.span == span for site in recording.sites])[rows["site"]]
        same_line = (rows["thread"] == rows["thread"][entry]) & at_span
        return {"read", "write"} <= set(ops[same_line & (rows["epoch"] == rows["epoch"][entry])])

    store = next((store for store in stores[:_TRIED_STORES] if len(partners(store, True))), None)
    conflicting = store is not None
    store = stores[0] if store is None else store
    other = partners(store, conflicting)[0]
    threads = len(np.unique(rows["thread"][plain | atomic])) if whole else None
    return Witness(
        party(stores[0]).site, party(store), party(other), conflicting, updates(store) and updates(other), threads
    )


def find_witness(recording: Recording, view: PlacedArray, offset: int, block: int) -> Witness | None:
    """None if the race does not show again: addresses may themselves depend on a race."""
    if not recording.complete:  # it would run away again
        return None
    found = (_witness(recording, rows, whole) for rows, whole in history(recording, view, offset, block))
    return next(filter(None, found), None)
