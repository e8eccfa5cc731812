"""The row width of a flat array, as the accesses of a 2D launch reveal it."""

import numpy as np

from threadviz.analysis.result import ArrayResult, Result
from threadviz.model.kernel import Space

_SAMPLES = 512


def _fitted_width(result: Result, array: ArrayResult) -> int | None:
    """If the index is linear in threadIdx and blockIdx, its larger step from one thread to the next."""
    (size,), launch = array.shape, result.launch
    flat = np.unique(np.random.default_rng(0).integers(0, size, _SAMPLES))
    sample = array.sample(flat)
    threads = sample.writer if array.stored else sample.reader
    flat, threads = flat[threads >= 0], threads[threads >= 0]
    if len(flat) < 8:
        return None
    block, rank = np.divmod(threads, launch.block_threads)
    (tz, ty, tx), (bz, by, bx) = np.unravel_index(rank, launch.block[::-1]), np.unravel_index(block, launch.grid[::-1])
    terms = np.column_stack([tx, ty, bx, by, tz, bz, np.ones(len(flat))])
    steps = np.linalg.lstsq(terms, flat)[0]
    x, y = (abs(steps[axis + 2 * (launch.block[axis] == 1)]) for axis in (0, 1))
    width, smaller = round(max(x, y)), round(min(x, y))
    exact = np.abs(terms @ steps - flat).max() < max(smaller, 0.01)  # a thread may have a few channels
    return width if exact and 0 < smaller < width <= size // 2 else None


def revealed_widths(result: Result) -> dict[str, int]:
    """By array name. An array that reveals none is drawn like another of its size, as a matrix product's inputs are."""
    if result.launch.grid.y * result.launch.block.y == 1:
        return {}
    flat = [a for a in result.arrays.values() if a.space == Space.GLOBAL and len(a.shape) == 1 and a.shape[0]]
    fitted = {array.name: _fitted_width(result, array) for array in flat}
    by_shape = {array.shape: fitted[array.name] for array in flat if fitted[array.name]}
    return {array.name: width for array in flat if (width := fitted[array.name] or by_shape.get(array.shape))}
