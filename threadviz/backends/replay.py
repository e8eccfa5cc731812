"""Questions that the records cannot answer. Each runs the launch again, from the inputs that it first had."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.flow.runs import ValueRuns
from threadviz.backends.handover import ask, interpreted_within, on_host
from threadviz.backends.jobs import uploaded
from threadviz.backends.logs import AccessLog, Ints, LoggedAccess, LoggedNote, read_accesses, read_steps
from threadviz.backends.orders import Interleaving
from threadviz.backends.placed_array import FARTHEST_OFFSET, Index, PlacedArray
from threadviz.backends.plan import Buffer
from threadviz.backends.profiling import WarpCounts, WarpRequest, count_warps, follow_warp
from threadviz.backends.records import ArrayRecords
from threadviz.backends.runner import NO_BLOCK, RawRun, Runner
from threadviz.backends.table import EVERYWHERE, ByteRange, Probe
from threadviz.instrument import layout
from threadviz.model.kernel import Space
from threadviz.model.limits import limits
from threadviz.model.marks import Deed, Mark, has


@dataclass(frozen=True)
class Activity:
    """What each thread did, in arrays by thread ID.

    Reads and writes are those of global memory, within bounds. An atomic is a write.
    """

    reads: NDArray[np.uint32]
    writes: NDArray[np.uint32]
    deeds: NDArray[np.uint8]
    """`Deed` bits."""

    @property
    def idle(self) -> NDArray[np.bool_]:
        """The threads that touched neither global nor shared memory, and did nothing wrong."""
        return np.asarray((self.reads | self.writes | self.deeds) == 0)


class ThreadLog(NamedTuple):
    """All that one thread did, in order."""

    steps: list[LoggedAccess | LoggedNote]
    truncated: bool
    """Whether it did more than `limits.log_length` keeps."""


class Reached(NamedTuple):
    """The C-order indices of the elements of an array that some threads read, and of those that they wrote."""

    reads: Ints
    writes: Ints


class FinalValues(NamedTuple):
    """What a run left in the global arrays that the kernel may store to."""

    values: dict[str, NDArray[Any]]
    complete: bool
    """False where a runaway loop stopped the run."""


class Replay:
    """The second runs of one launch. `Recording.replay` gives it.

    Where a kernel races, a second run may go otherwise than the first. Questions about arithmetic, warps and schedules
    need another build of the kernel, so for a large launch the first of each sort compiles.
    """

    def __init__(self, runner: Runner) -> None:
        self._runner, self._plan = runner, runner.plan

    def shared_records(self, view: PlacedArray, block: int) -> ArrayRecords:
        """The records of one block's copy of a shared array."""
        return ArrayRecords(ask(self._runner, lambda runner: runner.run(shown_block=block)), view)

    def accesses(self, threads: range, *, view: PlacedArray | None = None, rank: int | None = None) -> AccessLog:
        """The accesses of some threads to one array, or else to all of global and shared memory.

        With `rank`, only the thread that has this linear index in each block counts.
        """
        ranges = {view.array.handle: EVERYWHERE} if view else self._all_recorded_memory()
        return self._logged(Probe(ranges, threads, rank))

    def accesses_at(self, view: PlacedArray, index: Index, threads: range, *, rank: int | None = None) -> AccessLog:
        """The accesses of some threads to one element, under any of its names. `index` may lie outside the array.

        `a[0, 9]` may have the address of `a[1, 1]`, and yet an access to the one is no access to the other.
        """
        offset = view.offset_of(index)
        ranges = self._element_ranges(view, offset, offset) if abs(offset) <= FARTHEST_OFFSET else {}
        log = self._logged(Probe(ranges, threads, rank))
        kept = log.in_bounds & view.contains(index)
        for alias in self._plan.aliases(view):
            missed = log.is_to(alias) & ~log.in_bounds
            if missed.any() and len(alias.shape) == len(index):
                misses = log.where(missed)
                as_written = (misses.written_indices(alias) == index).all(axis=1)
                kept[missed] = as_written | (misses.landed_indices(alias) == index).all(axis=1)
        return log.where(kept)

    def history(self, view: PlacedArray, offset: int, block: int) -> list[AccessLog]:
        """Logs of the accesses that reached the element at a byte offset. For a shared array, in `block`'s copy.

        Usually there is one. Which accesses a truncated log holds depends on the order of threads, so a sample that
        does not then comes before it: the first accesses of each site's lowest and highest thread.
        """
        launch = self._plan.launch
        threads = range(launch.threads)
        if view.array.space == Space.SHARED:
            threads = threads[block * launch.block_threads : (block + 1) * launch.block_threads]
        probe = Probe(self._element_ranges(view, offset, offset), threads)
        run = _probed(self._runner, probe)
        logs = [read_accesses(self._plan, run.log)]
        if run.log.truncated:
            sample = self._logged(replace(probe, extremes_of=run.table))
            logs.insert(0, replace(sample, truncated=True))
        return [log.where(log.in_bounds) for log in logs]

    def writes_to(self, view: PlacedArray, flat: Ints, threads: range) -> tuple[Ints, Ints]:
        """The element and the thread of each store or atomic that reached the elements at these C-order indices.

        All accesses from the first of them to the last are logged, and what the log cannot hold is left out.
        """
        offsets = np.dot(view.strides, np.unravel_index(flat, view.shape)) if view.shape else np.zeros(1, np.int64)
        order = np.argsort(offsets)
        ranges = self._element_ranges(view, int(offsets.min()), int(offsets.max()))
        log = self._logged(Probe(ranges, threads))
        # An access may be wider than an element, and so reach several.
        first, end = (np.searchsorted(view.offset + offsets[order], edge) for edge in log.byte_ranges())
        reached = np.where(log.in_bounds & (log.op != "read"), end - first, 0)
        within = np.arange(reached.sum()) - np.repeat(np.cumsum(reached) - reached, reached)
        return flat[order][np.repeat(first, reached) + within], np.repeat(log.thread, reached)

    def reached(self, threads: range) -> dict[PlacedArray, Reached]:
        """The elements that some threads touch in each global and shared array. Unlike a log, it has no limit."""
        views = [self._plan.views[handle] for handle in self._all_recorded_memory()]
        return ask(self._runner, partial(_reached, views=views, threads=threads))

    def thread_log(self, thread: int) -> ThreadLog:
        """One thread's accesses, with its assignments, conditions and subscripts between them."""
        probe = Probe(self._all_recorded_memory(), range(thread, thread + 1))

        def follow(runner: Runner) -> ThreadLog:
            run = runner.run(probe=probe)
            return ThreadLog(list(read_steps(run.plan, run.log)), run.log.truncated)

        if self._runner.device.name == "cuda":
            # A GPU runs threads in its own order, and rounds in its own way. So the interpreter can spare it a
            # compilation only where that made no difference to what this thread read and wrote.
            log = interpreted_within(limits.interpret_seconds, self._noted, follow)
            if log and _accesses_in(log.steps) == _accesses_in(self._logged(probe)):
                return log
        return ask(self._noted, follow)

    def activity(self, raced: Mapping[PlacedArray, NDArray[np.uint8]]) -> Activity:
        """What each thread did. `raced` gives the `Mark` bits of each global array that has a race."""
        return ask(self._runner, partial(_activity, earned=self._deeds_of_writing(raced)))

    def warp_counts(self) -> WarpCounts:
        """What each access costs, and which warps ran each line. This runs on the CPU."""
        return ask(self._profiled, count_warps)

    def warp_requests(self, block: int, warp: int) -> list[WarpRequest]:
        """All that one warp does, in the order in which a first lane came to each. This runs on the CPU."""
        return ask(self._profiled, partial(follow_warp, block=block, warp=warp))

    def one_thread_at_a_time(self) -> FinalValues:
        """The result if each thread runs until it ends or meets a barrier. This runs on the CPU."""
        return _final_values(
            on_host(self._runner, "plain") if self._runner.device.name == "cuda" else self._runner, Probe()
        )

    def interleaved(self, orders: Iterable[Interleaving]) -> list[FinalValues]:
        """The result under each of these orders. This runs on the CPU."""
        runner = on_host(self._runner, "interleaved")
        return [_final_values(runner, Probe(order=order)) for order in orders]

    @cached_property
    def values(self) -> ValueRuns:
        """The runs that follow values. They run on the CPU."""
        return ValueRuns(self._runner)

    @cached_property
    def _noted(self) -> Runner:
        return self._runner.rebuilt(self._runner.device, "noted")

    @cached_property
    def _profiled(self) -> Runner:
        return on_host(self._runner, "profiled")

    def _logged(self, probe: Probe) -> AccessLog:
        return read_accesses(self._plan, _probed(self._runner, probe).log)

    def _all_recorded_memory(self) -> dict[int, ByteRange]:
        views = self._plan.views.items()
        return {handle: EVERYWHERE for handle, view in views if view.array.space in (Space.GLOBAL, Space.SHARED)}

    def _element_ranges(self, view: PlacedArray, first: int, last: int) -> dict[int, ByteRange]:
        """The bytes of the elements of `view` from one offset to another, as each array in that memory counts them."""
        shifts = {alias.array.handle: view.offset - alias.offset for alias in self._plan.aliases(view)}
        return {handle: ByteRange(first + shift, last + view.itemsize + shift) for handle, shift in shifts.items()}

    def _deeds_of_writing(self, raced: Mapping[PlacedArray, NDArray[np.uint8]]) -> dict[Buffer, NDArray[np.uint8]]:
        """For each element of a buffer that has a race, the `Deed` that a thread earns by writing it."""
        by_buffer: dict[Buffer, NDArray[np.uint8]] = {}
        for view, marks in raced.items():
            buffer = self._plan.buffer_of[view]
            deeds = by_buffer.setdefault(buffer, np.zeros(buffer.units, np.uint8))
            strides = [stride // view.itemsize for stride in view.strides]
            in_shape = np.ndarray(view.shape, np.uint8, deeds, view.offset // view.itemsize, strides)
            in_shape[has(marks, Mark.RACE_WARNING)] = Deed.RACE_WARNED
            in_shape[has(marks, Mark.RACE_ERROR)] = Deed.RACED
        return by_buffer


def _accesses_in(steps: Iterable[LoggedAccess | LoggedNote]) -> list[tuple[Any, ...]]:
    """The accesses, in a form that is equal for two builds of a launch."""
    accesses = (step for step in steps if isinstance(step, LoggedAccess))
    return [(each.site, each.view.array, each.written_index, each.value) for each in accesses]


def _probed(runner: Runner, probe: Probe) -> RawRun:
    return ask(runner, lambda soonest: soonest.run(probe=probe))


def _activity(runner: Runner, earned: Mapping[Buffer, NDArray[np.uint8]]) -> Activity:
    device, threads = runner.device, runner.plan.launch.threads
    nbytes = threads * layout.ACTIVITY_BYTES
    device.require_room(nbytes + runner.plan.nbytes)
    memory = device.allocate(nbytes)
    runner.run(
        probe=Probe(activity=memory, raced={buffer: uploaded(device, deeds) for buffer, deeds in earned.items()})
    )
    data = device.download(memory, 0, nbytes).reshape(threads, layout.ACTIVITY_BYTES)
    counts = data.view(np.uint32)
    reads, writes = (counts[:, offset // counts.itemsize] for offset in (layout.THREAD_READS, layout.THREAD_WRITES))
    return Activity(reads, writes, data[:, layout.DEEDS])


def _reached(runner: Runner, views: list[PlacedArray], threads: range) -> dict[PlacedArray, Reached]:
    device, buffers = runner.device, runner.plan.buffer_of
    sizes = {view: buffers[view].units + layout.WORD for view in views}  # a GPU sets a byte through its whole word
    device.require_room(sum(sizes.values()) + runner.plan.nbytes)
    marks = {view: device.allocate(size) for view, size in sizes.items()}
    runner.run(probe=Probe(threads=threads, reached=marks))
    found = {}
    for view, memory in marks.items():
        unit, data = buffers[view].unit, device.download(memory, 0, sizes[view])
        bits = np.ndarray(view.shape, np.uint8, data, view.offset // unit, [stride // unit for stride in view.strides])
        reads, writes = (np.flatnonzero(bits & bit).astype(np.int64) for bit in (layout.WAS_READ, layout.WAS_WRITTEN))
        found[view] = Reached(reads, writes)
    return found


def _final_values(runner: Runner, probe: Probe) -> FinalValues:
    run, plan = ask(runner, lambda soonest: soonest.run(shown_block=NO_BLOCK, probe=probe)), runner.plan
    stored = [view for view in plan.views.values() if view.array.space == Space.GLOBAL and plan.buffer_of[view].stored]
    return FinalValues({view.array.name: ArrayRecords(run, view).values() for view in stored}, run.complete)
