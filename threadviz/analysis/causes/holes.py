"""Why a launch does not reach all of an array."""

import math
from collections.abc import Iterator

from threadviz.analysis import words
from threadviz.analysis.causes.indices import spill, swapped, wrong_stride
from threadviz.analysis.causes.launches import needs, sized_for, spelled
from threadviz.analysis.causes.linear import AXES, Linear
from threadviz.analysis.causes.parts import Part, global_index, layout, plainly_guarded, split
from threadviz.analysis.causes.reading import Access
from threadviz.analysis.causes.study import Study
from threadviz.backends.plan import View
from threadviz.model.kernel import Operation
from threadviz.model.launch import MAX_BLOCK_THREADS, rank


def _full_index(study: Study, axis: int) -> str:
    block, size, thread = (study.builtin(name, axis) for name in ("blockIdx", "blockDim", "threadIdx"))
    return f"`{block} * {size} + {thread}`"


def block_offset(study: Study, access: Access) -> str:
    """The index does not move on by one block's threads from block to block."""
    launch = study.launch
    for index, extent in zip(access.subscripts, access.extents, strict=True):
        parts = split(index, access.guards, launch)
        for thread in (part for part in parts if part.kind == "thread" and launch.grid[part.axis] > 1):
            axis, letter = thread.axis, AXES[thread.axis]
            block = next((part for part in parts if part.kind == "block" and part.axis == axis), None)
            if not block and not any(each.follows(f"block_{letter}") for each in access.subscripts):
                if any(guard.excess.follows("block") and not guard.excess.follows("thread") for guard in access.guards):
                    continue  # only some blocks get here
                if access.uses & {f"block_{other}" for other in AXES if launch.grid[AXES.index(other)] > 1} and (
                    not any(part.kind == "global" for each in access.subscripts for part in split(each, (), launch))
                ):
                    continue  # a block's own row, as in `a[blockIdx.y, threadIdx.x]`
                own = study.name(access, global_index(launch, axis))
                small = " and make the array large enough for that" * (extent <= launch.block[axis] * thread.stride)
                return (
                    f"The block's offset is missing: `{study.part_name(access, thread)}` starts from 0 in every block. "
                    f"Index with {f'`{own}`' if own else _full_index(study, axis)}{small}."
                )
            if block and (hint := _block_step(study, access, index, thread, block)):
                return hint
    return ""


def _block_step(study: Study, access: Access, index: Linear, thread: Part, block: Part) -> str:
    """A step longer than the block may be meant, for threads that each take several elements. `gridDim` never is."""
    letter, (step, rest) = AXES[thread.axis], divmod(block.stride, thread.stride)
    if rest or thread.ceiling or access.loops or not (0 < step < thread.launched or f"grid_dim_{letter}" in index.uses):
        return ""
    return (
        f"A block has {words.counted(int(thread.launched), 'thread')} along {letter}, but each block moves the index "
        f"on by {step:,}. Use {_full_index(study, thread.axis)}."
    )


