"""Tells input that a slip left unread from input that was never meant to be read.

Leaving input unread is common: in a crop, in downsampling, in a padded row. So each rule needs a second witness, such
as a guard that is ready for more, or a size that fits only the right index. It gives its hint, or else "".
"""

import math
from collections.abc import Iterator

from threadviz.analysis.causes.context import HintContext, first_hint, ruling
from threadviz.analysis.causes.index_terms import global_index
from threadviz.analysis.causes.offsets import block_offset, grid_for_block
from threadviz.analysis.causes.overflow import overflow_leaves
from threadviz.analysis.causes.polynomials import AXES, Atom, Polynomial, built_in_atom
from threadviz.analysis.causes.reach import BLOCKS, GRID_SIZES, THREADS, Coverage, Limit, Reach
from threadviz.analysis.causes.rows import wrong_stride
from threadviz.analysis.causes.short_launches import shortfall_hint, shortfalls
from threadviz.analysis.result import ArrayResult
from threadviz.analysis.wording import words
from threadviz.model.marks import Mark


@ruling
def unread_by_slip(context: HintContext, array: ArrayResult) -> str:
    """The hint for an input that is read in part, if the pattern shows a slip."""
    if not context.made("write", "atomic"):  # the launch only looks, perhaps to print a few elements
        return ""
    reads = Coverage(context, array, Mark.READ)
    plain = [each for each in reads.reaches if each.is_linear and each.is_plainly_guarded and not each.is_offset]
    rules = (_short_loop, _uneven_shares, _same_elements, _same_row, _overlapping_blocks, _overlapping_rows)
    return (
        overflow_leaves(reads)
        or first_hint(rule(reads, reach) for rule in rules for reach in plain)
        or _too_few_threads(reads)
        or first_hint(_unguarded_grid(reads, reach) for reach in plain)
    )


def _has_own_results(context: HintContext, atoms: set[Atom]) -> bool:
    """Whether each value of these atoms stores results of its own. The output then sets how many values there are."""
    for access in context.made("write"):
        store = Reach(context, access)
        if store.index.follows("data"):
            continue
        may_count_trips = bool(access.loops) and not store.is_linear
        if all(
            atom in access.uses or store.stride(atom) or (atom.kind == "loop" and may_count_trips) for atom in atoms
        ):
            return True
    return False


def _atoms_along(reach: Reach, axis: int) -> set[Atom]:
    return {THREADS[axis], BLOCKS[axis]} & reach.access.uses


def _ends_at(reads: Coverage, reach: Reach, limit: Limit) -> bool:
    """Whether reading goes on right up to the limit, and for no other reason stops there."""
    element = reads.left_out(reach, limit)
    return element is not None and reads.has(element - 1)


