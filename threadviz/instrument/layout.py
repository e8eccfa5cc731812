"""The memory layout that the host and a running kernel share. Every constant is an offset in bytes.

A kernel has one argument: the address of a table of 64-bit words. Grid, block, shapes and scalars are all in it, so
changing them never compiles anything.
"""

from typing import NamedTuple

from threadviz.model.kernel import INDEX_AXES, MAX_AXES
from threadviz.model.launch import WARP_SIZE

WORD = 8

SCRAMBLER = 0x5851F42D4C957F2D  # an odd multiplier whose bits look random

# An array's handle is its number, above two bits that hold its `Space`.
SPACE_BITS = 2
SPACE_MASK = (1 << SPACE_BITS) - 1


class Thread(NamedTuple):
    """What the recorder knows of the running thread."""

    table: int  # the address of the launch's table
    id: int  # the linear index in the grid
    rank: int  # the linear index in its block
    block: int  # its block's linear index
    slot: int  # the address of its block's scratch: mailboxes, shared memory and local memory
    phase: int  # barriers passed
    phase_start: int  # the epoch at the last of them
    epoch: int  # rises at every barrier and full-mask syncwarp, from 1


def _words(count: int, start: int = 0) -> range:
    """The offsets of `count` consecutive words."""
    return range(start, start + count * WORD, WORD)


# The header, which is fixed during a run.
GRID_X, GRID_Y, GRID_Z, BLOCK_X, BLOCK_Y, BLOCK_Z, BLOCK_THREADS, SCALARS, ARRAYS = _words(9)
SLOTS, SLOT_BYTES, SHOWN_BLOCK, LOOP_STEPS, BARRIER_WAITS, LOG, PRINTS, LOG_LENGTH = _words(8, 9 * WORD)
SHOWN_SLOT, PROBE, FIRST_PROBED, END_PROBED, PROBED_RANK, PROBE_QUOTA, ACTIVITY, PROFILE = _words(8, 17 * WORD)
SLOT_COUNT, TURN, BACKWARDS, SEED = _words(4, 25 * WORD)  # for instrument/interleaving.py
NO_PROBE, PROBE_ALL, PROBE_EXTREMES = range(3)

# What the run changes, on cache lines of its own. Threads are counted in several places, to spread a GPU's atomics.
# WAITED_TOO_OFTEN holds a thread's key and its site, in a half each.
STOP, PARTIAL_SYNCWARP, OVERFLOW, RAISED, WAITED_TOO_OFTEN = _words(5, 256)
ZEROS, SINK = 320, 336  # 16 bytes each: what a load out of bounds reads, and where such a store goes
LOG_WANTED, LOG_FILLED, PRINTS_WANTED, PRINTS_FILLED = _words(4, 384)
FENCES_RUN, FENCE_NUMBERS = 448, 64  # a byte for each fence, which is set once a thread has passed it
STARTED, STARTED_STRIDE, STARTED_COUNTERS = 512, 128, 16

# A row per array. Row 0 is the null pointer's, and its cells take the events that concern no array. DATA, the records
# and RACED are those of the array's first element. In a slot, DATA, FLAGS, ORDER and HANDOFFS count from its start.
ROWS, ROW_BYTES = STARTED + STARTED_STRIDE * STARTED_COUNTERS, 320
DATA, WRITES, READS, FLAGS, ORDER, UNIT_SHIFT, NBYTES, THREAD_STRIDE, CELLS = _words(9)
PROBE_START, PROBE_END, FOLD_UNITS, TALLIES, RACED, ORIGIN = _words(6, 9 * WORD)  # ORIGIN: bytes into its buffer
SHAPE = 15 * WORD
STRIDES = SHAPE + MAX_AXES * WORD
REWRITES, REREADS, HANDOFFS, REACHED = _words(4, STRIDES + MAX_AXES * WORD)
# If a probe asks, REACHED has a byte for each element, with these bits for what the probed threads did to it.
WAS_READ, WAS_WRITTEN = 1, 2

# The records of one element, in 32-bit fields. A thread ID is kept as ID_CEILING - id, so that zero is "none" and an
# atomic maximum finds the lowest. Accesses after an element's first are counted apart, in memory that a kernel which
# touches each element once never has to fetch.
WRITE_BYTES, READ_BYTES, REPEAT_BYTES = 8, 4, 4
LOWEST, KIND = 0, 4
ID_CEILING = 2**31

# What one thread did, if a probe asks: its reads and writes of global memory in 32 bits each, and `Deed` bits.
THREAD_READS, THREAD_WRITES, DEEDS = 0, 4, 8
ACTIVITY_BYTES = 12

# A cell per site and array: two channels of events, and what a probe saw. A channel counts its events, and keeps the
# first of its lowest thread as an example: an offset and the subscripts, in halves that each carry the thread's key.
EVENTS, EVENT_KEY, EXAMPLE = _words(3)
EXAMPLE_VALUES = 1 + INDEX_AXES
CHANNEL_BYTES = EXAMPLE + 2 * EXAMPLE_VALUES * WORD
FAULT, REMARK = 0, CHANNEL_BYTES  # out of bounds and negative index; divergent and skipped barrier
USED, TOO_NARROW, PROBED_LOWEST, PROBED_HIGHEST, LOWEST_TAKEN, HIGHEST_TAKEN = _words(6, 2 * CHANNEL_BYTES)
USUAL_SIZE = HIGHEST_TAKEN + WORD  # set once an access of this size is known to need nothing but its record
MISUSE = 2 * CHANNEL_BYTES  # a warp operation has a third channel, in place of those words of an access
CELL_BYTES = 3 * CHANNEL_BYTES
NO_SITE = -1  # in an example: where a thread is that has ended

# A slot starts with the block's summary, then one for each warp, then a mailbox for each thread.
BOX_BYTES = 8 * WORD
MAILBOXES = (1 + WARP_SIZE) * BOX_BYTES

# What blocks found in a shared array: per class, a count and the key of the lowest (block, element). The first
# two classes come again at FENCED, for the elements that a fence and an atomic may have handed from thread to thread.
ACROSS_WARPS, WITHIN_WARP, ONE_VALUE, UNINITIALIZED, FENCED = range(0, 10 * WORD, 2 * WORD)
TALLY_BYTES = 12 * WORD
TALLY_CEILING = 2**62

# An entry of the log of accesses, or of printed values. STATUS is then the value's type code.
E_THREAD, E_SITE, E_ARRAY, E_OFFSET, E_STATUS, E_LOW, E_HIGH, E_PHASE, E_EPOCH, E_STEPS, E_INDEX = _words(11)
ENTRY_BYTES = E_INDEX + INDEX_AXES * WORD
