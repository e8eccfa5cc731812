"""A finished run, read from the host. Per-element records stay on the backend until someone asks for them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.arguments import c_strides
from threadviz.backends.device import Memory, Reduction
from threadviz.backends.plan import View
from threadviz.backends.runner import Run, Runner
from threadviz.instrument import census as jobs
from threadviz.instrument import table as at
from threadviz.model.kernel import Kernel, Operation, Site, Space
from threadviz.model.launch import Launch
from threadviz.model.marks import Mark, Sample, has


@dataclass(frozen=True)
class Event:
    """All events of one sort at one site, with the first of the lowest thread as their example."""

    site: Site
    count: int
    thread: int
    offset: int
    index: tuple[int, ...]


@dataclass(frozen=True)
class Census:
    """How many elements have each byte of marks."""

    histogram: NDArray[np.int64]

    def count(self, wanted: Mark, without: Mark | None = None) -> int:
        marks = np.arange(256)
        return int(self.histogram[(marks & int(wanted) != 0) & (marks & int(without or 0) == 0)].sum())


@dataclass(frozen=True, eq=False)
class Recording:
    runner: Runner
    run: Run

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
    def views(self) -> dict[int, View]:
        return self.runner.plan.views

    @property
    def backend(self) -> str:
        return self.runner.device.name

    @property
    def threads(self) -> int:
        return sum(self.run.word(at.STARTED + n * at.STARTED_STRIDE) for n in range(at.STARTED_COUNTERS))

    @property
    def complete(self) -> bool:
        return not self.run.word(at.STOP)

    @cached_property
    def may_lock(self) -> bool:
        """Whether atomics and fences may order accesses, in a way that the recorder cannot follow."""
        return self.runner.plan.program.fences and any(site.op == "atomic" for site in self.sites)

    @property
    def partial_syncwarp(self) -> bool:
        return bool(self.run.word(at.PARTIAL_SYNCWARP))

    def aliases(self, view: View) -> list[View]:
        """The arrays in the same memory as `view`, itself included."""
        return [other for other in self.views.values() if other.buffer is view.buffer]

    def _cells(self, handle: int) -> NDArray[np.int64]:
        width = at.CELL_BYTES // at.WORD
        start = self.runner.plan.cells_at // at.WORD + (handle >> 2) * len(self.sites) * width
        return self.run.table[start : start + len(self.sites) * width].reshape(-1, width)

    def sites_with(self, handle: int, field: int, *ops: Operation) -> list[Site]:
        """The sites that set a field of their cell for this array, such as USED, from the top line down."""
        found = (self.sites[n] for n in np.flatnonzero(self._cells(handle)[:, field // at.WORD]))
        return sorted((site for site in found if not ops or site.op in ops), key=lambda site: site.span.line)

    def events(self, handle: int, channel: int) -> list[Event]:
        """The events of one channel. Those of handle 0 concern no array."""
        channels = self._cells(handle)[:, channel // at.WORD : (channel + at.CHANNEL_BYTES) // at.WORD]
        events = []
        for number in np.flatnonzero(channels[:, 0]):
            count, key = channels[number, :2].tolist()
            offset, *index = channels[number, 2:].astype(np.uint32).view(np.int64).tolist()
            events.append(Event(self.sites[number], count, at.ID_CEILING - key, offset, tuple(index)))
        return sorted(events, key=lambda event: (event.site.span.line, event.thread))

    def tally(self, view: View, tally: int) -> tuple[int, int, int]:
        """For a shared array: how many elements of all blocks are in a class, and the lowest one's block and offset."""
        assert view.buffer.tallies is not None
        count, key = (self.run.word(view.buffer.tallies + tally + step) for step in (0, at.WORD))
        block, unit = divmod(at.TALLY_CEILING - key, max(view.buffer.units, 1))
        return count, block, unit * view.buffer.unit


