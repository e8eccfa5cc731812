"""Why a launch does not reach all of an array. Each rule gives its hint, or "" where it does not apply."""

import math
from collections.abc import Iterator

from threadviz.analysis.causes.accesses import SymbolicAccess
from threadviz.analysis.causes.context import HintContext, advice, first_hint
from threadviz.analysis.causes.index_terms import IndexTerm, nested_terms, plainly_guarded, split
from threadviz.analysis.causes.launches import Candidate, launched_terms, sized_for, spelled
from threadviz.analysis.causes.offsets import block_offset, grid_for_block, swapped_launch
from threadviz.analysis.causes.polynomials import AXES
from threadviz.analysis.causes.rows import spill, swapped, wrong_stride
from threadviz.analysis.causes.tight_guards import too_tight
from threadviz.backends.placed_array import PlacedArray
from threadviz.model.kernel import Operation
from threadviz.model.launch import MAX_BLOCK_THREADS, Launch, rank, volume


def _short_terms(terms: list[IndexTerm]) -> list[IndexTerm]:
    """The terms to which the launch gives fewer values than the kernel is ready for, x first."""
    return [term for term in launched_terms(terms) if term.launched < term.wanted]


def _too_few_threads(context: HintContext, access: SymbolicAccess, all_terms: list[IndexTerm]) -> str:
    """The hint for an index that has a short term."""
    launch, terms, term = context.launch, launched_terms(all_terms), _short_terms(all_terms)[0]
    if hint := swapped_launch(context, access):
        return hint
    if term.kind == "thread" and (hint := block_offset(context, access)):
        return hint

    name, letter, enough = context.term_name(access, term), AXES[term.axis], sized_for(launch, terms)
    reach = f"`{name}` is always 0" if term.launched == 1 else f"`{name}` stops at {term.launched - 1:,}"
    reach += f", and should reach {term.wanted - 1:,}"
    if enough == Candidate(grid=launch.block, block=launch.grid):
        return f"The grid and the block are swapped: {reach}. The grid comes first."
    needed_axes, given_axes = max(each.axis for each in terms) + 1, max(rank(launch.grid), rank(launch.block))
    absent_axis = term.axis > 0 and launch.block[term.axis] * launch.grid[term.axis] == 1
    if len(terms) > 1 and absent_axis and given_axes < needed_axes:
        return f"The kernel is {needed_axes}D and the launch is {given_axes}D: {reach}. Give it threads along {letter}."
    if term.kind != "thread":
        return _too_few_blocks(context, terms, enough, reach)
    if volume(enough.block) <= MAX_BLOCK_THREADS:
        return f"The block is too small: {reach}. Give the block {term.wanted:,} threads along {letter}."
    return f"The block is too small: {reach}. Use more blocks, and index with `{context.full_index(term.axis)}`."


def _too_few_blocks(context: HintContext, terms: list[IndexTerm], enough: Candidate, reach: str) -> str:
    """The hint for a grid that is smaller than `enough`. `reach` says how far the first short term gets."""
    launch, short, blocks = context.launch, _short_terms(terms), spelled(enough.grid, enough.block)
    if len(short) == 1 and short[0].axis < 2 and _grid_is_transposed(launch, terms, enough):
        return f"x and y are swapped in the launch: {reach}. A grid names x first: use {blocks} blocks."
    fits = all(term.ceiling or term.wanted % enough.block[term.axis] == 0 for term in terms)
    guard = "" if fits else ", and add a guard"
    rounded_down = all(
        term.kind == "global" and launch.grid[term.axis] == term.wanted // launch.block[term.axis] for term in short
    )
    if not rounded_down:
        return f"The grid is too small: {reach}. Use {blocks} blocks{guard}."
    if len(short) == 1 and rank(enough.grid) == rank(enough.block) == 1:
        term, divide = short[0], "//" if context.python else "/"
        threads = launch.block[term.axis]
        blocks = f"`({term.wanted} + {threads - 1}) {divide} {threads}` = {enough.grid[term.axis]:,}"
    return f"The grid is rounded down: {reach}. Round it up, to {blocks} blocks{guard}."


def _grid_is_transposed(launch: Launch, terms: list[IndexTerm], enough: Candidate) -> bool:
    """Whether the grid's x was sized for what y must cover, and its y for what x must cover."""
    by_axis = {term.axis: term for term in terms if term.kind != "thread"}
    if 0 not in by_axis or 1 not in by_axis:
        return False
    x, y = by_axis[0], by_axis[1]
    covers_the_other = 0 <= x.launched - y.wanted < launch.block.x and 0 <= y.launched - x.wanted < launch.block.y
    return covers_the_other or (enough.grid.y, enough.grid.x) == (launch.grid.x, launch.grid.y)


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
def short_launch(context: HintContext, view: PlacedArray, reached: int, *ops: Operation) -> str:
    """The hint for a guard on the global index that is ready for more threads than the launch has.

    That is seldom meant, so the hint also suits a finding that is only a note.
    """
    for access, terms in _explaining_accesses(context, view, reached, *ops):
        short = _short_terms(terms)
        if short and all(term.kind == "global" and term.ceiling for term in short):
            return _too_few_threads(context, access, terms)
    return ""


@advice
def too_small_launch(context: HintContext, view: PlacedArray, reached: int, *ops: Operation) -> str:
    """The hint for an index of plain rows and columns, where the launch is already known to fall short."""
    for access, terms in _explaining_accesses(context, view, reached, *ops):
        if _short_terms(terms):
            return swapped(context, access) or _too_few_threads(context, access, terms)
    return ""


def _skipping(context: HintContext, access: SymbolicAccess) -> str:
    """The hint for a flat index that moves in steps of more than 1."""
    terms = split(access.subscripts[0], access.guards, context.launch) if len(access.subscripts) == 1 else []
    if len(terms) == 1 and terms[0].stride > 1 and (name := context.term_name(access, terms[0])):
        return (
            f"Each step of `{name}` moves the index by {terms[0].stride:,}, and nothing stores to the elements between."
        )
    return ""


@advice
def unreached(context: HintContext, view: PlacedArray, reached: int, *ops: Operation) -> str:
    """The hint for an array of which these operations reached only `reached` elements."""
    accesses = context.used(view, *ops)
    if hint := first_hint(grid_for_block(context, access) or spill(context, access) for access in accesses):
        return hint
    for access, terms in _explaining_accesses(context, view, reached, *ops):
        if hint := swapped(context, access):
            return hint
        if short := _short_terms(terms):
            # With `a[i + 4]`, threads enough for the whole array would run over its end.
            overruns = any(term.shift > 0 and term.wanted + term.shift > term.room for term in short)
            return "" if overruns else _too_few_threads(context, access, terms)
        return too_tight(context, access, terms)
    if len(accesses) != 1:
        return ""
    return block_offset(context, accesses[0]) or _skipping(context, accesses[0])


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
def misread(context: HintContext) -> str:
    """The hint for wrong values that come from a wrong stride in a read, which leaves no other fault."""
    reads = (access for view in context.recording.views.values() for access in context.used(view, "read"))
    return first_hint(wrong_stride(context, access) for access in reads)
