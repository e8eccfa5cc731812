"""A launch that has fewer threads than a guard is ready for, whatever the form of the index."""

from collections.abc import Iterator
from typing import NamedTuple

from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.coverage.holes import too_small_launch
from threadviz.analysis.causes.launch.launch_causes import along, launch_cause, short_grid, small_final_pass
from threadviz.analysis.causes.reach import BLOCKS, GRID_SIZES, Coverage, Limit, Reach, factor_of
from threadviz.analysis.causes.sizes import size_named
from threadviz.analysis.causes.symbolic.index_terms import IndexTerm, global_index, guarded
from threadviz.analysis.causes.symbolic.polynomials import AXES
from threadviz.model.cause import Cause
from threadviz.model.remedies.launches import Cover, Size


class Shortfall(NamedTuple):
    """An access that the launch stops before its guard does."""

    reach: Reach
    launched: Limit
    guarded: Limit

    @property
    def axis(self) -> int:
        return AXES.index(self.launched.outermost.axis)


def shortfalls(coverage: Coverage) -> Iterator[Shortfall]:
    """The accesses with which one more block, or one more thread in each, would touch an element that none did."""
    for reach in coverage.reaches:
        if not reach.is_plainly_guarded:
            continue
        if not reach.is_linear:
            yield from _in_proportion(coverage, reach)
            continue
        for limit in reach.launch_limits():
            if (looser := reach.looser_limit(limit)) and coverage.left_out(reach, limit) is not None:
                yield Shortfall(reach, limit, looser)


def _in_proportion(coverage: Coverage, reach: Reach) -> Iterator[Shortfall]:
    """For an index such as `a[i / w][i % w]`, where the launch has the same part of the guard's range and the array."""
    launch = coverage.context.launch
    for axis, block in enumerate(BLOCKS):
        if block not in reach.access.uses or reach.access.uses & GRID_SIZES:
            continue
        term = guarded(IndexTerm(global_index(launch, axis), 1), tuple(reach.guards))
        threads = launch.grid[axis] * launch.block[axis]
        if term.ceiling and coverage.count * term.allowed == threads * coverage.array.size:
            launched = Limit(
                term.unit.where(lambda atoms, _: atoms[0] in BLOCKS), launch.grid[axis], launch.block[axis]
            )
            yield Shortfall(reach, launched, Limit(term.unit, int(term.allowed), 1, term.ceiling))


def shortfall_cause(coverage: Coverage, shortfall: Shortfall) -> Cause | None:
    """Says how far the launch gets, how far it should, and with what grid or block it would."""
    context = coverage.context
    simple = too_small_launch(context, coverage.array.view, coverage.count, *coverage.ops)
    return simple or _cause(context, shortfall, coverage.array.size)


def _cause(context: HintContext, shortfall: Shortfall, size: int) -> Cause | None:
    reach, launched, limit = shortfall
    atom, axis = launched.outermost, shortfall.axis
    step = factor_of(limit.unit, atom)
    wanted = min(reach.places(limit), -(-size // limit.stride))
    if reach.places(limit) == limit.count and (name := reach.name(limit.unit)):
        gets = f"`{name}` stops at {launched.count * step - 1:,}, and should reach {wanted - 1:,}"
    else:
        gets = f"it reaches only {launched.count * step:,} of the {wanted:,} places that the guard allows"
    if atom in BLOCKS:
        cover = Cover(size_named(context, reach.access, wanted, limit.guard), step, launched.count)
        return short_grid(context, along(context, axis, cover), gets) if cover.is_short else None
    if cause := small_final_pass(context, Cover(Size(wanted), launched.count * step, 1), gets):
        return cause
    if BLOCKS[axis] in reach.access.uses:
        advice = "Let each thread loop, in steps of the block's size."
    else:
        advice = f"Use more blocks, and index with `{context.full_index(axis)}`."
    return launch_cause(context, "small-block", "The block is too small", gets, advice)
