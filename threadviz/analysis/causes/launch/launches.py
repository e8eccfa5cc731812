"""Launches that might suit a kernel better. Only running one tells whether it does."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import product, starmap
from typing import Any, NamedTuple

from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.symbolic.flow import flow_of
from threadviz.analysis.causes.symbolic.index_terms import IndexTerm, nested_terms
from threadviz.model.errors import LaunchError
from threadviz.model.kernel import Kernel, Space
from threadviz.model.launch import MAX_BLOCK, MAX_BLOCK_THREADS, WARP_SIZE, Dim3, Launch, as_dim3, rank, volume

SMALLER_BLOCK = "Use a smaller block"
_SMALLEST_LIKELY_BLOCK = 8  # a grid of fewer blocks was hardly meant as a number of threads
_USUAL_SIDES = {1: 256, 2: 16, 3: 8}  # of a block, by its number of axes


class Candidate(NamedTuple):
    """A grid and a block, which CUDA may yet refuse."""

    grid: Dim3
    block: Dim3


class _IndexedLaunch(NamedTuple):
    """The launch that one access's index asks for."""

    candidate: Candidate
    extent: Dim3
    """The threads that it needs along each axis."""


def spelled(size: Dim3, beside: Dim3) -> str:
    """A grid or a block as "3 x 1", with as many axes as the other of the two has."""
    return " x ".join(f"{side:,}" for side in size[: max(rank(size), rank(beside))])


def usual_block(axes: int) -> Dim3:
    """The block that most programs use: 256 threads, 16 x 16, or 8 x 8 x 8."""
    return Dim3(*[_USUAL_SIDES[axes]] * axes)


def looks_like_a_block(threads: int) -> bool:
    """Whether somebody might choose this many threads for a block: whole warps, or a power of two."""
    is_round = threads % WARP_SIZE == 0 or threads.bit_count() == 1
    return is_round and _SMALLEST_LIKELY_BLOCK <= threads <= MAX_BLOCK_THREADS


