"""Why a launch does not reach all of an array."""

import math
from collections.abc import Iterator

from threadviz.analysis.causes.accesses import SymbolicAccess
from threadviz.analysis.causes.context import HintContext, advice
from threadviz.analysis.causes.guards import guard_words
from threadviz.analysis.causes.index_terms import IndexTerm, layout, plainly_guarded, split
from threadviz.analysis.causes.launches import needs, sized_for, spelled
from threadviz.analysis.causes.linear import AXES
from threadviz.analysis.causes.offsets import block_offset, grid_for_block, swapped_launch
from threadviz.analysis.causes.rows import spill, swapped, wrong_stride
from threadviz.backends.plan import PlacedArray
from threadviz.model.kernel import Operation
from threadviz.model.launch import MAX_BLOCK_THREADS, rank


def _too_few(context: HintContext, access: SymbolicAccess, parts: list[IndexTerm]) -> str:
    launch, short = context.launch, [part for part in parts if part.launched < part.wanted]
    part, (grid, block) = short[0], sized_for(launch, parts)
    name, letter, threads = context.part_name(access, part), AXES[part.axis], launch.block[part.axis]
    if hint := swapped_launch(context, access) or (block_offset(context, access) if part.kind == "thread" else ""):
        return hint
    reach = f"`{name}` is always 0" if part.launched == 1 else f"`{name}` stops at {part.launched - 1:,}"
    reach += f", and should reach {part.wanted - 1:,}"
    if (grid, block) == (launch.block, launch.grid):
        return f"The grid and the block are swapped: {reach}. The grid comes first."
    if len(parts) > 1 and part.axis and threads * launch.grid[part.axis] == 1:
        dimensions = max(each.axis for each in parts) + 1
        given = max(rank(launch.grid), rank(launch.block))
        if given < dimensions:
            return f"The kernel is {dimensions}D and the launch is {given}D: {reach}. Give it threads along {letter}."
    if part.kind == "thread":
        more = f"Give the block {part.wanted:,} threads along {letter}."
        whole = f"Use more blocks, and index with `{context.full_index(part.axis)}`."
        return f"The block is too small: {reach}. {more if math.prod(block) <= MAX_BLOCK_THREADS else whole}"
    by_axis = {each.axis: each for each in parts if each.kind != "thread"}
    if part.axis < 2 and 0 in by_axis and 1 in by_axis and len(short) == 1:
        crossed = ((by_axis[a].launched - by_axis[1 - a].wanted, launch.block[a]) for a in (0, 1))
        if (grid.y, grid.x) == launch.grid[:2] or all(0 <= spare < side for spare, side in crossed):
            return (
                f"x and y are swapped in the launch: {reach}. A grid names x first: use {spelled(grid, block)} blocks."
            )
    guard = "" if all(each.ceiling or each.wanted % block[each.axis] == 0 for each in parts) else ", and add a guard"
    if all(
        each.kind == "global" and launch.grid[each.axis] == each.wanted // launch.block[each.axis] for each in short
    ):
        sum_up = f"({part.wanted} + {threads - 1}) {'//' if context.python else '/'} {threads}"
        blocks = (
            f"`{sum_up}` = {grid[part.axis]:,}"
            if len(short) == 1 and rank(grid) == rank(block) == 1
            else spelled(grid, block)
        )
        return f"The grid is rounded down: {reach}. Round it up, to {blocks} blocks{guard}."
    return f"The grid is too small: {reach}. Use {spelled(grid, block)} blocks{guard}."


def _too_tight(context: HintContext, access: SymbolicAccess, parts: list[IndexTerm]) -> str:
    for part in parts:
        name = context.part_name(access, part)
        if name and part.ceiling and part.high == part.allowed - 1 < part.room - 1 and part.high >= 0:
            return (
                f"The {guard_words(context, access, part.ceiling)} stops `{name}` at {part.high:,}, "
                f"and the array goes on to {part.room - 1:,}."
            )
        if name and 0 < part.low < part.high:
            return f"`{name}` gets here only from {part.low:,} on, and the array starts at 0."
    return ""


def _share(parts: list[IndexTerm]) -> tuple[float, int]:
    """How many places of how many the parts reach."""
    ends = ((max(part.low + part.shift, 0), min(part.high + part.shift, part.room - 1)) for part in parts)
    return math.prod(max(high - low + 1, 0) for low, high in ends), math.prod(part.room for part in parts)


def _accounting(
    context: HintContext, view: PlacedArray, reached: int, *ops: Operation
) -> Iterator[tuple[SymbolicAccess, list[IndexTerm]]]:
    """The accesses whose ranges account for exactly the number of elements that the run reached."""
    for access in context.used(view, *ops):
        parts = layout(access, context.launch)
        if not parts or not plainly_guarded(access, parts):
            continue
        if any(part.kind == "other" and (math.inf in (part.high, -part.low)) for part in parts):
            continue
        some, whole = _share(parts)
        if some * view.size == reached * whole:
            yield access, parts


@advice
def short_launch(context: HintContext, view: PlacedArray, reached: int, *ops: Operation) -> str:
    """Where a guard on the whole grid's index is ready for more threads than there are. It suits a mere note too."""
    for access, parts in _accounting(context, view, reached, *ops):
        short = [part for part in needs(parts) if part.launched < part.wanted]
        if short and all(part.kind == "global" and part.ceiling for part in short):
            return _too_few(context, access, needs(parts))
    return ""


def _skipping(context: HintContext, access: SymbolicAccess) -> str:
    parts = split(access.subscripts[0], access.guards, context.launch) if len(access.subscripts) == 1 else []
    if len(parts) == 1 and parts[0].stride > 1 and (name := context.part_name(access, parts[0])):
        return (
            f"Each step of `{name}` moves the index by {parts[0].stride:,}, and nothing stores to the elements between."
        )
    return ""


@advice
def unreached(context: HintContext, view: PlacedArray, reached: int, *ops: Operation) -> str:
    """Why these stores leave holes."""
    accesses = context.used(view, *ops)
    if hint := next(
        filter(None, (grid_for_block(context, access) or spill(context, access) for access in accesses)), ""
    ):
        return hint
    for access, parts in _accounting(context, view, reached, *ops):
        if swap := swapped(context, access):
            return swap
        if short := [part for part in needs(parts) if part.launched < part.wanted]:
            # With `a[i + 4]`, threads enough for the whole array would run over its end.
            overruns = any(part.shift > 0 and part.wanted + part.shift > part.room for part in short)
            return "" if overruns else _too_few(context, access, needs(parts))
        return _too_tight(context, access, parts)
    return block_offset(context, accesses[0]) or _skipping(context, accesses[0]) if len(accesses) == 1 else ""


@advice
def row_width(context: HintContext, view: PlacedArray) -> int | None:
    """Of a flat array that the kernel indexes as `y * width + x`."""
    layouts = (layout(access, context.launch) or [] for access in context.used(view))
    widths = {parts[1].stride for parts in layouts if [part.kind for part in parts] == ["global", "global"]}
    return widths.pop() if len(widths) == 1 else None


@advice
def misread(context: HintContext) -> str:
    """A wrong stride in a read leaves no fault but wrong values."""
    reads = (access for view in context.recording.views.values() for access in context.used(view, "read"))
    return next(filter(None, (wrong_stride(context, access) for access in reads)), "")
