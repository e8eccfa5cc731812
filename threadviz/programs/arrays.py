"""Stand-ins for Numba's device, managed and pinned arrays, in host memory.

They refuse the copies that Numba refuses, with the same kind of error, so that code which works here works on a GPU.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from threadviz.programs.callers import caller_is

Order = Literal["C", "F"]
CopyWatcher = Callable[[str, NDArray[Any]], None]

_copy_watcher: ContextVar[CopyWatcher] = ContextVar("copy_watcher", default=lambda *_: None)


@contextmanager
def watching_copies(watcher: CopyWatcher) -> Iterator[None]:
    """Call `watcher(direction, device_memory)` after each copy."""
    token = _copy_watcher.set(watcher)
    try:
        yield
    finally:
        _copy_watcher.reset(token)


class _Copies:
    """The copies that all of Numba's device-side arrays have."""

    def copy_to_host(self, ary: NDArray[Any] | None = None, stream: Any = 0) -> NDArray[Any]:
        memory = memory_of(self)
        if ary is None:
            ary = np.empty_like(memory)
        if not isinstance(ary, np.ndarray):
            raise TypeError(f"copy_to_host copies into a NumPy array, not a {type(ary).__name__}.")
        _copy(ary, memory)
        _copy_watcher.get()("to host", memory)
        return ary

    def copy_to_device(self, ary: Any, stream: Any = 0) -> None:
        memory = memory_of(self)
        _require_contiguous(memory)
        _copy(memory, memory_of(ary))
        _copy_watcher.get()("on device" if is_cuda_array(ary) else "to device", memory)

    def is_c_contiguous(self) -> bool:
        return bool(memory_of(self).flags.c_contiguous)

    def is_f_contiguous(self) -> bool:
        return bool(memory_of(self).flags.f_contiguous)


class ManagedArray(_Copies, np.ndarray[Any, Any]):
    """Managed or mapped memory: a NumPy array that kernels use in place."""


class DeviceArray(_Copies):
    """An array "on the device". Like Numba's, it has views and copies, and no arithmetic."""

    def __init__(self, memory: NDArray[Any], stream: Any = 0) -> None:
        self._memory = memory
        self.stream = stream
        self.shape, self.strides, self.dtype = memory.shape, memory.strides, memory.dtype
        self.ndim, self.size, self.nbytes, self.alloc_size = memory.ndim, memory.size, memory.nbytes, memory.nbytes
        self.flags = {"C_CONTIGUOUS": memory.flags.c_contiguous, "F_CONTIGUOUS": memory.flags.f_contiguous}

    def __repr__(self) -> str:
        return f"<emulated device array, shape {self.shape}, {self.dtype}>"

    def __len__(self) -> int:
        return len(self._memory)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        # A trace must see which arguments share memory. Anyone else gets a snapshot, as from Numba.
        if caller_is("threadviz"):
            return np.array(self._memory, dtype, copy=copy)
        if copy is False:
            raise ValueError("A device array reaches the host only as a copy.")
        return np.array(self._memory, dtype)

    def getitem(self, item: Any, stream: Any = 0) -> Any:
        part = self._memory[_basic_index(item)]
        return DeviceArray(part, stream or self.stream) if isinstance(part, np.ndarray) else part.copy()

    def setitem(self, key: Any, value: Any, stream: Any = 0) -> None:
        self._memory[_basic_index(key)] = memory_of(value)

    __getitem__ = getitem
    __setitem__ = setitem

    def bind(self, stream: Any = 0) -> "DeviceArray":
        return DeviceArray(self._memory, stream)

    def reshape(self, *shape: Any, order: Order = "C") -> "DeviceArray":
        return self._same_memory(self._memory.reshape(*shape, order=order))

    def ravel(self, order: Order = "C", stream: Any = 0) -> "DeviceArray":
        return self._same_memory(self._memory.ravel(order))

    def squeeze(self, axis: Any = None, stream: Any = 0) -> "DeviceArray":
        return self._same_memory(self._memory.squeeze(axis))

    def view(self, dtype: DTypeLike) -> "DeviceArray":
        return self._same_memory(self._memory.view(dtype))

    def transpose(self, axes: Any = None) -> "DeviceArray":
        """A new array, as in Numba, where a kernel does the work."""
        if axes and tuple(axes) == tuple(range(self.ndim)):
            return self
        if self.ndim != 2:
            raise NotImplementedError("Only a 2D device array can be transposed.")
        return DeviceArray(self._memory.transpose(axes).copy(), self.stream)

    T = property(transpose)

    def split(self, section: int, stream: Any = 0) -> Iterator["DeviceArray"]:
        if self.ndim != 1:
            raise ValueError("Only a 1D device array can be split.")
        return (self.getitem(slice(start, start + section), stream) for start in range(0, self.size, section))

    def _same_memory(self, view: NDArray[Any]) -> "DeviceArray":
        if view.size and not np.may_share_memory(view, self._memory):
            raise NotImplementedError("This needs a copy, and a device array gives only views.")
        return DeviceArray(view, self.stream)


