"""The CUDA backend: Numba CUDA runs the instrumented kernel, and the records stay in device memory."""

import time
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from threadviz.backends import gpu_kernels, progress
from threadviz.backends.arguments import ArrayArgument
from threadviz.backends.cpu import Cpu, host_bytes
from threadviz.backends.device import Bytes, Memory, Reduction
from threadviz.backends.gpu_memory import cuda, gpu_bytes
from threadviz.backends.plan import Plan
from threadviz.instrument import table as at
from threadviz.instrument.program import Program, instrument
from threadviz.model.errors import BackendError, LimitError
from threadviz.model.launch import MAX_BLOCK_THREADS, Launch
from threadviz.model.limits import limits

_SCRATCH_BYTES = 256 << 20  # for the blocks of one batch
_BATCH_THREADS = 2**26  # a stopped launch must not have long to go
_REGISTERS = 65536 // MAX_BLOCK_THREADS  # so that the largest block still fits, with the recorder in it
_HELPER_BLOCK, _HELPER_GRID = 256, 4096


def _jit(function: Callable[..., None], arguments: int) -> Any:
    return cuda.jit(types.none(*[types.int64] * arguments), max_registers=_REGISTERS)(function)


@cache
def _reduction(routine: Reduction) -> Any:
    return _jit(gpu_kernels.reduction_kernel(routine), 1)


class Gpu:
    name = "cuda"
    wait = gpu_kernels.WAIT

    def __init__(self) -> None:
        # The second stream carries the stop signal past a running kernel.
        self._stream, self._signals = cuda.stream(), cuda.stream()
        self._clear = _jit(gpu_kernels.clear_kernel, 2)

    def _launch(self, kernel: Any, grid: int, block: Any, *arguments: int) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Grid size")  # small grids are what students look at
            kernel[grid, block, self._stream](*arguments)

    def _spread(self, kernel: Any, size: int, *arguments: int) -> None:
        self._launch(kernel, min(size // _HELPER_BLOCK + 1, _HELPER_GRID), _HELPER_BLOCK, *arguments)

    def require_room(self, nbytes: int) -> None:
        context = cuda.current_context()
        if nbytes > context.get_memory_info().free:
            context.memory_manager.deallocations.clear()  # Numba frees device memory lazily
            if nbytes > (free := context.get_memory_info().free):
                raise LimitError(f"Tracing these arrays takes {nbytes:,} bytes, and the GPU has {free:,} free.")

    def slots(self, launch: Launch, slot_bytes: int) -> int:
        return max(1, min(launch.blocks, _SCRATCH_BYTES // max(slot_bytes, 1), _BATCH_THREADS // launch.block_threads))

    def allocate(self, nbytes: int, *, zeroed: bool = True) -> Memory:
        array = cuda.device_array(-(-max(nbytes, 1) // at.WORD) * at.WORD, np.uint8, stream=self._stream)
        memory = Memory(int(array.__cuda_array_interface__["data"][0]), array)
        if zeroed and nbytes:
            self._spread(self._clear, nbytes // at.WORD, memory.address, nbytes)
        return memory

    def snapshot(self, array: ArrayArgument, start: int, end: int) -> Memory:
        memory = self.allocate(end - start, zeroed=False)
        if end > start:
            self.upload(memory, gpu_bytes(array, start, end) if array.on_gpu else host_bytes(start, end))
            self._stream.synchronize()
        return memory

    def copy(self, memory: Memory) -> Memory:
        twin = self.allocate(memory.array.size, zeroed=False)
        self.upload(twin, memory.array)
        return twin

    def upload(self, memory: Memory, data: NDArray[Any]) -> None:
        memory.array[: data.nbytes].copy_to_device(data.view(np.uint8), stream=self._stream)

    def download(self, memory: Memory, start: int, nbytes: int) -> Bytes:
        data = np.empty(nbytes, np.uint8)
        if nbytes:
            memory.array[start : start + nbytes].copy_to_host(data, stream=self._stream)
            self._stream.synchronize()
        return data

    def compile(self, program: Program) -> Any:
        try:
            return _jit(gpu_kernels.launch_kernel(program), 2)
        except Exception as error:
            # numba-cuda's errors do not say where. If the kernel is at fault, the CPU's compiler does.
            Cpu().compile(instrument(program.kernel, Cpu.wait))
            raise BackendError(
                f'`{program.kernel.name}` does not compile for the GPU, though it does with backend="cpu" '
                f"({type(error).__name__})."
            ) from error

    def run(self, compiled: Any, plan: Plan, table: Memory, slots: Memory, slot_count: int) -> bool:
        with cuda.defer_cleanup():  # freeing memory waits for the kernel, which may be waiting to be stopped
            return self._run(compiled, plan.launch, table, slots, slot_count)

    def _run(self, compiled: Any, launch: Launch, table: Memory, slots: Memory, slot_count: int) -> bool:
        stop = table.array[at.STOP : at.STOP + at.WORD]
        began = reported = time.monotonic()
        try:
            for first in range(0, launch.blocks, slot_count):
                if first:
                    if self.download(table, at.STOP, at.WORD).any():
                        break
                    self._spread(self._clear, slots.array.size // at.WORD, slots.address, slots.array.size)
                self._launch(
                    compiled, min(slot_count, launch.blocks - first), tuple(launch.block), table.address, first
                )
                finished = cuda.event(timing=False)
                finished.record(self._stream)
                while not finished.query():
                    now = time.monotonic()
                    if now - began > limits.gpu_seconds:
                        self._halt(stop)
                        return False
                    if now - reported > progress.INTERVAL:
                        progress.report(first / launch.blocks)
                        reported = now
                    time.sleep(min((now - began) / 50, 0.01))
        except BaseException:
            self._halt(stop)
            raise
        return True

    def _halt(self, stop: Any) -> None:
        stop.copy_to_device(np.ones(at.WORD, np.uint8), stream=self._signals)
        self._signals.synchronize()
        self._stream.synchronize()

    def reduce(self, routine: Reduction, job: Memory, size: int) -> None:
        self._spread(_reduction(routine), size, job.address)