def _too_few(study: Study, access: Access, parts: list[Part]) -> str:
    launch, short = study.launch, [part for part in parts if part.launched < part.wanted]
    part, (grid, block) = short[0], sized_for(launch, parts)
    name, letter, threads = study.part_name(access, part), AXES[part.axis], launch.block[part.axis]
    if (grid, block) == (launch.block, launch.grid) or (
        part.kind != "global"
        and len(parts) == 1
        and launch.threads == part.wanted
        and part.launched == 1
        and (launch.grid if part.kind == "thread" else launch.block)[part.axis] == part.wanted <= MAX_BLOCK_THREADS
    ):
        return f"The grid and the block are swapped: `{name}` needs {part.wanted:,} values. The grid comes first."
    if part.kind == "thread" and launch.grid[part.axis] > 1:
        return block_offset(study, access)
    reach = f"`{name}` is always 0" if part.launched == 1 else f"`{name}` stops at {part.launched - 1:,}"
    reach += f", and should reach {part.wanted - 1:,}"
    if len(parts) > 1 and part.axis and threads * launch.grid[part.axis] == 1:
        dimensions = max(each.axis for each in parts) + 1
        given = max(rank(launch.grid), rank(launch.block))
        if given < dimensions:
            return f"The kernel is {dimensions}D and the launch is {given}D: {reach}. Give it threads along {letter}."
    if part.kind == "thread":
        more = f"Give the block {part.wanted:,} threads along {letter}."
        whole = f"Use more blocks, and index with {_full_index(study, part.axis)}."
        return f"The block is too small: {reach}. {more if math.prod(block) <= MAX_BLOCK_THREADS else whole}"
    by_axis = {each.axis: each for each in parts if each.kind != "thread"}
    if part.axis < 2 and 0 in by_axis and 1 in by_axis and len(short) == 1:
        crossed = ((by_axis[a].launched - by_axis[1 - a].wanted, launch.block[a]) for a in (0, 1))
        if (grid.y, grid.x) == launch.grid[:2] or all(0 <= spare < side for spare, side in crossed):
            return f"x and y are swapped in the launch: {reach}. A grid names x first: use {spelled(grid)} blocks."
    guard = "" if all(each.ceiling or each.wanted % block[each.axis] == 0 for each in parts) else ", and add a guard"
    if all(
        each.kind == "global" and launch.grid[each.axis] == each.wanted // launch.block[each.axis] for each in short
    ):
        sum_up = f"({part.wanted} + {threads - 1}) {'//' if study.python else '/'} {threads}"
        blocks = f"`{sum_up}` = {grid[part.axis]:,}" if len(short) == 1 and rank(grid) == 1 else spelled(grid)
        return f"The grid is rounded down: {reach}. Round it up, to {blocks} blocks{guard}."
    return f"The grid is too small: {reach}. Use {spelled(grid)} blocks{guard}."


def _too_tight(study: Study, access: Access, parts: list[Part]) -> str:
    for part in parts:
        name = study.part_name(access, part)
        if name and part.ceiling and part.high == part.allowed - 1 < part.room - 1 and part.high >= 0:
            noun = "loop" if part.ceiling.of_loop or part.ceiling.span in access.loops else "guard"
            return (
                f"The {noun} on {study.kernel.where(part.ceiling.span)} stops `{name}` at {part.high:,}, "
                f"and the array goes on to {part.room - 1:,}."
            )
        if name and 0 < part.low < part.high:
            return f"`{name}` gets here only from {part.low:,} on, and the array starts at 0."
    return ""


def _share(parts: list[Part]) -> tuple[float, int]:
    """How many places of how many the parts reach."""
    ends = ((max(part.low + part.shift, 0), min(part.high + part.shift, part.room - 1)) for part in parts)
    return math.prod(max(high - low + 1, 0) for low, high in ends), math.prod(part.room for part in parts)


def _accounting(study: Study, view: View, reached: int, *ops: Operation) -> Iterator[tuple[Access, list[Part]]]:
    """The accesses whose ranges account for exactly the number of elements that the run reached."""
    for access in study.used(view, *ops):
        parts = layout(access, study.launch)
        if not parts or not plainly_guarded(access, parts):
            continue
        if any(part.kind == "other" and (math.inf in (part.high, -part.low)) for part in parts):
            continue
        some, whole = _share(parts)
        if some * view.size == reached * whole:
            yield access, parts


def short_launch(study: Study, view: View, reached: int, *ops: Operation) -> str:
    """Where a guard on the whole grid's index is ready for more threads than there are. It suits a mere note too."""
    for access, parts in _accounting(study, view, reached, *ops):
        short = [part for part in needs(parts) if part.launched < part.wanted]
        if short and all(part.kind == "global" and part.ceiling for part in short):
            return _too_few(study, access, needs(parts))
    return ""


def unreached(study: Study, view: View, reached: int, *ops: Operation) -> str:
    """Why these stores leave holes."""
    accesses = study.used(view, *ops)
    if hint := next(filter(None, (spill(study, access) for access in accesses)), ""):
        return hint
    for access, parts in _accounting(study, view, reached, *ops):
        if swap := swapped(study, access):
            return swap
        if any(part.launched < part.wanted for part in needs(parts)):
            return _too_few(study, access, needs(parts))
        return _too_tight(study, access, parts)
    return block_offset(study, accesses[0]) if len(accesses) == 1 else ""


def misread(study: Study) -> str:
    """A wrong stride in a read leaves no fault but wrong values."""
    reads = (access for view in study.recording.views.values() for access in study.used(view, "read"))
    return next(filter(None, (wrong_stride(study, access) for access in reads)), "")
