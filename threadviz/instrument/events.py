"""What a run reports beside its per-element records: faults, the log of accesses, printed values, and stopping."""

# ruff: noqa: PLR0913 - a jitable function takes only numbers and tuples, and takes them by position

from threadviz.instrument import layout
from threadviz.instrument.jitable import jitable, rare_jitable
from threadviz.instrument.layout import Thread
from threadviz.instrument.primitives.integers import rarely, row_of
from threadviz.instrument.primitives.memory import add, fixed, get_fresh, get_signal, maximum, put, raise_flags
from threadviz.instrument.primitives.values import Bits
from threadviz.model.kernel import INDEX_AXES
from threadviz.model.marks import Deed

Index = tuple[int, int, int, int]  # the first INDEX_AXES subscripts of an access
NO_INDEX = (0, 0, 0, 0)

_FAILED = int(Deed.FAILED)
_HALF_BITS, _HALF_MASK = 32, 0xFFFFFFFF  # a GPU cannot swap a key and a whole word at once, so each half has the key
_POLL_STEPS = 256  # loop trips between two looks at the stop signal


@rare_jitable
def report(table: int, thread: int, site: int, handle: int, channel: int, offset: int, index: Index) -> None:
    """Count an event. The first one of the lowest thread stays as the example, whatever the order of threads."""
    events = fixed(row_of(table, handle) + layout.CELLS) + site * layout.CELL_BYTES + channel
    add(events + layout.EVENTS, 1)
    if fixed(table + layout.ACTIVITY) and channel == layout.FAULT:
        raise_flags(fixed(table + layout.ACTIVITY) + thread * layout.ACTIVITY_BYTES + layout.DEEDS, _FAILED)
    key = layout.ID_CEILING - thread
    if maximum(events + layout.EVENT_KEY, key) < key:
        for n in range(layout.EXAMPLE_VALUES):
            value = index[n - 1] if n else offset
            halves = events + layout.EXAMPLE + 2 * n * layout.WORD
            maximum(halves, (key << _HALF_BITS) | (value & _HALF_MASK))
            maximum(halves + layout.WORD, (key << _HALF_BITS) | ((value >> _HALF_BITS) & _HALF_MASK))


@jitable
def check_divisor(t: Thread, site: int, divisor: int) -> None:
    """Report an integer division by zero."""
    if rarely(divisor == 0):
        report(t.table, t.id, site, 0, layout.FAULT, 0, NO_INDEX)


@rare_jitable
def write_entry(
    t: Thread, entry: int, site: int, handle: int, offset: int, status: int, bits: Bits, steps: int, index: Index
) -> None:
    """Fill the log entry at address `entry`, unless that is 0."""
    if entry == 0:
        return
    put(entry + layout.E_THREAD, t.id)
    put(entry + layout.E_SITE, site)
    put(entry + layout.E_ARRAY, handle)
    put(entry + layout.E_OFFSET, offset)
    put(entry + layout.E_STATUS, status)
    put(entry + layout.E_LOW, bits[0])
    put(entry + layout.E_HIGH, bits[1])
    put(entry + layout.E_PHASE, t.phase)
    put(entry + layout.E_EPOCH, t.epoch)
    put(entry + layout.E_STEPS, steps)
    for axis in range(INDEX_AXES):
        put(entry + layout.E_INDEX + axis * layout.WORD, index[axis])


@rare_jitable
def reserve(table: int, log: int, wanted: int, entries: int) -> int:
    """The address of room for `entries` entries in a log, or 0 once it is full."""
    length = fixed(table + layout.LOG_LENGTH)
    if get_fresh(table + wanted) > length:
        return 0
    first = add(table + wanted, entries)
    if first + entries > length:
        return 0
    maximum(table + wanted + layout.WORD, first + entries)  # the word that says how much is filled
    return fixed(table + log) + first * layout.ENTRY_BYTES


@jitable
def is_probed(t: Thread) -> bool:
    """Whether a probing run asks about this thread. A negative rank stands for every one."""
    in_range = fixed(t.table + layout.FIRST_PROBED) <= t.id < fixed(t.table + layout.END_PROBED)
    rank = fixed(t.table + layout.PROBED_RANK)
    return in_range and (rank < 0 or rank == t.rank)


@rare_jitable
def next_checkpoint(t: Thread, steps: int, loop: int) -> int:
    """The number of loop trips at which to ask again, or 0 if the thread must stop now."""
    if get_signal(t.table + layout.STOP) == 0:
        budget = fixed(t.table + layout.LOOP_STEPS)
        if steps <= budget:
            return min(steps + _POLL_STEPS, budget + 1)
        put(t.table + layout.STOP, 1)
        report(t.table, t.id, loop, 0, layout.FAULT, steps, NO_INDEX)
    else:  # so that a run which the host stopped can say where it was
        report(t.table, t.id, loop, 0, layout.REMARK, steps, NO_INDEX)
    return 0
