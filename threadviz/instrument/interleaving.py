"""Runs a launch in other legal orders of threads: many blocks at once, whose warps take turns in lock step.

The grid runs in *batches* of blocks, as many as a GPU might hold at once. In each *round*, every warp of the batch has
one *turn*, and then each block's barriers are settled. A turn is a number of *steps*. In a step, each lane of the warp
runs on to its next access, before which the interleaved build of a kernel pauses.
"""

# ruff: noqa: FBT003 - a jitable function takes its arguments by position

from typing import Any, NamedTuple

from threadviz.instrument import layout, scheduler
from threadviz.instrument.blocks import recycle
from threadviz.instrument.jitable import generic_jitable, jitable, rare_jitable
from threadviz.instrument.primitives.frames import frame_bytes, park, resume
from threadviz.instrument.primitives.integers import as_word, mailbox
from threadviz.instrument.primitives.memory import add, fixed, get, get_signal, put
from threadviz.instrument.scheduler import may_run, outcome, settle_block, settle_warp, starting_thread
from threadviz.model.launch import WARP_SIZE

# Knuth's linear congruential generator. Its low bits repeat soon, so a turn's length comes from 16 high ones.
_MULTIPLIER, _INCREMENT = 6364136223846793005, 1442695040888963407
_RANDOM_SHIFT, _RANDOM_MASK = 40, 0xFFFF

thread: Any = None  # each copy of `interleave` has its own


class _Batch(NamedTuple):
    """Blocks that run together. A block's *place* is its position among them, and says which slot it has."""

    table: int
    frames: int
    """The address of the threads' frames, which are in the order of their IDs."""
    first_block: int
    blocks: int


@jitable
def _slot(batch: _Batch, place: int) -> int:
    return fixed(batch.table + layout.SLOTS) + place * fixed(batch.table + layout.SLOT_BYTES)


@jitable
def _coordinates(linear: int, extents: int) -> tuple[int, int, int]:
    """The x, y and z of a linear index, given the address of the grid's or the block's three extents."""
    row, x = divmod(linear, fixed(extents))
    z, y = divmod(row, fixed(extents + layout.WORD))
    return x, y, z


@generic_jitable
def _take_turn(batch: _Batch, place: int, warp: int, steps: int, backwards: int, like: Any) -> None:
    """Run one warp for `steps` steps, or until none of its lanes can go on."""
    threads = fixed(batch.table + layout.BLOCK_THREADS)
    slot, block, first_rank = _slot(batch, place), batch.first_block + place, warp * WARP_SIZE
    lanes = min(WARP_SIZE, threads - first_rank)
    for _ in range(steps):
        any_ran = False
        for lane in range(lanes):
            rank = first_rank + (lanes - 1 - lane if backwards else lane)
            state = mailbox(slot, rank) + scheduler.STATE
            if get(state) == scheduler.RUNNING:
                any_ran = True
                if not resume(batch.frames + (place * threads + rank) * frame_bytes(like), like):
                    put(state, scheduler.EXITED)
        settle_warp(batch.table, slot, block, warp, False)
        if not any_ran:
            break
    settle_warp(batch.table, slot, block, warp, False)  # so that its summary is of the state after the releases


@rare_jitable
def _end_round(batch: _Batch) -> bool:
    """Settle every block, and say whether all are done."""
    all_done = True
    for place in range(batch.blocks):
        slot = _slot(batch, place)
        settle_block(batch.table, slot, batch.first_block + place)
        for rank in range(fixed(batch.table + layout.BLOCK_THREADS)):
            if may_run(slot, rank):  # a released thread may sit out rounds, so its own mailbox keeps the release
                put(mailbox(slot, rank) + scheduler.STATE, scheduler.RUNNING)
        all_done &= outcome(slot) == scheduler.DONE
    return all_done


def interleave(table: int, frames: int) -> int:
    """Run every block. Given no room for the threads' frames, only say how many bytes are needed for each rank.

    A turn has the table's TURN steps, or a random number up to that if its SEED is not 0.
    """
    batch_blocks, turn = fixed(table + layout.SLOT_COUNT), fixed(table + layout.TURN)
    backwards, random = fixed(table + layout.BACKWARDS), fixed(table + layout.SEED)
    like = thread(starting_thread(table, 0, 0, 0), 0, 0, 0, 0, 0, 0)
    size: int = frame_bytes(like)
    if frames == 0:
        return size * batch_blocks
    grid_blocks = fixed(table + layout.GRID_X) * fixed(table + layout.GRID_Y) * fixed(table + layout.GRID_Z)
    threads = fixed(table + layout.BLOCK_THREADS)
    warps = (threads + WARP_SIZE - 1) // WARP_SIZE
    for finished in range(0, grid_blocks, batch_blocks):
        if get_signal(table + layout.STOP):
            break
        blocks = min(batch_blocks, grid_blocks - finished)
        batch = _Batch(table, frames, grid_blocks - finished - blocks if backwards else finished, blocks)

        for n in range(blocks * threads):
            place, rank = divmod(n, threads)
            block = batch.first_block + place
            t = starting_thread(table, block, rank, _slot(batch, place))
            tx, ty, tz = _coordinates(rank, table + layout.BLOCK_X)
            bx, by, bz = _coordinates(block, table + layout.GRID_X)
            park(frames + n * size, thread(t, tx, ty, tz, bx, by, bz))
        add(table + layout.STARTED, blocks * threads)

        all_done = False
        while not all_done:
            for n in range(blocks * warps):
                place, warp = divmod(blocks * warps - 1 - n if backwards else n, warps)
                steps = turn
                if random:
                    random = as_word(random * _MULTIPLIER + _INCREMENT) | 1  # odd, so that it never turns 0
                    steps = ((random >> _RANDOM_SHIFT) & _RANDOM_MASK) % (turn + 1)
                _take_turn(batch, place, warp, steps, backwards, like)
            all_done = _end_round(batch)

        for place in range(blocks):
            recycle(table, _slot(batch, place), batch.first_block + place)
    return size
