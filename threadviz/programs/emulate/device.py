"""Stand-ins for the device and its context, which notebooks query to choose a launch."""

from collections import deque
from contextlib import nullcontext
from typing import Any, NamedTuple

from threadviz.model.errors import BackendError
from threadviz.model.limits import limits
from threadviz.programs.emulate.device_attributes import ATTRIBUTES
from threadviz.programs.emulate.exceptions import both


class _DeviceName(str):
    """One flavour of Numba gives the device's name as bytes and another as text. Notebooks exist for both."""

    def decode(self, *_: str, **__: str) -> str:
        return str(self)


class MemoryInfo(NamedTuple):
    free: int
    total: int


class EmulatedDevice(nullcontext[None]):
    id = 0
    name = _DeviceName("threadviz emulation on the CPU")
    uuid = "GPU-00000000-0000-0000-0000-000000000000"
    compute_capability = ATTRIBUTES["COMPUTE_CAPABILITY_MAJOR"], ATTRIBUTES["COMPUTE_CAPABILITY_MINOR"]
    supports_float16, supports_bfloat16, supports_fp8 = True, False, False

    @property
    def MAX_SHARED_MEMORY_PER_BLOCK(self) -> int:
        return limits.shared_bytes

    SHARED_MEMORY_PER_BLOCK = MAX_SHARED_MEMORY_PER_BLOCK

    def __getattr__(self, name: str) -> int:
        if name not in ATTRIBUTES:
            raise AttributeError(f"A CUDA device has no attribute `{name}`.")
        return ATTRIBUTES[name]

    def get_device_identity(self) -> dict[str, int]:
        return {name: ATTRIBUTES[name.upper()] for name in ("pci_domain_id", "pci_bus_id", "pci_device_id")}

    def get_primary_context(self) -> "Context":
        return CONTEXT

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def reset(self) -> None:
        pass


DEVICE = EmulatedDevice()


class Context:
    device = DEVICE
    deallocations: deque[Any] = deque()  # noqa: RUF012 - always empty: notebooks clear() it to free memory

    def get_memory_info(self) -> MemoryInfo:
        return MemoryInfo(limits.recorded_bytes, limits.recorded_bytes)

    def synchronize(self) -> None:
        pass

    def reset(self) -> None:
        pass

    def defer_cleanup(self) -> nullcontext[None]:
        return nullcontext()


CONTEXT = Context()


class Runtime:
    """`cuda.runtime`."""

    supported_versions = ((13, 0),)

    def get_version(self) -> tuple[int, int]:
        return self.supported_versions[-1]

    def is_supported_version(self) -> bool:
        return True


class Devices(tuple[EmulatedDevice, ...]):
    current = DEVICE
    lst = (DEVICE,)


GPUS = Devices([DEVICE])


def select_device(device_id: int) -> EmulatedDevice:
    if device_id != 0:
        raise both(BackendError, IndexError)(f"tv.emulate() has one device, number 0, and no device {device_id!r}.")
    return DEVICE


def detect() -> bool:
    print(f"Found 1 device: {DEVICE.name}")
    return True
