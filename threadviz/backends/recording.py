"""A finished run, and the questions that it answers without running again."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.arguments import Arguments
from threadviz.backends.coverage import cells, handoffs_that_ran, sites_with
from threadviz.backends.device import Device
from threadviz.backends.handover import interpreted, prepare_for_clicks
from threadviz.backends.logs import Printed, read_prints
from threadviz.backends.placed_array import Index, PlacedArray
from threadviz.backends.progress import Running, Stage, announce
from threadviz.backends.records import ArrayRecords
from threadviz.backends.replay import Replay
from threadviz.backends.runner import RawRun, Runner
from threadviz.instrument import layout, scheduler
from threadviz.instrument.handoffs import IN_LAUNCH, IN_PHASE, may_hand_over
from threadviz.instrument.seeds import seed_sites
from threadviz.model.halves import as_numbers
from threadviz.model.kernel import Kernel, Operation, Site
from threadviz.model.launch import Launch

_NO_ARRAY = 0  # the handle of the null pointer, whose cells also take the events that concern no array


@dataclass(frozen=True)
class SiteEvent:
    """All events of one sort at one site. The first event of the lowest thread is their example."""

    site: Site
    count: int
    thread: int
    offset: int = 0
    """For an access: its bytes from the array's first element. For a loop: the trips that the thread had made."""
    index: Index = ()
    """For an access: its subscripts, padded with zeros. `written_index` says which of them mean something."""

    def written_index(self, view: PlacedArray) -> Index:
        """The subscripts of an access to `view` as the user wrote them, or else the element at its address."""
        return self.index[: self.site.axes] if view.has_subscripts_at(self.site) else view.index_at(self.offset)

    def landed_index(self, view: PlacedArray) -> Index:
        """Where an access to `view` went, once Numba has counted negative subscripts from the end."""
        index = self.written_index(view)
        return (
            tuple(view.wrapped(np.array([index], np.int64))[0].tolist()) if view.has_subscripts_at(self.site) else index
        )


class Divergence(NamedTuple):
    """Threads that waited at one site, while another that they waited for was at a different one."""

    event: SiteEvent
    other_site: Site | None
    """None where the other thread went round the barrier, and ended."""
    other_thread: int


class Absence(NamedTuple):
    """Threads that waited at one site for others which had ended, and which a GPU does not wait for."""

    event: SiteEvent
    returned: bool
    """Whether those returned ahead of it. If not, it is a warp operation that they went round."""


class WarpMisuse(NamedTuple):
    """Calls of one warp operation whose result CUDA leaves undefined."""

    event: SiteEvent
    operand: Literal["mask", "width"]
    """What is wrong in the example: a mask that leaves the caller out, or a width that is no power of two up to 32."""
    value: int


class Tally(NamedTuple):
    """Some elements of a shared array, counted over all blocks, with the lowest one's block and byte offset."""

    elements: int
    block: int
    offset: int

    @classmethod
    def of_all(cls, tallies: Sequence["Tally"]) -> "Tally":
        """One tally for several that have no element in common."""
        block, offset = min(((each.block, each.offset) for each in tallies if each.elements), default=(0, 0))
        return cls(sum(each.elements for each in tallies), block, offset)


class SharedTallies(NamedTuple):
    """What all blocks found in their copies of one shared array."""

    raced: Tally
    perhaps_raced: Tally
    """The elements that race unless a fence and an atomic, or a syncwarp with a partial mask, order the threads."""
    written_with_one_value: Tally
    """The elements that several threads wrote in no fixed order, all with the same value."""
    uninitialized: Tally
    """The elements that were read before any thread had written them."""


