"""The CPU backend: the instrumented kernel, compiled by Numba, runs one block after another."""

import ctypes
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any

import numpy as np
from numba import njit, types
from numpy.typing import NDArray

from threadviz.backends import progress
from threadviz.backends.arguments import ArrayArgument
from threadviz.backends.device import Bytes, Memory, Reduction
from threadviz.backends.frames import frame_bytes, park, resume
from threadviz.instrument import scheduler
from threadviz.instrument import table as at
from threadviz.instrument.census import tally_block
from threadviz.instrument.memory import add, fixed, get_signal, put
from threadviz.instrument.program import THREAD_ARGUMENTS, Program
from threadviz.instrument.routine import rare_routine
from threadviz.instrument.scheduler import mailbox, may_run, outcome, settle_block, settle_warp
from threadviz.instrument.table import Thread
from threadviz.model.errors import KernelError
from threadviz.model.launch import Launch
from threadviz.model.limits import require_within

_OPTIONS = {"nogil": True, "error_model": "numpy"}


@rare_routine
def _recycle(table: int, slot: int, block: int) -> None:
    tally_block(table, slot, block, 0, 1)
    if block != fixed(table + at.SHOWN_BLOCK):
        for address in range(slot, slot + fixed(table + at.SLOT_BYTES), at.WORD):
            put(address, 0)


def _compile_launch(thread: Any, waits: bool, scratch: bool) -> Any:
    """The loop over a launch. Given no room for the threads' frames, it only says how many bytes each needs."""

    def launch(table: int, frames: int) -> int:
        size = 0
        if waits:
            like = thread(Thread(table, 0, 0, 0, 0, 0, 1, 1), table, table, table, table, table, table)
            size = frame_bytes(like)
        if frames == 0:
            return size
        grid_x, grid_y = fixed(table + at.GRID_X), fixed(table + at.GRID_Y)
        block_x, block_y = fixed(table + at.BLOCK_X), fixed(table + at.BLOCK_Y)
        threads = fixed(table + at.BLOCK_THREADS)
        block = bx = by = bz = 0
        while bz < fixed(table + at.GRID_Z) and not get_signal(table + at.STOP):
            slot = fixed(table + (at.SHOWN_SLOT if block == fixed(table + at.SHOWN_BLOCK) else at.SLOTS))
            rank = tx = ty = tz = 0
            while rank < threads:
                running = thread(
                    Thread(table, block * threads + rank, rank, block, slot, 0, 1, 1), tx, ty, tz, bx, by, bz
                )
                if waits:
                    park(frames + rank * size, running)
                rank += 1
                tx += 1
                if tx == block_x:
                    tx, ty, tz = (0, 0, tz + 1) if ty + 1 == block_y else (0, ty + 1, tz)
            add(table + at.STARTED, rank)
            if waits:
                while outcome(slot) != scheduler.DONE:
                    for rank in range(threads):
                        if may_run(slot, rank) and not resume(frames + rank * size, like):
                            put(mailbox(slot, rank) + scheduler.STATE, scheduler.EXITED)
                    for warp in range((threads + 31) >> 5):
                        settle_warp(table, slot, block, warp, False)
                    settle_block(table, slot, block)
            if scratch:
                _recycle(table, slot, block)
            block += 1
            bx += 1
            if bx == grid_x:
                bx, by, bz = (0, 0, bz + 1) if by + 1 == grid_y else (0, by + 1, bz)
        return size

    return njit(types.int64(types.int64, types.int64), **_OPTIONS)(launch)


@cache
def _compile_reduction(routine: Reduction) -> Any:
    return njit(types.none(types.int64), **_OPTIONS)(lambda job: routine(job, 0, 1))


def _memory(array: Bytes) -> Memory:
    return Memory(array.ctypes.data, array)


def host_bytes(start: int, end: int) -> Bytes:
    return np.frombuffer((ctypes.c_uint8 * (end - start)).from_address(start), np.uint8)


class Cpu:
    name = "cpu"
    wait = "yield 0"

    def require_room(self, nbytes: int) -> None:
        require_within("recorded_bytes", nbytes, "Tracing these arrays takes {} bytes")

    def slots(self, launch: Launch, slot_bytes: int) -> int:
        return 1

    def allocate(self, nbytes: int, *, zeroed: bool = True) -> Memory:
        return _memory(np.zeros(nbytes, np.uint8) if zeroed else np.empty(nbytes, np.uint8))

    def snapshot(self, array: ArrayArgument, start: int, end: int) -> Memory:
        if array.on_gpu and end > start:
            from threadviz.backends.gpu_memory import gpu_bytes

            return _memory(gpu_bytes(array, start, end).copy_to_host())
        return _memory(host_bytes(start, end).copy())

    def copy(self, memory: Memory) -> Memory:
        return _memory(memory.array.copy())

    def upload(self, memory: Memory, data: NDArray[Any]) -> None:
        memory.array[: data.nbytes] = data.view(np.uint8)

    def download(self, memory: Memory, start: int, nbytes: int) -> Bytes:
        part: Bytes = memory.array[start : start + nbytes]
        return part

    def compile(self, program: Program) -> Any:
        thread = njit(THREAD_ARGUMENTS, forceinline=not program.waits, **_OPTIONS)(program.function())
        return _compile_launch(thread, program.waits, program.scratch)

    def run(self, compiled: Any, launch: Launch, table: Memory, slots: Memory, slot_count: int) -> bool:
        words = table.array.view(np.int64)
        frames = self.allocate(compiled(table.address, 0) * launch.block_threads + 1, zeroed=False)
        # The kernel runs beside this thread, which stays free to notice Ctrl-C even in the middle of a block.
        with ThreadPoolExecutor(1, "threadviz") as pool:
            try:
                running = pool.submit(compiled, table.address, frames.address)
                while not wait([running], progress.INTERVAL).done:
                    progress.report(words[at.STARTED // at.WORD] / launch.threads)
            except BaseException:
                words[at.STOP // at.WORD] = 1
                raise
        if error := running.exception():
            raise KernelError(f"The kernel raised {type(error).__name__}: {error}") from None
        return True

    def reduce(self, routine: Reduction, job: Memory, size: int) -> None:
        _compile_reduction(routine)(job.address)
