"""Findings about what threads did apart from memory: loops, barriers, divisions and assertions."""

from collections.abc import Iterator

from threadviz.analysis.wording import words
from threadviz.backends.recording import Recording, SiteEvent
from threadviz.instrument import layout
from threadviz.model.finding import Example, Finding, Kind, Severity
from threadviz.model.kernel import Operation
from threadviz.model.limits import limits

_INCOMPLETE = "The run was stopped, so the maps are incomplete."


def _finding(kind: Kind, severity: Severity, events: list[SiteEvent], message: str, hint: str, *others: int) -> Finding:
    first, count = events[0], sum(event.count for event in events)
    example = Example(first.site.span, None, (first.thread, *others))
    return Finding(kind, severity, None, count, first.site.span.line, message, hint, example)


def _runaway(recording: Recording, loops: list[SiteEvent], stopped: list[SiteEvent]) -> Finding:
    describe, where = recording.launch.describe, recording.kernel.where
    key, number = divmod(recording.run.word(layout.WAITED_TOO_OFTEN) % 2**64, 2**32)
    if loops:
        event, limit = loops[0], "loop_steps"
        what = f"after {limits.loop_steps:,} trips, {describe(event.thread)} is still in it"
        message = f"The loop on {where(event.site.span)} does not seem to end: {what}."
    elif key:
        event, limit = SiteEvent(recording.sites[number], 1, layout.ID_CEILING - key, 0, ()), "barrier_waits"
        what = f"{describe(event.thread)} has waited for the others {limits.barrier_waits:,} times"
        message = f"The loop around {where(event.site.span)} does not seem to end: {what}."
    elif stopped:
        event, limit = max(stopped, key=lambda event: event.count), "gpu_seconds"
        what = f"after {limits.gpu_seconds:g} s on the GPU, {describe(event.thread)} is still in it"
        message = f"The loop on {where(event.site.span)} does not seem to end: {what}."
    else:
        message = f"The kernel is still running after {limits.gpu_seconds:g} s on the GPU. {_INCOMPLETE}"
        return Finding("runaway-loop", "error", None, 1, None, message, "Raise `threadviz.limits.gpu_seconds`.")
    hint = f"Check that the loop's condition can become false. If it is just long, raise `threadviz.limits.{limit}`."
    example = Example(event.site.span, None, (event.thread,))
    return Finding("runaway-loop", "error", None, 1, event.site.span.line, f"{message} {_INCOMPLETE}", hint, example)


def _divergence(recording: Recording, events: list[SiteEvent]) -> Finding:
    describe, where, first = recording.launch.describe, recording.kernel.where, events[0]
    other_site, other = recording.sites[first.index[0]], first.index[1]
    there = where(other_site.span) + " by another path" * (other_site.span == first.site.span)
    scope, hint = "block wait at different barriers", "Every thread of a block must reach the same barrier"
    if first.site.op == "warp":
        scope, hint = "warp wait at different places", "Every lane in the mask must reach the same operation"
    here = where(first.site.span)
    message = f"Threads of one {scope}: {describe(first.thread)} on {here}, and {describe(other)} on {there}."
    hint = f"{hint}, or a GPU may hang or give wrong results. Move it out of the branch or loop that only some take."
    return _finding("barrier-divergence", "error", events, message, hint, other)


def control_findings(recording: Recording) -> Iterator[Finding]:
    describe, where = recording.launch.describe, recording.kernel.where
    faults, remarks = recording.events(0, layout.FAULT), recording.events(0, layout.REMARK)

    def of(events: list[SiteEvent], *ops: Operation) -> list[SiteEvent]:
        return [event for event in events if event.site.op in ops]

    if not recording.complete:
        yield _runaway(recording, of(faults, "loop"), of(remarks, "loop"))
    if events := of(faults, "assert"):
        first = events[0]
        said = f": {first.site.detail.rstrip('.')}" if first.site.detail else ""
        message = (
            f"{words.counted(first.count, 'thread', 'stops', 'stop')} at `{first.site.text}` "
            f"({where(first.site.span)}){said}. The first is {describe(first.thread)}."
        )
        yield _finding("assertion", "error", events, message, "")
    if events := of(faults, "divide"):
        first = events[0]
        message = (
            f"`{first.site.text}` divides by zero {words.counted(first.count, 'time')} ({where(first.site.span)}), "
            f"first in {describe(first.thread)}."
        )
        hint = "Here the result is 0; on a GPU it is undefined. Test the divisor first."
        yield _finding("division-by-zero", "error", events, message, hint)
    if events := of(faults, "barrier", "warp"):
        yield _divergence(recording, events)
    if recording.complete and (events := of(remarks, "barrier", "warp")):
        first = events[0]
        waiting = f"{describe(first.thread)} waits for them on {where(first.site.span)}"
        message = f"Some threads have already returned when {waiting}."
        hint = "They count as having arrived, but they do none of the block's later work, and have no value to shuffle."
        yield _finding("barrier-skipped", "note", events, message, hint)
