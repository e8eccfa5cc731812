"""The allocations and the copies of `pycuda.driver`. They know only bytes, so this follows what dtype those have."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.checks import copy_overrun, invalid_pointer
from threadviz.model import tesla_t4
from threadviz.model.cause import Cause
from threadviz.model.errors import KernelError
from threadviz.model.finding import Finding
from threadviz.model.host_call import HostCall
from threadviz.programs.buffers.byte_marks import whole_buffer
from threadviz.programs.buffers.device_buffers import buffer_of
from threadviz.programs.causes.scene import capital
from threadviz.programs.emulate.exceptions import both
from threadviz.programs.emulate.libraries.pointers import Bytes, Contents, Place, Pointer, address_of, bytes_of
from threadviz.programs.emulate.libraries.pycuda.device import Error, LogicError
from threadviz.programs.emulate.libraries.stand_in import StandIn
from threadviz.programs.emulate.misfits import is_read_alike, misfit, not_contiguous
from threadviz.programs.emulate.sessions import as_unset, host_call, tell_of_copy, tell_of_finding
from threadviz.programs.report import at_span

_Refusal = both(KernelError, LogicError)


class DeviceMemoryError(Error):
    """`pycuda.driver.MemoryError`."""


class DeviceAllocation(Pointer, StandIn):
    _is_freed = False

    @property
    def target(self) -> NDArray[Any] | Place:
        if self._is_freed:
            raise _refused(invalid_pointer.KIND, "Device memory is used after its `free()`.")
        return self._target

    def free(self) -> None:
        self._target, self._is_freed = Place(self.place.data[:0].copy()), True


def _refused(kind: str, message: str, hint: str = "") -> Exception:
    """The driver's error for a call. It is a finding too, which stays if the program catches the error."""
    tell_of_finding(at_span(Finding(kind, "error", None, 1, None, message, hint), host_call("").span))
    error: Exception = _Refusal(message)
    return error


def mem_alloc(size: int) -> DeviceAllocation:
    if not isinstance(size, int | np.integer):
        raise TypeError(f"`mem_alloc` takes a whole number of bytes, not a {type(size).__name__}.")
    if size < 1:
        raise _Refusal(f"`mem_alloc` cannot give {size} bytes.")
    if size > tesla_t4.GLOBAL_BYTES:
        raise DeviceMemoryError(f"The device has no room for {size:,} bytes.")
    return DeviceAllocation(Place(as_unset(np.zeros(size, np.uint8), "pycuda.driver.mem_alloc")))


def _place(function: str, pointer: Any) -> Place:
    if isinstance(pointer, Pointer):
        return pointer.place
    if not isinstance(pointer, int | np.integer):
        raise TypeError(
            f"`{function}` takes a device pointer there, not a {type(pointer).__name__}. A copy's target comes first, "
            "and the pointer of a GPUArray is its `gpudata`."
        )
    if place := Place.at(int(pointer)):
        return place
    raise _refused(invalid_pointer.KIND, f"`{function}` is given {pointer}, which is no address of device memory.")


def _stretch(function: str, place: Place, nbytes: int) -> Bytes:
    if nbytes > place.rest.size:
        message = f"`{function}` takes {nbytes:,} bytes, and the memory on the device has only {place.rest.size:,}."
        raise _refused(
            copy_overrun.KIND, message, "Check the size of the allocation, and the dtype of the host's array."
        )
    return place.rest[:nbytes]


def host_memory(buffer: Any) -> NDArray[Any]:
    """A host's array as it is, or any other buffer of Python's as bytes."""
    array = np.asarray(buffer) if isinstance(buffer, np.ndarray | np.generic) else np.frombuffer(buffer, np.uint8)
    if not array.flags.forc:
        raise ValueError("Only a contiguous array can be copied. Use np.ascontiguousarray.")
    return array


def memcpy_htod(dest: Any, src: Any, stream: Any = None) -> None:
    place, host = _place("memcpy_htod", dest), host_memory(src)
    target = _stretch("memcpy_htod", place, host.nbytes)
    target[:] = bytes_of(host)
    if transposed := not_contiguous(host_call("memcpy_htod"), "src", host, "np.ascontiguousarray"):
        tell_of_finding(transposed)
    has_dtype = isinstance(src, np.ndarray | np.generic) and target.any()
    place.now_holds(host.nbytes, host.dtype if has_dtype else None, host_call("memcpy_htod"))
    tell_of_copy("to device", target, host, "memcpy_htod")


