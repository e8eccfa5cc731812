"""Tells input that a slip left unread from input that was never meant to be read.

Leaving input unread is common: in a crop, in downsampling, in a padded row. So each rule needs a second witness, such
as a guard that is ready for more, or a size that fits only the right index. It gives its cause, or else None.
"""

import math
from collections.abc import Iterator

from threadviz.analysis.causes.context import HintContext, first_cause, ruling
from threadviz.analysis.causes.coverage.remainders import dropped_remainder, partial_tile_of_flat_block
from threadviz.analysis.causes.coverage.short_launches import shortfall_cause, shortfalls
from threadviz.analysis.causes.indexing.mistaken_index import overlapping_stride
from threadviz.analysis.causes.indexing.offsets import block_offset, grid_for_block
from threadviz.analysis.causes.indexing.overflow import overflow_leaves
from threadviz.analysis.causes.indexing.rows import wrong_stride
from threadviz.analysis.causes.launch.launch_causes import along, short_grid
from threadviz.analysis.causes.reach import BLOCKS, GRID_SIZES, THREADS, Coverage, Limit, Reach
from threadviz.analysis.causes.sizes import size_named
from threadviz.analysis.causes.symbolic.index_terms import global_index
from threadviz.analysis.causes.symbolic.polynomials import AXES, Uses, built_in_atom
from threadviz.analysis.causes.tight_guards import certainly_tight
from threadviz.analysis.result import ArrayResult
from threadviz.model.cause import Cause
from threadviz.model.marks import Mark
from threadviz.model.remedies.launches import Cover

_FEWEST_ROWS = 3  # with fewer, the numbers too often fit by chance


@ruling
def unread_by_slip(context: HintContext, array: ArrayResult) -> Cause | None:
    """The cause of an input that is read in part, if the pattern shows a slip."""
    if not context.made("write", "atomic"):  # the launch only looks, perhaps to print a few elements
        return None
    reads = Coverage(context, array, Mark.READ)
    regular = [each for each in reads.reaches if each.is_regular]
    rules = (dropped_remainder, _same_elements, _same_row, _overlapping_blocks, _overlapping_rows)
    return (
        overflow_leaves(reads)
        or first_cause(rule(reads, reach) for rule in rules for reach in regular)
        or first_cause(partial_tile_of_flat_block(reads, reach) for reach in reads.reaches)
        or first_cause(_height_for_width(reads, reach) for reach in reads.reaches)
        or certainly_tight(context, array.view, "read")
        or _too_few_threads(reads)
        or first_cause(_unguarded_grid(reads, reach) for reach in regular if reach.is_plainly_guarded)
        or overlapping_stride(context, array.view)
    )


# Too few threads


def _too_few_threads(reads: Coverage) -> Cause | None:
    """The cause of a guard that is ready for more threads than the launch has."""
    for shortfall in shortfalls(reads):
        atoms = {THREADS[shortfall.axis]} | ({BLOCKS[shortfall.axis]} & shortfall.reach.access.uses)
        if not shortfall.reach.is_offset and not reads.is_sized_by_output(atoms):
            return shortfall_cause(reads, shortfall)
    return None


