"""The kernel's own check failed."""

from collections.abc import Iterator

from threadviz.analysis.checks.building import about_events
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.analysis.wording import words
from threadviz.model.finding import Finding

KIND = "assertion"


def find(evidence: Evidence) -> Iterator[Finding]:
    if events := evidence.recording.failed_assertions():
        first = events[0]
        said = f": {first.site.detail.rstrip('.')}" if first.site.detail else ""
        message = (
            f"{words.counted(first.count, 'thread', 'stops', 'stop')} at `{first.site.text}` "
            f"({evidence.kernel.where(first.site.span)}){said}. The first is {evidence.launch.describe(first.thread)}."
        )
        yield about_events(KIND, "error", events, message)


CHECK = Check(KIND, find, on_stopped_runs=True)