def memcpy_dtoh(dest: Any, src: Any, stream: Any = None) -> None:
    place, host = _place("memcpy_dtoh", src), host_memory(dest)
    source = _stretch("memcpy_dtoh", place, host.nbytes)
    bytes_of(host)[:] = source
    held = place.holds(host.nbytes)
    if isinstance(dest, np.ndarray) and held and held.name and not is_read_alike(held.dtype, host.dtype):
        _tell_of_other_dtype(host_call("memcpy_dtoh"), place, held, host.dtype)
    tell_of_copy("to host", source, host)


def _tell_of_other_dtype(call: HostCall, place: Place, held: Contents, dtype: np.dtype[Any]) -> None:
    statement = (
        f"{capital(held.call)} stores {held.dtype} in `{held.name}`, and {call} takes that memory for an array of "
        f"dtype {dtype}."
    )
    advice = f"Make the host's array with the dtype {held.dtype}, or change the parameter's type."
    cause = Cause(
        "wrong-dtype", (*call.places, *held.call.places), statement, advice, subject=(held.call.span, held.name)
    )
    if buffer := buffer_of(place.data):
        buffer.slips |= dict.fromkeys(("out-of-bounds", "unwritten", "unread"), cause)
    tell_of_finding(misfit(call, held.name or "", "A copy converts nothing, so the host gets garbage.", cause))


def memcpy_dtod(dest: Any, src: Any, size: int, stream: Any = None) -> None:
    to, origin = _place("memcpy_dtod", dest), _place("memcpy_dtod", src)
    target, source = _stretch("memcpy_dtod", to, size), _stretch("memcpy_dtod", origin, size)
    target[:] = source
    held = origin.holds(size)
    to.now_holds(size, held.dtype if held else None, host_call("memcpy_dtod"))
    tell_of_copy("on device", target, source, "memcpy_dtod")


def memset(bits: int) -> Callable[..., None]:
    """`memset_d8` or one of its like."""
    function = f"memset_d{bits}"

    def fill(dest: Any, data: int, count: int, stream: Any = None) -> None:
        place = _place(function, dest)
        target = _stretch(function, place, count * bits // 8)
        target.view(f"uint{bits}")[:] = data
        place.now_holds(target.size, None, host_call(function))
        tell_of_copy("set", target, target, function)

    return fill


def to_device(buffer: Any) -> DeviceAllocation:
    allocation = mem_alloc(host_memory(buffer).nbytes)
    memcpy_htod(allocation, buffer)
    return allocation


def from_device(devptr: Any, shape: Any, dtype: Any, order: Any = "C") -> NDArray[Any]:
    host = np.zeros(shape, dtype, order)
    memcpy_dtoh(host, devptr)
    return host


def from_device_like(devptr: Any, other_ary: NDArray[Any]) -> NDArray[Any]:
    host = np.zeros_like(other_ary)
    memcpy_dtoh(host, devptr)
    return host


class HostAllocation(bytearray):
    """The `base` of an array in page-locked memory, which a kernel reaches by its address."""

    array: weakref.ref[NDArray[Any]]

    def get_device_pointer(self) -> int:
        array = self.array()
        assert array is not None
        return address_of(array)

    @classmethod
    def zeros(cls, shape: Any, dtype: Any, order: Any = "C", mem_flags: int = 0) -> NDArray[Any]:
        allocation = cls(int(np.prod(shape)) * np.dtype(dtype).itemsize)
        array: NDArray[Any] = np.ndarray(shape, dtype, allocation, order=order)
        allocation.array = weakref.ref(array)
        return array

    @classmethod
    def zeros_like(cls, array: Any, mem_flags: int = 0) -> NDArray[Any]:
        return cls.zeros(array.shape, array.dtype, "F" if array.flags.fnc else "C")


class ManagedAllocation(HostAllocation):
    """The `base` of an array in managed memory, which a kernel can be given as it is."""


def is_managed(array: NDArray[Any]) -> bool:
    return isinstance(whole_buffer(array).base, ManagedAllocation)
