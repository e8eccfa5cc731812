"""Launch sizes that suit a problem: the grids that its arrays suggest, and how far its sliders reach."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from threadviz.analysis.result import Result
from threadviz.api.problem import Problem
from threadviz.api.problem_spec import block_for, grid_for
from threadviz.model.launch import MAX_BLOCK, MAX_GRID, Dim3, as_dim3, rank, whole_number
from threadviz.render.array_sheets import natural_width

_MOST_STEPS = 1000  # of a slider whose values are listed, since each is sent to the browser
_SIZE_REACH, _LEAST_SIZE_REACH = 4, 32  # a size with no range goes up to so many times its default, or to the least
_MOST_TYPED = 2**53  # a browser holds no larger whole number
# The shortest that the sliders may be, so that each has room to move.
_LEAST_GRID_REACH = Dim3(8, 4, 4)
_LEAST_FLAT_BLOCK_REACH = Dim3(32, 32, 8)  # a square block is full at 32
_LEAST_DEEP_BLOCK_REACH = Dim3(16, 16, 8)


def extents(result: Result, axes: int) -> list[Dim3]:
    """The ways in which so many axes of a launch could lie along an array's, largest arrays first."""
    found = []
    for array in sorted(result.global_arrays, key=lambda array: -math.prod(array.shape)):
        shape, size = array.shape, math.prod(array.shape)
        if size and len(shape) == 1 and axes > 1:
            width = natural_width(array, result.launch)
            rows = -(-size // width)
            shape = (rows, width)
        if size and len(shape) > 1:
            found += [Dim3(*shape[:3][::-1]), Dim3(*shape[:3])]
        if size and (axes == 1 or len(array.shape) < 2):
            found.append(Dim3(size))
    return found


def covering(extent: Dim3, block: Dim3) -> Dim3:
    """The grid with the fewest such blocks that covers `extent`, within CUDA's limits."""
    return Dim3(*(min(-(-side // step), most) for side, step, most in zip(extent, block, MAX_GRID, strict=True)))


def launch_reach(problem: Problem, sizes: Mapping[str, int], block: Any, result: Result | None) -> dict[str, Dim3]:
    """The ends of the sliders for the "grid" and the "block". `block` is the one that is on them."""
    own_grid = own_block = in_use = Dim3(1)
    with suppress(Exception):  # the run has reported it
        own_block = as_dim3(block_for(problem, None, sizes), "block")
        in_use = block if isinstance(block, Dim3) else own_block
        own_grid = as_dim3(grid_for(problem, None, in_use, sizes), "grid")
    return {"grid": grid_reach(own_grid, in_use, result), "block": block_reach(own_block, result)}


def grid_reach(own: Dim3, block: Dim3, result: Result | None) -> Dim3:
    """The grid sliders' ends: about twice the problem's `own` grid, or twice what covers the data."""
    found = extents(result, max(rank(result.launch.grid), rank(result.launch.block))) if result else []
    if result and max(rank(result.launch.grid), rank(block)) == 1:
        found = [extent for extent in found if rank(extent) == 1]
    cover = covering(found[0], block) if found else own
    sides = zip(own, cover, _LEAST_GRID_REACH, MAX_GRID, strict=True)
    return Dim3(*(min(max(2 * mine, 2 * needed, least), most) for mine, needed, least, most in sides))


def block_reach(own: Dim3, result: Result | None) -> Dim3:
    """The block sliders' ends: twice the problem's `own` block. A line of threads may be as long as the data."""
    least = _LEAST_DEEP_BLOCK_REACH if rank(own) == 3 else _LEAST_FLAT_BLOCK_REACH
    if rank(own) == 1 and result:
        power_of_two = 2 ** (largest_size(result) - 1).bit_length()
        least = least._replace(x=max(least.x, power_of_two))
    return Dim3(*(min(max(2 * mine, low), most) for mine, low, most in zip(own, least, MAX_BLOCK, strict=True)))


def largest_size(result: Result) -> int:
    """The number of elements in the largest global array."""
    return max((math.prod(array.shape) for array in result.global_arrays), default=0)


def size_values(problem: Problem, name: str) -> Sequence[int]:
    """The values on the slider of one size."""
    values = (problem.ranges or {}).get(name)
    if values is None or not len(values):
        default = int(typeable((problem.sizes or {})[name]))
        return range(min(1, default), max(_SIZE_REACH * default, _LEAST_SIZE_REACH) + 1)
    if isinstance(values, range) and values.step == 1:
        return values
    return sorted(map(int, values[:: 1 + len(values) // _MOST_STEPS]))


def typeable(value: Any) -> float:
    """The nearest number that a box can hold, or 1 for what is no number."""
    number = value if isinstance(value, float) and math.isfinite(value) else whole_number(value)
    return 1 if number is None else min(max(number, -_MOST_TYPED), _MOST_TYPED)


def sides_in(size: Any) -> list[float]:
    """The x, y and z of a grid or a block, as near as boxes can come to them."""
    given = list(size) if isinstance(size, tuple | list) else [size]
    return [typeable(side) for side in [*given, 1, 1, 1][:3]]
