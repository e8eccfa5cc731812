"""The memory in which a run follows values, and the graph that it builds there. Every offset is in bytes.

Each value that may come from an input has a *tag* beside it: in a second variable, or in a *cell* for each element of
memory. A tag names the *node* that made the value, and has some *traits*, which every value made from it inherits.
The tag 0 is that of a value which nothing is known of, such as a constant. A node comes after its operands, so one pass
from the last to the first finds all that feeds any of them.

Values are followed on the CPU, where one block runs at a time. The table's `PROFILE` word points to this memory.
"""

# ruff: noqa: PLR0913 - a jitable function takes only numbers and tuples, and takes them by position

from threadviz.instrument import layout
from threadviz.instrument.jitable import jitable, rare_jitable
from threadviz.instrument.layout import WORD, Thread
from threadviz.instrument.primitives.memory import fixed, get, get32, max32, put

# A tag has 32 bits. The lowest number its node, from 1.
NODE = 2**24 - 1
# Its traits: the value comes from memory that nothing set, or from a tile cell that was left over; it is a NaN or an
# infinity that arose in this launch; it holds a sum of several inputs.
UNSET, LEFT_OVER, NOT_FINITE, SUM = (1 << bit for bit in range(24, 28))
FAULTS = UNSET | LEFT_OVER | NOT_FINITE
TRAITS = FAULTS | SUM
# What only a cell or a variable can say: nothing has set it; its function has returned; it is global, and this launch
# has stored to it; a block that is not followed did so. A global cell that holds 0 still has its starting value.
BLANK, ENDED, STORED, FOREIGN = (1 << bit for bit in range(28, 32))
TAG_BYTES = 4

# The kinds of node. The first few are where values begin.
INPUT, UNSET_GLOBAL, UNSET_SHARED, UNSET_LOCAL, ENDED_LOCAL, UNSET_VARIABLE, ABSENT_LANE = range(7)
# These pass on one value: it lies in memory, comes from another lane, is read from a tile again, or is not finite.
SHARED_STORE, GLOBAL_STORE, SHUFFLE, LEFT_OVER_READ, FIRST_NOT_FINITE = range(7, 12)
# These have two operands. A CHOICE is the value of the left, which the right one picked.
ADD, MULTIPLY, OTHER, CHOICE = range(12, 16)

# A node. HEAD holds its kind, its site above 8 bits and its array's handle above 32. WHO holds the thread's ID, and its
# phase above 32 bits. PAYLOAD is an element's byte offset, or the bits of an operand that has no tag, as a `float64`.
# A FIRST_NOT_FINITE has both operands there as `float32`, and for a handle whether it is a NaN. A pass over the graph
# fills in REACH and FOUND.
HEAD, WHO, OPERANDS, PAYLOAD, REACH, FOUND, NODE_BYTES = range(0, 7 * WORD, WORD)
LEFT, RIGHT = OPERANDS, OPERANDS + TAG_BYTES
KIND_MASK, SITE_SHIFT, HALF = 0xFF, 8, 32

# What FOUND says of a node's value: where it arrives, and what happens to it on any way from here. For an input, the
# byte of marks of its cell gathers these, and two more.
TO_RESULT, TO_INDEX, TO_BRANCH, TO_PRINT, ADDED, STAGED, BESIDE_SUM, WAS_UNSET = (1 << bit for bit in range(8))
USED = TO_RESULT | TO_INDEX | TO_BRANCH | TO_PRINT

# A *reach* is a range of numbers in one word: NUMBER_CEILING less the lowest, and then the highest. 0 is none.
NUMBER_CEILING = 2**32 - 1

