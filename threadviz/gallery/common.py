"""What the gallery's entries share."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from threadviz.api.problem import Problem

LENGTHS = range(1, 257)
SIDES = range(1, 65)
BLOCK_TILES = (2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)
SQUARE_TILES = (2, 4, 8, 16, 32)  # 32 x 32 threads fill a block


def blocks_for(elements: int, threads: int) -> int:
    """How many blocks of `threads` it takes to cover `elements`."""
    return (elements + threads - 1) // threads


def counting(*shape: int, dtype: DTypeLike = np.int32) -> NDArray[Any]:
    """0, 1, 2, ... in C order: input in which each value tells where it came from."""
    return np.arange(np.prod(shape), dtype=dtype).reshape(shape)


def with_fix(faulty: Problem, **changes: Any) -> Problem:
    """`faulty`, with a variant called "fixed" that differs from it by `changes`.

    Where the fault is a race, only the fix is given an `expect`: which raced values come out wrong depends on the
    schedule, and the gallery shows the same findings on every backend.
    """
    return replace(faulty, variants={**(faulty.variants or {}), "fixed": replace(faulty, variants=None, **changes)})
