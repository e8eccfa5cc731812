"""What the two engines that run in this process share: their memory, and their loops over a launch's blocks."""

import ctypes
import mmap
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.arguments import ArrayArgument
from threadviz.backends.device import Bytes, Memory
from threadviz.backends.plan import Plan
from threadviz.instrument.blocks import run_blocks
from threadviz.instrument.compiled.thread import ThreadCode
from threadviz.instrument.interleaving import interleave
from threadviz.model.errors import KernelError
from threadviz.model.limits import require_within

_WORTH_MAPPING = 1 << 20  # fresh pages cost nothing until they are touched, where `np.zeros` may clear old ones
_BATCH_THREADS, _BATCH_BYTES = 2**14, 64 << 20  # the most threads, and bytes of their slots, that are interleaved


def host_bytes(start: int, end: int) -> Bytes:
    """This process's memory between two addresses, not copied."""
    return np.frombuffer(memoryview((ctypes.c_uint8 * (end - start)).from_address(start)), np.uint8)


def loop_for(code: ThreadCode) -> tuple[Callable[[int, int], int], dict[str, bool]]:
    """The function that runs a launch of this code, and the globals that it needs besides `thread`."""
    settings = {"WAITS": code.waits, "SCRATCH": code.scratch, "PROFILED": code.build == "profiled"}
    settings["FOLLOWED"] = code.build == "followed"
    return interleave if code.build == "interleaved" else run_blocks, settings


def raised_by_kernel(error: Exception) -> KernelError:
    return KernelError(f"The kernel raised {type(error).__name__}: {error}")


class Host(ABC):
    """The half of a `Device` that keeps memory in NumPy arrays. A thread that must wait for others yields."""

    wait = "yield 0"

    @abstractmethod
    def memory_of(self, array: Bytes) -> Memory:
        """These bytes, not copied, at an address that this engine's code can use."""

    def require_room(self, nbytes: int) -> None:
        require_within("recorded_bytes", nbytes, "Tracing these arrays takes {} bytes")

    def slots(self, plan: Plan) -> int:
        if plan.program.code.build != "interleaved":
            return 1
        launch = plan.launch
        return max(1, min(launch.blocks, _BATCH_THREADS // launch.block_threads, _BATCH_BYTES // plan.slot_bytes))

    def allocate(self, nbytes: int, *, zeroed: bool = True) -> Memory:
        return self.memory_of(np.zeros(nbytes, np.uint8) if zeroed else np.empty(nbytes, np.uint8))

    def reserve(self, nbytes: int) -> Memory:
        if nbytes < _WORTH_MAPPING:
            return self.allocate(nbytes)
        return self.memory_of(np.frombuffer(mmap.mmap(-1, nbytes, access=mmap.ACCESS_COPY), np.uint8))

    def snapshot(self, array: ArrayArgument, start: int, end: int) -> Memory:
        if array.on_gpu and end > start:
            from threadviz.backends.caller_gpu import gpu_bytes

            return self.memory_of(gpu_bytes(array, start, end).copy_to_host())
        return self.memory_of(host_bytes(start, end).copy())

    def copy(self, memory: Memory) -> Memory:
        return self.memory_of(memory.array.copy())

    def upload(self, memory: Memory, data: NDArray[Any]) -> None:
        memory.array[: data.nbytes] = data.view(np.uint8)

    def download(self, memory: Memory, start: int, nbytes: int) -> Bytes:
        view: Bytes = memory.array[start : start + nbytes]
        return view
