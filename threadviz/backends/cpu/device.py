"""The CPU's compiled engine: the instrumented kernel, compiled by Numba, runs one block after another."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from threadviz.backends import progress
from threadviz.backends.code_cache import CodeCache
from threadviz.backends.device import Bytes, Memory, Reduction
from threadviz.backends.host import Host, raised_by_kernel
from threadviz.backends.plan import Plan
from threadviz.instrument import layout
from threadviz.instrument.program import Program
from threadviz.model.launch import Launch

_BRIEF_WORK = 2**23  # statements run, and bytes of scratch cleared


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


def _compile(program: Program) -> Any:
    from threadviz.backends.cpu.kernels import compile_launch  # it imports Numba, which a small launch never needs

    progress.announce_compiling()
    return compile_launch(program.code, program.compile_error)


class Cpu(Host):
    """The `Device` that needs no GPU."""

    name = "cpu"

    def __init__(self) -> None:
        self.compiled = CodeCache(_compile)

    def memory_of(self, array: Bytes) -> Memory:
        return Memory(array.ctypes.data, array)

    def compile(self, program: Program) -> Any:
        return self.compiled.get(program)

    def run(self, compiled: Any, plan: Plan, table: Memory, slots: Memory, slot_count: int) -> None:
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
            raise raised_by_kernel(error) from None

    def reduce(self, reduction: Reduction, job: Memory, size: int) -> None:
        from threadviz.backends.cpu.kernels import compile_reduction

        compile_reduction(reduction)(job.address)


CPU = Cpu()
