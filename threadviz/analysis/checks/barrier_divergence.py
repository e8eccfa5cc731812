"""Threads that must meet do not: some go round a barrier, or wait at another barrier or warp operation."""

from collections.abc import Iterator

from threadviz.analysis.causes.cooperation.barriers import way_round
from threadviz.analysis.checks.building import total
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.backends.recording import Divergence
from threadviz.model.finding import Example, Finding, with_cause

KIND = "barrier-divergence"

_RULES = {
    "barrier": "Every thread of a block must reach the same barrier, or a GPU may hang or give wrong results.",
    "warp": (
        "Every lane in the mask must reach the same operation, or a GPU may hang or give wrong results. "
        "Move it out of the branch or loop that only some take, or name only those lanes in the mask."
    ),
}


def find(evidence: Evidence) -> Iterator[Finding]:
    divergences = evidence.recording.divergences()
    if not divergences:
        return
    first, _, other_thread = divergences[0]
    span, count = first.site.span, total([divergence.event for divergence in divergences])
    rule = _RULES[first.site.op]
    example = Example(span, None, (first.thread, other_thread))
    finding = Finding(KIND, "error", None, count, span.line, _message(evidence, divergences[0]), rule, example)
    yield with_cause(finding, way_round(evidence.context), rule)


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
