"""The passes over the graph, each from its last node to its first."""

from threadviz.instrument import layout
from threadviz.instrument.flow import graph
from threadviz.instrument.flow.graph import array_at, cell_at, memory_of, node_at, reach_of, site_at, site_of, widen
from threadviz.instrument.jitable import jitable, rare_jitable
from threadviz.instrument.layout import WORD
from threadviz.instrument.primitives.integers import row_of
from threadviz.instrument.primitives.memory import add, fixed, get, get8, get32, put, raise_flags, set_bytes

# In FOUND, these say that the trait arrives in a result. They pass only to operands that have it.
_WANTED = graph.LEFT_OVER | graph.NOT_FINITE
_MIXED = -1  # in place of the one reach that all of a block's summed inputs have

FEEDS_ROOT = 1 << 8
"""In FOUND, after `trace_back`. The two bits above it count the ways on which the value is a term of the root."""
_WAYS_SHIFT, _MOST_WAYS = 9, 2


@jitable
def _cell_of(table: int, node: int) -> int:
    """The cell of the global element that a node reads or writes."""
    handle = get(node + graph.HEAD) >> graph.HALF
    unit = get(node + graph.PAYLOAD) >> fixed(row_of(table, handle) + layout.UNIT_SHIFT)
    return fixed(array_at(memory_of(table), handle) + graph.FIRST_CELL) + unit


@jitable
def _hand_down(flow: int, tag: int, found: int, reach: int) -> None:
    operand = node_at(flow, tag)
    put(operand + graph.FOUND, get(operand + graph.FOUND) | found & (tag | ~_WANTED))
    widen(operand + graph.REACH, reach)


@rare_jitable
def _report(flow: int, node: int) -> None:
    """Count a fault that matters. Nodes come last first, so the example ends as the lowest thread's first."""
    site = site_at(flow, site_of(node))
    if add(site + graph.FAULT_COUNT, 1) == 0 or get32(node + graph.WHO) <= get32(site + graph.EXAMPLE + graph.WHO):
        for word in range(0, graph.NODE_BYTES, WORD):
            put(site + graph.EXAMPLE + word, get(node + word))


@jitable
def _settle_store(table: int, node: int, number: int) -> None:
    """Make a store to global memory a result, if it was its element's last."""
    flow, cell = memory_of(table), _cell_of(table, node)
    held = get32(cell_at(flow, cell))
    if held & graph.NODE != number:
        return
    set_bytes(cell_at(flow, cell), graph.TAG_BYTES, held & ~graph.NODE)  # the next block numbers its nodes anew
    array = array_at(flow, get(node + graph.HEAD) >> graph.HALF)
    if get(array + graph.IS_SCRATCH) and fixed(array + graph.MAY_BE_SCRATCH) and not held & graph.FAULTS:
        put(node + graph.FOUND, get(node + graph.FOUND) | graph.STAGED)
    else:
        put(node + graph.FOUND, get(node + graph.FOUND) | graph.TO_RESULT | held & _WANTED)
        widen(node + graph.REACH, reach_of(cell, cell))


@jitable
def _settle_input(table: int, node: int) -> None:
    """Add what became of one read of an input to its cell."""
    flow, cell, found = memory_of(table), _cell_of(table, node), get8(node + graph.FOUND)
    marks, reach = fixed(flow + graph.MARKS) + cell, fixed(flow + graph.REACHES) + cell * WORD
    if found & graph.USED and not get8(marks) & graph.USED:
        put(reach, 0)  # it may hold that of a sum which left the input out
    raise_flags(marks, found)
    widen(reach, get(node + graph.REACH))


@rare_jitable
def _mark_left_out(table: int, reach: int) -> None:
    """Mark the inputs that a block read in vain, when all its others are summed into the results in `reach`."""
    flow = memory_of(table)
    for number in range(1, get(flow + graph.NODE_COUNT) + 1):
        node = node_at(flow, number)
        if get8(node + graph.HEAD) == graph.INPUT:
            cell = _cell_of(table, node)
            if not get8(fixed(flow + graph.MARKS) + cell) & graph.USED:
                raise_flags(fixed(flow + graph.MARKS) + cell, graph.BESIDE_SUM)
                put(fixed(flow + graph.REACHES) + cell * WORD, reach)