@dataclass(frozen=True, eq=False)
class ArrayRecording:
    """The records of one global array, or of the shown block's copy of a shared one."""

    recording: Recording
    view: View

    @property
    def census(self) -> Census:
        return self._marked[0]

    @cached_property
    def marks(self) -> NDArray[np.uint8]:
        marks = self.recording.runner.device.download(self._marked[1], 0, self.view.size).reshape(self.view.shape)
        marks.flags.writeable = False
        return marks

    def values(self) -> NDArray[Any]:
        """For reading only: it may be the run's own memory."""
        memory, start = self._data
        return self.view.within(self.recording.runner.device.download(memory, start, self.view.buffer.nbytes))

    def counts(self, writes: bool) -> NDArray[np.int64]:
        return self._plane(writes, at.COUNT)

    def lowest_threads(self, writes: bool) -> NDArray[np.int64]:
        return _thread_ids(self._plane(writes, at.LOWEST))

    def first(self, wanted: Mark) -> int:
        """The flat index of the first element that has one of these marks."""
        return int(np.argmax(has(self.marks, wanted)))

    def sample(self, flat: NDArray[np.int64]) -> Sample:
        device, chosen = self.recording.runner.device, np.ascontiguousarray(flat, np.int64).ravel()
        rows = np.zeros((0, jobs.SAMPLE_BYTES // at.WORD), np.int64)
        if chosen.size:
            if chosen.min() < 0 or chosen.max() >= self.view.size:
                raise IndexError(f"`{self.view.array.name}` has {self.view.size} elements")
            indices = device.allocate(chosen.nbytes, zeroed=False)
            output = device.allocate(chosen.size * jobs.SAMPLE_BYTES, zeroed=False)
            device.upload(indices, chosen)
            job = self._reduce(jobs.gather, chosen.size, {jobs.CHOSEN: indices.address, jobs.OUTPUT: output.address})
            rows = device.download(output, 0, chosen.size * jobs.SAMPLE_BYTES).view(np.int64).reshape(chosen.size, -1)
            del job  # the backend needed it until the download
        values = np.ndarray(chosen.size, self.view.array.dtype, rows, 0, (jobs.SAMPLE_BYTES,))
        writes, writer, reads, reader = (column.reshape(np.shape(flat)) for column in rows[:, 2:].T)
        return Sample(values.reshape(np.shape(flat)).copy(), writes, reads, _thread_ids(writer), _thread_ids(reader))

    @property
    def _data(self) -> tuple[Memory, int]:
        buffer, run = self.view.buffer, self.recording.run
        return (run.shown_slot, buffer.start) if buffer.space == Space.SHARED else (run.data[buffer], 0)

    def _plane(self, writes: bool, field: int) -> NDArray[np.int64]:
        view, buffer = self.view, self.view.buffer
        start, size = (buffer.writes, at.WRITE_BYTES) if writes else (buffer.reads, at.READ_BYTES)
        if start is None or view.size == 0:
            return np.zeros(view.shape, np.int64)
        data = self.recording.runner.device.download(self.recording.run.records, start, buffer.units * size)
        strides = [stride // buffer.unit * size for stride in view.strides]
        return np.ndarray(view.shape, np.uint32, data, view.offset // buffer.unit * size + field, strides).astype(
            np.int64
        )

    @cached_property
    def _marked(self) -> tuple[Census, Memory]:
        recording, device = self.recording, self.recording.runner.device
        marks = device.allocate(self.view.size, zeroed=False)
        unsure = recording.may_lock
        fields = {
            jobs.OUTPUT: marks.address,
            jobs.CONFLICT_MARK: Mark.RACE_WARNING if unsure else Mark.RACE_ERROR,
            jobs.WITHIN_WARP_MARK: Mark.RACE_WARNING if unsure or recording.partial_syncwarp else Mark.RACE_ERROR,
            jobs.OWNER_THREADS: 1 if self.view.buffer.order is None else recording.launch.block_threads,
        }
        job = self._reduce(jobs.mark, self.view.size, fields)
        return Census(device.download(job, jobs.HISTOGRAM, 256 * at.WORD).view(np.int64)), marks

    def _reduce(self, routine: Reduction, size: int, fields: dict[int, int]) -> Memory:
        view, buffer, run = self.view, self.view.buffer, self.recording.run
        flat = view.strides == c_strides(view.shape, view.itemsize)
        shape, strides = ((view.size,), (view.itemsize,)) if flat else (view.shape, view.strides)
        memory, start = self._data
        fields = fields | {
            jobs.SIZE: size,
            jobs.NDIM: len(shape),
            jobs.DATA: memory.address + start + view.offset,
            jobs.UNIT_BYTES: buffer.unit,
            jobs.ITEM_BYTES: view.itemsize,
            **{jobs.SHAPE + axis * at.WORD: length for axis, length in enumerate(shape)},
            **{jobs.STRIDES + axis * at.WORD: stride // buffer.unit for axis, stride in enumerate(strides)},
        }
        for place, base, offset, nbytes in (
            (jobs.WRITES, run.records, buffer.writes, at.WRITE_BYTES),
            (jobs.READS, run.records, buffer.reads, at.READ_BYTES),
            (jobs.FLAGS, run.shown_slot if buffer.space == Space.SHARED else run.records, buffer.flags, 1),
        ):
            if offset is not None:
                fields[place] = base.address + offset + view.offset // buffer.unit * nbytes
        words = np.zeros(jobs.JOB_BYTES // at.WORD, np.int64)
        words[np.fromiter(fields, np.int64) // at.WORD] = list(fields.values())
        device = self.recording.runner.device
        job = device.allocate(jobs.JOB_BYTES, zeroed=False)
        device.upload(job, words)
        device.reduce(routine, job, size)
        return job


def _thread_ids(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.where(keys == 0, -1, at.ID_CEILING - keys)