# The header begins with the addresses of the sections. MARKS has a byte for each cell, REACHES a word, and THREADS the
# moment of each thread's last store to global memory.
NODES, CELLS, MARKS, REACHES, ARRAYS, SITES, THREADS = range(0, 7 * WORD, WORD)
# The host then sets: the most nodes, and the most that have no fault; whether the run checks, whether garbage gets a
# node, and whether no input is infinite; the one block to follow.
CAPACITY, INPUT_CAPACITY, CHECKING, TAGS_GARBAGE, INPUTS_FINITE, ONLY_BLOCK = range(7 * WORD, 13 * WORD, WORD)
# The cells whose starting values get a tag; those of shared and of local memory; the node to trace back from.
FIRST_SOURCE, END_SOURCE, FIRST_SHARED, FIRST_LOCAL, END_LOCAL, ROOT = range(13 * WORD, 19 * WORD, WORD)
# What the run changes. All but the first are flags: an input found no room for a node; a FOREIGN cell was read; the
# sums of one block went to different results.
NODE_COUNT, LOST_INPUTS, MET_FOREIGN, MIXED_SUMS, HEADER_BYTES = range(19 * WORD, 24 * WORD, WORD)
EVERY_BLOCK = -1

# For each array: the number of its first element's cell, and for a local one the cells of one thread. Whether its
# stores may be only steps of a sum; and whether, in this block, one thread has read a sum that another stored in it.
FIRST_CELL, THREAD_CELLS, MAY_BE_SCRATCH, IS_SCRATCH, ARRAY_BYTES = range(0, 5 * WORD, WORD)

# For each site: how many faults that matter began there, and a copy of the lowest thread's first. For a store to shared
# memory: the moment when it last ran, how often it ran then, and the most that it ran in one phase of this block.
FAULT_COUNT, LAST_MOMENT, LAST_STORES, MOST_STORES, EXAMPLE = range(0, 5 * WORD, WORD)
SITE_BYTES = EXAMPLE + NODE_BYTES


@jitable
def memory_of(table: int) -> int:
    """The address of the header."""
    return fixed(table + layout.PROFILE)


@jitable
def node_at(flow: int, tag: int) -> int:
    """The address of a tag's node. That of tag 0 is spare, so it does no harm to write there."""
    return fixed(flow + NODES) + (tag & NODE) * NODE_BYTES


@jitable
def array_at(flow: int, handle: int) -> int:
    return fixed(flow + ARRAYS) + (handle >> layout.SPACE_BITS) * ARRAY_BYTES


@jitable
def site_at(flow: int, site: int) -> int:
    return fixed(flow + SITES) + site * SITE_BYTES


@jitable
def cell_at(flow: int, cell: int) -> int:
    return fixed(flow + CELLS) + cell * TAG_BYTES


@jitable
def widen(reach: int, by: int) -> None:
    """Make the reach at an address take in another."""
    max32(reach, by & NUMBER_CEILING)
    max32(reach + TAG_BYTES, by >> HALF & NUMBER_CEILING)


@jitable
def reach_of(lowest: int, highest: int) -> int:
    return highest << HALF | (NUMBER_CEILING - lowest)


@rare_jitable
def new_node(t: Thread, kind: int, site: int, handle: int, payload: int, left: int, right: int, traits: int) -> int:
    """Add a node, and give its tag. Once there is no room, the value takes the tag of an operand that has a fault."""
    flow = memory_of(t.table)
    number, traits = get(flow + NODE_COUNT) + 1, traits | ((left | right) & TRAITS)
    if number > fixed(flow + INPUT_CAPACITY):
        put(flow + LOST_INPUTS, 1)
        if not traits & FAULTS:
            return 0
        if number > fixed(flow + CAPACITY):
            return left if left & FAULTS else right
    put(flow + NODE_COUNT, number)
    node = node_at(flow, number)
    put(node + HEAD, handle << HALF | site << SITE_SHIFT | kind)
    put(node + WHO, t.phase << HALF | t.id)
    put(node + OPERANDS, right << HALF | left)
    put(node + PAYLOAD, payload)
    put(node + REACH, 0)
    put(node + FOUND, 0)
    return number | traits


@jitable
def site_of(node: int) -> int:
    return get32(node + HEAD) >> SITE_SHIFT
