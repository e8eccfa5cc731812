"""An array of a launch with its shape and strides, which turn the byte offsets that a run reports into indices."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.model.kernel import Array, Site

Index = tuple[int, ...]
Indices = NDArray[np.int64]
"""A row for each index, and a column for each axis."""

FARTHEST_OFFSET = 2**62
"""A byte offset beyond this may overflow the 64-bit integers in which runs and NumPy compute."""


@dataclass(frozen=True, eq=False)
class PlacedArray:
    """One of the kernel's arrays, as this launch has it. Strides are in bytes."""

    array: Array
    offset: int
    """The bytes before its first element, in the memory that it may share with other arrays."""
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.array.dtype.itemsize

    def within(self, data: NDArray[np.uint8]) -> NDArray[Any]:
        """The array, given the bytes of the memory that it lies in."""
        return np.ndarray(self.shape, self.array.dtype, data, self.offset, self.strides)

    def offset_of(self, index: Index) -> int:
        """The bytes from the first element to the one at `index`."""
        return sum(position * stride for position, stride in zip(index, self.strides, strict=True))

    def unravel(self, flat: int) -> Index:
        """The index of the element that comes `flat`-th in C order."""
        return tuple(map(int, np.unravel_index(flat, self.shape)))

    def index_at(self, offset: int) -> Index:
        """The index of the element at a byte offset, as `indices_at` gives it."""
        return tuple(self.indices_at(np.array([offset], np.int64))[0].tolist())

    def indices_at(self, offsets: NDArray[np.int64]) -> Indices:
        """The elements at these byte offsets. Before the start and past the end, the slowest axis carries on."""
        shape, strides = self.shape, self.strides
        indices = np.zeros((len(offsets), len(shape)), np.int64)
        moving = [axis for axis, length in enumerate(shape) if length > 1 and strides[axis]]
        if shape and 0 not in moving and strides[0] >= max(self.size, 1) * self.itemsize:
            moving.append(0)
        rest = offsets - sum(min(strides[axis], 0) * (shape[axis] - 1) for axis in moving)
        for axis in sorted(moving, key=lambda axis: -abs(strides[axis])):
            steps, rest = np.divmod(rest, abs(strides[axis]))
            indices[:, axis] = steps if strides[axis] > 0 else shape[axis] - 1 - steps
        if shape and not moving:
            indices[:, 0] = offsets // self.itemsize
        return indices

    def contains(self, index: Index) -> bool:
        """Whether `index` is that of an element. A negative subscript is outside."""
        return all(0 <= position < length for position, length in zip(index, self.shape, strict=True))

    def contains_each(self, indices: Indices) -> NDArray[np.bool_]:
        """For each row of `indices`, whether it is that of an element."""
        return np.asarray(((indices >= 0) & (indices < self.shape)).all(axis=1))

    def has_subscripts_at(self, site: Site) -> bool:
        """Whether an access at `site` reports the subscripts that the user wrote, and not only a byte offset."""
        return 0 < site.axes == len(self.shape)

    def wrapped(self, subscripts: Indices) -> Indices:
        """Where Numba sends these subscripts: it adds the axis's length to a negative one, once."""
        return np.where(subscripts < 0, subscripts + np.array(self.shape), subscripts)
