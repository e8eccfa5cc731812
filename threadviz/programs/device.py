"""Stand-ins for the device and its context, which notebooks query to choose a launch."""

from collections import deque
from contextlib import nullcontext
from typing import Any, NamedTuple

from threadviz.model.errors import BackendError
from threadviz.model.launch import MAX_BLOCK, MAX_BLOCK_THREADS, MAX_GRID, WARP_SIZE
from threadviz.model.limits import limits


class _Name(str):
    """One Numba gives the device's name as bytes and another as text. Notebooks exist for both."""

    def decode(self, *_: str, **__: str) -> str:
        return str(self)


class MemoryInfo(NamedTuple):
    free: int
    total: int


class Device(nullcontext[None]):
    """CUDA's limits on a launch. The rest describes a small card, so that grids sized from it trace quickly."""

    id = 0
    name = _Name("threadviz emulation on the CPU")
    compute_capability = (7, 5)
    COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY_MINOR = compute_capability
    MULTIPROCESSOR_COUNT = 8
    WARP_SIZE = WARP_SIZE
    MAX_THREADS_PER_BLOCK = MAX_THREADS_PER_MULTI_PROCESSOR = MAX_THREADS_PER_MULTIPROCESSOR = MAX_BLOCK_THREADS
    MAX_BLOCK_DIM_X, MAX_BLOCK_DIM_Y, MAX_BLOCK_DIM_Z = MAX_BLOCK
    MAX_GRID_DIM_X, MAX_GRID_DIM_Y, MAX_GRID_DIM_Z = MAX_GRID
    MAX_REGISTERS_PER_BLOCK = TOTAL_CONSTANT_MEMORY = 65536

    @property
    def MAX_SHARED_MEMORY_PER_BLOCK(self) -> int:
        return limits.shared_bytes

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def reset(self) -> None:
        pass


DEVICE = Device()


class Context:
    device = DEVICE
    deallocations: deque[Any] = deque()  # noqa: RUF012 - always empty: notebooks clear() it to free memory

    def get_memory_info(self) -> MemoryInfo:
        return MemoryInfo(limits.recorded_bytes, limits.recorded_bytes)

    def synchronize(self) -> None:
        pass

    def reset(self) -> None:
        pass


class Devices(tuple[Device, ...]):
    current = DEVICE


GPUS = Devices([DEVICE])


def select_device(device_id: int) -> Device:
    if device_id != 0:
        raise BackendError(f"tv.emulate() has one device, number 0, and no device {device_id!r}.")
    return DEVICE


def detect() -> bool:
    print(f"Found 1 device: {DEVICE.name}")
    return True