def _unguarded_grid(reads: Coverage, reach: Reach) -> Cause | None:
    """The cause of a grid of `size // block` whose blocks all add to the same results."""
    context = reads.context
    for limit in reach.launch_limits():
        if limit.outermost not in BLOCKS or limit.count == 1:
            continue
        axis = BLOCKS.index(limit.outermost)
        by_thread, rest = reach.stride(THREADS[axis]), reach.room(limit) - limit.length
        if by_thread * context.launch.block[axis] != limit.stride or not by_thread < rest < limit.stride:
            continue
        meant = reads.is_an_argument(reach, limit) or reads.is_sized_by_output({limit.outermost})
        if not meant and reads.ends_at(reach, limit):
            length = size_named(context, reach.access, reach.room(limit) // by_thread)
            effect = (
                f"it has {limit.length // by_thread:,} threads along {AXES[axis]}, and "
                f"`{reads.array.name}` needs {length.value:,}"
            )
            cover = Cover(length, context.launch.block[axis], limit.count)
            return short_grid(context, along(context, axis, cover), effect, needs_guard=True)
    return None


# Blocks, or trips, that read the same elements


def _same_elements(reads: Coverage, reach: Reach) -> Cause | None:
    """The cause of a `threadIdx` without the offset of its block or its tile, in an array that has room for all."""
    limits = (each for each in reach.launch_limits() if each.outermost in THREADS and each.count > 1)
    for limit in limits if reach.is_plainly_guarded else ():
        halo = _halo(reads, reach, limit)
        if halo or reads.left_out(reach, limit) is not None:
            room = reach.room(limit) - halo
            context = reads.context
            if cause := _same_in_every_block(context, reach, limit, room) or _same_in_every_trip(context, reach, limit):
                return cause
    return None


def _halo(reads: Coverage, reach: Reach, limit: Limit) -> int:
    """How many elements a stencil over a line reads beyond one block's own."""
    is_line = reach.index.atoms == {limit.outermost} and len(reads.reaches) > 1
    is_one_piece = limit.length < reads.count < 2 * limit.length and reads.is_prefix
    by_block = any(each.access.uses & set(BLOCKS) for each in reads.reaches)
    return reads.count - limit.length if is_line and not by_block and is_one_piece else 0


def _same_in_every_block(context: HintContext, reach: Reach, limit: Limit, room: int) -> Cause | None:
    axis = THREADS.index(limit.outermost)
    blocks, whole = context.launch.grid[axis], global_index(context.launch, axis)
    if blocks == 1 or BLOCKS[axis] in reach.access.uses or reach.failing({BLOCKS[axis]: 1}):
        return None
    lengths = [1 - guard.excess.constant for guard in reach.guards if guard.excess.multiple_of(whole) == 1]
    is_sized_for_grid = -(-room // limit.length) == blocks or any(length * limit.stride == room for length in lengths)
    if not (is_sized_for_grid or reach.access.uses & GRID_SIZES):
        return None
    if not lengths and any(_takes_a_row(read.uses, axis) for read in context.made("read")):
        return None  # each block may be combining its own row with a first row
    return Cause(
        "missing-offset",
        (reach.access.site.span,),
        f"Every block reads the same elements: `{_thread_name(context, reach, limit)}` starts from 0 in every block.",
        f"Use the global index, `{reach.name(whole) or context.full_index(axis)}`.",
    )


def _takes_a_row(uses: Uses, axis: int) -> bool:
    """Whether an address moves on from block to block by a width that is given, and not by the block's size."""
    by_block_size = built_in_atom("blockDim", AXES[axis]) in uses
    return BLOCKS[axis] in uses and not by_block_size and any(atom.kind == "parameter" for atom in uses)


def _same_in_every_trip(context: HintContext, reach: Reach, limit: Limit) -> Cause | None:
    tiles = -(-reach.room(limit) // limit.length)
    for guard in reach.guards:
        if len(guard.excess.atoms) != 1:
            continue
        (trip,) = guard.excess.atoms
        if trip.kind != "loop" or reach.stride(trip) or tiles == 1:
            continue
        if reach.failing({trip: tiles}) and not reach.failing({trip: tiles - 1}):
            return Cause(
                "missing-offset",
                (reach.access.site.span,),
                f"Every trip of the loop on {context.kernel.where(guard.span)} reads the same tile.",
                f"Add the tile's offset to `{_thread_name(context, reach, limit)}`.",
            )
    return None


def _thread_name(context: HintContext, reach: Reach, limit: Limit) -> str:
    return reach.name(limit.unit) or context.builtin("threadIdx", THREADS.index(limit.outermost))


def _same_row(reads: Coverage, reach: Reach) -> Cause | None:
    """The cause of a flat array that has a row for each result, where all results are made from the first row."""
    context, array = reads.context, reads.array
    if len(array.shape) > 1 or reads.count == 1 or array.size % reads.count or not reach.access.loops:
        return None
    outputs = {access.view for access in context.made("write", "atomic")}
    if any(access.uses & set(BLOCKS) for access in context.made("read") if access.view not in outputs):
        return None
    rows = array.size // reads.count
    for access in context.made("write"):
        store = Reach(context, access)
        by_block = access.uses & set(BLOCKS) and not any(atom.kind == "loop" for atom in store.index.atoms)
        if by_block and store.is_linear and access.view and access.view.size == rows and reads.is_prefix:
            return Cause(
                "missing-offset",
                (reach.access.site.span,),
                f"All {rows:,} results are made from the same {reads.count:,} elements, since no `blockIdx` goes into "
                f"`{reach.access.site.text}` on {context.kernel.where(reach.access.site.span)}.",
                "Add the offset of the row.",
            )
    return None


def _overlapping_blocks(reads: Coverage, reach: Reach) -> Cause | None:
    """The cause of blocks that move on by less than their threads, in an array that has an element for each thread."""
    context, launch = reads.context, reads.context.launch
    if cause := grid_for_block(context, reach.access):
        return cause
    for axis, (thread, block) in enumerate(zip(THREADS, BLOCKS, strict=True)):
        per_block = reach.stride(thread) * launch.block[axis]
        if (
            reach.stride(thread) == reach.stride(block) > 0
            and -(-reads.array.size // per_block) == launch.grid[axis] > 1
        ):
            return block_offset(context, reach.access)
    return None


# A wrong stride


def _coordinates(context: HintContext, reach: Reach) -> Iterator[Limit]:
    """Limits that share no atom, such as a row's and a column's. Guards come before the launch."""
    free = reach.index.atoms
    guards = (limit for limit in reach.guard_limits() if limit.unit.atoms != free)
    for limit in [*sorted(guards, key=lambda each: (-len(each.unit.terms), each.count)), *reach.launch_limits()]:
        if limit.unit.atoms <= free:
            free = free - limit.unit.atoms
            yield limit


def _overlapping_rows(reads: Coverage, reach: Reach) -> Cause | None:
    """The cause of rows and columns that would fill a flat array exactly, but for a stride that is too short."""
    context = reads.context
    if len(reach.subscripts) > 1:
        return None
    found = (limit for limit in _coordinates(context, reach) if limit.count > 1)
    limits = sorted(found, key=lambda limit: (limit.stride, limit.outermost.kind != "loop"))
    places = math.prod(limit.count for limit in limits)
    channels = len({each.index.constant for each in reads.reaches if each.index.terms == reach.index.terms})
    if limits and limits[0].stride == 1 < channels and places * channels == reads.array.size and reads.is_prefix:
        return Cause(
            "wrong-stride",
            (reach.access.site.span,),
            f"The stride is missing: `{reads.array.name}` has {channels} elements for each place, but the index moves "
            f"on by only 1.",
            f"Multiply it by {channels}.",
        )
    if not limits or limits[0].stride * places != reads.array.size:
        return None
    if cause := wrong_stride(context, reach.access):
        return cause
    width = limits[0].length
    for limit in limits[1:]:
        if limit.stride < width:
            name = reach.name(limit.unit)
            step = f"each step of `{name}` moves the index by" if name else "the index moves from row to row by"
            statement = f"The row stride is wrong: a row has {width:,} elements, but {step} {limit.stride:,}."
            return Cause("wrong-stride", (reach.access.site.span,), statement)
        width *= limit.count
    return None


def _height_for_width(reads: Coverage, reach: Reach) -> Cause | None:
    """The cause of `row * height + column`, however the row and the column are found: by clamping, say.

    With `h` rows of `w`, that reads just the first `(h - 1) * h + w` elements.
    """
    strides, size = sorted({abs(reach.stride(atom)) for atom in reach.index.atoms}), reads.array.size
    for stride in strides[1:] if len(reach.subscripts) == 1 else ():
        height, rest = divmod(stride, strides[0])
        if rest or height < _FEWEST_ROWS or size % stride:
            continue
        width = size // height
        could_be_whole_rows = width % stride == 0 and width // strides[0] not in reads.context.recording.scalars
        if could_be_whole_rows or width <= stride:
            continue
        if reads.count == (height - 1) * stride + width and reads.is_prefix:
            return Cause(
                "wrong-stride",
                (reach.access.site.span,),
                f"The row stride is wrong: `{reads.array.name}` has {height:,} rows of {width:,} elements, but the "
                f"index moves from row to row by {stride:,}.",
                "Multiply the row by the width, not by the height.",
            )
    return None
