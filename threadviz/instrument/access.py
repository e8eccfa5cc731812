"""Loads, stores and the recording of them: what every array access in a kernel becomes.

An access names an array by its `handle`, and gives an `offset` and a `size` in bytes. `status` is the verdict of the
language's bounds rule, and `index` holds the subscripts, for a report. `steps` counts the thread's loop trips so far.
"""

# ruff: noqa: FBT001, FBT003, PLR0913 - a jitable function takes only numbers and tuples, and takes them by position

from threadviz.instrument import layout
from threadviz.instrument.events import Index, is_probed, report, reserve, write_entry
from threadviz.instrument.jitable import jitable, rare_jitable
from threadviz.instrument.layout import WORD, Thread
from threadviz.instrument.primitives.integers import elements, rarely, row_of
from threadviz.instrument.primitives.memory import (
    add,
    add32,
    fixed,
    get,
    get8,
    get_bytes,
    maximum,
    put,
    raise_flags,
    set_bytes,
)
from threadviz.instrument.primitives.values import Bits
from threadviz.instrument.races import ATOMIC, READ, count_access, order_access, store_kind
from threadviz.model.kernel import INSIDE, OUTSIDE, Space
from threadviz.model.marks import Deed

GLOBAL, SHARED, LOCAL = int(Space.GLOBAL), int(Space.SHARED), int(Space.LOCAL)
_OVERRAN, _WRAPPED, _USED_SHARED = int(Deed.OVERRAN), int(Deed.WRAPPED), int(Deed.USED_SHARED)


@jitable
def pointer_status(table: int, handle: int, offset: int, size: int) -> int:
    """C's bounds rule: `OUTSIDE`, unless the bytes are in the allocation and aligned."""
    row = row_of(table, handle)
    inside = (offset >= 0) & (offset <= fixed(row + layout.NBYTES) - size)
    aligned = (fixed(row + layout.DATA) + offset) & (min(size, WORD) - 1) == 0
    return INSIDE if inside & aligned else OUTSIDE


@jitable
def address_of(t: Thread, row: int, space: int, offset: int) -> int:
    """Where this thread finds a byte of an array."""
    address = fixed(row + layout.DATA) + offset
    if space == SHARED:
        return address + t.slot
    if space == LOCAL:
        return address + t.slot + t.rank * fixed(row + layout.THREAD_STRIDE)
    return address


@jitable
def _record(t: Thread, row: int, shared: bool, unit: int, kind: int, needs_value: bool, may_order: bool) -> None:
    """Add an access to one element's records. Once this is inlined, constant arguments settle most of its branches."""
    flags, order = fixed(row + layout.FLAGS) + unit, fixed(row + layout.ORDER) + unit * WORD
    stored = shared or kind != READ or fixed(row + layout.FLAGS) != 0
    ordered = shared or (stored and may_order and fixed(row + layout.ORDER) != 0)
    if shared:
        flags += t.slot
        order += t.slot
    if ordered:
        order_access(t, order, flags, kind, shared and needs_value)
    if not shared or rarely(t.block == fixed(t.table + layout.SHOWN_BLOCK)):  # others' shared memory is only checked
        count_access(t, row, unit, flags, kind, stored, ordered)


@rare_jitable
def _probe(t: Thread, cell: int, row: int, offset: int, size: int) -> bool:
    """Whether a probing run wants this access in its log."""
    if not is_probed(t) or offset + size <= fixed(row + layout.PROBE_START) or offset >= fixed(row + layout.PROBE_END):
        return False
    if fixed(t.table + layout.PROBE) == layout.PROBE_ALL:
        maximum(cell + layout.PROBED_LOWEST, layout.ID_CEILING - t.id)
        maximum(cell + layout.PROBED_HIGHEST, t.id + 1)
        return True
    if get(cell + layout.PROBED_LOWEST) == layout.ID_CEILING - t.id:
        return add(cell + layout.LOWEST_TAKEN, 1) < fixed(t.table + layout.PROBE_QUOTA)
    if get(cell + layout.PROBED_HIGHEST) == t.id + 1:
        return add(cell + layout.HIGHEST_TAKEN, 1) < fixed(t.table + layout.PROBE_QUOTA)
    return False


@rare_jitable
def _count_activity(activity: int, row: int, space: int, offset: int, status: int, kind: int) -> None:
    """Add an access to what its thread did, which is at the address `activity`."""
    deeds = _OVERRAN if status & OUTSIDE else _WRAPPED if status else 0
    if space == SHARED:
        deeds |= _USED_SHARED
    elif space == GLOBAL and not status & OUTSIDE:
        add32(activity + (layout.THREAD_READS if kind == READ else layout.THREAD_WRITES), 1)
        if kind != READ and fixed(row + layout.RACED):
            deeds |= get8(fixed(row + layout.RACED) + (offset >> fixed(row + layout.UNIT_SHIFT)))
    raise_flags(activity + layout.DEEDS, deeds)


