"""The causes that lie in a launch's grid or block, and not in the kernel. Several rules come to the same ones."""

import math
from dataclasses import dataclass
from itertools import zip_longest

from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.launch.launches import depends_on_block, spelled
from threadviz.analysis.causes.reach import BLOCKS, THREADS, Reach, factor_of
from threadviz.analysis.causes.sizes import size_named
from threadviz.analysis.causes.symbolic.polynomials import AXES
from threadviz.analysis.wording import words
from threadviz.model.cause import Cause, Remedy
from threadviz.model.launch import MAX_BLOCK_THREADS, Dim3, Launch, rank
from threadviz.model.remedies.launches import (
    Cover,
    Covers,
    EnlargeGrid,
    ResizeBlock,
    Size,
    SwapGridAndBlock,
    SwapGridAxes,
)


@dataclass(frozen=True, kw_only=True)
class LaunchCause(Cause):
    """A slip in a launch. It has no `places` until a program, which knows the launch's line, gives it some."""

    kernel: str
    launch: Launch | None = None
    """None where CUDA refuses it."""
    effect: str
    """What comes of it in the kernel, as a clause: "`i` stops at 767, and should reach 999"."""


def launch_cause(context: HintContext, kind: str, slip: str, effect: str, advice: str, *remedies: Remedy) -> Cause:
    """The cause whose statement is "`slip`: `effect`." All those of one kind in one launch are one cause."""
    kernel, launch = context.kernel.name, context.launch
    statement, subject = f"{slip}: {effect}.", (kernel, launch)
    return LaunchCause(kind, (), statement, advice, remedies, subject, kernel=kernel, launch=launch, effect=effect)


def swapped_grid_and_block(context: HintContext, effect: str) -> Cause:
    slip, remedy = "The grid and the block are swapped", SwapGridAndBlock(context.kernel.name)
    return launch_cause(context, "swapped-launch", slip, effect, "The grid comes first.", remedy)


def small_block(context: HintContext, axis: int, wanted: Size, effect: str) -> Cause:
    """A block whose own threads are all that index an axis, and that has fewer than `wanted` along it."""
    block = context.launch.block
    if cause := small_final_pass(context, Cover(wanted, block[axis], 1), effect):
        return cause
    sides = [Size(side) for side in block[: max(rank(block), axis + 1)]]
    sides[axis] = wanted
    if math.prod(side.value for side in sides) > MAX_BLOCK_THREADS:
        advice = f"Use more blocks, and index with `{context.full_index(axis)}`."
        return launch_cause(context, "small-block", "The block is too small", effect, advice)
    advice = f"Give the block {wanted.value:,} threads along {AXES[axis]}."
    remedy = ResizeBlock(context.kernel.name, block, tuple(sides))
    return launch_cause(context, "small-block", "The block is too small", effect, advice, remedy)


def short_grid(context: HintContext, covers: Covers, effect: str, *, needs_guard: bool = False) -> Cause:
    """A grid that falls short along some axis. `needs_guard` is whether enough blocks would have spare threads."""
    launch, kernel = context.launch, context.kernel.name
    short = [cover for cover in covers if cover and cover.is_short]
    if cause := small_final_pass(context, short[0], effect):
        return cause
    enough = Dim3(*(cover.needed if cover else side for side, cover in zip_longest(launch.grid, covers)))
    blocks, enlarge = spelled(enough, max(launch.block, launch.grid, key=rank)), EnlargeGrid(kernel, covers)
    if len(short) == 1 and is_transposed(covers):
        slip, advice = "x and y are swapped in the grid", f"A grid names x first: use {blocks} blocks."
        return launch_cause(context, "swapped-grid-axes", slip, effect, advice, SwapGridAxes(kernel), enlarge)
    guard = ", and add a guard" if needs_guard else ""
    if not all(cover.is_rounded_down for cover in short):
        advice = f"Use {blocks} blocks{guard}."
        return launch_cause(context, "small-grid", "The grid is too small", effect, advice, enlarge)
    if rank(enough) == rank(launch.block) == 1:
        blocks = f"`{rounded_up(context, short[0])}` = {enough.x:,}"
    advice = f"Round it up, to {blocks} blocks{guard}."
    return launch_cause(context, "grid-rounded-down", "The grid is rounded down", effect, advice, enlarge)


def rounded_up(context: HintContext, cover: Cover, piece: str = "") -> str:
    """The code for the number of pieces that it takes. `piece` is the user's name for the size of one."""
    length = cover.length.code or cover.length.value
    padding = f"{piece} - 1" if piece else cover.piece - 1
    return f"({length} + {padding}) {'//' if context.python else '/'} {piece or cover.piece}"


def along(context: HintContext, axis: int, cover: Cover) -> Covers:
    """The covers of a grid of which one axis is known to be short. For the others, the guards of the stores tell."""
    covers = {axis: cover}
    for access in context.made("write", "atomic"):
        reach = Reach(context, access)
        for limit in reach.guard_limits():
            if limit.outermost in BLOCKS and (other := BLOCKS.index(limit.outermost)) not in covers:
                length = size_named(context, access, reach.places(limit), limit.guard)
                covers[other] = Cover(length, factor_of(limit.unit, limit.outermost), context.launch.grid[other])
    return tuple(covers.get(each) for each in range(max(covers) + 1))


def is_transposed(covers: Covers) -> bool:
    """Whether the grid's x was sized for what y must cover, and its y for what x must cover."""
    x, y, *_ = *covers, None
    if not (x and y):
        return False
    with_lengths_swapped = x._replace(length=y.length).needed, y._replace(length=x.length).needed
    return (x.pieces, y.pieces) in (with_lengths_swapped, (y.needed, x.needed))


def _is_final_pass(context: HintContext, cover: Cover) -> bool:
    """Whether one block combines its input into one result, with no place in any output for each of more blocks."""
    stores = context.made("write")
    if context.launch.blocks > 1 or context.made("atomic") or not (stores and depends_on_block(context.kernel)):
        return False
    has_place_for_each = any(store.view and store.view.size == cover.needed for store in stores)
    return not has_place_for_each and not any(store.uses.intersection(THREADS) for store in stores)


def small_final_pass(context: HintContext, cover: Cover, effect: str) -> Cause | None:
    """One block that must combine more values than it has threads. More blocks would leave several results again."""
    if not _is_final_pass(context, cover):
        return None
    block = context.launch.block
    enough = 1 << (cover.needed * block.x - 1).bit_length()
    loop = "each thread first loop over the input, in steps of the block's size"
    slip = f"One block of {words.counted(context.launch.block_threads, 'thread')} is too small for its input"
    if enough > MAX_BLOCK_THREADS or rank(block) > 1:
        return launch_cause(context, "small-block", slip, effect, f"Let {loop}.")
    advice = f"Give the block {enough:,} threads, or let {loop}."
    remedy = ResizeBlock(context.kernel.name, block, (Size(enough),))
    return launch_cause(context, "small-block", slip, effect, advice, remedy)
