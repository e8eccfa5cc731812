"""A division that drops its remainder: whole tiles without the partial one, or equal shares without the rest.

Each rule gives its cause, or None where it does not apply.
"""

from typing import NamedTuple

from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.launch.launch_causes import rounded_up
from threadviz.analysis.causes.reach import BLOCKS, GRID_SIZES, THREADS, Coverage, Limit, Reach
from threadviz.analysis.causes.sizes import constant_named, size_named
from threadviz.analysis.causes.symbolic.polynomials import AXES, Polynomial, built_in_atom
from threadviz.analysis.wording import words
from threadviz.model.cause import Cause
from threadviz.model.marks import Mark
from threadviz.model.remedies.launches import Cover
from threadviz.model.remedies.loops import CoverWithLoop, RoundShareUp

_SPLITS = ("//", "quotient", "%", "remainder_of", ">>", "shift_right", "&")
_PAIR = 2  # a kernel that swaps or sorts pairs rightly leaves an odd element where it is


class _Tiling(NamedTuple):
    """A length that is to be covered, and that of a tile. Both count elements, or both count rows."""

    length: int
    tile: int


def dropped_remainder(coverage: Coverage, reach: Reach) -> Cause | None:
    """The cause of either sort of remainder."""
    return _partial_tile(coverage, reach) or _uneven_shares(coverage, reach)


def partial_tile_of_flat_block(coverage: Coverage, reach: Reach) -> Cause | None:
    """The same for tiles whose rows and columns are `threadIdx.x / side` and `threadIdx.x % side`."""
    context, thread = coverage.context, Polynomial.of(THREADS[0])
    operations = context.kernel_accesses.operations.items()
    sides = frozenset(
        atom for atom, (op, left, right) in operations if op in _SPLITS and left == thread and not right.terms
    )
    if not sides & reach.index.atoms or coverage.origin[THREADS[0]]:  # a point takes them to be 0, as in thread 0
        return None
    flat = Reach(context, reach.access, sides)
    return _partial_tile(coverage, flat) if flat.is_regular else None


def _partial_tile(coverage: Coverage, reach: Reach) -> Cause | None:
    """The cause of a loop, or a guard, that takes only whole tiles."""
    for limit in reach.guard_limits():
        tiling = _tiling(coverage.context, reach, limit) if limit.stride > 1 else None
        if not tiling or (coverage.mark == Mark.WRITTEN and tiling.tile == _PAIR):
            continue
        if not coverage.is_sized_by_output(limit.unit.atoms) and coverage.ends_at(reach, limit):
            return _tile_cause(coverage.context, reach, limit, tiling)
    return None


