"""The tags of what lies in memory. Each function takes an access as `access.py` does, and leaves its value alone."""

# ruff: noqa: PLR0913 - a jitable function takes only numbers and tuples, and takes them by position

from threadviz.instrument import layout
from threadviz.instrument.access import GLOBAL, LOCAL, SHARED
from threadviz.instrument.flow import graph
from threadviz.instrument.flow.graph import array_at, cell_at, memory_of, new_node, node_at, site_at, site_of
from threadviz.instrument.flow.operations import note_use, tag_of_garbage
from threadviz.instrument.jitable import jitable, rare_jitable
from threadviz.instrument.layout import WORD, Thread
from threadviz.instrument.primitives.integers import elements, row_of
from threadviz.instrument.primitives.memory import add, fixed, get, get32, maximum, put, set_bytes
from threadviz.model.kernel import OUTSIDE

_VALUE = graph.NODE | graph.TRAITS  # the part of a cell that is the tag of its value


@jitable
def _moment(t: Thread) -> int:
    """A number, above 0, that rises with each phase and each block."""
    return (t.block << graph.HALF | t.phase) + 1


@jitable
def _first_cell(t: Thread, handle: int) -> int:
    """The cell of an array's first element, as this thread has it."""
    array = array_at(memory_of(t.table), handle)
    return fixed(array + graph.FIRST_CELL) + t.rank * fixed(array + graph.THREAD_CELLS)


@jitable
def _is_followed(t: Thread) -> bool:
    only = fixed(memory_of(t.table) + graph.ONLY_BLOCK)
    return only == graph.EVERY_BLOCK or only == t.block


@jitable
def _from_global(t: Thread, site: int, handle: int, offset: int, cell: int, held: int) -> int:
    flow = memory_of(t.table)
    if held & graph.STORED:
        if held & graph.FOREIGN:
            put(flow + graph.MET_FOREIGN, 1)
        if held & graph.SUM and held & graph.NODE and get32(node_at(flow, held) + graph.WHO) != t.id:
            put(array_at(flow, handle) + graph.IS_SCRATCH, 1)
        return held & _VALUE
    if held & graph.BLANK:
        return tag_of_garbage(t, graph.UNSET_GLOBAL, site, handle, offset)
    if fixed(flow + graph.FIRST_SOURCE) <= cell < fixed(flow + graph.END_SOURCE):
        return new_node(t, graph.INPUT, site, handle, offset, 0, 0, 0)
    return 0


@rare_jitable
def _read_again(t: Thread, site: int, handle: int, offset: int, held: int, first_read: int) -> int:
    """The tag of a shared element that was first read in another phase. It says whether that is a left-over.

    It is, if this site read it then, and the store that filled it has since run again, for fewer elements than before.
    A thread that has stored a result meanwhile is sliding a window, and is not at fault.
    """
    flow, now = memory_of(t.table), _moment(t)
    store, then = site_at(flow, site_of(node_at(flow, held))), now - t.phase + (first_read & graph.NUMBER_CEILING)
    if (
        then < get(store + graph.LAST_MOMENT) < now
        and first_read >> graph.HALF == site + 1
        and get(store + graph.LAST_STORES) < get(store + graph.MOST_STORES)
        and get(fixed(flow + graph.THREADS) + t.rank * WORD) < then
    ):
        return new_node(t, graph.LEFT_OVER_READ, site, handle, offset, held, 0, graph.LEFT_OVER)
    return held


@jitable
def _from_shared(t: Thread, site: int, handle: int, offset: int, cell: int, held: int) -> int:
    """A shared cell needs no reach, so that word holds the site and the phase that first read its value."""
    flow = memory_of(t.table)
    if held == graph.BLANK:
        return tag_of_garbage(t, graph.UNSET_SHARED, site, handle, offset) if _is_followed(t) else 0
    if held and not held & graph.SUM and fixed(flow + graph.CHECKING):
        first_read = fixed(flow + graph.REACHES) + cell * WORD
        if get(first_read) == 0:
            put(first_read, (site + 1) << graph.HALF | t.phase)
        elif get32(first_read) != t.phase:
            return _read_again(t, site, handle, offset, held, get(first_read))
    return held


