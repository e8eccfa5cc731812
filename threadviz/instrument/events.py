"""What a run reports beside its per-element records: faults, the log of accesses, printed values, and stopping."""

from typing import Any

from threadviz.instrument import layout as at
from threadviz.instrument.jitable import I64, instruction, rare_routine, routine
from threadviz.instrument.layout import Thread
from threadviz.instrument.memory import add, fixed, get_fresh, get_signal, maximum, put, raise_flags
from threadviz.instrument.values import Bits
from threadviz.model.kernel import INDEX_AXES
from threadviz.model.marks import Deed

Index = tuple[int, int, int, int]
NO_INDEX = (0, 0, 0, 0)

_FAILED = int(Deed.FAILED)
_POLL_STEPS = 256  # loop trips between two looks at the stop signal


@instruction
def row_of(builder: Any, table: Any, handle: Any) -> Any:
    """The address of an array's row."""
    return builder.add(builder.add(table, I64(at.ROWS)), builder.mul(builder.lshr(handle, I64(2)), I64(at.ROW_BYTES)))


@rare_routine
def report(table: int, thread: int, site: int, handle: int, channel: int, offset: int, index: Index) -> None:
    """Count an event. The first one of the lowest thread stays as the example, whatever the order of threads."""
    events = fixed(row_of(table, handle) + at.CELLS) + site * at.CELL_BYTES + channel
    add(events + at.EVENTS, 1)
    if fixed(table + at.ACTIVITY) and channel == at.FAULT:
        raise_flags(fixed(table + at.ACTIVITY) + thread * at.ACTIVITY_BYTES + at.DEEDS, _FAILED)
    key = at.ID_CEILING - thread
    if maximum(events + at.EVENT_KEY, key) < key:
        for n in range(at.EXAMPLE_VALUES):
            value = index[n - 1] if n else offset
            maximum(events + at.EXAMPLE + 2 * n * at.WORD, key << 32 | value & 0xFFFFFFFF)
            maximum(events + at.EXAMPLE + (2 * n + 1) * at.WORD, key << 32 | (value >> 32) & 0xFFFFFFFF)


@rare_routine
def write_entry(
    t: Thread, entry: int, site: int, handle: int, offset: int, status: int, bits: Bits, steps: int, index: Index
) -> None:
    """Fill the log entry at address `entry`, unless that is 0."""
    if entry == 0:
        return
    put(entry + at.E_THREAD, t.id)
    put(entry + at.E_SITE, site)
    put(entry + at.E_ARRAY, handle)
    put(entry + at.E_OFFSET, offset)
    put(entry + at.E_STATUS, status)
    put(entry + at.E_LOW, bits[0])
    put(entry + at.E_HIGH, bits[1])
    put(entry + at.E_PHASE, t.phase)
    put(entry + at.E_EPOCH, t.epoch)
    put(entry + at.E_STEPS, steps)
    for axis in range(INDEX_AXES):
        put(entry + at.E_INDEX + axis * at.WORD, index[axis])


@rare_routine
def reserve(table: int, log: int, wanted: int, entries: int) -> int:
    """The address of room for `entries` entries in a log, or 0 once it is full."""
    length = fixed(table + at.LOG_LENGTH)
    if get_fresh(table + wanted) > length:
        return 0
    first = add(table + wanted, entries)
    if first + entries > length:
        return 0
    maximum(table + wanted + at.WORD, first + entries)  # the word that says how much is filled
    return fixed(table + log) + first * at.ENTRY_BYTES


@routine
def is_probed(t: Thread) -> bool:
    rank = fixed(t.table + at.PROBED_RANK)
    return fixed(t.table + at.FIRST_PROBED) <= t.id < fixed(t.table + at.END_PROBED) and (rank < 0 or rank == t.rank)


@rare_routine
def next_checkpoint(t: Thread, steps: int, loop: int) -> int:
    """The number of loop trips at which to ask again, or 0 if the thread must stop now."""
    if get_signal(t.table + at.STOP) == 0:
        budget = fixed(t.table + at.LOOP_STEPS)
        if steps <= budget:
            return min(steps + _POLL_STEPS, budget + 1)
        put(t.table + at.STOP, 1)
        report(t.table, t.id, loop, 0, at.FAULT, steps, NO_INDEX)
    else:  # so that a run which the host stopped can say where it was
        report(t.table, t.id, loop, 0, at.REMARK, steps, NO_INDEX)
    return 0


@instruction
def blame(builder: Any, steps: Any, steps_at_entry: Any, inner: Any, outer: Any) -> Any:
    """Of two nested loops, the one that ran away: the inner only if it took most of the trips in one go."""
    return builder.select(builder.icmp_signed(">", steps, builder.shl(steps_at_entry, I64(1))), inner, outer)
