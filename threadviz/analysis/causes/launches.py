"""Launches that might suit a kernel better. Only running one tells whether it does."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.index_terms import IndexTerm, layout
from threadviz.model.errors import LaunchError
from threadviz.model.kernel import Kernel, Space
from threadviz.model.launch import MAX_BLOCK, MAX_BLOCK_THREADS, Dim3, Launch, as_dim3, rank, volume

Candidate = tuple[Dim3, Dim3]  # a grid and a block, which CUDA may yet refuse

SMALLER_BLOCK = "Use a smaller block"
_USUAL_SIDES = {1: 256, 2: 16, 3: 8}  # of a block, by its number of axes


def spelled(size: Dim3, beside: Dim3) -> str:
    """A grid or a block, with as many axes as the other has."""
    return " x ".join(f"{side:,}" for side in size[: max(rank(size), rank(beside))])


def covering(extent: Dim3, block: Dim3) -> Dim3:
    return Dim3(*(-(-side // step) for side, step in zip(extent, block, strict=True)))


def needs(parts: list[IndexTerm]) -> list[IndexTerm]:
    """The parts that the launch decides, x first."""
    return sorted((part for part in parts if part.kind != "other" and part.wanted > 0), key=lambda part: part.axis)


def sized_for(launch: Launch, parts: list[IndexTerm]) -> Candidate:
    """The launch, with as many values for each part as it wants."""
    grid, block = list(launch.grid), list(launch.block)
    for part in parts:
        sizes = block if part.kind == "thread" else grid
        sizes[part.axis] = -(-part.wanted // launch.block[part.axis]) if part.kind == "global" else part.wanted
    return Dim3(*grid), Dim3(*block)


def depends_on_block(kernel: Kernel) -> bool:
    """Whether a block's threads work together, so that another block may be clean and yet give other values."""
    shares = any(array.space == Space.SHARED for array in kernel.arrays)
    return shares or bool(re.search(r"\b(barrier|shuffle|vote|syncwarp|lane)\b", kernel.text))


def without_idle_axes(context: HintContext) -> Candidate:
    """The launch less the axes that the kernel never looks at, along which threads only repeat each other."""
    launch = context.launch
    grid, block = (
        Dim3(*(side if context.reads_axis(axis) else 1 for axis, side in enumerate(size)))
        for size in (launch.grid, launch.block)
    )
    return grid, block


def _dividing(extent: Dim3) -> Dim3:
    most = _USUAL_SIDES[rank(extent)]
    return Dim3(*(max(side for side in range(1, most + 1) if length % side == 0) for length in extent))


def _from_indices(context: HintContext) -> Iterator[tuple[Candidate, Dim3]]:
    """For each access to a global array, stores first: the launch that its index asks for, and its threads."""
    lean = Launch(*without_idle_axes(context))
    for access in sorted(context.kernel_accesses.accesses, key=lambda access: access.site.op == "read"):
        parts = needs(layout(access, context.launch) or [])
        if parts and access.view and access.view.array.space == Space.GLOBAL:
            wanted = {part.axis: part.wanted for part in parts if part.kind != "block"}
            yield sized_for(lean, parts), Dim3(*(wanted.get(axis, 1) for axis in range(3)))


def _from_shapes(context: HintContext) -> list[Dim3]:
    extents = []
    for view in context.recording.views.values():
        if view.array.space == Space.GLOBAL and view.size > 1:
            sides = view.shape[:3] if context.reads_axis(2) else view.shape[:2]
            extents += (
                [Dim3(*sides[::-1]), Dim3(*sides)] if context.reads_axis(1) else [Dim3(sides[0]), Dim3(view.size)]
            )
    return extents


def candidates(context: HintContext) -> Iterator[Candidate]:
    """Likeliest first. There may be repeats."""
    launch, asked = context.launch, list(_from_indices(context))
    grid, block = launch.grid, launch.block
    for (_, sides), extent in asked:
        if rank(extent) > rank(sides) and rank(extent) > rank(grid):  # a line of threads for a plane of data
            usual = Dim3(*[_USUAL_SIDES[rank(extent)]] * rank(extent))
            yield covering(extent, usual), usual
    yield from (candidate for candidate, _ in asked)
    yield block, grid
    yield Dim3(grid.y, grid.x, grid.z), block
    yield without_idle_axes(context)
    shapes = _from_shapes(context)
    larger = [Dim3(*(side + (axis == grown) for axis, side in enumerate(grid))) for grown in range(rank(block))]
    yield from ((each, block) for each in sorted([*larger, *(covering(e, block) for e in shapes)], key=volume))
    for extent in [extent for _, extent in asked if volume(extent) > 1] or shapes:
        yield Dim3(1), extent
        yield covering(extent, _dividing(extent)), _dividing(extent)


def for_refused(grid: Any, block: Any, most_threads: int) -> Iterator[tuple[str, Candidate]]:
    """Launches of at least as many threads as one that CUDA refuses, each with what it changes.

    A block that is made smaller gets at most `most_threads`.
    """
    with suppress(LaunchError, TypeError):
        threads = as_dim3(block, "block")
        blocks = as_dim3(
            [max(math.ceil(side), 1) for side in (grid if isinstance(grid, tuple | list) else [grid])], "grid"
        )
        sides = [min(side, most) for side, most in zip(threads, MAX_BLOCK, strict=True)]
        while math.prod(sides) > most_threads:
            sides[sides.index(max(sides))] = -(-max(sides) // 2)
        if volume(threads) > MAX_BLOCK_THREADS and volume(blocks) > 1:
            yield "Swap the grid and the block", (threads, blocks)
        extent, smaller = Dim3(*(a * b for a, b in zip(blocks, threads, strict=True))), Dim3(*sides)
        yield "Round the grid up" if smaller == threads else SMALLER_BLOCK, (covering(extent, smaller), smaller)
        if smaller != threads:  # the kernel may count its blocks along x alone
            yield SMALLER_BLOCK, (blocks._replace(x=-(-volume(threads) * blocks.x // volume(smaller))), smaller)
