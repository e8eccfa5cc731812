"""A loop does not end, so the run was stopped at one of `threadviz.limits`."""

from collections.abc import Iterator

from threadviz.analysis.checks.check import Check, Evidence
from threadviz.backends.recording import SiteEvent
from threadviz.model.finding import Example, Finding
from threadviz.model.limits import limits

KIND = "runaway-loop"

_INCOMPLETE = "The run was stopped, so the maps are incomplete."


def find(evidence: Evidence) -> Iterator[Finding]:
    recording, describe = evidence.recording, evidence.launch.describe
    if recording.complete:
        return
    if loops := recording.runaway_loops():
        spent, limit = f"{limits.loop_steps:,} trips", "loop_steps"
        if recording.backend == "python" and loops[0].offset <= limits.loop_steps:
            spent, limit = f"{limits.python_seconds:g} s in the interpreter", "python_seconds"
        yield _endless(evidence, loops[0], "on", f"after {spent}, {describe(loops[0].thread)} is still in it", limit)
    elif wait := recording.runaway_wait():
        symptom = f"{describe(wait.thread)} has waited for the others {limits.barrier_waits:,} times"
        yield _endless(evidence, wait, "around", symptom, "barrier_waits")
    elif interrupted := recording.interrupted_loops():
        busiest = max(interrupted, key=lambda event: event.count)
        symptom = f"after {limits.gpu_seconds:g} s on the GPU, {describe(busiest.thread)} is still in it"
        yield _endless(evidence, busiest, "on", symptom, "gpu_seconds")
    else:
        message = f"The kernel is still running after {limits.gpu_seconds:g} s on the GPU. {_INCOMPLETE}"
        yield Finding(KIND, "error", None, 1, None, message, "Raise `threadviz.limits.gpu_seconds`.")


def _endless(evidence: Evidence, event: SiteEvent, preposition: str, symptom: str, limit: str) -> Finding:
    """The finding for a loop that is "on" or "around" the event's line, and that ran into the limit of that name."""
    span = event.site.span
    message = f"The loop {preposition} {evidence.kernel.where(span)} does not seem to end: {symptom}. {_INCOMPLETE}"
    hint = f"Check that the loop's condition can become false. If it is just long, raise `threadviz.limits.{limit}`."
    return Finding(KIND, "error", None, 1, span.line, message, hint, Example(span, None, (event.thread,)))


CHECK = Check(KIND, find, on_stopped_runs=True)
