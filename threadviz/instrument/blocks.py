"""Runs a launch's blocks one after another, as the CPU does. A thread that must wait for others is a generator."""

from typing import Any

from threadviz.instrument import layout, scheduler
from threadviz.instrument.counting.pricing import price_block
from threadviz.instrument.flow.passes import finish_block
from threadviz.instrument.jitable import rare_jitable
from threadviz.instrument.primitives.frames import frame_bytes, park, resume
from threadviz.instrument.primitives.integers import mailbox
from threadviz.instrument.primitives.memory import add, fixed, get_signal, put
from threadviz.instrument.reductions import tally_block
from threadviz.instrument.scheduler import may_run, outcome, settle_block, settle_warp, starting_thread
from threadviz.model.launch import MAX_BLOCK_THREADS, WARP_SIZE

_EXTENT_MASK = 2 * MAX_BLOCK_THREADS - 1  # it changes no block's extent, but tells LLVM that an index fits an int32

# Each copy of `run_blocks` has its own values for these. They are not closures, which Numba's cache cannot key.
thread: Any = None
WAITS = SCRATCH = PROFILED = FOLLOWED = False


@rare_jitable
def _settle(table: int, slot: int, block: int) -> None:
    """End a round of the running block."""
    for warp in range((fixed(table + layout.BLOCK_THREADS) + WARP_SIZE - 1) // WARP_SIZE):
        settle_warp(table, slot, block, warp, False)  # noqa: FBT003 - a jitable function takes no keywords
    settle_block(table, slot, block)


@rare_jitable
def recycle(table: int, slot: int, block: int) -> None:
    """Tally what a finished block found, and clear its slot for the next. The shown block's slot is kept."""
    tally_block(table, slot, block, 0, 1)
    if block != fixed(table + layout.SHOWN_BLOCK):
        for word in range(fixed(table + layout.SLOT_BYTES) // layout.WORD):
            put(slot + word * layout.WORD, 0)


def run_blocks(table: int, frames: int) -> int:  # noqa: C901 - a compiler settles the tests of capital names
    """Run every block. Given no room for the threads' frames, only say how many bytes each needs."""
    size = 0
    if WAITS:
        like = thread(starting_thread(table, 0, 0, 0), 0, 0, 0, 0, 0, 0)
        size = frame_bytes(like)
    if frames == 0:
        return size
    threads = fixed(table + layout.BLOCK_THREADS)
    block = bx = by = bz = 0
    while bz < fixed(table + layout.GRID_Z) and not get_signal(table + layout.STOP):
        slot = fixed(table + (layout.SHOWN_SLOT if block == fixed(table + layout.SHOWN_BLOCK) else layout.SLOTS))
        rank = ty = tz = 0
        while rank < threads:
            for tx in range(fixed(table + layout.BLOCK_X) & _EXTENT_MASK):
                running = thread(starting_thread(table, block, rank, slot), tx, ty, tz, bx, by, bz)
                if WAITS:
                    park(frames + rank * size, running)
                rank += 1
            ty, tz = (0, tz + 1) if ty + 1 == fixed(table + layout.BLOCK_Y) else (ty + 1, tz)
        add(table + layout.STARTED, rank)
        if WAITS:
            while outcome(slot) != scheduler.DONE:
                for rank in range(threads):
                    if may_run(slot, rank) and not resume(frames + rank * size, like):
                        put(mailbox(slot, rank) + scheduler.STATE, scheduler.EXITED)
                _settle(table, slot, block)
        if PROFILED:
            price_block(table, block)
        if FOLLOWED:
            finish_block(table)
        if SCRATCH:
            recycle(table, slot, block)
        block += 1
        bx += 1
        if bx == fixed(table + layout.GRID_X):
            bx, by, bz = (0, 0, bz + 1) if by + 1 == fixed(table + layout.GRID_Y) else (0, by + 1, bz)
    return size
