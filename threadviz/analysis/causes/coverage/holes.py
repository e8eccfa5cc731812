"""Why a launch does not reach all of an array. Each rule gives its cause, or None where it does not apply."""

import math
from collections.abc import Iterator

from threadviz.analysis.causes.context import HintContext, advice, first_cause
from threadviz.analysis.causes.indexing.offsets import block_offset, grid_for_block, swapped_launch
from threadviz.analysis.causes.indexing.rows import spill, swapped, wrong_stride
from threadviz.analysis.causes.launch.launch_causes import launch_cause, short_grid, small_block, swapped_grid_and_block
from threadviz.analysis.causes.launch.launches import (
    Candidate,
    depends_on_block,
    launched_terms,
    sized_for,
    usual_block,
)
from threadviz.analysis.causes.launch.tiled_outputs import whole_tiles_left
from threadviz.analysis.causes.sizes import size_named
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.index_terms import IndexTerm, nested_terms, plainly_guarded, split
from threadviz.analysis.causes.symbolic.polynomials import AXES
from threadviz.analysis.causes.tight_guards import tight_guard, too_tight
from threadviz.backends.placed_array import PlacedArray
from threadviz.model.cause import Cause, Remedy
from threadviz.model.kernel import Operation
from threadviz.model.launch import Dim3, rank
from threadviz.model.remedies.launches import AddAxes, Cover, Covers, EnlargeGrid, ResizeBlock, Size


def _short_terms(terms: list[IndexTerm]) -> list[IndexTerm]:
    """The terms to which the launch gives fewer values than the kernel is ready for, x first."""
    return [term for term in launched_terms(terms) if term.launched < term.wanted]


def _too_few_threads(context: HintContext, access: SymbolicAccess, all_terms: list[IndexTerm]) -> Cause | None:
    """The cause of an index that has a short term."""
    launch, terms, term = context.launch, launched_terms(all_terms), _short_terms(all_terms)[0]
    name = context.term_name(access, term)
    effect = f"`{name}` is always 0" if term.launched == 1 else f"`{name}` stops at {term.launched - 1:,}"
    effect += f", and should reach {term.wanted - 1:,}"
    if cause := swapped_launch(context, access):
        return cause
    if term.kind == "thread" and (cause := block_offset(context, access)):
        return cause
    if sized_for(launch, terms) == Candidate(grid=launch.block, block=launch.grid):
        return swapped_grid_and_block(context, effect)

    needed_axes, given_axes = max(each.axis for each in terms) + 1, max(rank(launch.grid), rank(launch.block))
    absent_axis = term.axis > 0 and launch.block[term.axis] * launch.grid[term.axis] == 1
    if len(terms) > 1 and absent_axis and given_axes < needed_axes:
        slip = f"The kernel is {needed_axes}D and the launch is {given_axes}D"
        cure, remedies = f"Give it threads along {AXES[term.axis]}.", _more_axes(context, access, terms)
        return launch_cause(context, "missing-axis", slip, effect, cure, *remedies)
    if term.kind == "thread":
        return small_block(context, term.axis, _length(context, access, term), effect)
    fits = all(each.kind != "global" or each.ceiling or each.wanted % launch.block[each.axis] == 0 for each in terms)
    return short_grid(context, _covers(context, access, terms, launch.block), effect, needs_guard=not fits)


def _length(context: HintContext, access: SymbolicAccess, term: IndexTerm) -> Size:
    return size_named(context, access, term.wanted, term.ceiling if term.allowed == term.wanted else None)


def _covers(context: HintContext, access: SymbolicAccess, terms: list[IndexTerm], block: Dim3) -> Covers:
    """What the grid has to cover along each axis, with blocks of this size."""
    grid = context.launch.grid
    covers = {
        term.axis: Cover(
            _length(context, access, term), block[term.axis] if term.kind == "global" else 1, grid[term.axis]
        )
        for term in terms
        if term.kind != "thread"
    }
    return tuple(covers.get(axis) for axis in range(max(covers, default=-1) + 1))


def _more_axes(context: HintContext, access: SymbolicAccess, terms: list[IndexTerm]) -> list[Remedy]:
    """The launch that has all the axes of these terms. Threads that work together may need a block of their own."""
    kernel, block = context.kernel.name, context.launch.block
    kinds, axes = {term.kind for term in terms}, [term.axis for term in terms]
    if kinds == {"thread"}:
        sides = {term.axis: _length(context, access, term) for term in terms}
        return [ResizeBlock(kernel, block, tuple(sides.get(axis, Size(1)) for axis in range(max(axes) + 1)))]
    if kinds == {"global"} and axes == list(range(len(axes))) and not depends_on_block(context.kernel):
        return [AddAxes(kernel, _covers(context, access, terms, usual_block(len(axes))))]
    if all(term.kind != "thread" for term in _short_terms(terms)):
        return [EnlargeGrid(kernel, _covers(context, access, terms, block))]
    return []


