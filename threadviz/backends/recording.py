"""A finished run, read from the host."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.plan import PlacedArray
from threadviz.backends.runner import RawRun, Runner
from threadviz.instrument import layout
from threadviz.model.kernel import Kernel, Operation, Site
from threadviz.model.launch import Launch


@dataclass(frozen=True)
class SiteEvent:
    """All events of one sort at one site, with the first of the lowest thread as their example."""

    site: Site
    count: int
    thread: int
    offset: int
    index: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Recording:
    runner: Runner
    run: RawRun

    @property
    def kernel(self) -> Kernel:
        return self.runner.plan.program.kernel

    @property
    def launch(self) -> Launch:
        return self.runner.plan.launch

    @property
    def sites(self) -> tuple[Site, ...]:
        return self.runner.plan.program.sites

    @property
    def views(self) -> dict[int, PlacedArray]:
        return self.runner.plan.views

    @property
    def backend(self) -> str:
        return self.runner.device.name

    @property
    def threads(self) -> int:
        return sum(self.run.word(layout.STARTED + n * layout.STARTED_STRIDE) for n in range(layout.STARTED_COUNTERS))

    @property
    def complete(self) -> bool:
        return not self.run.word(layout.STOP)

    @cached_property
    def may_lock(self) -> bool:
        """Whether atomics and fences may order accesses, in a way that the recorder cannot follow."""
        return self.runner.plan.program.fences and any(site.op == "atomic" for site in self.sites)

    @property
    def partial_syncwarp(self) -> bool:
        return bool(self.run.word(layout.PARTIAL_SYNCWARP))

    def aliases(self, view: PlacedArray) -> list[PlacedArray]:
        """The arrays in the same memory as `view`, itself included."""
        return [other for other in self.views.values() if other.buffer is view.buffer]

    def _cells(self, handle: int) -> NDArray[np.int64]:
        width = layout.CELL_BYTES // layout.WORD
        start = self.runner.plan.cells_at // layout.WORD + (handle >> 2) * len(self.sites) * width
        return self.run.table[start : start + len(self.sites) * width].reshape(-1, width)

    def sites_with(self, handle: int, field: int, *ops: Operation) -> list[Site]:
        """The sites that set a field of their cell for this array, such as USED, from the top line down."""
        found = (self.sites[n] for n in np.flatnonzero(self._cells(handle)[:, field // layout.WORD]))
        return sorted((site for site in found if not ops or site.op in ops), key=lambda site: site.span.line)

    def events(self, handle: int, channel: int) -> list[SiteEvent]:
        """The events of one channel. Those of handle 0 concern no array."""
        channels = self._cells(handle)[:, channel // layout.WORD : (channel + layout.CHANNEL_BYTES) // layout.WORD]
        events = []
        for number in np.flatnonzero(channels[:, 0]):
            count, key = channels[number, :2].tolist()
            offset, *index = channels[number, 2:].astype(np.uint32).view(np.int64).tolist()
            events.append(SiteEvent(self.sites[number], count, layout.ID_CEILING - key, offset, tuple(index)))
        return sorted(events, key=lambda event: (event.site.span.line, event.site.span.listing.name, event.thread))

    def tally(self, view: PlacedArray, tally: int) -> tuple[int, int, int]:
        """For a shared array: how many elements of all blocks are in a class, and the lowest one's block and offset."""
        assert view.buffer.tallies is not None
        count, key = (self.run.word(view.buffer.tallies + tally + step) for step in (0, layout.WORD))
        block, unit = divmod(layout.TALLY_CEILING - key, max(view.buffer.units, 1))
        return count, block, unit * view.buffer.unit