@rare_jitable
def _unusual(  # noqa: C901 - each further jitable function adds to the wait for a first result
    t: Thread,
    site: int,
    handle: int,
    offset: int,
    status: int,
    size: int,
    index: Index,
    steps: int,
    kind: int,
    needs_value: bool,
    bits: Bits,
    nowhere: int,
) -> int:
    """`touch`, for an access that is its site's first, probed, faulty, or not the size of the array's elements."""
    row, space = row_of(t.table, handle), handle & layout.SPACE_MASK
    cell = fixed(row + layout.CELLS) + site * layout.CELL_BYTES
    if kind == ATOMIC and space > SHARED:  # CUDA has atomics only on global and shared memory
        status = OUTSIDE
    inside, address = not status & OUTSIDE, address_of(t, row, space, offset)
    if get(cell + layout.USED) == 0:
        put(cell + layout.USED, 1)
    if fixed(t.table + layout.PROBE):
        activities = fixed(t.table + layout.ACTIVITY)
        if activities:
            _count_activity(activities + t.id * layout.ACTIVITY_BYTES, row, space, offset, status, kind)
        reached = fixed(row + layout.REACHED)
        if reached and inside and is_probed(t):
            shift = fixed(row + layout.UNIT_SHIFT)
            for unit in range(offset >> shift, ((offset + size - 1) >> shift) + 1):
                raise_flags(reached + unit, layout.WAS_READ if kind == READ else layout.WAS_WRITTEN)
        logged = _probe(t, cell, row, offset, size)
        if logged and kind == READ and inside:
            bits = (get_bytes(address, size), get_bytes(address + WORD, WORD) if size > WORD else 0)
    else:
        logged = not inside and kind != READ  # for the map to draw
        shift = fixed(row + layout.UNIT_SHIFT)
        if status:
            report(t.table, t.id, site, handle, layout.REMARK if inside else layout.FAULT, offset, index)
        elif size == 1 << shift:
            put(cell + layout.USUAL_SIZE, size)
        if inside and space <= SHARED:
            if size >> shift == 0 and fixed(row + layout.FLAGS):
                put(cell + layout.TOO_NARROW, 1)
            for unit in range(offset >> shift, ((offset + size - 1) >> shift) + 1):
                _record(t, row, space == SHARED, unit, kind, needs_value, True)
    if logged:
        entry = reserve(t.table, layout.LOG, layout.LOG_WANTED, 1)
        write_entry(t, entry, site, handle, offset, status, bits, steps, index)
    return address if inside else nowhere


@jitable
def touch(
    t: Thread,
    site: int,
    handle: int,
    offset: int,
    status: int,
    size: int,
    index: Index,
    steps: int,
    may_order: bool,
    kind: int,
    needs_value: bool,
    bits: Bits,
    nowhere: int,
) -> int:
    """Record an access, and give the address to carry it out at: `nowhere` if it is out of bounds.

    `kind` is as in races.py, and `bits` is the value that the access brings. `may_order` is whether the kernel has
    barriers, and `needs_value` whether it is a fault that nothing has set the element.
    """
    row, space = row_of(t.table, handle), handle & layout.SPACE_MASK
    if rarely(status != 0) or rarely(
        get(fixed(row + layout.CELLS) + site * layout.CELL_BYTES + layout.USUAL_SIZE) != size
    ):
        return _unusual(t, site, handle, offset, status, size, index, steps, kind, needs_value, bits, nowhere)
    if space <= SHARED:
        _record(t, row, space == SHARED, elements(offset, size), kind, needs_value, may_order)
    return address_of(t, row, space, offset)


@jitable
def load(
    t: Thread, site: int, handle: int, offset: int, status: int, size: int, index: Index, steps: int, may_order: bool
) -> Bits:
    """Record a load and carry it out. One that is out of bounds gives zeros."""
    zeros = t.table + layout.ZEROS
    address = touch(t, site, handle, offset, status, size, index, steps, may_order, READ, True, (0, 0), zeros)
    return (get_bytes(address, size), get_bytes(address + WORD, WORD) if size > WORD else 0)


@rare_jitable
def load_seed(
    t: Thread, site: int, handle: int, offset: int, status: int, size: int, index: Index, steps: int, may_order: bool
) -> Bits:
    """Carry out a load that seeds a compare-and-swap loop. The records take it for an atomic, and a log for a read."""
    is_recorded = not status & OUTSIDE and handle & layout.SPACE_MASK <= SHARED and not fixed(t.table + layout.PROBE)
    kind, zeros = ATOMIC if is_recorded else READ, t.table + layout.ZEROS
    address = touch(t, site, handle, offset, status, size, index, steps, may_order, kind, True, (0, 0), zeros)
    return (get_bytes(address, size), get_bytes(address + WORD, WORD) if size > WORD else 0)


@jitable
def store(
    t: Thread,
    site: int,
    handle: int,
    offset: int,
    status: int,
    size: int,
    index: Index,
    steps: int,
    may_order: bool,
    bits: Bits,
) -> None:
    """Record a store and carry it out, unless it is out of bounds."""
    kind, sink = store_kind(bits), t.table + layout.SINK
    address = touch(t, site, handle, offset, status, size, index, steps, may_order, kind, False, bits, sink)
    set_bytes(address, size, bits[0])
    if size > WORD:
        set_bytes(address + WORD, WORD, bits[1])
