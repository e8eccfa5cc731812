"""A run's accesses, cut into steps: by barrier phase, or by loop trip within a phase.

Only barriers order threads, so a step claims no more than that every thread does its share of it before its share of
the next. Each value is one that a thread really read or stored, and says how far it can be trusted.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.reruns.touches import Touches, touches
from threadviz.analysis.result import ArrayResult, Result
from threadviz.model import ir
from threadviz.model.kernel import Kernel, Space
from threadviz.model.marks import Mark, has
from threadviz.model.source import Span
from threadviz.render.faults import RACED, unsure_marks
from threadviz.render.sheet import Ints

By = Literal["phase", "trip", "block"]
Mask = NDArray[np.bool_]


class Trust(IntEnum):
    """How far an element's value at some step can be relied on."""

    SURE = 0
    DOUBTFUL = 1  # it may have been computed from a value that is `OPEN`
    OPEN = 2  # raced, or read before any write
    UNKNOWN = 3  # threads take turns to change it, and the log has no result


@dataclass(frozen=True)
class TimeStep:
    """What the threads do in one step."""

    phase: int | None
    trip: int | None
    """None where the step is not cut that finely, or its phase has no other step."""
    looping: bool
    """Whether any of its accesses lies in a loop. What follows a loop has the number of its last trip."""
    threads: int
    spans: frozenset[Span]
    reads: dict[str, int]
    writes: dict[str, int]
    outside: dict[str, int]
    """Accesses, by array. Those outside it are not also among the reads and writes."""


@dataclass(frozen=True)
class Visits:
    """A row for each step in which an element of one array is touched, by element and then by step."""

    steps: int
    key: Ints
    """`element * steps + step`."""
    reads: Ints
    writes: Ints
    reader: Ints
    writer: Ints
    """The lowest thread, or -1."""
    crowded: Mask
    """Whether several threads wrote it, or if none did, read it."""
    written: Mask
    """In this step or an earlier one."""
    raced: Mask
    value: NDArray[Any]
    trust: NDArray[np.uint8]

    def latest(self, element: Ints, step: Ints | int) -> tuple[Ints, Mask]:
        """The row of each element's last visit up to `step`, or -1; and whether that is in `step` itself."""
        wanted = element * self.steps + step
        row = np.searchsorted(self.key, wanted, "right") - 1
        key = np.append(self.key, -1)[row]
        found = (element >= 0) & (key >= element * self.steps)
        return np.where(found, row, -1), found & (key == wanted)

    def trusts(self, step: int) -> list[Trust]:
        """The kinds of trust that occur up to `step`."""
        return [Trust(trust) for trust in np.unique(self.trust[self.key % self.steps <= step])]


class TimeSteps:
    """What one block does, or with `block=None` all of them. `arrays` holds that block's copies of shared arrays."""

    def __init__(self, result: Result, arrays: Mapping[str, ArrayResult], by: By, block: int | None) -> None:
        self.launch, self.block = result.launch, block
        threads = range(result.launch.threads) if block is None else result.recording.threads_of(block)
        logs, self.whole = touches(result.recording, threads)
        """Whether the log had room for every access."""
        self._logs = {name: logs[name] for name in arrays if len(logs[name].thread)}
        self.arrays = {name: arrays[name] for name in self._logs}
        self._sites = result.recording.sites
        self.has_barriers = any(site.op == "barrier" for site in result.recording.sites)
        self._by, self._lines_in_loops = by, _lines_in_loops(result.kernel)
        self._trips_to_a_phase = 1 + max((int(log.trip.max()) for log in self._logs.values()), default=0)
        moments = {name: self._moment(log) for name, log in self._logs.items()}
        self._moments = np.unique(np.concatenate([np.empty(0, np.int64), *moments.values()]))
        self._step = {name: np.searchsorted(self._moments, moment) for name, moment in moments.items()}
        by_array = {
            name: _SortedAccesses(self.arrays[name], log, self._step[name], unsure_marks(result))
            for name, log in self._logs.items()
        }
        doubt_from = min((accesses.first_open_read for accesses in by_array.values()), default=np.inf)
        self.visits = {
            name: accesses.visits(len(self), doubt_from, log_complete=self.whole) for name, accesses in by_array.items()
        }

    def __len__(self) -> int:
        return len(self._moments)

    def step(self, number: int) -> TimeStep:
        logs, phases = self._logs, self._moments // self._trips_to_a_phase
        now = {name: step == number for name, step in self._step.items()}
        is_read = {name: log.op == "read" for name, log in logs.items()}

        def count(masks: Mapping[str, Mask]) -> dict[str, int]:
            return {name: total for name, mask in masks.items() if (total := int(np.count_nonzero(mask & now[name])))}

        spans = frozenset(self._sites[at].span for name, log in logs.items() for at in np.unique(log.site[now[name]]))
        phase_has_others = np.count_nonzero(phases == phases[number]) > 1
        return TimeStep(
            phase=None if self._by == "block" else int(phases[number]),
            trip=int(self._moments[number] % self._trips_to_a_phase) if phase_has_others else None,
            looping=bool(spans & self._lines_in_loops),
            threads=len(np.unique(np.concatenate([log.thread[now[name]] for name, log in logs.items()]))),
            spans=spans,
            reads=count({name: log.in_bounds & is_read[name] for name, log in logs.items()}),
            writes=count({name: log.in_bounds & ~is_read[name] for name, log in logs.items()}),
            outside=count({name: ~log.in_bounds for name, log in logs.items()}),
        )

    def _moment(self, log: Touches) -> Ints:
        """A number for each access, which is the same within a step and rises from one step to the next."""
        if self._by == "block":
            return np.zeros(len(log.phase), np.int64)
        phase_start = log.phase * self._trips_to_a_phase
        return phase_start + log.trip if self._by == "trip" else phase_start


