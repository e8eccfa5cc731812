"""An atomic on local or constant memory. A whole program's host code can give this kind for other reasons."""

from collections.abc import Iterator

from threadviz.analysis.checks.building import by_line, total
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.analysis.wording import words
from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.recording import SiteEvent
from threadviz.model.cause import Cause
from threadviz.model.finding import Example, Finding, with_cause
from threadviz.model.kernel import Space

KIND = "invalid-pointer"


def find(evidence: Evidence) -> Iterator[Finding]:
    for view in evidence.recording.views.values():
        misplaced = [event for event in evidence.recording.invalid_accesses(view) if is_misplaced_atomic(view, event)]
        for events in by_line(misplaced):
            yield _finding(evidence, view, events)


def is_misplaced_atomic(view: PlacedArray, event: SiteEvent) -> bool:
    """Whether an invalid access is of this kind, and not out of bounds."""
    return event.site.op == "atomic" and view.array.space in (Space.LOCAL, Space.CONSTANT)


def _finding(evidence: Evidence, view: PlacedArray, events: list[SiteEvent]) -> Finding:
    event, array = min(events, key=lambda event: event.thread), view.array
    span = event.site.span
    message = (
        f"An atomic operation is applied to {words.named(array)} ({evidence.kernel.where(span)}), first by "
        f"{evidence.launch.describe(event.thread)}. Atomics work only on global and shared memory: on a GPU this is "
        "undefined, and may stop the kernel."
    )
    if array.space == Space.LOCAL:
        statement = f"Line {span.place} applies an atomic to `{array.name}`, of which each thread has its own."
        advice = (
            "A plain update is safe there. To combine the work of threads, use an array in global or shared memory."
        )
    else:
        statement = f"Line {span.place} updates `{array.name}`. A kernel cannot change constant memory."
        advice = "Use an array in global or shared memory."
    example = Example(span, None, (event.thread,))
    finding = Finding(KIND, "error", array.name, total(events), span.line, message, "", example)
    return with_cause(finding, Cause("misplaced-atomic", (span,), statement, advice))


CHECK = Check(KIND, find, on_stopped_runs=True)
