"""The row width of a flat array, as its subscripts are written or as the accesses of a 2D launch reveal it."""

import math
from collections import Counter

import numpy as np

from threadviz.analysis.addresses import Address, LaunchValues, Step, addresses_of
from threadviz.analysis.result import ArrayResult, Result
from threadviz.model import ir
from threadviz.model.kernel import Space

_SAMPLES = 512
_FEWEST_SAMPLES = 8  # one more than the unknowns of the fit, which any seven would meet
_ROUNDING = 0.01  # elements, by which an exact fit may be off
_MOST_ROWS_TO_WIDTH = 64  # a taller map has no room for its cells
_NARROWEST_GLOBAL_ROW = 8  # elements; fewer are a pixel's channels or one thread's share


def indexed_width(result: Result, array: ArrayResult, part: range | None = None) -> int | None:
    """The `BK` of `As[r * BK + c]`: the row width that most subscripts of a flat array, or of a `part` of it, use."""
    if len(array.shape) != 1:
        return None
    values, itemsize = LaunchValues(result.recording), array.dtype.itemsize
    is_shared, is_flat_launch = array.space == Space.SHARED, result.launch.grid.y * result.launch.block.y == 1
    size = array.size if part is None else len(part)
    votes = Counter[int]()
    for view in result.recording.aliases(array.view) if is_shared else [array.view]:
        for _, address in addresses_of(result.kernel).by_array.get(view.array.handle, ()):
            if part is None or (values.start(address) or 0) // itemsize in part:
                rows = _row_steps(address, values)
                row = max(rows.values(), default=0) if is_shared else _global_row(rows, is_flat_launch=is_flat_launch)
                if row % itemsize == 0 and itemsize < row < size * itemsize:
                    votes[row // itemsize] += 1
    for width, _ in votes.most_common():
        suits = is_shared or (width >= _NARROWEST_GLOBAL_ROW and size % width == 0)
        if suits and size <= _MOST_ROWS_TO_WIDTH * width**2:
            return width
    return None


def _row_steps(address: Address, values: LaunchValues) -> dict[Step, int]:
    """The bytes of each step that may lead to the next row: it is not the least, and passes no whole tiles.

    The `Bc * d` of `Bc * d * j + d * row + column` passes whole tiles, since one of its factors is another step.
    """
    factors = {step: [values.of(factor) or 0 for factor in step.factors] for step in address.steps}
    lengths = {step: abs(math.prod(factors[step])) * step.unit for step in address.steps}
    longer = {step: length for step, length in lengths.items() if length > min(lengths.values())}
    return {
        step: length
        for step, length in longer.items()
        if not any(each * step.unit in set(longer.values()) - {length} for each in factors[step])
    }


def _global_row(rows: dict[Step, int], *, is_flat_launch: bool) -> int:
    """The bytes of a row of a global array, or 0. Its width is an argument, or in a 2D launch perhaps a constant."""
    by_arguments, by_constants = [], []
    for step, length in rows.items():
        kinds = {type(node) for node in ir.walk(*step.factors)}
        if kinds & {ir.ScalarArgument, ir.ArrayProperty}:
            by_arguments.append(length)
        elif ir.SpecialRegister not in kinds and not is_flat_launch:
            by_constants.append(length)
    return min(by_arguments, default=max(by_constants, default=0))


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
