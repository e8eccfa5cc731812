"""Decides where everything of a run lies in memory, before any of it is allocated."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.arguments import Arguments, ArrayArgument, c_strides, convert_scalar, host_array, sharing_groups
from threadviz.instrument import layout, scheduler
from threadviz.instrument.program import Program
from threadviz.model.errors import LimitError
from threadviz.model.kernel import Array, Space
from threadviz.model.launch import Launch
from threadviz.model.resources import require_resources

_LOCAL_BYTES = 512 << 10  # CUDA's limit for one thread


@dataclass(eq=False)
class Buffer:
    """One piece of memory, with a record for each `unit` bytes. Offsets are None for what it does not need."""

    space: Space
    nbytes: int
    unit: int
    source: ArrayArgument | None = None
    start: int = 0
    """Where its contents begin: an address in `source`, or an offset in a block's slot."""
    stored: bool = False
    writes: int | None = None
    reads: int | None = None
    """Offsets among the run's records."""
    rewrites: int | None = None
    rereads: int | None = None
    """Offsets among its counts of repeats."""
    flags: int | None = None
    order: int | None = None
    """Offsets among the records, but in the slot for shared memory."""
    tallies: int | None = None
    """An offset in the table."""

    @property
    def units(self) -> int:
        return self.nbytes // self.unit


@dataclass(frozen=True, eq=False)
class PlacedArray:
    """How one of the kernel's arrays lies in its buffer. Offset and strides are in bytes."""

    array: Array
    buffer: Buffer
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.array.dtype.itemsize

    def within(self, data: NDArray[np.uint8]) -> NDArray[Any]:
        """The array, given its buffer's bytes."""
        return np.ndarray(self.shape, self.array.dtype, data, self.offset, self.strides)

    def offset_of(self, index: tuple[int, ...]) -> int:
        return sum(position * stride for position, stride in zip(index, self.strides, strict=True))


@dataclass
class _Extent:
    """Hands out aligned offsets."""

    size: int = 0

    def take(self, nbytes: int, alignment: int = 128) -> int:
        start = -(-self.size // alignment) * alignment
        self.size = start + -(-nbytes // 16) * 16
        return start


@dataclass(eq=False)
class Plan:
    program: Program
    launch: Launch
    scalars: list[np.generic]
    views: dict[int, PlacedArray] = field(default_factory=dict)
    """By handle."""
    buffers: list[Buffer] = field(default_factory=list)
    scalars_at: int = 0
    cells_at: int = 0
    table_bytes: int = 0
    record_bytes: int = 0
    repeat_bytes: int = 0
    slot_bytes: int = 0
    local_bytes: int = 0

    @property
    def nbytes(self) -> int:
        """All that a trace keeps, but for the blocks' slots: a snapshot, a working copy, records and marks."""
        data = sum(b.nbytes * (1 + b.stored) for b in self.buffers if b.space in (Space.GLOBAL, Space.CONSTANT))
        marks = sum(view.size for view in self.views.values())
        return data + self.record_bytes + self.repeat_bytes + self.table_bytes + marks

    def add(self, array: Array, buffer: Buffer, offset: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> None:
        if buffer not in self.buffers:
            self.buffers.append(buffer)
        buffer.stored |= array.handle in self.program.stored
        self.views[array.handle] = PlacedArray(array, buffer, offset, shape, strides)


def _place_data(plan: Plan, arguments: Arguments) -> None:
    arrays = plan.program.kernel.arrays
    groups = list(sharing_groups(arguments.arrays))
    groups += [{n: host_array(a.name, np.array(a.data, order="K"))} for n, a in enumerate(arrays) if a.data is not None]
    for group in groups:
        start, end = min(a.span[0] for a in group.values()), max(a.span[1] for a in group.values())
        (position, first), *_ = group.items()
        buffer = Buffer(arrays[position].space, end - start, first.dtype.itemsize, first, start)
        for position, given in group.items():
            plan.add(arrays[position], buffer, given.address - start, given.shape, given.strides)


def _place_scratch(plan: Plan, slot: _Extent) -> None:
    """Lay out one block's shared memory, and its threads' local memory."""
    launch, arrays = plan.launch, [array for array in plan.program.kernel.arrays if array.handle not in plan.views]
    sized = [(array, array.shape) for array in arrays if array.shape is not None]
    if dynamic := [array for array in arrays if array.shape is None]:
        unit = min(array.dtype.itemsize for array in dynamic)
        buffer = Buffer(Space.SHARED, launch.shared_bytes, unit, start=slot.take(launch.shared_bytes))
        for array in dynamic:
            plan.add(array, buffer, 0, (launch.shared_bytes // array.dtype.itemsize,), (array.dtype.itemsize,))
    local = _Extent()
    for array, shape in sized:
        nbytes = math.prod(shape) * array.dtype.itemsize
        start = slot.take(nbytes) if array.space == Space.SHARED else local.take(nbytes, 16)
        buffer = Buffer(array.space, nbytes, array.dtype.itemsize, start=start)
        plan.add(array, buffer, 0, shape, c_strides(shape, array.dtype.itemsize))
    if local.size > _LOCAL_BYTES:
        raise LimitError(f"A thread has at most {_LOCAL_BYTES:,} bytes of local arrays, and these take {local.size:,}.")
    plan.local_bytes = local.size
    first_local = slot.take(local.size * launch.block_threads)
    for buffer in plan.buffers:
        if buffer.space == Space.LOCAL:
            buffer.start += first_local


def make_plan(program: Program, launch: Launch, arguments: Arguments) -> Plan:
    kernel = program.kernel
    require_resources(kernel, launch)
    scalars = [convert_scalar(*named, dtype) for named, dtype in zip(arguments.scalars, kernel.scalars, strict=True)]
    plan = Plan(program, launch, scalars)
    slot = _Extent(program.waits * (scheduler.MAILBOXES + launch.block_threads * scheduler.BOX_BYTES))
    _place_data(plan, arguments)
    _place_scratch(plan, slot)
    plan.views = dict(sorted(plan.views.items()))

    rows = len(kernel.arrays) + 1
    table, records, repeats = _Extent(layout.ROWS + rows * layout.ROW_BYTES), _Extent(), _Extent()
    plan.scalars_at = table.take(len(scalars) * 2 * layout.WORD)
    plan.cells_at = table.take(rows * len(program.sites) * layout.CELL_BYTES)
    loaded = {view.buffer for handle, view in plan.views.items() if handle in program.loaded}
    slot.take(layout.WORD)  # in a row, offset 0 means "none"
    for buffer in plan.buffers:
        if buffer.space > Space.SHARED:
            continue
        shared = buffer.space == Space.SHARED
        if buffer in loaded:
            buffer.reads = records.take(buffer.units * layout.READ_BYTES)
            buffer.rereads = repeats.take(buffer.units * layout.REPEAT_BYTES)
        if buffer.stored:
            buffer.writes = records.take(buffer.units * layout.WRITE_BYTES)
            buffer.rewrites = repeats.take(buffer.units * layout.REPEAT_BYTES)
        if shared:
            buffer.flags, buffer.order = slot.take(buffer.units), slot.take(buffer.units * layout.WORD)
            buffer.tallies = table.take(layout.TALLY_BYTES)
        elif buffer.stored:
            buffer.flags = records.take(buffer.units)
            buffer.order = records.take(buffer.units * layout.WORD) if program.ordered else None
    plan.table_bytes, plan.record_bytes, plan.repeat_bytes = table.take(0), records.take(0), repeats.take(0)
    plan.slot_bytes = program.scratch * slot.take(0)
    return plan
