"""Groups findings by their causes. Reports show one story for each slip, however many findings it has left."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from threadviz.model.cause import Cause
from threadviz.model.finding import Finding, Severity, cause_of, example_of, is_symptom
from threadviz.model.source import Span


@dataclass(frozen=True)
class Story:
    """The findings that have one cause, or a single finding whose cause is not known."""

    findings: tuple[Finding, ...]
    """Worst first."""

    @property
    def severity(self) -> Severity:
        return self.findings[0].severity

    @property
    def lead(self) -> Finding:
        """The worst finding that shows the cause itself, and is no mere symptom."""
        return next((finding for finding in self.findings if not is_symptom(finding)), self.findings[0])

    @property
    def cause(self) -> Cause | None:
        return cause_of(self.lead)

    @property
    def span(self) -> Span | None:
        """The line to look at: the one to change, or else the one at which the fault shows."""
        cause = self.cause
        return cause.places[0] if cause and cause.places else example_of(self.lead).span


def stories(findings: Iterable[Finding]) -> list[Story]:
    """The stories of some findings that come worst first, in the same order."""
    grouped: dict[Hashable, list[Finding]] = {}
    for position, finding in enumerate(findings):
        cause = cause_of(finding)
        grouped.setdefault(cause.identity if cause else position, []).append(finding)
    return [Story(tuple(group)) for group in grouped.values()]
