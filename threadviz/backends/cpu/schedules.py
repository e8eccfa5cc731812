"""The CPU backend with other legal orders of threads: many blocks at once, whose warps take turns in lock step."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from numba import types

from threadviz.backends.cpu.device import Cpu
from threadviz.backends.cpu.frames import frame_bytes, park, resume
from threadviz.backends.cpu.kernels import recycle, thread_of
from threadviz.backends.device import Memory
from threadviz.backends.plan import Plan
from threadviz.instrument import layout, scheduler
from threadviz.instrument.cache import compile_cached
from threadviz.instrument.jitable import rare_jitable
from threadviz.instrument.layout import Thread
from threadviz.instrument.memory import add, fixed, get, get_signal, put
from threadviz.instrument.program import Program
from threadviz.instrument.scheduler import mailbox, may_run, outcome, settle_block, settle_warp
from threadviz.model.launch import Launch

_RESIDENT_THREADS = 2**14
_RESIDENT_BYTES = 64 << 20

thread: Any = None  # each compiled copy of the loop has its own


@rare_jitable
def _end_round(table: int, slot: int, block: int) -> None:
    """Settle a block. A released thread may now sit out rounds, so its release is kept in its own mailbox."""
    settle_block(table, slot, block)
    for rank in range(fixed(table + layout.BLOCK_THREADS)):
        if may_run(slot, rank):
            put(mailbox(slot, rank) + scheduler.STATE, scheduler.RUNNING)


def _interleave(resident: int, turn: int, backwards: int, random: int, table: int, frames: int) -> int:
    """Run `resident` blocks at a time. A warp makes `turn` accesses in a row, or up to so many if `random` is set."""
    like = thread(Thread(table, 0, 0, 0, 0, 0, 1, 1), 0, 0, 0, 0, 0, 0)
    size: int = frame_bytes(like)
    if frames == 0:
        return size * resident
    gx, gy, gz = fixed(table + layout.GRID_X), fixed(table + layout.GRID_Y), fixed(table + layout.GRID_Z)
    nx, ny, threads = fixed(table + layout.BLOCK_X), fixed(table + layout.BLOCK_Y), fixed(table + layout.BLOCK_THREADS)
    slots, slot_bytes, warps = fixed(table + layout.SLOTS), fixed(table + layout.SLOT_BYTES), (threads + 31) >> 5
    for done in range(0, gx * gy * gz, resident):
        if get_signal(table + layout.STOP):
            break
        count = unfinished = min(resident, gx * gy * gz - done)
        first = gx * gy * gz - done - count if backwards else done
        for n in range(count * threads):
            block, rank = first + n // threads, n % threads
            t = Thread(table, block * threads + rank, rank, block, slots + n // threads * slot_bytes, 0, 1, 1)
            new = thread(
                t, rank % nx, rank // nx % ny, rank // (nx * ny), block % gx, block // gx % gy, block // (gx * gy)
            )
            park(frames + n * size, new)
        add(table + layout.STARTED, count * threads)
        while unfinished:
            for n in range(count * warps):
                place, warp = divmod(count * warps - 1 - n if backwards else n, warps)
                slot, steps, lanes = slots + place * slot_bytes, turn, min(32, threads - 32 * warp)
                if random:
                    random = random * 6364136223846793005 + 1442695040888963407 | 1
                    steps = (random >> 40 & 0xFFFF) % (turn + 1)
                ran = True
                while ran and steps:
                    ran = False
                    steps -= 1
                    for lane in range(lanes):
                        rank = 32 * warp + (lanes - 1 - lane if backwards else lane)
                        if get(mailbox(slot, rank) + scheduler.STATE) == scheduler.RUNNING:
                            ran = True
                            if not resume(frames + (place * threads + rank) * size, like):
                                put(mailbox(slot, rank) + scheduler.STATE, scheduler.EXITED)
                    settle_warp(table, slot, first + place, warp, False)
                settle_warp(table, slot, first + place, warp, False)
            unfinished = 0
            for place in range(count):
                _end_round(table, slots + place * slot_bytes, first + place)
                unfinished += outcome(slots + place * slot_bytes) != scheduler.DONE
        for place in range(count):
            recycle(table, slots + place * slot_bytes, first + place)
    return size


@dataclass(frozen=True)
class InterleavingCpu(Cpu):
    """Runs the interleaved build of a kernel, as a probe with no shown block."""

    turn: int = 1
    backwards: bool = False
    seed: int = 0
    """If not 0, each turn has a random length."""

    def slots(self, launch: Launch, slot_bytes: int) -> int:
        return max(1, min(launch.blocks, _RESIDENT_THREADS // launch.block_threads, _RESIDENT_BYTES // slot_bytes))

    def compile(self, program: Program) -> Any:
        signature, names = types.int64(*[types.int64] * 6), {"thread": thread_of(program)}
        return compile_cached(_interleave, signature, program.source, names, nogil=True, no_cfunc_wrapper=True)

    def run(self, compiled: Any, plan: Plan, table: Memory, slots: Memory, slot_count: int) -> bool:
        scheduled = partial(compiled, slot_count, self.turn, int(self.backwards), self.seed)
        return super().run(scheduled, plan, table, slots, slot_count)
