"""A set of an array's elements, with the few questions that it takes to describe one."""

import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]


class Mask(ABC):
    """Indices are flat, in C order."""

    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def __invert__(self) -> "Mask": ...

    @abstractmethod
    def reshaped(self, shape: tuple[int, ...]) -> "Mask": ...

    @abstractmethod
    def first(self, start: int = 0) -> int:
        """The first of its elements from `start` on, or `size` if there is none."""

    @abstractmethod
    def repeats(self, period: int) -> bool:
        """Whether each element is in it just if the one `period` before is."""

    @abstractmethod
    def factors(self) -> list[Bools] | None:
        """The subscripts along each axis, if it holds all their combinations and no more. It must not be empty."""


class HostMask(Mask):
    def __init__(self, bools: Bools) -> None:
        self.shape, self._flat = np.shape(bools), np.ravel(bools)

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self._flat))

    def __invert__(self) -> Mask:
        return HostMask(~self._flat.reshape(self.shape))

    def reshaped(self, shape: tuple[int, ...]) -> Mask:
        return HostMask(self._flat.reshape(shape))

    def first(self, start: int = 0) -> int:
        rest = self._flat[start:]
        return start + found if rest.size and rest[found := int(rest.argmax())] else self.size

    def repeats(self, period: int) -> bool:
        return np.array_equal(self._flat[period:], self._flat[:-period])

    def factors(self) -> list[Bools] | None:
        bools, axes = self._flat.reshape(self.shape), range(len(self.shape))
        lines = [np.asarray(bools.any(axis=tuple(other for other in axes if other != axis))) for axis in axes]
        return lines if math.prod(int(np.count_nonzero(line)) for line in lines) == self.count else None
