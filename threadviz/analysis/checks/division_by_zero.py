"""An integer is divided by 0."""

from collections.abc import Iterator

from threadviz.analysis.checks.building import about_events
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.analysis.wording import words
from threadviz.model.finding import Finding

KIND = "division-by-zero"


def find(evidence: Evidence) -> Iterator[Finding]:
    if events := evidence.recording.divisions_by_zero():
        first = events[0]
        message = (
            f"`{first.site.text}` divides by zero {words.counted(first.count, 'time')} "
            f"({evidence.kernel.where(first.site.span)}), first in {evidence.launch.describe(first.thread)}."
        )
        hint = "Here the result is 0; on a GPU it is undefined. Test the divisor first."
        yield about_events(KIND, "error", events, message, hint)


CHECK = Check(KIND, find, on_stopped_runs=True)
