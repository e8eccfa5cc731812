"""Guards that are missing or too loose: this puts the rules of `bounds/` in order."""

from itertools import product
from weakref import WeakKeyDictionary, proxy

from threadviz.analysis.causes.bounds import wrong_guards
from threadviz.analysis.causes.bounds.clamps import missing_clamp
from threadviz.analysis.causes.bounds.counts import past_the_count
from threadviz.analysis.causes.bounds.missing_guards import missing_guards, needs_a_guard, sends_the_thread_away
from threadviz.analysis.causes.bounds.small_tiles import no_halo, too_many_threads
from threadviz.analysis.causes.bounds.survey import End, Survey, remembered
from threadviz.analysis.causes.context import HintContext, first_cause
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.conditions import Guard
from threadviz.analysis.causes.symbolic.polynomials import AXES
from threadviz.backends.placed_array import PlacedArray
from threadviz.model.cause import Cause
from threadviz.model.remedies.guarding import AddGuards, AddHalo, CorrectTests, EndRange, ExtendGuard, Rejoin
from threadviz.model.source import Span

# The first that applies wins, so those that name the smaller slip come first.
_RULES_BEFORE_A_NEW_GUARD = (
    wrong_guards.wrongly_joined,
    wrong_guards.off_by_one,
    missing_clamp,
    wrong_guards.too_loose,
    wrong_guards.wrong_limit,
    wrong_guards.wrong_variable,
    wrong_guards.incomplete,
)


_surveys: WeakKeyDictionary[HintContext, Survey] = WeakKeyDictionary()


def survey_of(context: HintContext) -> Survey:
    """One survey serves all the findings of a run, since the cause of each takes in the other accesses."""
    if context not in _surveys:
        _surveys[context] = Survey(proxy(context))  # or else the survey would keep its own key alive
    return _surveys[context]


def blames_a_guard(cause: Cause | None) -> bool:
    """Whether a cause is one that is given only where the index itself was found to go over all of its array."""
    remedies = (AddGuards, AddHalo, CorrectTests, EndRange, ExtendGuard, Rejoin)
    kinds = ("missing-guard", "missing-clamp", "wrong-variable-in-guard")
    if cause is None:
        return False
    return cause.kind in kinds or any(isinstance(each, remedies) for each in cause.remedies)


def _ends(survey: Survey, access: SymbolicAccess) -> list[End]:
    return [survey.as_the_kernel_guards(end) for end in survey.breaches(access)]


@remembered
def _wrong_guard(survey: Survey, end: End) -> Cause | None:
    return first_cause(rule(survey, end) for rule in _RULES_BEFORE_A_NEW_GUARD)


@remembered
def _wrong_guards(survey: Survey) -> list[tuple[End, Cause]]:
    ends = (end for access in survey.strays for end in _ends(survey, access))
    return [(end, cause) for end in ends if (cause := _wrong_guard(survey, end))]


@remembered
def _wrong_guard_around(survey: Survey, end: End) -> Cause | None:
    """A wrong guard that another access shows, and that would keep this one inside too if it were right."""
    spans = {guard.span for guard in end.coordinate.access.guards}
    return first_cause(
        cause
        for other, cause in _wrong_guards(survey)
        if cause.places[0] in spans and survey.overshoot(end, adding=[Guard(other.excess, cause.places[0])]) <= 0
    )


@remembered
def _unguarded(survey: Survey, access: SymbolicAccess) -> list[End]:
    if counted := past_the_count(survey, access):
        return [counted]
    ends = (end for end in _ends(survey, access) if not (_wrong_guard(survey, end) or _wrong_guard_around(survey, end)))
    return [end for end in ends if needs_a_guard(survey, end)]


def faulty_guard(context: HintContext, access: SymbolicAccess) -> Cause | None:
    """The guard that is missing or wrong, for an access that leaves its array or its row."""
    survey = survey_of(context)
    ends = _ends(survey, access)
    if cause := first_cause(no_halo(survey, end) or _wrong_guard(survey, end) for end in ends):
        return cause
    if cause := first_cause(_wrong_guard_around(survey, end) for end in ends):
        return cause
    if unguarded := _unguarded(survey, access):
        whole = any(sends_the_thread_away(survey, end) for end in unguarded)
        every = (end for each in dict.fromkeys([*survey.strays, access]) for end in _unguarded(survey, each))
        return missing_guards(survey, tuple(end for end in every if sends_the_thread_away(survey, end) == whole))
    return first_cause(too_many_threads(survey, end) for end in ends)


