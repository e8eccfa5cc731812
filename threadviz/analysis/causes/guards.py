"""Guards that are missing or too loose: this puts the rules of `bounds/` in order."""

from functools import cached_property
from weakref import WeakKeyDictionary, proxy

from threadviz.analysis.causes.accesses import SymbolicAccess
from threadviz.analysis.causes.bounds import wrong_guards
from threadviz.analysis.causes.bounds.clamps import missing_clamp
from threadviz.analysis.causes.bounds.missing_guards import missing_guards, needs_a_guard, sends_the_thread_away
from threadviz.analysis.causes.bounds.small_tiles import no_halo, too_many_threads
from threadviz.analysis.causes.bounds.survey import End, Survey
from threadviz.analysis.causes.context import HintContext, first_cause
from threadviz.analysis.causes.polynomials import AXES
from threadviz.model.cause import Cause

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


class _Judge:
    """Judges each access once, since the cause of one finding takes in the other accesses that share its slip."""

    def __init__(self, context: HintContext) -> None:
        self.survey = Survey(context)
        self._wrong: dict[End, Cause | None] = {}

    def _ends(self, access: SymbolicAccess) -> list[End]:
        return [self.survey.as_the_kernel_guards(end) for end in self.survey.breaches(access)]

    def _wrong_guard(self, end: End) -> Cause | None:
        if end not in self._wrong:
            self._wrong[end] = first_cause(rule(self.survey, end) for rule in _RULES_BEFORE_A_NEW_GUARD)
        return self._wrong[end]

    def _unguarded(self, access: SymbolicAccess) -> list[End]:
        return [end for end in self._ends(access) if not self._wrong_guard(end) and needs_a_guard(self.survey, end)]

    @cached_property
    def _all_unguarded(self) -> list[End]:
        return [end for access in self.survey.strays for end in self._unguarded(access)]

    def cause(self, access: SymbolicAccess) -> Cause | None:
        survey, ends = self.survey, self._ends(access)
        if cause := first_cause(no_halo(survey, end) or self._wrong_guard(end) for end in ends):
            return cause
        if unguarded := self._unguarded(access):
            whole = any(sends_the_thread_away(survey, end) for end in unguarded)
            every = self._all_unguarded + ([] if access in survey.strays else unguarded)
            return missing_guards(survey, [end for end in every if sends_the_thread_away(survey, end) == whole])
        return first_cause(too_many_threads(survey, end) for end in ends)

    def cause_of_spare_thread(self, access: SymbolicAccess, thread: int) -> Cause | None:
        """The cause of another access, if that shows that this thread should not have got here at all."""
        block_index, thread_index = self.survey.context.launch.locate(thread)
        places = {"block": block_index, "thread": thread_index}

        def is_spare(end: End) -> bool:
            if end.leans or not (end.coordinate.is_global and all(atom.kind in places for atom in end.excess.atoms)):
                return False
            terms = end.excess.terms.items()
            return end.excess.constant + sum(by * places[at.kind][AXES.index(at.axis)] for (at,), by in terms) > 0

        around = (other for other in self.survey.strays if set(other.guards) <= set(access.guards))
        stores_first = sorted(around, key=lambda other: other.site.op == "read")
        return first_cause(
            self.cause(other) for other in stores_first if any(map(is_spare, self.survey.breaches(other)))
        )


_judges: WeakKeyDictionary[HintContext, _Judge] = WeakKeyDictionary()


def _judge(context: HintContext) -> _Judge:
    if context not in _judges:
        _judges[context] = _Judge(proxy(context))  # or else the judge would keep its own key alive
    return _judges[context]


def survey_of(context: HintContext) -> Survey:
    return _judge(context).survey


def faulty_guard(context: HintContext, access: SymbolicAccess) -> Cause | None:
    """The guard that is missing or wrong, for an access that leaves its array or its row."""
    return _judge(context).cause(access)


def contradicted_limit(context: HintContext, access: SymbolicAccess) -> Cause | None:
    """A wrong limit, where another guard of the kernel has the right one. That rules out a slip in the index."""
    survey = survey_of(context)
    ends = (end for end in survey.breaches(access) if survey.is_tested(end))
    return first_cause(wrong_guards.wrong_limit(survey, end) for end in ends)


def half_guarded_value(context: HintContext, access: SymbolicAccess, axis: int, *, above: bool) -> Cause | None:
    """The slip in the test of an index that has no known range, such as a bin, and was seen to pass one end."""
    survey = survey_of(context)
    ends = [End(each, above) for each in survey.coordinates(access) if each.axis == axis]
    rules = wrong_guards.wrongly_joined, wrong_guards.incomplete
    return first_cause(rule(survey, end) for end in ends if len(ends) == 1 for rule in rules)


def spare_thread(context: HintContext, access: SymbolicAccess, thread: int) -> Cause | None:
    """The guard that should have sent away the first thread that missed, whatever its index there is made of."""
    return _judge(context).cause_of_spare_thread(access, thread)


def vector_tail(context: HintContext, access: SymbolicAccess) -> Cause | None:
    """The hint for an access to several elements at once, such as a `float4`, whose last piece passes the end."""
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
        f"`{site.text}` takes {width} elements at once, and {extent:,} is no multiple of {width}.",
        f"{guard}, and do the rest one by one.",
    )
