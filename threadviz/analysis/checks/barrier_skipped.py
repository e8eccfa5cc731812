"""Some threads return before a barrier that the others wait at, or end without a warp operation that names them."""

from collections.abc import Iterator

from threadviz.analysis.checks.building import about_events
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.model.finding import Finding

KIND = "barrier-skipped"


def find(evidence: Evidence) -> Iterator[Finding]:
    absences = evidence.recording.skipped_barriers()
    if not absences:
        return
    first, returned = absences[0]
    who, where = evidence.launch.describe(first.thread), evidence.kernel.where(first.site.span)
    if returned:
        message = f"Some threads have already returned when {who} waits for them on {where}."
        hint = "They count as having arrived, but they do none of the block's later work, and have no value to shuffle."
    else:
        message = f"The mask on {where} names lanes that skip that line, while {who} waits for them there."
        hint = "They count as having arrived once they end, but they cast no vote, and have no value to shuffle."
    yield about_events(KIND, "note", [absence.event for absence in absences], message, hint)


CHECK = Check(KIND, find)
