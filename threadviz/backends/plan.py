"""Decides where everything of a run lies in memory, before any of it is allocated."""

import math
from dataclasses import dataclass, field

import numpy as np

from threadviz.backends.arguments import Arguments, ArrayArgument, c_strides, convert_scalar, host_array, sharing_groups
from threadviz.backends.placed_array import PlacedArray
from threadviz.instrument import layout
from threadviz.instrument.handoffs import handoffs_by_site
from threadviz.instrument.program import Program
from threadviz.model.errors import LimitError
from threadviz.model.kernel import Space
from threadviz.model.launch import Launch
from threadviz.model.resources import require_resources

_LOCAL_BYTES = 512 << 10  # CUDA's limit for one thread
_CACHE_LINE = 128  # bytes, on a GPU
_WIDEST_ELEMENT = 16  # bytes, of a complex128
SCALAR_BYTES = _WIDEST_ELEMENT
"""The room that each scalar argument has in the table."""


@dataclass(eq=False)
class Buffer:
    """One piece of memory, with a record for each `unit` bytes. An offset is None for records that it does not need.

    Several arrays lie in one buffer where the caller's arrays overlap, and in dynamic shared memory.
    """

    space: Space
    nbytes: int
    unit: int
    source: ArrayArgument | None = None
    """The caller's array that its contents come from, until they have been copied."""
    start: int = 0
    """Where its contents begin: an address in `source`, or an offset in a block's slot."""
    stored: bool = False
    """Whether the kernel may store to it."""
    writes: int | None = None
    reads: int | None = None
    """`writes` and `reads` are offsets among the run's records."""
    rewrites: int | None = None
    rereads: int | None = None
    """`rewrites` and `rereads` are offsets among the run's counts of repeated accesses."""
    flags: int | None = None
    order: int | None = None
    handoffs: int | None = None
    """`flags`, `order` and `handoffs` are offsets among the run's records, or for shared memory in a block's slot."""
    tallies: int | None = None
    """For shared memory: the offset in the table at which all blocks add up what they found."""

    @property
    def units(self) -> int:
        return self.nbytes // self.unit


@dataclass
class _Arena:
    """Hands out aligned offsets in a piece of memory that grows to hold them."""

    size: int = 0

    def take(self, nbytes: int, alignment: int = _CACHE_LINE) -> int:
        start = _rounded_up(self.size, alignment)
        self.size = start + _rounded_up(nbytes, _WIDEST_ELEMENT)
        return start

    @property
    def aligned_size(self) -> int:
        return _rounded_up(self.size, _CACHE_LINE)


