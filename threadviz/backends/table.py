"""Fills the table that is a kernel's only argument: the launch, the scalars, and the address of everything else."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.device import Memory
from threadviz.backends.orders import Interleaving
from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.plan import SCALAR_BYTES, Buffer, Plan, row_number
from threadviz.instrument import layout
from threadviz.model.kernel import Space
from threadviz.model.limits import limits

Words = NDArray[np.int64]
Fields = dict[int, int]
"""Values of words, by their offsets in bytes."""

_EXTREMES_QUOTA = 256  # accesses that are logged for each of a site's lowest and highest thread
_HIGHEST_LIMIT = 2**62  # a limit may be set to any number, and the kernel counts up to it in 64 bits


class ByteRange(NamedTuple):
    """Offsets from an array's first element. `end` is the first that is not in the range."""

    start: int
    end: int


EVERYWHERE = ByteRange(-(2**63), 2**63 - 1)
_NOWHERE = ByteRange(EVERYWHERE.end, EVERYWHERE.start)


_LOCK_STEP = Interleaving(turn=1)


@dataclass(frozen=True)
class Probe:
    """What a second run should log or count, in place of keeping records. By default, nothing."""

    ranges: Mapping[int, ByteRange] = field(default_factory=dict)
    """The bytes whose accesses are logged, by array handle."""
    threads: range = range(0)
    """The IDs of the threads whose accesses are logged."""
    rank: int | None = None
    """If given, only the thread with this linear index in each block is logged."""
    extremes_of: Words | None = None
    """The table that the same probe left. Only each site's lowest and highest thread in it are then logged."""
    activity: Memory | None = None
    """Room for what each thread did."""
    raced: Mapping[Buffer, Memory] = field(default_factory=dict)
    """For `activity`: the `Deed` bits that writing each element earns."""
    reached: Mapping[PlacedArray, Memory] = field(default_factory=dict)
    """For each array: a byte for each element of its buffer, to mark those that the `threads` read and write."""
    profile: Memory | None = None
    """For a profiled build: the memory that instrument/counting/requests.py works in."""
    order: Interleaving = _LOCK_STEP
    """For an interleaved build: the order of its threads."""


class KeptMemory(NamedTuple):
    """The memory of a run that stays on the backend afterwards, to be read."""

    data: Mapping[Buffer, Memory]
    records: Memory
    repeats: Memory
    shown_slot: Memory
    """The scratch of the one block whose shared arrays can be looked at."""


class WorkingMemory(NamedTuple):
    """The memory of a run that is given back when it ends."""

    table: Memory
    slots: Memory
    slot_count: int
    log: Memory
    prints: Memory
    log_length: int
    """The entries that each of `log` and `prints` has room for."""