class Recording:
    """What one run of a launch did. Lists of sites and of events are sorted from the top line down.

    `records` gives what happened to each element of an array, and `replay` whatever takes a second run.
    """

    def __init__(self, runner: Runner, run: RawRun, seconds: float) -> None:
        self._runner, self._run, self._plan = runner, run, run.plan
        self.seconds = seconds
        """How long the run took, which tells what a second one will cost."""
        self.replay = Replay(runner)

    # What was run

    @property
    def kernel(self) -> Kernel:
        return self._plan.program.kernel

    @property
    def launch(self) -> Launch:
        return self._plan.launch

    @property
    def backend(self) -> str:
        """Where it ran: "cpu", "cuda" or "python". The interpreter's runs for the CPU count as the CPU's."""
        return self._runner.device.name

    @property
    def sites(self) -> tuple[Site, ...]:
        """The operations of the kernel that can report something, loops included. Logs number them in this order."""
        return self._plan.program.sites

    @property
    def seeds(self) -> frozenset[Site]:
        """The reads that only seed a compare-and-swap loop. The records take them for atomics."""
        return seed_sites(self.kernel)

    @property
    def views(self) -> Mapping[int, PlacedArray]:
        """Every array that the kernel can reach, in any memory space, by handle."""
        return self._plan.views

    @property
    def scalars(self) -> Sequence[np.generic]:
        """The values of the scalar arguments, left to right and into tuples, in the types that the kernel declares."""
        return self._plan.scalars

    @property
    def held_bytes(self) -> int:
        """The memory that stays in use, on the backend, for as long as this recording lives."""
        return self._plan.nbytes + self._plan.slot_bytes

    def input_arrays(self) -> list[NDArray[Any]]:
        """Copies of the global arrays as they were before the run, in the order of `views`. Overlaps are kept."""
        return self._runner.input_arrays()

    def input_values(self) -> list[NDArray[Any]]:
        """The same, as numbers that NumPy computes with."""
        return list(map(as_numbers, self.input_arrays()))

    def aliases(self, view: PlacedArray) -> list[PlacedArray]:
        """The arrays in the same memory as `view`, itself included."""
        return self._plan.aliases(view)

    def threads_of(self, block: int) -> range:
        """The thread IDs of the block with this linear index."""
        return range(block * self.launch.block_threads, (block + 1) * self.launch.block_threads)

    # How the run went

    @property
    def threads(self) -> int:
        """How many threads started, counted by the run itself."""
        return sum(self._run.word(layout.STARTED + n * layout.STARTED_STRIDE) for n in range(layout.STARTED_COUNTERS))

    @property
    def complete(self) -> bool:
        """False where the run was stopped for taking too long."""
        return self._run.complete

    def may_lock(self, view: PlacedArray) -> bool:
        """Whether fences and atomics that ran may order some accesses to an array, which the recorder cannot follow."""
        handoffs = handoffs_that_ran(self._run, view)
        return may_hand_over(handoffs, IN_PHASE) or may_hand_over(handoffs, IN_LAUNCH)

    @property
    def partial_syncwarp(self) -> bool:
        """Whether a syncwarp left out some lanes, and so may order accesses in a way that is not followed."""
        return self._run.partial_syncwarp

    @cached_property
    def may_be_ordered(self) -> bool:
        """Whether the run had some means of ordering accesses that the recorder cannot follow."""
        return self.partial_syncwarp or any(map(self.may_lock, self.views.values()))

    def prints(self) -> Iterator[Printed]:
        """What the threads printed: by block, barrier phase and thread."""
        return read_prints(self._plan, self._run.prints)

    @property
    def prints_truncated(self) -> bool:
        """Whether more values were printed than `limits.log_length` keeps."""
        return self._run.prints.truncated

    # What happened to an array

    def records(self, view: PlacedArray) -> ArrayRecords:
        """What happened to each element of a global array, or of block 0's copy of a shared one."""
        return ArrayRecords(self._run, view)

    def used_sites(self, view: PlacedArray, *ops: Operation) -> list[Site]:
        """The sites at which some thread accessed `view`, in bounds or not. With `ops`, only those operations.

        One of the `seeds` is both a read and an atomic.
        """
        used, atomic_too = sites_with(self._run, view, layout.USED), self.seeds if "atomic" in ops else ()
        return [site for site in used if not ops or site.op in ops or site in atomic_too]

    def too_narrow_sites(self, view: PlacedArray) -> list[Site]:
        """The sites that touched only part of an element of `view`, which the records cannot describe."""
        return sites_with(self._run, view, layout.TOO_NARROW)

    def invalid_accesses(self, view: PlacedArray) -> list[SiteEvent]:
        """The accesses to `view` that were not made: out of bounds, misaligned, or atomics where there can be none."""
        return self._events(view.array.handle, layout.FAULT)

    def negative_indices(self, view: PlacedArray) -> list[SiteEvent]:
        """The accesses to `view` whose negative index wrapped round to an element."""
        return self._events(view.array.handle, layout.REMARK)

    def shared_tallies(self, view: PlacedArray) -> SharedTallies:
        """The faults of a shared array in all blocks. The arrays of dynamic shared memory are tallied as one."""
        may_lock = self.may_lock(view)
        in_doubt = {
            layout.ACROSS_WARPS: False,
            layout.WITHIN_WARP: self.partial_syncwarp,
            layout.FENCED + layout.ACROSS_WARPS: may_lock,
            layout.FENCED + layout.WITHIN_WARP: may_lock or self.partial_syncwarp,
        }
        return SharedTallies(
            raced=Tally.of_all([self._tally(view, each) for each, doubt in in_doubt.items() if not doubt]),
            perhaps_raced=Tally.of_all([self._tally(view, each) for each, doubt in in_doubt.items() if doubt]),
            written_with_one_value=self._tally(view, layout.ONE_VALUE),
            uninitialized=self._tally(view, layout.UNINITIALIZED),
        )

    # What threads did, apart from arrays

    def accesses_to_no_array(self) -> list[SiteEvent]:
        """The accesses through a pointer that is null, or that points into no array."""
        return self._events_at(layout.FAULT, "read", "write", "atomic")

    def failed_assertions(self) -> list[SiteEvent]:
        return self._events_at(layout.FAULT, "assert")

    def divisions_by_zero(self) -> list[SiteEvent]:
        return self._events_at(layout.FAULT, "divide")

    def divergences(self) -> list[Divergence]:
        """The barriers and warp operations at which threads waited for others that had gone another way."""
        found = []
        for event in self._events_at(layout.FAULT, "barrier", "warp"):
            site, thread = event.index[:2]
            found.append(Divergence(event, None if site == layout.NO_SITE else self.sites[site], thread))
        return found

    def skipped_barriers(self) -> list[Absence]:
        """The barriers and warp operations that went ahead without some threads, as they do on a GPU."""
        return [Absence(event, bool(event.offset)) for event in self._events_at(layout.REMARK, "barrier", "warp")]

    def misused_warp_operations(self) -> list[WarpMisuse]:
        return [
            WarpMisuse(event, "width" if event.index[0] == scheduler.BAD_WIDTH else "mask", event.offset)
            for event in self._events_at(layout.MISUSE, "warp")
        ]

    def runaway_loops(self) -> list[SiteEvent]:
        """The loops in which a thread passed `limits.loop_steps`, or the interpreter `limits.python_seconds`."""
        return self._events_at(layout.FAULT, "loop")

    def runaway_wait(self) -> SiteEvent | None:
        """The barrier or warp operation at which a thread passed `limits.barrier_waits`, if any did."""
        key, site = divmod(self._run.word(layout.WAITED_TOO_OFTEN) % 2**64, 2**32)
        return SiteEvent(self.sites[site], 1, layout.ID_CEILING - key) if key else None

    def interrupted_loops(self) -> list[SiteEvent]:
        """The loops that threads were in when the run was stopped."""
        return self._events_at(layout.REMARK, "loop")

    # Decoding the table

    def _events(self, handle: int, channel: int, *ops: Operation) -> list[SiteEvent]:
        """The events in one channel of an array's cells. With `ops`, only at those operations."""
        channels = cells(self._run, handle)[:, channel // layout.WORD : (channel + layout.CHANNEL_BYTES) // layout.WORD]
        counts, keys = channels[:, layout.EVENTS // layout.WORD], channels[:, layout.EVENT_KEY // layout.WORD]
        events = []
        for number in np.flatnonzero(counts):
            if ops and self.sites[number].op not in ops:
                continue
            halves = channels[number, layout.EXAMPLE // layout.WORD :].astype(np.uint32)  # without the keys above them
            offset, *index = halves.view(np.int64).tolist()
            thread = layout.ID_CEILING - int(keys[number])
            events.append(SiteEvent(self.sites[number], int(counts[number]), thread, offset, tuple(index)))
        return sorted(events, key=lambda event: (event.site.span.line, event.site.span.listing.name, event.thread))

    def _events_at(self, channel: int, *ops: Operation) -> list[SiteEvent]:
        return self._events(_NO_ARRAY, channel, *ops)

    def _tally(self, view: PlacedArray, tally: int) -> Tally:
        buffer = self._plan.buffer_of[view]
        assert buffer.tallies is not None
        count, key = self._run.word(buffer.tallies + tally), self._run.word(buffer.tallies + tally + layout.WORD)
        block, unit = divmod(layout.TALLY_CEILING - key, max(buffer.units, 1))
        return Tally(count, block, unit * buffer.unit)


def record(device: Device, running: Running, arguments: Arguments) -> Recording:
    """Run a launch on copies of its arrays. A new kernel is compiled first, unless it is quicker to interpret it."""
    announce(Stage.PREPARING, running)
    runner = Runner.prepare(device, running.kernel, running.launch, arguments)
    if timed := interpreted(runner, _timed_run):
        return Recording(runner, *timed)
    runner.compile()
    announce(Stage.RUNNING, running)
    run, seconds = _timed_run(runner)
    prepare_for_clicks(runner, seconds)
    return Recording(runner, run, seconds)


def _timed_run(runner: Runner) -> tuple[RawRun, float]:
    start = time.perf_counter()
    return runner.run(), time.perf_counter() - start
