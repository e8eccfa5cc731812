"""Threads that must meet wait at different barriers, or at different warp operations."""

from collections.abc import Iterator

from threadviz.analysis.checks.building import total
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.model.finding import Example, Finding

KIND = "barrier-divergence"


def find(evidence: Evidence) -> Iterator[Finding]:
    divergences = evidence.recording.divergences()
    if not divergences:
        return
    first, other_site, other_thread = divergences[0]
    span, describe = first.site.span, evidence.launch.describe
    here, there = evidence.kernel.where(span), evidence.kernel.where(other_site.span)
    if other_site.span == span:
        there += " by another path"
    if first.site.op == "warp":
        scope, rule = "warp wait at different places", "Every lane in the mask must reach the same operation"
    else:
        scope, rule = "block wait at different barriers", "Every thread of a block must reach the same barrier"
    message = f"Threads of one {scope}: {describe(first.thread)} on {here}, and {describe(other_thread)} on {there}."
    hint = f"{rule}, or a GPU may hang or give wrong results. Move it out of the branch or loop that only some take."
    count = total([divergence.event for divergence in divergences])
    example = Example(span, None, (first.thread, other_thread))
    yield Finding(KIND, "error", None, count, span.line, message, hint, example)


CHECK = Check(KIND, find, on_stopped_runs=True)
