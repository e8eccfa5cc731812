"""One array's per-element records. They stay on the backend, and only what is asked for comes to the host."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from threadviz.backends.arguments import c_strides
from threadviz.backends.coverage import handoffs_that_ran
from threadviz.backends.device import Memory
from threadviz.backends.jobs import run_job, uploaded
from threadviz.backends.logs import AccessLog, read_accesses
from threadviz.backends.marks import ALL_MARKS, Ints, Marks
from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.runner import RawRun
from threadviz.instrument import layout, reductions
from threadviz.model.halves import as_numbers
from threadviz.model.kernel import Space
from threadviz.model.marks import Mark, has


class _Field(NamedTuple):
    """32 bits for each element of a buffer, `pitch` bytes apart. With no `start`, no access could change them."""

    memory: Memory
    start: int | None
    pitch: int


class _RecordAddresses:
    """Where one array's values and records lie on the backend."""

    def __init__(self, run: RawRun, view: PlacedArray) -> None:
        self.device, self.view = run.device, view
        buffer, memory = run.plan.buffer_of[view], run.memory
        self.buffer = buffer
        self.first_unit = view.offset // buffer.unit
        """The number, in the buffer, of the first element's records."""
        shared = buffer.space == Space.SHARED
        self.data = memory.shown_slot if shared else memory.data[buffer]
        self.data_start = buffer.start if shared else 0
        self.writer_keys = _Field(memory.records, buffer.writes, layout.WRITE_BYTES)
        self.reader_keys = _Field(memory.records, buffer.reads, layout.READ_BYTES)
        self.rewrites = _Field(memory.repeats, buffer.rewrites, layout.REPEAT_BYTES)
        self.rereads = _Field(memory.repeats, buffer.rereads, layout.REPEAT_BYTES)
        self.flags = _Field(memory.shown_slot if shared else memory.records, buffer.flags, 1)
        self.handoffs = self.flags._replace(start=buffer.handoffs)

    def address(self, field: _Field) -> int:
        """The address of a field of the first element, or 0 if the array does not have that field."""
        return 0 if field.start is None else field.memory.address + field.start + self.first_unit * field.pitch

    @cached_property
    def geometry(self) -> dict[int, int]:
        """The array's shape and strides, as the words of a job for instrument/reductions.py."""
        view = self.view
        is_dense = view.strides == c_strides(view.shape, view.itemsize)
        shape, strides = ((view.size,), (view.itemsize,)) if is_dense else (view.shape, view.strides)
        words = {reductions.NDIM: len(shape)}
        for axis, (length, stride) in enumerate(zip(shape, strides, strict=True)):
            words[reductions.SHAPE + axis * layout.WORD] = length
            words[reductions.STRIDES + axis * layout.WORD] = stride // self.buffer.unit
        return words

    def download(self, field: _Field) -> NDArray[np.uint32]:
        """A field of every element, in the array's shape."""
        view, buffer = self.view, self.buffer
        if field.start is None or view.size == 0:
            return np.zeros(view.shape, np.uint32)
        data = self.device.download(field.memory, field.start, buffer.units * field.pitch)
        strides = [stride // buffer.unit * field.pitch for stride in view.strides]
        return np.ndarray(view.shape, np.uint32, data, self.first_unit * field.pitch, strides)


class ArrayRecords:
    """What happened to each element of a global array, or of one block's copy of a shared one."""

    def __init__(self, run: RawRun, view: PlacedArray) -> None:
        self.view = view
        self.block = run.shown_block if view.array.space == Space.SHARED else None
        """For a shared array: the linear index of the block whose copy this is."""
        self._run, self._at = run, _RecordAddresses(run, view)

    @cached_property
    def marks(self) -> Marks:
        """Each element's `Mark` bits, worked out where the records lie."""
        run, at, size = self._run, self._at, self.view.size
        marks = run.device.allocate(size, zeroed=False)
        fields = {
            **at.geometry,
            reductions.SIZE: size,
            reductions.WRITES: at.address(at.writer_keys),
            reductions.READS: at.address(at.reader_keys),
            reductions.FLAGS: at.address(at.flags),
            reductions.OUTPUT: marks.address,
            reductions.HANDOFFS: at.address(at.handoffs),
            reductions.HANDOFFS_RUN: handoffs_that_ran(run, self.view),
            reductions.WITHIN_WARP_MARK: Mark.RACE_WARNING if run.partial_syncwarp else Mark.RACE_ERROR,
            reductions.OWNER_THREADS: 1 if at.buffer.order is None else run.plan.launch.block_threads,
            reductions.HISTOGRAM + reductions.HISTOGRAM_BYTES - layout.WORD: 0,  # so that the job has room for it all
        }
        job = run_job(run.device, reductions.mark, size, fields)
        histogram = run.device.download(job, reductions.HISTOGRAM, reductions.HISTOGRAM_BYTES).view(np.int64)
        return Marks(run.device, marks, self.view.shape, histogram)

    def count(self, wanted: Mark) -> int:
        """How many elements have any of the `wanted` marks."""
        return self.marks.count(has(ALL_MARKS, wanted))

    def values(self) -> NDArray[Any]:
        """The contents after the run, as numbers. They are for reading only, since they may be the run's own memory."""
        return as_numbers(self.contents())

    def contents(self) -> NDArray[Any]:
        """The same in the array's own type, which for `bfloat16` is not one that NumPy computes with."""
        at = self._at
        return self.view.within(at.device.download(at.data, at.data_start, at.buffer.nbytes))

    def counts(self, *, writes: bool) -> Ints:
        """How often each element was written, atomics included, or else how often it was read."""
        at = self._at
        keys, repeats = (at.writer_keys, at.rewrites) if writes else (at.reader_keys, at.rereads)
        return _counts(at.download(keys) != 0, at.download(repeats))

    def lowest_threads(self, *, writes: bool) -> Ints:
        """The lowest ID of a thread that wrote each element, or else that read it. Where none did, -1."""
        return _thread_ids(self._at.download(self._at.writer_keys if writes else self._at.reader_keys))

    def sample(self, flat: Ints) -> "Sample":
        """The records at these C-order indices. Only they leave the backend."""
        return Sample(self, self._at, flat)

    def stray_stores(self) -> AccessLog:
        """The stores and atomics that were out of bounds, as far as the log held them."""
        log = read_accesses(self._run.plan, self._run.log)
        own = log.is_to(self.view)
        if self.block is not None:
            own &= log.thread // self._run.plan.launch.block_threads == self.block
        return log.where(own)


class Sample:
    """The records of some elements. Each is an array shaped like their indices, and is fetched when it is first read.

    `writes` and `reads` are counts. `writer` and `reader` are the lowest thread IDs, or -1 for none.
    """

    def __init__(self, records: ArrayRecords, at: _RecordAddresses, flat: Ints) -> None:
        self._records, self._at, self._flat = records, at, np.asarray(flat, np.int64)
        if self._flat.size and self._flat.view(np.uint64).max() >= at.view.size:  # or below 0
            raise IndexError(f"`{at.view.array.name}` has {at.view.size} elements")

    @cached_property
    def values(self) -> NDArray[Any]:
        at = self._at
        address = at.data.address + at.data_start + at.view.offset
        return as_numbers(self._gather(address, at.buffer.unit, at.view.array.dtype, at.geometry))

    @cached_property
    def marks(self) -> NDArray[np.uint8]:
        in_c_order = {reductions.NDIM: 1, reductions.STRIDES: 1}
        return self._gather(self._records.marks.memory.address, 1, np.uint8, in_c_order)

    @cached_property
    def writes(self) -> Ints:
        return _counts(self.writer >= 0, self._field(self._at.rewrites))

    @cached_property
    def reads(self) -> Ints:
        return _counts(self.reader >= 0, self._field(self._at.rereads))

    @cached_property
    def writer(self) -> Ints:
        return _thread_ids(self._field(self._at.writer_keys))

    @cached_property
    def reader(self) -> Ints:
        return _thread_ids(self._field(self._at.reader_keys))

    @cached_property
    def _indices_on_device(self) -> Memory:
        return uploaded(self._at.device, self._flat)

    def _field(self, field: _Field) -> NDArray[np.uint32]:
        if address := self._at.address(field):
            return self._gather(address, field.pitch, np.uint32, self._at.geometry)
        return np.zeros(self._flat.shape, np.uint32)

    def _gather(self, address: int, pitch: int, dtype: DTypeLike, geometry: dict[int, int]) -> NDArray[Any]:
        device, size, itemsize = self._at.device, self._flat.size, np.dtype(dtype).itemsize
        if not size:
            return np.zeros(self._flat.shape, dtype)
        output = device.allocate(size * itemsize, zeroed=False)
        fields = {
            **geometry,
            reductions.SIZE: size,
            reductions.CHOSEN: self._indices_on_device.address,
            reductions.OUTPUT: output.address,
            reductions.DATA: address,
            reductions.UNIT_BYTES: pitch,
            reductions.ITEM_BYTES: itemsize,
        }
        _kept_until_downloaded = run_job(device, reductions.gather, size, fields)
        return device.download(output, 0, size * itemsize).view(dtype).reshape(self._flat.shape)


def _counts(touched: NDArray[np.bool_], repeats: NDArray[np.uint32]) -> Ints:
    """The number of accesses. Only those after an element's first are counted as repeats."""
    return np.asarray(repeats.astype(np.int64) + touched)


def _thread_ids(keys: NDArray[np.uint32]) -> Ints:
    ids = np.asarray(np.uint32(layout.ID_CEILING) - keys).view(np.int32)
    ids |= ids >> 31  # the key 0 gives ID_CEILING, which is negative as an int32, and so becomes -1
    return ids.astype(np.int64)