@rare_jitable
def _check_block(table: int) -> None:  # noqa: C901 - a branch for each kind of node
    """Find what became of each value that the running block made, and report the faults that matter."""
    flow = memory_of(table)
    summed_into = summed = 0
    for number in range(get(flow + graph.NODE_COUNT), 0, -1):
        node = node_at(flow, number)
        kind, left, right = get8(node + graph.HEAD), get32(node + graph.LEFT), get32(node + graph.RIGHT)
        if kind == graph.GLOBAL_STORE:
            _settle_store(table, node, number)
        found, reach = get(node + graph.FOUND), get(node + graph.REACH)
        if kind == graph.INPUT:
            _settle_input(table, node)
            if found & graph.ADDED and reach:
                summed_into, summed = reach if summed == 0 or summed_into == reach else _MIXED, summed + 1
        elif kind <= graph.ABSENT_LANE:
            if found & graph.USED:
                _report(flow, node)
                if kind == graph.UNSET_GLOBAL:
                    raise_flags(fixed(flow + graph.MARKS) + _cell_of(table, node), graph.WAS_UNSET)
        else:
            if kind == graph.ADD and left and right:
                found |= graph.ADDED
            elif kind == graph.SHARED_STORE or kind == graph.SHUFFLE:
                found |= graph.STAGED
            elif (kind == graph.FIRST_NOT_FINITE and found & graph.NOT_FINITE) or (
                kind == graph.LEFT_OVER_READ and found & graph.LEFT_OVER and found & graph.ADDED
            ):
                _report(flow, node)
            _hand_down(flow, left, found, reach)
            _hand_down(flow, right, found, reach)
    if summed_into == _MIXED:
        put(flow + graph.MIXED_SUMS, 1)
    elif summed > 1:
        _mark_left_out(table, summed_into)


@rare_jitable
def finish_block(table: int) -> None:
    """Forget a block's shared and local memory. A run that checks is then done with the block's nodes too."""
    flow = memory_of(table)
    if fixed(flow + graph.CHECKING):
        _check_block(table)
        put(flow + graph.NODE_COUNT, 0)
        for number in range(1, fixed(table + layout.ARRAYS) + 1):
            put(array_at(flow, number << layout.SPACE_BITS) + graph.IS_SCRATCH, 0)
    for cell in range(fixed(flow + graph.FIRST_SHARED), fixed(flow + graph.END_LOCAL)):
        set_bytes(cell_at(flow, cell), graph.TAG_BYTES, graph.BLANK if cell < fixed(flow + graph.FIRST_LOCAL) else 0)


@jitable
def _feed(flow: int, tag: int, ways: int, terms: int) -> None:
    operand = node_at(flow, tag)
    ways = min(ways + (get(operand + graph.FOUND) >> _WAYS_SHIFT), _MOST_WAYS)
    put(operand + graph.FOUND, ways << _WAYS_SHIFT | FEEDS_ROOT)
    widen(operand + graph.REACH, terms)


@jitable
def trace_back(flow: int, _start: int, _step: int) -> None:
    """Mark all that feeds the node in `ROOT`, after a run that kept its nodes.

    The root is taken as a sum of terms, each an input or a product or other function of several. A node's reach becomes
    the numbers of the terms that it is in, so it holds more than one if the node is counted twice.
    """
    root = fixed(flow + graph.ROOT)
    _feed(flow, root, 1, 0)
    for number in range(root, 0, -1):
        node = node_at(flow, number)
        if not get(node + graph.FOUND) & FEEDS_ROOT:
            continue
        kind, left, right = get8(node + graph.HEAD), get32(node + graph.LEFT), get32(node + graph.RIGHT)
        ways = get(node + graph.FOUND) >> _WAYS_SHIFT
        if ways and (kind == graph.INPUT or (kind != graph.ADD and left and right)):
            widen(node + graph.REACH, reach_of(number, number + ways - 1))
            ways = 0
        _feed(flow, left, ways, get(node + graph.REACH))
        _feed(flow, right, ways, get(node + graph.REACH))
