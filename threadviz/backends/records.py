"""One array's per-element records. They stay on the backend, and only what is asked for comes to the host."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from threadviz.backends.arguments import c_strides
from threadviz.backends.device import Device, Memory
from threadviz.backends.jobs import run_job, uploaded
from threadviz.backends.marks import ALL_MARKS, Ints, Marks
from threadviz.backends.plan import PlacedArray
from threadviz.backends.recording import Recording
from threadviz.instrument import layout, reductions
from threadviz.model.kernel import Space
from threadviz.model.marks import Mark, has


class _Field(NamedTuple):
    """32 bits for each element of a buffer, `pitch` bytes apart. With no `start`, no access could change them."""

    memory: Memory
    start: int | None
    pitch: int


@dataclass(frozen=True, eq=False)
class ArrayRecords:
    """The records of one global array, or of the shown block's copy of a shared one."""

    recording: Recording
    view: PlacedArray

    @cached_property
    def marks(self) -> Marks:
        recording, device, view = self.recording, self._device, self.view
        marks, unsure = device.allocate(view.size, zeroed=False), recording.may_lock
        flags = recording.run.shown_slot if view.buffer.space == Space.SHARED else recording.run.records
        fields = {
            **self._geometry,
            reductions.SIZE: view.size,
            reductions.WRITES: self._address(self._keys(writes=True)),
            reductions.READS: self._address(self._keys(writes=False)),
            reductions.FLAGS: 0 if view.buffer.flags is None else flags.address + view.buffer.flags + self._first,
            reductions.OUTPUT: marks.address,
            reductions.CONFLICT_MARK: Mark.RACE_WARNING if unsure else Mark.RACE_ERROR,
            reductions.WITHIN_WARP_MARK: Mark.RACE_WARNING if unsure or recording.partial_syncwarp else Mark.RACE_ERROR,
            reductions.OWNER_THREADS: 1 if view.buffer.order is None else recording.launch.block_threads,
            reductions.HISTOGRAM + reductions.HISTOGRAM_BYTES - layout.WORD: 0,
        }
        job = run_job(device, reductions.mark, view.size, fields)
        histogram = device.download(job, reductions.HISTOGRAM, reductions.HISTOGRAM_BYTES).view(np.int64)
        return Marks(device, marks, view.shape, histogram)

    def count(self, wanted: Mark) -> int:
        """How many elements have any of the `wanted` marks."""
        return self.marks.count(has(ALL_MARKS, wanted))

    def values(self) -> NDArray[Any]:
        """For reading only: it may be the run's own memory."""
        memory, start = self._data
        return self.view.within(self._device.download(memory, start, self.view.buffer.nbytes))

    def counts(self, writes: bool) -> Ints:
        return _counts(self._plane(self._keys(writes)) != 0, self._plane(self._repeats(writes)))

    def lowest_threads(self, writes: bool) -> Ints:
        return _thread_ids(self._plane(self._keys(writes)))

    @property
    def _device(self) -> Device:
        return self.recording.runner.device

    @property
    def _data(self) -> tuple[Memory, int]:
        buffer, run = self.view.buffer, self.recording.run
        return (run.shown_slot, buffer.start) if buffer.space == Space.SHARED else (run.data[buffer], 0)

    @property
    def _first(self) -> int:
        """The number of its first element's records, in the buffer."""
        return self.view.offset // self.view.buffer.unit

    @cached_property
    def _geometry(self) -> dict[int, int]:
        view = self.view
        flat = view.strides == c_strides(view.shape, view.itemsize)
        shape, strides = ((view.size,), (view.itemsize,)) if flat else (view.shape, view.strides)
        return {
            reductions.NDIM: len(shape),
            **{reductions.SHAPE + axis * layout.WORD: length for axis, length in enumerate(shape)},
            **{
                reductions.STRIDES + axis * layout.WORD: stride // view.buffer.unit
                for axis, stride in enumerate(strides)
            },
        }

    def _keys(self, writes: bool) -> _Field:
        buffer, records = self.view.buffer, self.recording.run.records
        return _Field(records, *((buffer.writes, layout.WRITE_BYTES) if writes else (buffer.reads, layout.READ_BYTES)))

    def _repeats(self, writes: bool) -> _Field:
        buffer = self.view.buffer
        return _Field(self.recording.run.repeats, buffer.rewrites if writes else buffer.rereads, layout.REPEAT_BYTES)

    def _address(self, field: _Field) -> int:
        """Of the first element's, or 0 if it has none."""
        return 0 if field.start is None else field.memory.address + field.start + self._first * field.pitch

    def _plane(self, field: _Field) -> NDArray[np.uint32]:
        view = self.view
        if field.start is None or view.size == 0:
            return np.zeros(view.shape, np.uint32)
        data = self._device.download(field.memory, field.start, view.buffer.units * field.pitch)
        strides = [stride // view.buffer.unit * field.pitch for stride in view.strides]
        return np.ndarray(view.shape, np.uint32, data, self._first * field.pitch, strides)


class Sample:
    """The records at some C-order indices, each shaped like `flat` and fetched when read. No thread has the ID -1."""

    def __init__(self, array: ArrayRecords, flat: Ints) -> None:
        self._array, self._flat = array, np.asarray(flat, np.int64)
        if self._flat.size and self._flat.view(np.uint64).max() >= array.view.size:  # or below 0
            raise IndexError(f"`{array.view.array.name}` has {array.view.size} elements")

    @cached_property
    def values(self) -> NDArray[Any]:
        (memory, start), view = self._array._data, self._array.view
        return self._gather(memory.address + start + view.offset, view.buffer.unit, view.array.dtype)

    @cached_property
    def marks(self) -> NDArray[np.uint8]:
        in_c_order = {reductions.NDIM: 1, reductions.STRIDES: 1}
        return self._gather(self._array.marks.memory.address, 1, np.uint8, in_c_order)

    @cached_property
    def writes(self) -> Ints:
        return _counts(self.writer >= 0, self._field(self._array._repeats(writes=True)))

    @cached_property
    def reads(self) -> Ints:
        return _counts(self.reader >= 0, self._field(self._array._repeats(writes=False)))

    @cached_property
    def writer(self) -> Ints:
        return _thread_ids(self._field(self._array._keys(writes=True)))

    @cached_property
    def reader(self) -> Ints:
        return _thread_ids(self._field(self._array._keys(writes=False)))

    @cached_property
    def _chosen(self) -> Memory:
        return uploaded(self._array._device, self._flat)

    def _field(self, field: _Field) -> NDArray[np.uint32]:
        if address := self._array._address(field):
            return self._gather(address, field.pitch, np.uint32)
        return np.zeros(self._flat.shape, np.uint32)

    def _gather(
        self, address: int, pitch: int, dtype: DTypeLike, geometry: dict[int, int] | None = None
    ) -> NDArray[Any]:
        device, size, itemsize = self._array._device, self._flat.size, np.dtype(dtype).itemsize
        if not size:
            return np.zeros(self._flat.shape, dtype)
        output = device.allocate(size * itemsize, zeroed=False)
        fields = {reductions.SIZE: size, reductions.CHOSEN: self._chosen.address, reductions.OUTPUT: output.address}
        fields |= {reductions.DATA: address, reductions.UNIT_BYTES: pitch, reductions.ITEM_BYTES: itemsize}
        _job = run_job(device, reductions.gather, size, fields | (geometry or self._array._geometry))
        return device.download(output, 0, size * itemsize).view(dtype).reshape(self._flat.shape)


def _counts(touched: NDArray[np.bool_], repeats: NDArray[np.uint32]) -> Ints:
    return np.asarray(repeats.astype(np.int64) + touched)


def _thread_ids(keys: NDArray[np.uint32]) -> Ints:
    ids = np.asarray(np.uint32(layout.ID_CEILING) - keys).view(np.int32)
    ids |= ids >> 31  # the key 0 gives ID_CEILING, which is negative as an int32, and so becomes -1
    return ids.astype(np.int64)
