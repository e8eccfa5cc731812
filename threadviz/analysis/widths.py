"""The row width of a flat array, as the accesses of a 2D launch reveal it."""

import numpy as np

from threadviz.analysis.result import ArrayResult, Result

_SAMPLES = 512
_FEWEST_SAMPLES = 8  # one more than the unknowns of the fit, which any seven would meet
_ROUNDING = 0.01  # elements, by which an exact fit may be off


def _fitted_width(result: Result, array: ArrayResult) -> int | None:
    """The larger step of the index from one thread to the next, if it is linear in threadIdx and blockIdx."""
    (size,), launch = array.shape, result.launch
    flat = np.unique(np.random.default_rng(0).integers(0, size, _SAMPLES))
    sample = array.sample(flat)
    threads = sample.writer if array.stored else sample.reader
    flat, threads = flat[threads >= 0], threads[threads >= 0]
    if len(flat) < _FEWEST_SAMPLES:
        return None
    block, rank = np.divmod(threads, launch.block_threads)
    (tz, ty, tx), (bz, by, bx) = np.unravel_index(rank, launch.block[::-1]), np.unravel_index(block, launch.grid[::-1])
    terms = np.column_stack([tx, ty, bx, by, tz, bz, np.ones(len(flat))])
    steps = np.linalg.lstsq(terms, flat)[0]
    thread_x, thread_y, block_x, block_y = np.abs(steps[:4])
    x = thread_x if launch.block.x > 1 else block_x
    y = thread_y if launch.block.y > 1 else block_y
    width, smaller = round(max(x, y)), round(min(x, y))
    exact = np.abs(terms @ steps - flat).max() < max(smaller, _ROUNDING)  # a thread may have a few channels
    return width if exact and 0 < smaller < width <= size // 2 else None


def revealed_widths(result: Result) -> dict[str, int]:
    """The row widths of a run's flat arrays, by name.

    An array that reveals none is drawn like another of its size, as the inputs of a matrix product are.
    """
    if result.launch.grid.y * result.launch.block.y == 1:
        return {}
    flat = [array for array in result.global_arrays if len(array.shape) == 1 and array.size]
    fitted = {array.name: _fitted_width(result, array) for array in flat}
    by_shape = {array.shape: fitted[array.name] for array in flat if fitted[array.name]}
    return {array.name: width for array in flat if (width := fitted[array.name] or by_shape.get(array.shape))}
