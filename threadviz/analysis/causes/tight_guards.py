"""Guards that keep threads from work that is theirs. Each rule gives None where it does not apply."""

from collections.abc import Sequence

from threadviz.analysis.causes.bounds.survey import End, Survey, ends_of
from threadviz.analysis.causes.bounds.written import as_it_holds, guard_words, quoted
from threadviz.analysis.causes.bounds.wrong_guards import farthest, wrong_limit
from threadviz.analysis.causes.context import HintContext, first_cause, ruling
from threadviz.analysis.causes.guards import faulty_guard, survey_of
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.index_terms import IndexTerm
from threadviz.backends.placed_array import PlacedArray
from threadviz.model.cause import Cause
from threadviz.model.kernel import Operation, Space
from threadviz.model.remedies.guarding import CorrectTests


def tight_guard(context: HintContext, accesses: Sequence[SymbolicAccess]) -> Cause | None:
    """A guard or a loop with a wrong limit, which keeps these accesses from one end of their array."""
    survey, guards = survey_of(context), {guard for access in accesses for guard in access.guards}
    beside = [access for access in survey.accesses if access not in accesses and guards.intersection(access.guards)]
    loads = [access for access in beside if access.array.space == Space.GLOBAL and access.site.op == "read"]
    if survey.leaves_a_border and (cause := first_cause(faulty_guard(context, access) for access in loads)):
        return cause  # the border is meant, and it is the side that has none that is wrong
    ends = ends_of(each for access in (*accesses, *loads) for each in survey.coordinates(access))
    short = (end for end in ends if _falls_short(survey, end))
    return first_cause(wrong_limit(survey, end) or _skips_the_first(survey, end) for end in short)


@ruling
def certainly_tight(context: HintContext, view: PlacedArray, *ops: Operation) -> Cause | None:
    """A wrong extent that the kernel itself contradicts. What it leaves out is then no padding, and no spare room."""
    survey = survey_of(context)
    ends = (End(each, above=True) for access in context.used(view, *ops) for each in survey.coordinates(access))
    short = (end for end in ends if end.overshoot < -1 and _is_contradicted(survey, end) and _falls_short(survey, end))
    return first_cause(wrong_limit(survey, end) for end in short)


def _is_contradicted(survey: Survey, end: End) -> bool:
    guard, access = end.guard, end.coordinate.access
    if not (guard and access.view):
        return False
    limit, sizes = 1 - guard.excess.constant, survey.context.kernel_accesses.sizes
    sources = [atom for atom in guard.excess.uses if sizes.get(atom) == limit]
    is_other_axis = limit in access.extents and any(atom.text.startswith("extent") for atom in sources)
    loops = (each for each in access.guards if each != guard and each.excess.atoms & end.excess.atoms)
    is_looped_over = any(sizes.get(atom) == end.coordinate.room for each in loops for atom in each.excess.uses)
    return bool(sources) and (is_other_axis or survey.is_tested(end) or is_looped_over)


def _falls_short(survey: Survey, end: End) -> bool:
    """Whether a guard keeps every access under it from an end, and no other gets there."""
    if not end.guard or farthest(survey, end.guard, end).overshoot >= 0:
        return False
    alike = (each for each in survey.along(end.coordinate) if each.stores == end.coordinate.stores)
    return all(End(each, end.above).overshoot < 0 for each in alike)


def _skips_the_first(survey: Survey, end: End) -> Cause | None:
    """`i > 0` for `i >= 0`, in a kernel that has no use for a border."""
    guard, context = end.guard, survey.context
    if end.above or not guard or end.overshoot != -1 or not (test := quoted(context, guard)):
        return None
    if as_it_holds(test, guard)[1:] != (">", "0") or End(end.coordinate, above=True).overshoot < 0:
        return None
    where, new = context.kernel.where(guard.span), test.comparison.off_by_one
    statement = f"Off by one: `{test.comparison}` on {where} leaves out 0, where the array starts."
    return Cause("off-by-one", (guard.span,), statement, f"Write `{new}`.", (CorrectTests(((test, new),), "changes"),))


def too_tight(context: HintContext, access: SymbolicAccess, terms: list[IndexTerm]) -> Cause | None:
    """A guard that keeps threads from one end of the array, where nothing tells what its limit should be."""
    survey = survey_of(context)
    if any(map(survey.border, survey.coordinates(access))):
        return None
    for term in terms:
        name = context.term_name(access, term)
        if name and term.ceiling and term.stopped_by_ceiling and 0 <= term.high < term.room - 1:
            statement = (
                f"The {guard_words(context, access, term.ceiling)} stops `{name}` at {term.high:,}, "
                f"and the array goes on to {term.room - 1:,}."
            )
            return Cause("tight-guard", (term.ceiling.span,), statement)
        if name and 0 < term.low < term.high:
            where = context.kernel.where(access.site.span)
            statement = f"`{name}` gets to {where} only from {term.low:,} on, and the array starts at 0."
            return Cause("tight-guard", (access.site.span,), statement)
    return None