def _tiling(context: HintContext, reach: Reach, limit: Limit) -> _Tiling | None:
    """What a limit on tiles falls short of: a looser guard, the size that it was worked out from, or else the array."""
    assert limit.guard is not None
    is_loop = limit.outermost.kind == "loop" and len(limit.unit.terms) == 1
    room, looser = reach.room(limit), reach.looser_limit(limit)
    if is_loop and looser and looser.stride < limit.stride and looser.length <= room:
        return _Tiling(looser.count, limit.stride // looser.stride)
    sizes, units = reach.sizes(limit.guard.excess.uses), sorted(reach.units(limit) - {limit.stride}, reverse=True)
    if any(size * unit == limit.length for size in sizes for unit in units):
        return None
    for unit in units:
        for size in sizes:
            if 0 < size * unit - limit.length < limit.stride and size * unit <= room:
                return _Tiling(size, limit.stride // unit)
    # The number of tiles is a constant, or the host worked it out. One spare element is more likely padding.
    if is_loop and _is_tile_of_threads(context, reach, limit):
        unit = units[0]
        if unit < room - limit.length < limit.stride and limit.length // unit not in context.recording.scalars:
            return _Tiling(room // unit, limit.stride // unit)
    return None


def _is_tile_of_threads(context: HintContext, reach: Reach, limit: Limit) -> bool:
    """Whether each step takes as many elements, or rows, as a block has threads along one axis."""
    sides = zip(THREADS, context.launch.block, strict=True)
    return any(side > 1 and reach.stride(thread) * side == limit.stride for thread, side in sides)


def _tile_cause(context: HintContext, reach: Reach, limit: Limit, tiling: _Tiling) -> Cause:
    assert limit.guard is not None
    length, tile = tiling
    subject = f"The {'loop' if limit.outermost.kind == 'loop' else 'guard'} on {context.kernel.where(limit.guard.span)}"
    covered = f"{limit.count * tile:,} of {length:,}"
    tiles = f"it covers {words.counted(limit.count, 'tile')} of {tile:,}, which is {covered}"
    places, looser = (limit.guard.span,), reach.looser_limit(limit)
    size = size_named(context, reach.access, length, limit.guard)
    if looser and not size.code:  # the loop was counted from something else
        size = size_named(context, reach.access, length, looser.guard)
    cover = Cover(size, tile, limit.count)
    trips = rounded_up(context, cover, constant_named(context, reach.access, tile).code)
    remedies = (CoverWithLoop(limit.guard.span, cover, trips),) if limit.outermost.kind == "loop" else ()
    counts_blocks = limit.guard.excess.uses & GRID_SIZES and not limit.guard.excess.follows("parameter")
    if not cover.is_rounded_down or counts_blocks:
        advice = f"It takes `{trips}` = {cover.needed:,} tiles to cover them all."
        return Cause("short-loop", places, f"{subject} stops early: {tiles}.", advice, remedies)
    has_inner_loop = reach.access.loops[-1:] != places or len(reach.access.loops) > 1
    if not (_is_tile_of_threads(context, reach, limit) or (remedies and (has_inner_loop or looser))):
        statement = f"{subject} is rounded down: it takes {tile:,} at a time, and covers {covered}."
        return Cause("short-loop", places, statement, "Do the rest one by one.")
    guard = "" if looser else ", and add a guard"
    statement = f"{subject} is rounded down, and leaves out the last, partial tile: {tiles}."
    advice = f"Round it up, to `{trips}` = {cover.needed:,}{guard}."
    return Cause("short-loop", places, statement, advice, remedies)


def _uneven_shares(coverage: Coverage, reach: Reach) -> Cause | None:
    """The cause of `share = n // threads`, where no thread takes the rest."""
    for limit in reach.launch_limits():
        axis = AXES.index(limit.outermost.axis)
        takers, atoms = limit.count, {limit.outermost}
        if limit.outermost in BLOCKS and reach.stride(THREADS[axis]) > 1:
            takers, atoms = takers * coverage.context.launch.block[axis], {limit.outermost, THREADS[axis]}
        share, sizes = limit.length // takers, reach.sizes(reach.index.uses)
        is_tile = not reach.access.loops and atoms <= set(BLOCKS)  # a size may give that share by chance
        if share <= 1 or (not _divides_by_launch(reach, limit) and (is_tile or coverage.is_sized_by_output(atoms))):
            continue
        if share in sizes and reach.access.loops and not coverage.is_an_argument(reach, limit):
            sizes.add(reach.room(limit))  # the host did the division
        for size in sizes:
            if 0 < size - limit.length < takers and size <= reach.room(limit) and coverage.ends_at(reach, limit):
                return _share_cause(
                    coverage.context, reach, "block" if atoms <= set(BLOCKS) else "thread", takers, size
                )
    return None


def _share_cause(context: HintContext, reach: Reach, taker: str, takers: int, size: int) -> Cause:
    span, share = next(iter(reach.access.loops), reach.access.site.span), size // takers
    statement = (
        f"Each {taker}'s share is rounded down ({context.kernel.where(span)}): {words.counted(takers, taker)} take "
        f"{share:,} each, which is {takers * share:,} of {size:,}."
    )
    advice = "Round it up, and stop at the end of the data."
    return Cause("uneven-shares", (span,), statement, advice, (RoundShareUp(reach.access.site.span),))


def _divides_by_launch(reach: Reach, limit: Limit) -> bool:
    """Whether the index is worked out from the number of blocks or threads that take a share."""
    letter = limit.outermost.axis
    if limit.outermost in BLOCKS:
        return built_in_atom("gridDim", letter) in reach.index.uses
    return built_in_atom("blockDim", letter) in reach.index.uses and not reach.stride(built_in_atom("blockIdx", letter))
