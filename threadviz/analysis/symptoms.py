"""Tells which findings with no cause of their own may be downstream of another, and gives them its cause."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from threadviz.analysis.array_flow import ArrayFlow
from threadviz.analysis.checks import worst_first
from threadviz.model.cause import InheritedCause
from threadviz.model.finding import SEVERITIES, Finding, Kind, cause_of, example_of, is_symptom

SPOILS_VALUES = (
    "invalid-warp-operation",
    "barrier-divergence",
    "out-of-bounds",
    "division-by-zero",
    "race",
    "uninitialized-read",
    "negative-index",
    "not-a-number",
)
"""The kinds of finding after which an array may hold any value."""

_MISCOUNTS = ("unwritten", "unread", "lost-value", "counted-twice", "unused-array")
_MISPLACES = ("out-of-bounds", "negative-index")
_BREAKS_A_BARRIER = ("barrier-divergence", "barrier-skipped")

# A wrong value has no hint of its own to lose, so it points even to a warning whose cause is not known.
_POINTED_TO = {
    "negative-index": "the negative index",
    "uninitialized-read": "the left-over tile cells",
    "lost-value": "the value that is lost",
    "not-a-number": "the NaN or infinity",
}


def causes_first(finding: Finding) -> tuple[int, ...]:
    """The key that sorts findings: errors first, and within a severity the symptoms last."""
    return SEVERITIES.index(finding.severity), is_symptom(finding), *worst_first(finding)


def is_lead(finding: Finding) -> bool:
    """Whether a finding is a fault with a cause of its own, which may explain others."""
    return finding.severity != "note" and cause_of(finding) is not None and not is_symptom(finding)


def explained_by(finding: Finding, leads: Iterable[Finding]) -> Finding:
    """The finding as a symptom of the first of `leads`, unless it has a cause of its own.

    What it has from an earlier call is dropped, since a whole program may know better than one launch did.
    """
    if is_symptom(finding):
        finding = replace(finding, hint="", _cause=None)
    if (cause_of(finding) and not _blames_its_data(finding)) or not (
        cause := next(filter(None, map(cause_of, leads)), None)
    ):
        return finding
    inherited = InheritedCause(cause.kind, cause.places, cause.statement, cause.advice, subject=cause.subject)
    return replace(finding, hint=f"This may follow from another fault. {cause}", _cause=inherited)


def _blames_its_data(finding: Finding) -> bool:
    """Whether all that its cause says is that an index comes from memory, where another fault may have spoiled it."""
    cause = cause_of(finding)
    return cause is not None and cause.kind == "index-from-data"


def with_symptoms_explained(findings: Iterable[Finding], flow: ArrayFlow) -> tuple[Finding, ...]:
    """A launch's findings in their order, where each that may follow from another has that one's cause."""
    ordered = sorted(findings, key=worst_first)
    leads = list(filter(is_lead, ordered))
    explained = (explained_by(each, (lead for lead in leads if may_follow(each, lead, flow))) for each in ordered)
    return tuple(sorted((_with_pointer(each, ordered, flow) for each in explained), key=causes_first))


def may_follow(symptom: Finding, lead: Finding, flow: ArrayFlow) -> bool:
    """Whether one finding of a launch is what one would expect to see, given another."""
    rule = _RULES.get(symptom.kind)
    is_allowed = symptom.severity == "note" and symptom.kind != "unread"
    return rule is not None and not is_allowed and rule(symptom, lead, flow)


def _with_pointer(finding: Finding, others: Sequence[Finding], flow: ArrayFlow) -> Finding:
    if finding.kind != "wrong-value" or finding.hint:
        return finding
    for other in others:
        span = example_of(other).span
        if span and other.kind in _POINTED_TO and other.severity == "warning" and may_follow(finding, other, flow):
            return replace(finding, hint=f"Look first at {_POINTED_TO[other.kind]} on line {span.place}.")
    return finding


def _is_upstream(lead: Finding, symptom: Finding, flow: ArrayFlow) -> bool:
    """A fault that concerns no array, such as a barrier's, may reach any."""
    return lead.array is None or flow.reaches(lead.array, symptom.array)


def _is_same_access(symptom: Finding, lead: Finding) -> bool:
    return (symptom.array, example_of(symptom).span) == (lead.array, example_of(lead).span)


def _makes_wrong(symptom: Finding, lead: Finding, flow: ArrayFlow) -> bool:
    return lead.kind in (*SPOILS_VALUES, *_MISCOUNTS, "wrong-value") and _is_upstream(lead, symptom, flow)


def _makes_not_a_number(symptom: Finding, lead: Finding, flow: ArrayFlow) -> bool:
    return lead.kind in SPOILS_VALUES and _is_upstream(lead, symptom, flow)


def _spoils_index(symptom: Finding, lead: Finding, flow: ArrayFlow) -> bool:
    is_from_data = _blames_its_data(symptom) or is_symptom(symptom)
    is_other = lead.array != symptom.array and not _blames_its_data(lead)
    return is_from_data and is_other and lead.kind in SPOILS_VALUES and flow.reaches(lead.array, symptom.array)


def _leaves_holes(symptom: Finding, lead: Finding, _: ArrayFlow) -> bool:
    """Each store that went astray is missing where it belongs. Those of spare threads belong nowhere."""
    return lead.kind in _MISPLACES and _is_same_access(symptom, lead) and lead.count == symptom.count


def _leaves_unread(symptom: Finding, lead: Finding, flow: ArrayFlow) -> bool:
    """Either the reads went astray, or the results that would have needed them are missing."""
    if lead.kind in _MISPLACES:
        return _is_same_access(symptom, lead)
    return lead.kind == "unwritten" and flow.reaches(symptom.array, lead.array)


def _leaves_unset(symptom: Finding, lead: Finding, _: ArrayFlow) -> bool:
    """The store that should have set the element went astray, or is not waited for."""
    return lead.kind in ("race", "out-of-bounds") and lead.array == symptom.array is not None


def _makes_race(symptom: Finding, lead: Finding, _: ArrayFlow) -> bool:
    return lead.kind in _BREAKS_A_BARRIER or (lead.kind in (*_MISPLACES, "race") and _is_same_access(symptom, lead))


_RULES: Mapping[Kind, Callable[[Finding, Finding, ArrayFlow], bool]] = {
    "wrong-value": _makes_wrong,
    "not-a-number": _makes_not_a_number,
    "out-of-bounds": _spoils_index,
    "unwritten": _leaves_holes,
    "unread": _leaves_unread,
    "uninitialized-read": _leaves_unset,
    "race": _makes_race,
}
"""By the kind of a symptom."""