class _SortedAccesses:
    """The accesses within one array: by element and step, and in a step the reads before the writes."""

    def __init__(self, array: ArrayResult, log: Touches, step: Ints, unsure: Mark) -> None:
        strides = np.cumprod((1, *array.shape[::-1]))[:-1][::-1]
        element, wrote = (log.index * strides).sum(axis=1), log.op != "read"
        order = np.lexsort((wrote, step, element))
        order = order[log.in_bounds[order]]
        self._array, self._element, self._step, self._wrote = array, element[order], step[order], wrote[order]
        self._thread, self._phase, self._value = log.thread[order], log.phase[order], log.value[order]
        self._atomic = log.op[order] == "atomic"

        faulty = array.count(RACED | Mark.UNINITIALIZED)
        marks = array.sample(self._element).marks if faulty else np.zeros(len(order), np.uint8)
        self._raced = has(marks, RACED) & self._contested()
        self._unsure = self._raced & has(marks, unsure)
        self._open = self._raced & has(marks, Mark.RACE_ERROR)
        self._open |= has(marks, Mark.UNINITIALIZED) & (self._running(self._wrote & ~self._atomic) == 0)
        used = (self._running(self._open) > 0) & (self._atomic | ~self._wrote)
        self.first_open_read = float(self._phase[used].min()) if used.any() else np.inf
        """The phase from which what threads store may rest on a value that is open."""

    def visits(self, steps: int, doubt_from: float, *, log_complete: bool) -> Visits:
        """The accesses joined into visits. What is stored in the phase `doubt_from` or later is in doubt."""
        keys = self._element * steps + self._step
        key, visit = np.unique(keys, return_inverse=True)
        last = np.searchsorted(keys, key, "right") - 1  # each visit's last access

        def count(mask: Mask) -> Ints:
            return np.bincount(visit[mask], minlength=len(key))

        def ever(mask: Mask) -> Mask:
            """Whether some access to each visit's element, up to that visit's end, is in `mask`."""
            return np.asarray(self._running(mask)[last] > 0)

        reads, writes, raced = count(~self._wrote), count(self._wrote), count(self._raced) > 0
        writes_so_far = self._running(self._wrote)[last]
        readers = _threads_by_group(visit[~self._wrote], self._thread[~self._wrote], len(key))
        writers = _threads_by_group(visit[self._wrote], self._thread[self._wrote], len(key))

        # The log has neither an atomic's result nor the order of two writers, but the run has the value at the end.
        at_end = self._array.sample(key // steps)
        unlogged, final = writers.several | self._atomic[last], writes_so_far == at_end.writes
        stored_in_doubt = ever(self._wrote & (self._phase >= doubt_from))
        left_open = ever(self._open) & (writes == 0)
        trust = np.full(len(key), Trust.SURE, np.uint8)
        trust[stored_in_doubt | left_open | (count(self._unsure) > 0)] = Trust.DOUBTFUL
        trust[(unlogged & ~final) | (not log_complete)] = Trust.UNKNOWN
        trust[count(self._open) > 0] = Trust.OPEN
        return Visits(
            steps=steps,
            key=key,
            reads=reads,
            writes=writes,
            reader=readers.lowest,
            writer=writers.lowest,
            crowded=np.where(writes > 0, writers.several, readers.several),
            written=writes_so_far > 0,
            raced=raced,
            value=np.where(unlogged, at_end.values, self._value[last]),
            trust=trust,
        )

    def _contested(self) -> Mask:
        """Where an access to an element that has a race may be part of it."""
        if self._array.space != Space.SHARED:  # other blocks may come at any time
            return np.ones(len(self._element), np.bool_)
        keys, group = np.unique(self._element * (self._phase.max(initial=0) + 1) + self._phase, return_inverse=True)
        stored = np.bincount(group[self._wrote], minlength=len(keys)) > 0
        return np.asarray((_threads_by_group(group, self._thread, len(keys)).several & stored)[group])

    def _running(self, mask: Mask) -> Ints:
        """For each access, how many of its element's accesses up to it are in `mask`."""
        total = np.cumsum(mask)
        return np.asarray(total - (total - mask)[np.searchsorted(self._element, self._element)])


def _lines_in_loops(kernel: Kernel) -> set[Span]:
    loops = tuple(statement for statement in ir.statements(kernel.body) if isinstance(statement, ir.Repeat))
    return {statement.span for statement in ir.statements(loops)}


class _GroupThreads(NamedTuple):
    """For each group of accesses: its lowest thread, or -1, and whether it has another."""

    lowest: Ints
    several: Mask


def _threads_by_group(group: Ints, thread: Ints, groups: int) -> _GroupThreads:
    highest = np.full(groups, -1)
    np.maximum.at(highest, group, thread)
    lowest = highest.copy()
    np.minimum.at(lowest, group, thread)
    return _GroupThreads(lowest, lowest != highest)
