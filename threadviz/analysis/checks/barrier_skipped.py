"""Some threads return before a barrier that the others wait at."""

from collections.abc import Iterator

from threadviz.analysis.checks.building import about_events
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.model.finding import Finding

KIND = "barrier-skipped"


def find(evidence: Evidence) -> Iterator[Finding]:
    if events := evidence.recording.skipped_barriers():
        who, where = evidence.launch.describe(events[0].thread), evidence.kernel.where(events[0].site.span)
        message = f"Some threads have already returned when {who} waits for them on {where}."
        hint = "They count as having arrived, but they do none of the block's later work, and have no value to shuffle."
        yield about_events(KIND, "note", events, message, hint)


CHECK = Check(KIND, find)
