"""What CuPy and PyCUDA ask of the device. It is the one that Numba is shown."""

from threadviz.model import tesla_t4
from threadviz.model.errors import BackendError
from threadviz.model.limits import limits
from threadviz.programs.buffers.device_buffers import allocation_sizes
from threadviz.programs.emulate.device_attributes import ATTRIBUTES
from threadviz.programs.emulate.exceptions import both

CUDA_VERSION = 13000


def attributes() -> dict[str, int]:
    """By their names in `CUdevice_attribute`."""
    return ATTRIBUTES | dict.fromkeys(("MAX_SHARED_MEMORY_PER_BLOCK", "SHARED_MEMORY_PER_BLOCK"), limits.shared_bytes)


def used_bytes() -> int:
    return sum(-(-size // tesla_t4.ALIGNMENT) * tesla_t4.ALIGNMENT for size in allocation_sizes())


def memory_info() -> tuple[int, int]:
    """The bytes that are free, and all of them."""
    return max(limits.recorded_bytes - used_bytes(), 0), limits.recorded_bytes


def require_first(number: object, error: type[Exception]) -> None:
    """Refuse any device but the first, with an error that is also the library's."""
    if number != 0:
        raise both(BackendError, error)(f"tv.emulate() has one device, number 0, and no device {number!r}.")