def memory_of(array: Any) -> NDArray[Any]:
    """The NumPy array that holds a stand-in's elements, or a host array itself."""
    return array._memory if isinstance(array, DeviceArray) else np.asarray(array)


def is_cuda_array(obj: Any) -> bool:
    return isinstance(obj, _Copies) or hasattr(obj, "__cuda_array_interface__")


def as_cuda_array(obj: Any, sync: bool = True) -> Any:
    """An array that really is on a GPU stays as it is: a launch takes those too."""
    if not is_cuda_array(obj):
        raise TypeError(f"A {type(obj).__name__} is not a device array. Copy it with cuda.to_device.")
    return DeviceArray(memory_of(obj)) if isinstance(obj, ManagedArray) else obj


def to_device(obj: Any, stream: Any = 0, copy: bool = True, to: Any = None) -> Any:
    if to is not None:
        if copy:
            to.copy_to_device(obj)
        return to
    if is_cuda_array(obj):
        return obj
    host = np.asarray(obj)
    if host.dtype.hasobject:
        raise TypeError("A device array cannot hold Python objects.")
    if 0 not in host.strides:  # Numba takes a broadcast array
        _require_contiguous(host)
    if not copy:
        return DeviceArray(np.zeros_like(host), stream)
    memory = host.copy(order="A")
    _copy_watcher.get()("to device", memory)
    return DeviceArray(memory, stream)


def pinned_array(shape: Any, dtype: Any = np.float64, strides: Any = None, order: Order = "C") -> NDArray[Any]:
    if type(dtype).__module__.startswith("numba."):  # such as numba.float32
        dtype = str(dtype)
    array = np.zeros(shape, dtype, order)
    return array if strides is None else np.ndarray(array.shape, array.dtype, array.ravel("K"), strides=strides)


def device_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: Order = "C", stream: Any = 0
) -> DeviceArray:
    return DeviceArray(pinned_array(shape, dtype, strides, order), stream)


def managed_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: Order = "C", *_: Any, **__: Any
) -> ManagedArray:
    """Also stands in for `mapped_array`. Their other arguments only say where the memory is visible from."""
    return pinned_array(shape, dtype, strides, order).view(ManagedArray)


def pinned_array_like(ary: Any) -> NDArray[Any]:
    if hasattr(ary, "__cuda_array_interface__"):
        return np.zeros(ary.shape, ary.dtype)
    return np.zeros_like(memory_of(ary))


def device_array_like(ary: Any, stream: Any = 0) -> DeviceArray:
    return DeviceArray(pinned_array_like(ary), stream)


def mapped_array_like(ary: Any, *_: Any, **__: Any) -> ManagedArray:
    return pinned_array_like(ary).view(ManagedArray)


@contextmanager
def mapped(*arylist: NDArray[Any], stream: Any = 0) -> Iterator[DeviceArray | list[DeviceArray]]:
    views = [DeviceArray(array, stream) for array in arylist]
    yield views[0] if len(views) == 1 else views


def _basic_index(index: Any) -> Any:
    """NumPy would answer a list or a mask with a copy, and a kernel's stores to that would be lost."""
    for part in index if isinstance(index, tuple) else (index,):
        if not isinstance(part, int | np.integer | slice) and part is not Ellipsis:
            raise TypeError(f"A device array is indexed with integers and slices, not a {type(part).__name__}.")
    return index


def _require_contiguous(array: NDArray[Any]) -> None:
    if not array.flags.forc:
        raise ValueError("Only a contiguous array can be copied to the device. Use np.ascontiguousarray.")


def _copy(target: NDArray[Any], source: NDArray[Any]) -> None:
    if target.dtype != source.dtype:
        raise TypeError(f"Cannot copy {source.dtype} elements into an array of {target.dtype}.")
    if target.squeeze().shape != source.squeeze().shape:
        raise ValueError(f"Cannot copy an array of shape {source.shape} into one of shape {target.shape}.")
    target[...] = source.reshape(target.shape)