def _divided_up(number: int, divisor: int) -> int:
    return -(-number // divisor)


def _covering(extent: Dim3, block: Dim3) -> Candidate:
    """The block, in the smallest grid that has a thread for each place in `extent`."""
    return Candidate(Dim3(*map(_divided_up, extent, block)), block)


def launched_terms(terms: list[IndexTerm]) -> list[IndexTerm]:
    """The terms whose number of values the launch decides, x first."""
    return sorted((term for term in terms if term.kind != "other" and term.wanted > 0), key=lambda term: term.axis)


def sized_for(launch: Launch, terms: list[IndexTerm]) -> Candidate:
    """The launch, changed to give each of these `launched_terms` as many values as it wants."""
    grid, block = list(launch.grid), list(launch.block)
    for term in terms:
        if term.kind == "thread":
            block[term.axis] = term.wanted
        elif term.kind == "block":
            grid[term.axis] = term.wanted
        else:
            grid[term.axis] = _divided_up(term.wanted, launch.block[term.axis])
    return Candidate(Dim3(*grid), Dim3(*block))


def depends_on_block(kernel: Kernel) -> bool:
    """Whether a block's threads work together, so that another block may be clean and yet give other values."""
    return any(array.space == Space.SHARED for array in kernel.arrays) or flow_of(kernel).cooperates


def without_idle_axes(context: HintContext) -> Candidate:
    """The launch less the axes that the kernel never looks at, along which threads only repeat each other."""

    def trimmed(size: Dim3) -> Dim3:
        return Dim3(*(side if context.reads_axis(axis) else 1 for axis, side in enumerate(size)))

    return Candidate(trimmed(context.launch.grid), trimmed(context.launch.block))


def _dividing_block(extent: Dim3) -> Dim3:
    """The largest block, up to the usual one, that tiles `extent` exactly. One of whole warps comes first."""
    most = _USUAL_SIDES[rank(extent)]
    divisors = ([side for side in range(1, most + 1) if length % side == 0] for length in extent)
    return max(starmap(Dim3, product(*divisors)), key=lambda block: (volume(block) % WARP_SIZE == 0, volume(block)))


def _from_indices(context: HintContext) -> Iterator[_IndexedLaunch]:
    """The launch that each access to a global array asks for, stores first."""
    lean = Launch(*without_idle_axes(context))
    for access in sorted(context.kernel_accesses.accesses, key=lambda access: access.site.op == "read"):
        terms = launched_terms(nested_terms(access, context.launch))
        if terms and access.array.space == Space.GLOBAL:
            wanted = {term.axis: term.wanted for term in terms if term.kind != "block"}
            yield _IndexedLaunch(sized_for(lean, terms), Dim3(*(wanted.get(axis, 1) for axis in range(3))))


def _from_shapes(context: HintContext) -> Iterator[Dim3]:
    """The extents that a launch might be meant to cover, going only by the shapes of the arrays."""
    for view in context.recording.views.values():
        if view.array.space == Space.GLOBAL and view.size > 1:
            sides = view.shape[:3] if context.reads_axis(2) else view.shape[:2]
            if context.reads_axis(1):
                yield from (Dim3(*sides[::-1]), Dim3(*sides))
            else:
                yield from (Dim3(sides[0]), Dim3(view.size))


def _one_block_more(grid: Dim3, axis: int) -> Dim3:
    sides = list(grid)
    sides[axis] += 1
    return Dim3(*sides)


def rearranged(context: HintContext) -> Iterator[Candidate]:
    """The same threads in another order, or less those that only repeat others."""
    grid, block = context.launch.grid, context.launch.block
    if looks_like_a_block(volume(grid)):
        yield Candidate(grid=block, block=grid)
    yield Candidate(Dim3(grid.y, grid.x, grid.z), block)
    yield without_idle_axes(context)


def candidates(context: HintContext) -> Iterator[Candidate]:
    """Launches to try in place of a faulty one, likeliest first. There may be repeats."""
    grid, block = context.launch.grid, context.launch.block
    indexed, shapes = list(_from_indices(context)), list(_from_shapes(context))
    for candidate, extent in indexed:
        if rank(extent) > max(rank(candidate.block), rank(grid)):  # a line of threads for a plane of data
            yield _covering(extent, usual_block(rank(extent)))
    for candidate, _ in indexed:
        if candidate.block != block and rank(candidate.block) == 1 and candidate.block.x > WARP_SIZE:
            yield candidate._replace(block=Dim3(_divided_up(candidate.block.x, WARP_SIZE) * WARP_SIZE))
        yield candidate
    yield from rearranged(context)
    other_grids = [Candidate(_one_block_more(grid, axis), block) for axis in range(rank(block))]
    other_grids += [_covering(extent, block) for extent in shapes]
    yield from sorted(other_grids, key=lambda candidate: volume(candidate.grid))


def exact_launches(context: HintContext) -> Iterator[Candidate]:
    """Launches with no spare thread, which need no guard. None has blocks so small that they would waste a GPU."""
    extents = [each.extent for each in _from_indices(context) if volume(each.extent) > 1] or _from_shapes(context)
    for extent in extents:
        yield Candidate(Dim3(1), extent)
        if volume(block := _dividing_block(extent)) >= min(WARP_SIZE, context.launch.block_threads):
            yield _covering(extent, block)


def _shrunk(block: Dim3, most_threads: int) -> Dim3:
    """The block within CUDA's limits for each side, with its longest side halved until it has few enough threads."""
    sides = [min(side, most) for side, most in zip(block, MAX_BLOCK, strict=True)]
    while math.prod(sides) > most_threads:
        sides[sides.index(max(sides))] = _divided_up(max(sides), 2)
    return Dim3(*sides)


def smaller_block(block: Dim3, most_threads: int = MAX_BLOCK_THREADS) -> Dim3:
    """A block of whole warps in place of one that is too large: the usual one, if that has the same shape."""
    usual, axes = usual_block(rank(block)), rank(block)
    if min(block[:axes]) >= usual.x:
        return _shrunk(usual, most_threads)
    powers = Dim3(*(1 << (side.bit_length() - 1) for side in block))
    return _shrunk(powers, min(most_threads, volume(usual)))


def for_refused(grid: Any, block: Any, most_threads: int) -> Iterator[tuple[str, Candidate]]:
    """Launches of at least as many threads as one that CUDA refuses, each after the words for what it changes.

    A block that is made smaller gets at most `most_threads`.
    """
    with suppress(LaunchError, TypeError):
        threads = as_dim3(block, "block")
        given_sides = grid if isinstance(grid, tuple | list) else [grid]
        blocks = as_dim3([max(math.ceil(side), 1) for side in given_sides], "grid")
        if volume(threads) > MAX_BLOCK_THREADS and looks_like_a_block(volume(blocks)):
            yield "Swap the grid and the block", Candidate(grid=threads, block=blocks)
        if _shrunk(threads, most_threads) == threads:
            yield "Round the grid up", Candidate(blocks, threads)
            return
        smaller = smaller_block(threads, most_threads)
        extent = Dim3(*(count * side for count, side in zip(blocks, threads, strict=True)))
        yield SMALLER_BLOCK, _covering(extent, smaller)
        # The kernel may count its blocks along x alone.
        along_x = _divided_up(volume(threads) * blocks.x, volume(smaller))
        yield SMALLER_BLOCK, Candidate(blocks._replace(x=along_x), smaller)
