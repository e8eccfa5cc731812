"""A loop does not end, so the run was stopped at one of `threadviz.limits`."""

from collections.abc import Iterator

from threadviz.analysis.checks.check import Check, Evidence
from threadviz.backends.recording import SiteEvent
from threadviz.model.finding import Example, Finding
from threadviz.model.limits import limits

KIND = "runaway-loop"

_INCOMPLETE = "The run was stopped, so the maps are incomplete."
# Where a run may be stopped by a clock, with the name of that limit.
_GPU_CLOCK, _PYTHON_CLOCK = ("on the GPU", "gpu_seconds"), ("in the interpreter", "python_seconds")


def find(evidence: Evidence) -> Iterator[Finding]:
    recording, describe = evidence.recording, evidence.launch.describe
    if recording.complete:
        return
    place, clock = _GPU_CLOCK if recording.backend == "cuda" else _PYTHON_CLOCK
    elapsed = f"after {getattr(limits, clock):g} s {place}"
    if loops := recording.runaway_loops():
        symptom = f"after {limits.loop_steps:,} trips, {describe(loops[0].thread)} is still in it"
        yield _endless(evidence, loops[0], "on", symptom, "loop_steps")
    elif wait := recording.runaway_wait():
        symptom = f"{describe(wait.thread)} has waited for the others {limits.barrier_waits:,} times"
        yield _endless(evidence, wait, "around", symptom, "barrier_waits")
    elif interrupted := recording.interrupted_loops():
        busiest = max(interrupted, key=lambda event: event.count)
        symptom = f"{elapsed}, {describe(busiest.thread)} is still in it"
        yield _endless(evidence, busiest, "on", symptom, clock)
    else:
        message = f"The kernel is still running {elapsed}. {_INCOMPLETE}"
        yield Finding(KIND, "error", None, 1, None, message, f"Raise `threadviz.limits.{clock}`.")


def _endless(evidence: Evidence, event: SiteEvent, preposition: str, symptom: str, limit: str) -> Finding:
    """The finding for a loop that is "on" or "around" the event's line, and that ran into the limit of that name."""
    span = event.site.span
    message = f"The loop {preposition} {evidence.kernel.where(span)} does not seem to end: {symptom}. {_INCOMPLETE}"
    hint = f"Check that the loop's condition can become false. If it is just long, raise `threadviz.limits.{limit}`."
    return Finding(KIND, "error", None, 1, span.line, message, hint, Example(span, None, (event.thread,)))


CHECK = Check(KIND, find, on_stopped_runs=True)
