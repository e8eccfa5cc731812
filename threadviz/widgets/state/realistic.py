"""Looks for sizes and a launch that are large enough to judge a kernel's costs by, and no larger."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from threadviz.analysis.result import Result
from threadviz.api.problem import Problem
from threadviz.api.problem_spec import arguments_for, block_for, grid_for, run_problem
from threadviz.model.errors import ThreadvizError
from threadviz.model.launch import Dim3, rank
from threadviz.widgets.state.fitting import covering

NONE_FOUND = "No larger launch was found that suits this kernel."

_LENGTHS = (32, 64, 256, 1024)  # for each size of the data; the first that makes a large array is taken
_LARGE_ARRAY = 4096  # elements
_MOST_MEMBERS = 4  # a size as small as this is likely to count channels or coordinates, and is left alone
_USUAL_BLOCKS = {1: (Dim3(256), Dim3(64), Dim3(32)), 2: (Dim3(32, 8), Dim3(16, 16), Dim3(32, 32)), 3: (Dim3(32, 4, 2),)}
"""By the number of the launch's axes."""
_USUAL_TILES = (256, 32, 16)  # for a size that sets the block

Sizes = dict[str, Any]


class Realistic(NamedTuple):
    """What to put on the sliders. A grid or a block that is None follows the problem's own rule."""

    sizes: Sizes
    grid: Dim3 | None
    block: Dim3 | None


def realistic_launch(problem: Problem, sizes: Sizes, small: Result, backend: str) -> Realistic | None:
    """The first of the usual launches that was run, can be judged, and has no sort of fault that `small` lacks."""
    for candidate in _candidates(problem, sizes, small):
        with suppress(ThreadvizError):
            result = run_problem(problem, candidate.grid, candidate.block, backend, candidate.sizes, brief=True)
            if _faults(result) <= _faults(small) and not result.profile.too_small:
                return candidate
    return None


def _faults(result: Result) -> set[tuple[str, str | None]]:
    return {(finding.kind, finding.array) for finding in result.findings if finding.severity != "note"}


def _candidates(problem: Problem, sizes: Sizes, small: Result) -> Iterator[Realistic]:
    launch = small.launch
    tiles = _affecting(lambda each: block_for(problem, None, each), sizes)
    larger = _larger_data(problem, sizes, launch.block, tiles)
    if tiles:
        for tile in _USUAL_TILES:
            yield Realistic(larger | {name: _offered(problem, name, tile) for name in tiles}, None, None)
        return
    extent = Dim3(*(blocks * threads for blocks, threads in zip(launch.grid, launch.block, strict=True)))
    for block in _USUAL_BLOCKS[max(rank(launch.grid), rank(launch.block))]:
        if callable(problem.grid):
            yield Realistic(larger, None, block)
        else:  # only a kernel that loops over the data can take more of it
            yield from (Realistic(each, covering(extent, block), block) for each in _distinct(larger, sizes))
    yield Realistic(larger, None, None)


def _distinct(first: Sizes, second: Sizes) -> list[Sizes]:
    return [first] if first == second else [first, second]


def _larger_data(problem: Problem, sizes: Sizes, block: Dim3, tiles: set[str]) -> Sizes:
    """The sizes, with those of the data raised."""

    def elements(each: Sizes) -> list[int]:
        return [int(np.prod(getattr(argument, "shape", ()))) for argument in arguments_for(problem, block, each)]

    names = _affecting(lambda each: grid_for(problem, None, block, each), sizes)
    names |= {name for name in _affecting(elements, sizes) if sizes[name] > _MOST_MEMBERS}
    larger = sizes
    with suppress(ThreadvizError):
        for length in _LENGTHS:
            raised = sizes | {name: max(sizes[name], _offered(problem, name, length)) for name in names - tiles}
            largest, larger = max(elements(raised), default=0), raised
            if largest >= _LARGE_ARRAY:
                break
    return larger


def _affecting(rule: Callable[[Sizes], Any], sizes: Mapping[str, Any]) -> set[str]:
    """The whole-number sizes on which the answer of one of the problem's rules depends."""
    found = set()
    for name, size in sizes.items():
        with suppress(ThreadvizError):
            if isinstance(size, int) and rule({**sizes, name: size + _LENGTHS[0]}) != rule(dict(sizes)):
                found.add(name)
    return found


def _offered(problem: Problem, name: str, wanted: int) -> int:
    """The nearest value that the problem allows for a size."""
    values = (problem.ranges or {}).get(name)
    if values is None or not len(values) or wanted in values:
        return wanted
    return int(min(values, key=lambda each: abs(each - wanted)))