def initial_table(plan: Plan, kept: KeptMemory, working: WorkingMemory, shown_block: int, probe: Probe | None) -> Words:
    """The table as the kernel must find it. instrument/layout.py names its words."""
    words = np.zeros(plan.table_bytes // layout.WORD, np.int64)
    if probe and probe.extremes_of is not None:
        first_cell = plan.cells_at // layout.WORD
        words[first_cell:] = probe.extremes_of[first_cell:]

    fields = _header(plan, kept, working, shown_block)
    if probe:
        fields |= _probe_header(probe)
    for handle, view in plan.views.items():
        row = _array_row(plan, view, kept, working.table) | _record_addresses(plan, view, kept)
        if probe:
            row |= _probe_row(plan, view, probe)
        row_start = layout.ROWS + row_number(handle) * layout.ROW_BYTES
        fields |= {row_start + offset: value for offset, value in row.items()}
    words[np.fromiter(fields, np.int64) // layout.WORD] = list(fields.values())

    for number, scalar in enumerate(plan.scalars):
        start = plan.scalars_at + number * SCALAR_BYTES
        words.view(np.uint8)[start : start + scalar.nbytes] = np.frombuffer(scalar.tobytes(), np.uint8)
    return words


def _header(plan: Plan, kept: KeptMemory, working: WorkingMemory, shown_block: int) -> Fields:
    grid, block = plan.launch.grid, plan.launch.block
    return {
        layout.GRID_X: grid.x,
        layout.GRID_Y: grid.y,
        layout.GRID_Z: grid.z,
        layout.BLOCK_X: block.x,
        layout.BLOCK_Y: block.y,
        layout.BLOCK_Z: block.z,
        layout.BLOCK_THREADS: plan.launch.block_threads,
        layout.SCALARS: working.table.address + plan.scalars_at,
        layout.ARRAYS: len(plan.views),
        layout.SLOTS: working.slots.address,
        layout.SLOT_COUNT: working.slot_count,
        layout.SLOT_BYTES: plan.slot_bytes,
        layout.SHOWN_BLOCK: shown_block,
        layout.SHOWN_SLOT: kept.shown_slot.address,
        layout.LOOP_STEPS: min(int(limits.loop_steps), _HIGHEST_LIMIT),
        layout.BARRIER_WAITS: min(int(limits.barrier_waits), _HIGHEST_LIMIT),
        layout.LOG: working.log.address,
        layout.PRINTS: working.prints.address,
        layout.LOG_LENGTH: working.log_length,
        layout.ROWS + layout.CELLS: working.table.address + plan.cells_at,  # all that the null pointer's row holds
    }


def _probe_header(probe: Probe) -> Fields:
    return {
        layout.PROBE: layout.PROBE_ALL if probe.extremes_of is None else layout.PROBE_EXTREMES,
        layout.FIRST_PROBED: probe.threads.start,
        layout.END_PROBED: probe.threads.stop,
        layout.PROBED_RANK: -1 if probe.rank is None else probe.rank,
        layout.PROBE_QUOTA: _EXTREMES_QUOTA,
        layout.PROFILE: probe.profile.address if probe.profile else 0,
        layout.ACTIVITY: probe.activity.address if probe.activity else 0,
        layout.TURN: probe.order.turn,
        layout.BACKWARDS: probe.order.backwards,
        layout.SEED: probe.order.seed,
    }


def _array_row(plan: Plan, view: PlacedArray, kept: KeptMemory, table: Memory) -> Fields:
    """Where an array's elements and cells are. One with no memory of its own lies in its block's slot."""
    buffer = plan.buffer_of[view]
    data = kept.data.get(buffer)
    row = {
        layout.DATA: (data.address if data else buffer.start) + view.offset,
        layout.ORIGIN: view.offset,
        layout.UNIT_SHIFT: buffer.unit.bit_length() - 1,
        layout.NBYTES: view.size * view.itemsize if data else buffer.nbytes,
        layout.THREAD_STRIDE: plan.local_bytes,
        layout.CELLS: table.address + plan.cells_of(view.array.handle),
    }
    for axis, (length, stride) in enumerate(zip(view.shape, view.strides, strict=True)):
        row[layout.SHAPE + axis * layout.WORD] = length
        row[layout.STRIDES + axis * layout.WORD] = stride
    if buffer.tallies is not None and view is plan.aliases(view)[0]:  # a buffer is tallied once, under its first name
        row[layout.FOLD_UNITS] = buffer.units
        row[layout.TALLIES] = table.address + buffer.tallies
    return row


def _record_addresses(plan: Plan, view: PlacedArray, kept: KeptMemory) -> Fields:
    """The address of each record of an array's first element. Those that it does not need stay 0."""
    buffer, records, repeats = plan.buffer_of[view], kept.records.address, kept.repeats.address
    race_state = 0 if buffer.space == Space.SHARED else records  # in a slot, addresses count from its start
    first_unit = view.offset // buffer.unit
    return {
        word: base + offset + first_unit * size
        for word, base, offset, size in (
            (layout.WRITES, records, buffer.writes, layout.WRITE_BYTES),
            (layout.READS, records, buffer.reads, layout.READ_BYTES),
            (layout.REWRITES, repeats, buffer.rewrites, layout.REPEAT_BYTES),
            (layout.REREADS, repeats, buffer.rereads, layout.REPEAT_BYTES),
            (layout.FLAGS, race_state, buffer.flags, 1),
            (layout.ORDER, race_state, buffer.order, layout.WORD),
            (layout.HANDOFFS, race_state, buffer.handoffs, 1),
        )
        if offset is not None
    }


def _probe_row(plan: Plan, view: PlacedArray, probe: Probe) -> Fields:
    buffer, logged = plan.buffer_of[view], probe.ranges.get(view.array.handle, _NOWHERE)
    row = {layout.PROBE_START: logged.start, layout.PROBE_END: logged.end}
    if raced := probe.raced.get(buffer):
        row[layout.RACED] = raced.address + view.offset // buffer.unit
    if reached := probe.reached.get(view):
        row[layout.REACHED] = reached.address + view.offset // buffer.unit
    return row
