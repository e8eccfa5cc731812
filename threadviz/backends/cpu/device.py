"""The CPU backend: the instrumented kernel, compiled by Numba, runs one block after another."""

import ctypes
import mmap
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.backends import progress
from threadviz.backends.arguments import ArrayArgument
from threadviz.backends.cpu.kernels import compile_launch, compile_reduction
from threadviz.backends.device import Bytes, Memory, Reduction
from threadviz.backends.plan import Plan
from threadviz.instrument import layout, reductions
from threadviz.instrument.program import Program
from threadviz.model.errors import KernelError
from threadviz.model.launch import Launch
from threadviz.model.limits import require_within

_BRIEF_WORK = 2**23  # statements run, and bytes of scratch cleared
_WORTH_MAPPING = 1 << 20  # fresh pages cost nothing until they are touched, where `np.zeros` may clear old ones


def _memory(array: Bytes) -> Memory:
    return Memory(array.ctypes.data, array)


def host_bytes(start: int, end: int) -> Bytes:
    """This process's memory between two addresses, not copied."""
    return np.frombuffer(memoryview((ctypes.c_uint8 * (end - start)).from_address(start)), np.uint8)


def _is_brief(plan: Plan) -> bool:
    """Whether the run is sure to end too soon for anyone to stop it, so that it is not worth a thread."""
    loops = any(site.op == "loop" for site in plan.program.sites)
    work = plan.launch.threads * len(plan.program.origins) + plan.launch.blocks * plan.slot_bytes
    return not loops and work <= _BRIEF_WORK


def _watched(work: Callable[[], Exception | None], table: Memory, launch: Launch) -> Exception | None:
    """Run the kernel beside this thread, which stays free to notice Ctrl-C even in the middle of a block."""
    words = table.array.view(np.int64)
    with ThreadPoolExecutor(1, "threadviz") as pool:
        try:
            running = pool.submit(work)
            while not wait([running], progress.INTERVAL).done:
                progress.report(words[layout.STARTED // layout.WORD] / launch.threads)
        except BaseException:
            words[layout.STOP // layout.WORD] = 1
            raise
    return running.result()


class Cpu:
    """The `Device` that needs no GPU. A thread that must wait for others is a generator, and yields."""

    name = "cpu"
    wait = "yield 0"

    def require_room(self, nbytes: int) -> None:
        require_within("recorded_bytes", nbytes, "Tracing these arrays takes {} bytes")

    def slots(self, launch: Launch, slot_bytes: int) -> int:
        return 1

    def allocate(self, nbytes: int, *, zeroed: bool = True) -> Memory:
        return _memory(np.zeros(nbytes, np.uint8) if zeroed else np.empty(nbytes, np.uint8))

    def reserve(self, nbytes: int) -> Memory:
        if nbytes < _WORTH_MAPPING:
            return self.allocate(nbytes)
        return _memory(np.frombuffer(mmap.mmap(-1, nbytes, access=mmap.ACCESS_COPY), np.uint8))

    def snapshot(self, array: ArrayArgument, start: int, end: int) -> Memory:
        if array.on_gpu and end > start:
            from threadviz.backends.caller_gpu import gpu_bytes

            return _memory(gpu_bytes(array, start, end).copy_to_host())
        return _memory(host_bytes(start, end).copy())

    def copy(self, memory: Memory) -> Memory:
        return _memory(memory.array.copy())

    def upload(self, memory: Memory, data: NDArray[Any]) -> None:
        memory.array[: data.nbytes] = data.view(np.uint8)

    def download(self, memory: Memory, start: int, nbytes: int) -> Bytes:
        view: Bytes = memory.array[start : start + nbytes]
        return view

    def compile(self, program: Program) -> Any:
        compiled = compile_launch(program)
        # Compiled now, or the first fault that a slider finds would wait for them.
        for reduction in (reductions.mark, reductions.gather):
            compile_reduction(reduction)
        return compiled

    def run(self, compiled: Any, plan: Plan, table: Memory, slots: Memory, slot_count: int) -> bool:
        bytes_per_rank = compiled(table.address, 0)
        frames = self.allocate(bytes_per_rank * plan.launch.block_threads + 1, zeroed=False)  # never at address 0

        def work() -> Exception | None:
            try:
                compiled(table.address, frames.address)
            except Exception as error:
                return error
            return None

        error = work() if _is_brief(plan) else _watched(work, table, plan.launch)
        if error:
            raise KernelError(f"The kernel raised {type(error).__name__}: {error}") from None
        return True

    def reduce(self, reduction: Reduction, job: Memory, size: int) -> None:
        compile_reduction(reduction)(job.address)
