"""The stand-in for `cuda.reduce`. The user writes no indexing for it, so there is nothing to trace."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from threadviz.programs.arrays import memory_of


def _fold(combine: Any, values: Any, total: Any) -> None:
    for value in values:
        total[0] = combine(total[0], value)


class Reduce:
    def __init__(self, functor: Callable[[Any, Any], Any]) -> None:
        self._combine = njit(functor)
        self._fold = njit(_fold)

    def __call__(self, arr: Any, size: int | None = None, res: Any = None, init: Any = 0, stream: Any = 0) -> Any:
        values = memory_of(arr)
        if values.ndim != 1:
            raise TypeError(f"cuda.reduce takes a 1D array, not one of shape {values.shape}.")
        total = np.array([init], values.dtype)
        self._fold(self._combine, values[:size], total)
        if res is None:
            return total[0]
        res[:1].copy_to_device(total)
        return None