def spare_thread(context: HintContext, access: SymbolicAccess, thread: int) -> Cause | None:
    """The cause of another access, if that shows that the first thread to miss should not have got here at all."""
    survey, places = survey_of(context), dict(zip(("block", "thread"), context.launch.locate(thread), strict=True))

    def is_spare(end: End) -> bool:
        if end.leans or not (end.coordinate.is_global and all(atom.kind in places for atom in end.excess.atoms)):
            return False
        steps = (factor * places[atom.kind][AXES.index(atom.axis)] for (atom,), factor in end.excess.terms.items())
        return end.excess.constant + sum(steps) > 0

    around = (other for other in survey.strays if all(guard in access.guards for guard in other.guards))
    stores_first = sorted(around, key=lambda other: other.site.op == "read")
    return first_cause(
        faulty_guard(context, each) for each in stores_first if any(map(is_spare, survey.breaches(each)))
    )


def contradicted_limit(context: HintContext, access: SymbolicAccess) -> Cause | None:
    """A wrong limit, where another guard of the kernel has the right one. That rules out a slip in the index."""
    survey = survey_of(context)
    ends = (end for end in survey.breaches(access) if survey.is_tested(end))
    return first_cause(wrong_guards.wrong_limit(survey, end) for end in ends)


def overlapping_halves(context: HintContext, write: SymbolicAccess, read: SymbolicAccess) -> Cause | None:
    """The guard that lets one thread too many into a step of a reduction, for a store and a load that race."""
    return wrong_guards.halves_overlap(survey_of(context), write, read)


def halves_overlap_in(context: HintContext, view: PlacedArray) -> Cause | None:
    """The same slip, for an array that is read one cell past those that were filled."""
    pairs = product(context.used(view, "write"), context.used(view, "read"))
    return first_cause(overlapping_halves(context, write, read) for write, read in pairs)


def wrong_variable_at(context: HintContext, guard: Span) -> Cause | None:
    """The cause of the accesses that miss under a guard, if it is that the guard tests the wrong variable."""
    causes = (cause for _, cause in _wrong_guards(survey_of(context)))
    return first_cause(each for each in causes if each.kind == "wrong-variable-in-guard" and guard in each.places)


def half_guarded_value(context: HintContext, access: SymbolicAccess, axis: int, *, above: bool) -> Cause | None:
    """The slip in the test of an index that has no known range, such as a bin, and was seen to pass one end."""
    survey = survey_of(context)
    ends = [End(each, above) for each in survey.coordinates(access) if each.axis == axis]
    rules = wrong_guards.wrongly_joined, wrong_guards.incomplete
    return first_cause(rule(survey, end) for end in ends if len(ends) == 1 for rule in rules)


def vector_tail(context: HintContext, access: SymbolicAccess) -> Cause | None:
    """An access to several elements at once, such as a `float4`, whose last piece passes the end."""
    if len(access.subscripts) > 1:
        return None
    site, index, extent = access.site, access.subscripts[0], access.extents[0]
    members = [
        other.subscripts[0]
        for other in context.kernel_accesses.accesses
        if (other.site.span, other.site.text, other.site.op, other.view) == (site.span, site.text, site.op, access.view)
        if other.subscripts and other.subscripts[0].terms == index.terms
    ]
    width = len({member.constant for member in members})
    if width < 2 or extent % width == 0:
        return None
    name = context.name(access, min(members, key=lambda member: member.constant))
    guard = f"Guard `{name} + {width - 1} < {context.extent_name(access, 0)}`" if name else "Stop before the last piece"
    return Cause(
        "vector-tail",
        (site.span,),
        f"`{site.text}` on {context.kernel.where(site.span)} takes {width} elements at once, "
        f"and {extent:,} is no multiple of {width}.",
        f"{guard}, and do the rest one by one.",
    )