def _places_reached(term: IndexTerm) -> float:
    """How many of the places that a term has room for lie in its range."""
    first, last = max(term.low + term.shift, 0), min(term.high + term.shift, term.room - 1)
    return max(last - first + 1, 0)


def _explaining_accesses(
    context: HintContext, view: PlacedArray, reached: int, *ops: Operation
) -> Iterator[tuple[SymbolicAccess, list[IndexTerm]]]:
    """The accesses, with their terms, whose ranges give exactly the number of elements that the run reached."""
    for access in context.used(view, *ops):
        terms = nested_terms(access, context.launch)
        if not terms or not plainly_guarded(access, terms) or any(term.unbounded for term in terms):
            continue
        places, room = math.prod(map(_places_reached, terms)), math.prod(term.room for term in terms)
        if places * view.size == reached * room:
            yield access, terms


@advice
def short_launch(context: HintContext, view: PlacedArray, reached: int, *ops: Operation) -> Cause | None:
    """The cause of a guard on the global index that is ready for more threads than the launch has.

    That is seldom meant, so the cause also suits a finding that is only a note.
    """
    for access, terms in _explaining_accesses(context, view, reached, *ops):
        short = _short_terms(terms)
        if short and all(term.kind == "global" and term.ceiling for term in short):
            return _too_few_threads(context, access, terms)
    return None


@advice
def too_small_launch(context: HintContext, view: PlacedArray, reached: int, *ops: Operation) -> Cause | None:
    """The cause of an index of plain rows and columns, where the launch is already known to fall short."""
    for access, terms in _explaining_accesses(context, view, reached, *ops):
        if _short_terms(terms):
            return swapped(context, access) or _too_few_threads(context, access, terms)
    return None


def _skipping(context: HintContext, access: SymbolicAccess) -> Cause | None:
    """The cause of a flat index that moves in steps of more than 1."""
    terms = split(access.subscripts[0], access.guards, context.launch) if len(access.subscripts) == 1 else []
    if len(terms) == 1 and terms[0].stride > 1 and (name := context.term_name(access, terms[0])):
        statement = (
            f"On {context.kernel.where(access.site.span)}, each step of `{name}` moves the index by "
            f"{terms[0].stride:,}, and nothing stores to the elements between."
        )
        return Cause("skipped-elements", (access.site.span,), statement)
    return None


@advice
def unreached(context: HintContext, view: PlacedArray, reached: int, *ops: Operation) -> Cause | None:
    """The cause of an array of which these operations reached only `reached` elements."""
    accesses = context.used(view, *ops)
    if cause := first_cause(grid_for_block(context, access) or spill(context, access) for access in accesses):
        return cause
    if cause := tight_guard(context, accesses):
        return cause
    for access, terms in _explaining_accesses(context, view, reached, *ops):
        if cause := swapped(context, access):
            return cause
        if short := _short_terms(terms):
            # With `a[i + 4]`, threads enough for the whole array would run over its end.
            overruns = any(term.shift > 0 and term.wanted + term.shift > term.room for term in short)
            return None if overruns else _too_few_threads(context, access, terms)
        return too_tight(context, access, terms)
    if len(accesses) != 1:
        return None
    (access,) = accesses
    return block_offset(context, access) or whole_tiles_left(context, access, reached) or _skipping(context, access)


@advice
def row_width(context: HintContext, view: PlacedArray) -> int | None:
    """The width of a flat array that the kernel indexes as `y * width + x`, if all its accesses agree on one."""
    widths = set()
    for access in context.used(view):
        terms = nested_terms(access, context.launch)
        if [term.kind for term in terms] == ["global", "global"]:
            _column, row = terms
            widths.add(row.stride)
    return widths.pop() if len(widths) == 1 else None


@advice
def misread(context: HintContext) -> Cause | None:
    """The cause of wrong values that come from a wrong stride in a read, which leaves no other fault."""
    reads = (access for view in context.recording.views.values() for access in context.used(view, "read"))
    return first_cause(wrong_stride(context, access) for access in reads)
