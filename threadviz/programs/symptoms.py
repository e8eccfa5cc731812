"""Follows a fault downstream through a whole program: to later launches, and to the host's own check of the results."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from threadviz.analysis.array_flow import ArrayFlow
from threadviz.analysis.symptoms import SPOILS_VALUES, causes_first, explained_by, is_lead, may_follow
from threadviz.programs.kept_traces import KeptTrace
from threadviz.programs.report import Reported

_LEAVES_UNSET = ("unwritten", "out-of-bounds", "uninitialized-read")
_FAILED_CALLS = ("invalid-launch", "invalid-pointer", "copy-overrun")


def with_symptoms_explained(reported: Sequence[Reported], kept: Iterable[KeptTrace]) -> list[Reported]:
    """A program's findings in their order, where each that may follow from another has that one's cause."""
    launches, leads = _Launches(kept), [each for each in reported if is_lead(each.finding)]

    def explained(each: Reported) -> Reported:
        upstream = (lead.finding for lead in leads if launches.may_follow(each, lead))
        return replace(each, finding=explained_by(each.finding, upstream))

    return sorted(map(explained, reported), key=lambda each: causes_first(each.finding))


class _Launches:
    """What the kept launches show of the ways between arrays."""

    def __init__(self, kept: Iterable[KeptTrace]) -> None:
        self._kept = {each.number: each for each in kept}
        self._flows = {number: ArrayFlow(each.result.recording) for number, each in self._kept.items()}

    def may_follow(self, symptom: Reported, lead: Reported) -> bool:
        kind, first, later = symptom.finding.kind, lead.launch, symptom.launch
        if later is not None and later == first and later in self._flows:
            return may_follow(symptom.finding, lead.finding, self._flows[later])
        if symptom.finding.severity == "note":
            return False
        if later is None:
            return kind == "assertion"  # the host's look at the results
        if first is None:
            return kind == "uninitialized-read" and lead.finding.kind in _FAILED_CALLS
        causing = {"uninitialized-read": _LEAVES_UNSET, "not-a-number": SPOILS_VALUES}.get(kind, ())
        return lead.finding.kind in causing and first < later and self._is_handed_on(lead, first, symptom, later)

    def _is_handed_on(self, lead: Reported, first: int, symptom: Reported, later: int) -> bool:
        """Whether the first launch leaves its fault in a buffer that the later one makes its symptom from."""
        if first not in self._kept or later not in self._kept:
            return False
        spoiled = {
            buffer
            for name, buffer in self._kept[first].buffers.items()
            if self._kept[first].result.arrays[name].stored and self._flows[first].reaches(lead.finding.array, name)
        }
        return any(
            buffer in spoiled and self._flows[later].reaches(name, symptom.finding.array)
            for name, buffer in self._kept[later].buffers.items()
        )
