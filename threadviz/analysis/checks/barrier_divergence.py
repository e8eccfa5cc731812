"""Threads that must meet do not: some go round a barrier, or wait at another barrier or warp operation."""

from collections.abc import Iterator

from threadviz.analysis.causes.barriers import way_round
from threadviz.analysis.checks.building import total
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.backends.recording import Divergence
from threadviz.model.finding import Example, Finding

KIND = "barrier-divergence"


def find(evidence: Evidence) -> Iterator[Finding]:
    divergences = evidence.recording.divergences()
    if not divergences:
        return
    first, other_site, other_thread = divergences[0]
    span = first.site.span
    if first.site.op == "warp":
        rule = "Every lane in the mask must reach the same operation"
        fix = "Move it out of the branch or loop that only some take, or name only those lanes in the mask."
    else:
        rule = "Every thread of a block must reach the same barrier"
        fix = way_round(evidence.context, first.site, other_site)
        fix = fix or "Move it out of the branch or loop that only some take."
    hint = f"{rule}, or a GPU may hang or give wrong results. {fix}"
    count = total([divergence.event for divergence in divergences])
    example = Example(span, None, (first.thread, other_thread))
    yield Finding(KIND, "error", None, count, span.line, _message(evidence, divergences[0]), hint, example)


def _message(evidence: Evidence, divergence: Divergence) -> str:
    site, other_site = divergence.event.site, divergence.other_site
    one, other = map(evidence.launch.describe, (divergence.event.thread, divergence.other_thread))
    here = evidence.kernel.where(site.span)
    if other_site is None:
        return f"Only some threads of a block reach the barrier on {here}: {one} waits there, but {other} skips it."
    there = evidence.kernel.where(other_site.span)
    if other_site.span == site.span:
        there += " by another path"
    scope = "warp wait at different places" if site.op == "warp" else "block wait at different barriers"
    return f"Threads of one {scope}: {one} on {here}, and {other} on {there}."


CHECK = Check(KIND, find, on_stopped_runs=True)