def _is_an_argument(reads: Coverage, reach: Reach, limit: Limit) -> bool:
    """Whether an argument equals the length that was read. That is then probably the size that was meant."""
    return any(limit.length // unit in reads.context.recording.scalars for unit in reach.units(limit))


# Too few threads


def _too_few_threads(reads: Coverage) -> str:
    """The hint for a guard that is ready for more threads than the launch has."""
    for shortfall in shortfalls(reads):
        atoms = _atoms_along(shortfall.reach, shortfall.axis) | {THREADS[shortfall.axis]}
        if not shortfall.reach.is_offset and not _has_own_results(reads.context, atoms):
            return shortfall_hint(reads, shortfall)
    return ""


def _unguarded_grid(reads: Coverage, reach: Reach) -> str:
    """The hint for a grid of `size // block` whose blocks all add to the same results."""
    context = reads.context
    for limit in reach.launch_limits():
        if limit.outermost not in BLOCKS or limit.count == 1:
            continue
        axis = BLOCKS.index(limit.outermost)
        by_thread, rest = reach.stride(THREADS[axis]), reach.room(limit) - limit.length
        if by_thread * context.launch.block[axis] != limit.stride or not by_thread < rest < limit.stride:
            continue
        meant = _is_an_argument(reads, reach, limit) or _has_own_results(context, {limit.outermost})
        if not meant and _ends_at(reads, reach, limit):
            return (
                f"The grid is rounded down: it has {limit.length // by_thread:,} threads along {AXES[axis]}, and "
                f"`{reads.array.name}` needs {reach.room(limit) // by_thread:,}. "
                f"Round it up, to {limit.count + 1:,} blocks, and add a guard."
            )
    return ""


# A division that drops its remainder


def _short_loop(reads: Coverage, reach: Reach) -> str:
    """The hint for a loop, or a guard, that takes whole tiles and leaves out the partial one."""
    context = reads.context
    for limit in reach.guard_limits():
        assert limit.guard is not None
        if limit.stride == 1 or not (found := _length_to_cover(context, reach, limit)):
            continue
        if _has_own_results(context, limit.unit.atoms) or not _ends_at(reads, reach, limit):
            continue
        length, tile = found
        is_loop = limit.outermost.kind == "loop"
        subject = f"The {'loop' if is_loop else 'guard'} on {context.kernel.where(limit.guard.span)}"
        covers = f"{words.counted(limit.count, 'tile')} of {tile:,}, which is {limit.count * tile:,} of {length:,}"
        if limit.count < length // tile:
            return (
                f"{subject} stops early: it covers {covers}. It takes {-(-length // tile):,} tiles to cover them all."
            )
        if not _is_tile_of_threads(context, reach, limit):
            return (
                f"{subject} is rounded down: it takes {tile:,} at a time, and so covers {limit.count * tile:,} of "
                f"{length:,}. Do the rest one by one."
            )
        rounded_up = f"`({length} + {tile - 1}) {'//' if context.python else '/'} {tile}` = {limit.count + 1:,}"
        guard = "" if reach.looser_limit(limit) else ", and guard the reads"
        return (
            f"{subject} is rounded down, and leaves out the last, partial tile: it covers {covers}. "
            f"Round it up, to {rounded_up}{guard}."
        )
    return ""


def _is_tile_of_threads(context: HintContext, reach: Reach, limit: Limit) -> bool:
    """Whether each step takes as many elements, or rows, as a block has threads along one axis."""
    sides = zip(THREADS, context.launch.block, strict=True)
    return any(side > 1 and reach.stride(thread) * side == limit.stride for thread, side in sides)


def _length_to_cover(context: HintContext, reach: Reach, limit: Limit) -> tuple[int, int] | None:
    """The length that a limit on tiles falls short of, and that of a tile. Both count elements, or both rows."""
    assert limit.guard is not None
    is_loop, room = limit.outermost.kind == "loop" and len(limit.unit.terms) == 1, reach.room(limit)
    looser = reach.looser_limit(limit)
    if is_loop and looser and looser.stride < limit.stride and looser.length <= room:
        return looser.count, limit.stride // looser.stride
    sizes, units = reach.sizes(limit.guard.excess.uses), sorted(reach.units(limit) - {limit.stride}, reverse=True)
    if any(size * unit == limit.length for size in sizes for unit in units):
        return None
    for unit in units:
        for size in sizes:
            if 0 < size * unit - limit.length < limit.stride and size * unit <= room:
                return size, limit.stride // unit
    # The number of tiles is a constant, or the host worked it out. One spare element is more likely padding.
    if is_loop and units and _is_tile_of_threads(context, reach, limit):
        unit = units[0]
        if unit < room - limit.length < limit.stride and limit.length // unit not in context.recording.scalars:
            return room // unit, limit.stride // unit
    return None


def _uneven_shares(reads: Coverage, reach: Reach) -> str:
    """The hint for `share = n // threads`, where no thread takes the remainder."""
    context = reads.context
    for limit in reach.launch_limits():
        axis = AXES.index(limit.outermost.axis)
        takers, atoms = limit.count, {limit.outermost}
        if limit.outermost in BLOCKS and reach.stride(THREADS[axis]) > 1:
            takers, atoms = takers * context.launch.block[axis], {limit.outermost, THREADS[axis]}
        share, sizes = limit.length // takers, reach.sizes(reach.index.uses)
        divisor = built_in_atom("gridDim" if limit.outermost in BLOCKS else "blockDim", AXES[axis])
        by_launch = divisor in reach.index.uses and (limit.outermost in BLOCKS or not reach.stride(BLOCKS[axis]))
        if share < 2 or (not by_launch and _has_own_results(context, atoms)):
            continue
        if share in sizes and reach.access.loops and not _is_an_argument(reads, reach, limit):
            sizes.add(reach.room(limit))  # the host did the division
        for size in sizes:
            if 0 < size - limit.length < takers and size <= reach.room(limit) and _ends_at(reads, reach, limit):
                taker = "block" if atoms <= set(BLOCKS) else "thread"
                return (
                    f"Each {taker}'s share is rounded down: {words.counted(takers, taker)} take {share:,} each, which "
                    f"is {limit.length:,} of {size:,}. Round it up, and stop at the end of `{reads.array.name}`."
                )
    return ""


# Blocks, or trips, that read the same elements


def _same_elements(reads: Coverage, reach: Reach) -> str:
    """The hint for a `threadIdx` without the offset of its block or its tile, in an array that has room for all."""
    context = reads.context
    for limit in reach.launch_limits():
        if limit.outermost not in THREADS or limit.count == 1 or reads.left_out(reach, limit) is None:
            continue
        axis, pieces = THREADS.index(limit.outermost), -(-reach.room(limit) // limit.length)
        thread = context.builtin("threadIdx", axis)
        name, blocks = reach.name(limit.unit) or thread, context.launch.grid[axis]
        if blocks > 1 and BLOCKS[axis] not in reach.access.uses and not reach.failing({BLOCKS[axis]: 1}):
            whole = global_index(context.launch, axis)
            lengths = [1 - guard.excess.constant for guard in reach.guards if guard.excess.multiple_of(whole) == 1]
            is_guarded_for_it = any(length * limit.stride == reach.room(limit) for length in lengths)
            if pieces == blocks or is_guarded_for_it or reach.access.uses & GRID_SIZES:
                return (
                    f"Every block reads the same elements: `{name}` starts from 0 in every block. "
                    f"Use the global index, `{reach.name(whole) or context.full_index(axis)}`."
                )
        for guard in reach.guards:
            trips = [atom for atom in guard.excess.atoms if atom.kind == "loop" and not reach.stride(atom)]
            if len(trips) == 1 and guard.excess.atoms == set(trips) and pieces > 1:
                last, past = (reach.failing({trips[0]: trip}) for trip in (pieces - 1, pieces))
                if past and not last:
                    return (
                        f"Every trip of the loop on {context.kernel.where(guard.span)} reads the same tile. "
                        f"Add the tile's offset to `{name}`."
                    )
    return ""


def _same_row(reads: Coverage, reach: Reach) -> str:
    """The hint for a flat array that has a row for each result, where all results are made from the first row."""
    context, array = reads.context, reads.array
    if len(array.shape) > 1 or reads.count == 1 or array.size % reads.count or not reach.access.loops:
        return ""
    if any(access.uses & set(BLOCKS) for access in context.made("read") if access.view not in _outputs(context)):
        return ""
    rows = array.size // reads.count
    for access in context.made("write"):
        store = Reach(context, access)
        by_block = access.uses & set(BLOCKS) and not any(atom.kind == "loop" for atom in store.index.atoms)
        if by_block and store.is_linear and access.view and access.view.size == rows and reads.is_prefix:
            return (
                f"All {rows:,} results are made from the same {reads.count:,} elements, since no `blockIdx` goes into "
                f"`{reach.access.site.text}`. Add the offset of the row."
            )
    return ""


def _outputs(context: HintContext) -> set[object]:
    return {access.view for access in context.made("write", "atomic")}


def _overlapping_blocks(reads: Coverage, reach: Reach) -> str:
    """The hint for blocks that move on by less than their threads, in an array that has an element for each thread."""
    context, launch = reads.context, reads.context.launch
    if hint := grid_for_block(context, reach.access):
        return hint
    for axis, (thread, block) in enumerate(zip(THREADS, BLOCKS, strict=True)):
        per_block = reach.stride(thread) * launch.block[axis]
        if (
            reach.stride(thread) == reach.stride(block) > 0
            and -(-reads.array.size // per_block) == launch.grid[axis] > 1
        ):
            return block_offset(context, reach.access)
    return ""


# A wrong stride


def _coordinates(context: HintContext, reach: Reach) -> Iterator[Limit]:
    """Limits that share no atom, such as a row's and a column's. Guards come before the launch."""
    free = reach.index.atoms
    guards = (limit for limit in reach.guard_limits() if limit.unit.atoms != free)
    for limit in [*sorted(guards, key=lambda each: (-len(each.unit.terms), each.count)), *reach.launch_limits()]:
        if limit.unit.atoms <= free:
            free = free - limit.unit.atoms
            yield limit


def _overlapping_rows(reads: Coverage, reach: Reach) -> str:
    """The hint for rows and columns that would fill a flat array exactly, but for a stride that is too short."""
    context = reads.context
    if len(reach.subscripts) > 1:
        return ""
    found = (limit for limit in _coordinates(context, reach) if limit.count > 1)
    limits = sorted(found, key=lambda limit: (limit.stride, limit.outermost.kind != "loop"))
    if not limits or limits[0].stride * math.prod(limit.count for limit in limits) != reads.array.size:
        return ""
    if hint := wrong_stride(context, reach.access):
        return hint
    width = limits[0].length
    for limit in limits[1:]:
        if limit.stride < width:
            name = reach.name(Polynomial(0, limit.unit.terms))
            step = f"each step of `{name}` moves the index by" if name else "the index moves from row to row by"
            return f"The row stride is wrong: a row has {width:,} elements, but {step} {limit.stride:,}."
        width *= limit.count
    return ""
