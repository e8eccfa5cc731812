"""The CUDA backend: Numba CUDA runs the instrumented kernel, and the records stay in device memory."""

import time
from functools import cache
from typing import Any

import numpy as np

from threadviz.backends import progress
from threadviz.backends.arguments import ArrayArgument
from threadviz.backends.caller_gpu import cuda, gpu_bytes
from threadviz.backends.code_cache import CodeCache
from threadviz.backends.cpu.device import CPU
from threadviz.backends.device import Memory, Reduction
from threadviz.backends.gpu import kernels
from threadviz.backends.gpu.heap import GpuHeap, jit
from threadviz.backends.host import host_bytes
from threadviz.backends.plan import Plan
from threadviz.instrument import layout, reductions, search
from threadviz.instrument.program import Program, instrument
from threadviz.model.errors import BackendError
from threadviz.model.launch import Launch
from threadviz.model.limits import limits

_SCRATCH_BYTES = 256 << 20  # for the blocks of one batch
_BATCH_THREADS = 2**26  # a stopped launch must not have long to go
_EAGER_SECONDS = 0.005  # until then, the shortest sleep would be a good share of the run
_SLEEP_SHARE, _LONGEST_SLEEP = 1 / 50, 0.01  # after that, a sleep is this share of the time so far, up to these seconds


@cache
def _reduction(reduction: Reduction) -> Any:
    return jit(kernels.reduction_kernel(reduction), 1)


def _compile(program: Program) -> Any:
    progress.announce_compiling()
    for reduction in (reductions.mark, reductions.gather, search.seek, search.pool):  # as on the CPU
        _reduction(reduction)
    try:
        return jit(kernels.launch_kernel(program.code), 2)
    except Exception as error:
        # numba-cuda's errors do not say where. If the kernel is at fault, the CPU's compiler does.
        CPU.compile(instrument(program.kernel, CPU.wait))
        raise BackendError(
            f'`{program.kernel.name}` does not compile for the GPU, though it does with backend="cpu" '
            f"({type(error).__name__})."
        ) from error


class Gpu(GpuHeap):
    """The `Device` that runs kernels on the current GPU."""

    name = "cuda"
    wait = kernels.WAIT

    def __init__(self) -> None:
        super().__init__()
        self._signals = cuda.stream()  # carries the stop signal past a running kernel
        self._compiled = CodeCache(_compile)

    def slots(self, plan: Plan) -> int:
        launch, slot_bytes = plan.launch, plan.slot_bytes
        return max(1, min(launch.blocks, _SCRATCH_BYTES // max(slot_bytes, 1), _BATCH_THREADS // launch.block_threads))

    def snapshot(self, array: ArrayArgument, start: int, end: int) -> Memory:
        memory = self.allocate(end - start, zeroed=False)
        if array.on_gpu and end > start:
            self._copy_in(memory, gpu_bytes(array, start, end))
        elif end > start:
            self.upload(memory, host_bytes(start, end))
        return memory

    def compile(self, program: Program) -> Any:
        return self._compiled.get(program)

    def run(self, compiled: Any, plan: Plan, table: Memory, slots: Memory, slot_count: int) -> None:
        with cuda.defer_cleanup():  # freeing memory waits for the kernel, which may be waiting to be stopped
            self._run(compiled, plan.launch, table, slots, slot_count)

    def _run(self, compiled: Any, launch: Launch, table: Memory, slots: Memory, slot_count: int) -> None:
        """Launch one batch of blocks after another, and watch each."""
        self._stream.synchronize()  # or a table that is still on its way would wipe out a stop signal
        began = reported = time.monotonic()
        try:
            for first in range(0, launch.blocks, slot_count):
                if first:
                    if self.download(table, layout.STOP, layout.WORD).any():
                        break
                    self._zero(slots)
                self._launch(
                    compiled, min(slot_count, launch.blocks - first), tuple(launch.block), table.address, first
                )
                finished = cuda.event(timing=False)
                finished.record(self._stream)
                while not finished.query():
                    now = time.monotonic()
                    if now - began > limits.gpu_seconds:
                        self._halt(table)
                        return
                    if now - reported > progress.INTERVAL:
                        progress.report(first / launch.blocks)
                        reported = now
                    if now - began > _EAGER_SECONDS:
                        time.sleep(min((now - began) * _SLEEP_SHARE, _LONGEST_SLEEP))
        except BaseException:
            self._halt(table)
            raise

    def _halt(self, table: Memory) -> None:
        """Tell a running kernel to stop, and wait until it has."""
        stop = table.array[layout.STOP : layout.STOP + layout.WORD]
        stop.copy_to_device(np.ones(layout.WORD, np.uint8), stream=self._signals)
        self._signals.synchronize()
        self._stream.synchronize()

    def reduce(self, reduction: Reduction, job: Memory, size: int) -> None:
        self._spread(_reduction(reduction), size, job.address)