def _rounded_up(number: int, step: int) -> int:
    return -(-number // step) * step


def row_number(handle: int) -> int:
    """The row of the table that describes an array. Row 0 is the null pointer's."""
    return handle >> 2


@dataclass(eq=False)
class Plan:
    """The sizes of a run's memory, and the place of each array and record in it. A block's scratch is its slot."""

    program: Program
    launch: Launch
    scalars: list[np.generic]
    views: dict[int, PlacedArray] = field(default_factory=dict)
    """The kernel's arrays, by handle."""
    buffers: list[Buffer] = field(default_factory=list)
    buffer_of: dict[PlacedArray, Buffer] = field(default_factory=dict)
    scalars_at: int = 0
    cells_at: int = 0
    """`scalars_at` and `cells_at` are offsets in the table."""
    table_bytes: int = 0
    record_bytes: int = 0
    repeat_bytes: int = 0
    slot_bytes: int = 0
    local_bytes: int = 0
    """The local arrays of one thread."""

    @property
    def nbytes(self) -> int:
        """All that a trace keeps, but for the blocks' slots: a snapshot, a working copy, records and marks."""
        given = [buffer for buffer in self.buffers if buffer.space in (Space.GLOBAL, Space.CONSTANT)]
        snapshots = sum(buffer.nbytes for buffer in given)
        working_copies = sum(buffer.nbytes for buffer in given if buffer.stored)
        marks = sum(view.size for view in self.views.values())
        return snapshots + working_copies + self.record_bytes + self.repeat_bytes + self.table_bytes + marks

    def aliases(self, view: PlacedArray) -> list[PlacedArray]:
        """The arrays in the same buffer as `view`, itself included."""
        return [other for other in self.views.values() if self.buffer_of[other] is self.buffer_of[view]]

    def cells_of(self, handle: int) -> int:
        """The offset in the table of an array's cells, of which it has one for each site."""
        return self.cells_at + row_number(handle) * len(self.program.sites) * layout.CELL_BYTES

    def add(self, view: PlacedArray, buffer: Buffer) -> None:
        if buffer not in self.buffers:
            self.buffers.append(buffer)
        buffer.stored |= view.array.handle in self.program.stored
        self.views[view.array.handle] = view
        self.buffer_of[view] = buffer


def _place_data(plan: Plan, arguments: Arguments) -> None:
    """Give a buffer to each group of arguments that overlap, and to each array that the kernel brings itself."""
    arrays = plan.program.kernel.arrays
    groups = list(sharing_groups(arguments.arrays))
    for position, array in enumerate(arrays):
        if array.data is not None:
            groups.append({position: host_array(array.name, np.array(array.data, order="K"))})
    for group in groups:
        start = min(given.span.start for given in group.values())
        end = max(given.span.end for given in group.values())
        position, first = next(iter(group.items()))
        buffer = Buffer(arrays[position].space, end - start, first.dtype.itemsize, first, start)
        for position, given in group.items():
            plan.add(PlacedArray(arrays[position], given.address - start, given.shape, given.strides), buffer)


def _place_scratch(plan: Plan, slot: _Arena) -> None:
    """Lay out one block's shared memory, and its threads' local memory."""
    launch = plan.launch
    arrays = [array for array in plan.program.kernel.arrays if array.handle not in plan.views]
    if dynamic := [array for array in arrays if array.shape is None]:
        unit = min(array.dtype.itemsize for array in dynamic)
        buffer = Buffer(Space.SHARED, launch.shared_bytes, unit, start=slot.take(launch.shared_bytes))
        for array in dynamic:
            itemsize = array.dtype.itemsize
            plan.add(PlacedArray(array, 0, (launch.shared_bytes // itemsize,), (itemsize,)), buffer)
    local = _Arena()
    for array in arrays:
        if array.shape is not None:
            nbytes = math.prod(array.shape) * array.dtype.itemsize
            start = slot.take(nbytes) if array.space == Space.SHARED else local.take(nbytes, _WIDEST_ELEMENT)
            buffer = Buffer(array.space, nbytes, array.dtype.itemsize, start=start)
            plan.add(PlacedArray(array, 0, array.shape, c_strides(array.shape, array.dtype.itemsize)), buffer)
    if local.size > _LOCAL_BYTES:
        raise LimitError(f"A thread has at most {_LOCAL_BYTES:,} bytes of local arrays, and these take {local.size:,}.")
    plan.local_bytes = local.size
    first_local = slot.take(local.size * launch.block_threads)
    for buffer in plan.buffers:
        if buffer.space == Space.LOCAL:
            buffer.start += first_local


def _place_records(plan: Plan, table: _Arena, slot: _Arena) -> None:
    """Give global and shared memory the records that the kernel's accesses to it could change."""
    program, records, repeats = plan.program, _Arena(), _Arena()
    loaded = {plan.buffer_of[view] for handle, view in plan.views.items() if handle in program.loaded}
    hands_over = program.code.build == "plain" and bool(handoffs_by_site(program.kernel))
    slot.take(layout.WORD)  # in a row, offset 0 means "none"
    for buffer in plan.buffers:
        if buffer.space not in (Space.GLOBAL, Space.SHARED):
            continue
        if buffer in loaded:
            buffer.reads = records.take(buffer.units * layout.READ_BYTES)
            buffer.rereads = repeats.take(buffer.units * layout.REPEAT_BYTES)
        if buffer.stored:
            buffer.writes = records.take(buffer.units * layout.WRITE_BYTES)
            buffer.rewrites = repeats.take(buffer.units * layout.REPEAT_BYTES)
        if buffer.space == Space.SHARED:
            buffer.flags = slot.take(buffer.units)
            buffer.order = slot.take(buffer.units * layout.WORD)
            buffer.handoffs = slot.take(buffer.units) if hands_over else None
            buffer.tallies = table.take(layout.TALLY_BYTES)
        elif buffer.stored:
            buffer.flags = records.take(buffer.units)
            buffer.order = records.take(buffer.units * layout.WORD) if program.ordered else None
            buffer.handoffs = records.take(buffer.units) if hands_over else None
    plan.record_bytes, plan.repeat_bytes = records.aligned_size, repeats.aligned_size


def make_plan(program: Program, launch: Launch, arguments: Arguments) -> Plan:
    """Lay out a run, or raise the error for a launch that needs more than CUDA gives."""
    kernel = program.kernel
    require_resources(kernel, launch)
    scalars = [convert_scalar(*named, dtype) for named, dtype in zip(arguments.scalars, kernel.scalars, strict=True)]
    plan = Plan(program, launch, scalars)

    mailbox_bytes = layout.MAILBOXES + launch.block_threads * layout.BOX_BYTES
    slot = _Arena(mailbox_bytes if program.code.waits else 0)
    _place_data(plan, arguments)
    _place_scratch(plan, slot)
    plan.views = dict(sorted(plan.views.items()))

    rows = len(kernel.arrays) + 1
    table = _Arena(layout.ROWS + rows * layout.ROW_BYTES)
    plan.scalars_at = table.take(len(scalars) * SCALAR_BYTES)
    plan.cells_at = table.take(rows * len(program.sites) * layout.CELL_BYTES)
    _place_records(plan, table, slot)
    plan.table_bytes = table.aligned_size
    plan.slot_bytes = slot.aligned_size if program.code.scratch else 0
    return plan
