"""The findings of a program, with repeats counted and not listed."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace

from threadviz.analysis.checks import worst_first
from threadviz.model.finding import Finding, Kind, Severity, example_of
from threadviz.programs.report import Reported

MOST_FINDINGS = 1000
"""Of each severity, so that notes cannot crowd out an error."""

Identity = Callable[[Reported], Hashable]
"""Gives equal values for findings that count as one."""


def by_place(reported: Reported) -> Hashable:
    """A key under which findings of one kind, array and line are the same.

    In a program's report, one fault in a thousand launches is one finding, whatever its counts.
    """
    finding = reported.finding
    place = example_of(finding).span or (reported.origin.kernel if reported.origin else finding.message)
    return finding.kind, finding.severity, finding.array, place


def by_words(reported: Reported) -> Hashable:
    """A key under which only findings with the same message are the same.

    In a notebook, launches are tried one after another by hand, and each one's counts matter.
    """
    return reported.finding


@dataclass
class FindingTally:
    identity: Identity
    _reported: dict[Hashable, Reported] = field(default_factory=dict)
    _listed: Counter[Severity] = field(default_factory=Counter)
    _of_launches: set[tuple[str, Kind, str | None, Severity]] = field(default_factory=set)
    """The kernel, the kind, the array and the severity of each finding that is one launch's own."""

    def add(self, new: Reported) -> None:
        finding, key = new.finding, self.identity(new)
        if new.origin:
            self._of_launches.add((new.origin.kernel, finding.kind, finding.array, finding.severity))
        if first := self._reported.get(key):
            self._reported[key] = replace(first, times=first.times + new.times)
        elif self._listed[finding.severity] < MOST_FINDINGS:
            self._listed[finding.severity] += 1
            self._reported[key] = new

    def copy(self) -> "FindingTally":
        return FindingTally(self.identity, self._reported.copy(), self._listed.copy(), self._of_launches.copy())

    def upholds(self, kernel: str, finding: Finding) -> bool:
        """Whether what a launch of `kernel` found by itself was also reported for the program."""
        return (kernel, finding.kind, finding.array, finding.severity) in self._of_launches

    def worst_first(self) -> list[Reported]:
        return sorted(self._reported.values(), key=lambda each: worst_first(each.finding))
