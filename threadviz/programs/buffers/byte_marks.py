"""Bits for each byte of a buffer. Launches may see one buffer as arrays of different types and shapes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.arguments import host_array

_WIDEST_INTEGER = 8  # bytes


def whole_buffer(array: NDArray[Any]) -> NDArray[Any]:
    """The array that owns the memory of a view."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def extent_of(buffer: NDArray[Any]) -> tuple[int, int]:
    """The address of a buffer's first byte, and how many it has."""
    start, end = host_array("", buffer).span
    return start, end - start


@dataclass(frozen=True)
class BufferView:
    """Where an array lies in its buffer, in bytes. Unlike the array, this does not keep the buffer alive."""

    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    itemsize: int

    @classmethod
    def of(cls, array: NDArray[Any], buffer_address: int) -> "BufferView":
        return cls(array.ctypes.data - buffer_address, array.shape, array.strides, array.itemsize)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.itemsize


class ByteMarks:
    def __init__(self, nbytes: int) -> None:
        self.bytes = np.zeros(nbytes, np.uint8)

    def set(self, view: BufferView, bits: Any) -> None:
        """Set `bits`, one value or one for each element, in all the bytes of the view's elements."""
        if 0 in view.shape:
            return
        # NumPy is quick if an element's bytes are taken as one number, or as two for the widest elements.
        size = min(view.itemsize, _WIDEST_INTEGER)
        shape, strides = (*view.shape, view.itemsize // size), (*view.strides, size)
        words: NDArray[Any] = np.ndarray(shape, f"u{size}", self.bytes, view.offset, strides)
        one_in_every_byte = words.dtype.type(int.from_bytes(b"\1" * size))
        words |= np.asarray(bits, words.dtype)[..., np.newaxis] * one_in_every_byte

    def clear(self, view: BufferView, elements: Any) -> None:
        """Clear all the bits of those of the view's elements that a mask picks."""
        for byte in range(0 if 0 in view.shape else view.itemsize):
            np.copyto(self.of_elements(view, byte), 0, where=elements)

    def any(self, view: BufferView, elements: Any = None) -> bool:
        """Whether a bit is set in some `elements` of the view, or else in any."""
        picked = True if elements is None else elements
        return 0 not in view.shape and any(
            self.of_elements(view, byte).any(where=picked) for byte in range(view.itemsize)
        )

    def of_elements(self, view: BufferView, byte: int = 0) -> NDArray[np.uint8]:
        """The bits of one byte of each of the view's elements, in the view's shape."""
        return np.ndarray(view.shape, np.uint8, self.bytes, view.offset + byte, view.strides)