@rare_jitable
def _tag_of_any_load(t: Thread, site: int, handle: int, offset: int, status: int, size: int) -> int:
    """One that spans several elements is made of them all."""
    space = handle & layout.SPACE_MASK
    if status & OUTSIDE or space > LOCAL or not _is_followed(t):
        return 0
    flow, first_cell = memory_of(t.table), _first_cell(t, handle)
    shift, whole = fixed(row_of(t.table, handle) + layout.UNIT_SHIFT), 0
    for unit in range(offset >> shift, ((offset + size - 1) >> shift) + 1):
        cell = first_cell + unit
        tag = get32(cell_at(flow, cell))
        if space == GLOBAL:
            tag = _from_global(t, site, handle, unit << shift, cell, tag)
        elif space == SHARED:
            tag = _from_shared(t, site, handle, unit << shift, cell, tag)
        elif tag & (graph.BLANK | graph.ENDED):
            kind = graph.ENDED_LOCAL if tag & graph.ENDED else graph.UNSET_LOCAL
            tag = tag_of_garbage(t, kind, site, handle, unit << shift)
        whole = new_node(t, graph.OTHER, site, 0, 0, whole, tag, 0) if whole and tag else whole | tag
    return whole


@jitable
def tag_of_load(t: Thread, site: int, handle: int, offset: int, status: int, size: int) -> int:
    """The tag of the value that a load gives. Most loads are of one shared element, so those take a short way."""
    is_whole_element = status == 0 and size == 1 << fixed(row_of(t.table, handle) + layout.UNIT_SHIFT)
    if handle & layout.SPACE_MASK != SHARED or not is_whole_element:
        return _tag_of_any_load(t, site, handle, offset, status, size)
    flow = memory_of(t.table)
    cell = fixed(array_at(flow, handle) + graph.FIRST_CELL) + elements(offset, size)
    return _from_shared(t, site, handle, offset, cell, get32(cell_at(flow, cell)))


@jitable
def _to_global(t: Thread, site: int, handle: int, offset: int, tag: int) -> int:
    flow = memory_of(t.table)
    put(fixed(flow + graph.THREADS) + t.rank * WORD, _moment(t))
    if not _is_followed(t):
        return graph.STORED | graph.FOREIGN
    stored = new_node(t, graph.GLOBAL_STORE, site, handle, offset, tag, 0, 0) if tag else 0
    if stored == tag:  # it has no node of its own, which would tell later whether it was the last store
        note_use(t, tag, graph.TO_RESULT)
        return graph.STORED | tag & graph.TRAITS
    return graph.STORED | stored


@jitable
def _to_shared(t: Thread, site: int, handle: int, offset: int, cell: int, tag: int) -> int:
    flow = memory_of(t.table)
    store, now = site_at(flow, site), _moment(t)
    if get(store + graph.LAST_MOMENT) != now:
        if get(store + graph.LAST_MOMENT) < now - t.phase:  # it was in an earlier block
            put(store + graph.MOST_STORES, 0)
        put(store + graph.LAST_MOMENT, now)
        put(store + graph.LAST_STORES, 0)
    maximum(store + graph.MOST_STORES, add(store + graph.LAST_STORES, 1) + 1)
    put(fixed(flow + graph.REACHES) + cell * WORD, 0)
    return new_node(t, graph.SHARED_STORE, site, handle, offset, tag, 0, 0) if tag else 0


@rare_jitable
def note_store(t: Thread, site: int, handle: int, offset: int, status: int, size: int, tag: int) -> int:
    """Give the elements that a store sets the tag of its value."""
    space = handle & layout.SPACE_MASK
    if status & OUTSIDE or space > LOCAL:
        return note_use(t, tag, graph.TO_RESULT)  # a GPU would store it somewhere
    flow, first_cell = memory_of(t.table), _first_cell(t, handle)
    shift = fixed(row_of(t.table, handle) + layout.UNIT_SHIFT)
    for unit in range(offset >> shift, ((offset + size - 1) >> shift) + 1):
        cell = first_cell + unit
        new, old = tag, get32(cell_at(flow, cell))
        if space == GLOBAL:
            new = _to_global(t, site, handle, unit << shift, tag)
        elif space == SHARED:
            new = _to_shared(t, site, handle, unit << shift, cell, tag)
        elif old & graph.ENDED:
            new = old
        elif size >> shift == 0 and old & graph.NODE:  # the rest of the element keeps its value
            new = new_node(t, graph.OTHER, site, 0, 0, old, tag, 0)
        set_bytes(cell_at(flow, cell), graph.TAG_BYTES, new)
    return 0


@rare_jitable
def fill_local(t: Thread, handle: int, length: int, held: int) -> int:
    """Make every cell of a local array `BLANK`, or `ENDED`."""
    first = cell_at(memory_of(t.table), _first_cell(t, handle))
    for unit in range(length):
        set_bytes(first + unit * graph.TAG_BYTES, graph.TAG_BYTES, held)
    return 0
