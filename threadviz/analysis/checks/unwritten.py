"""Threads store to an array, and leave holes in it."""

from collections.abc import Iterator

from threadviz.analysis.causes.holes import short_launch, unreached
from threadviz.analysis.checks.building import about_elements, elements_sentence
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.analysis.result import ArrayResult
from threadviz.analysis.wording import regions
from threadviz.model.finding import Finding, Severity
from threadviz.model.ir import RNG_STATE
from threadviz.model.marks import Mark

KIND = "unwritten"


def find(evidence: Evidence) -> Iterator[Finding]:
    for array in evidence.global_arrays:
        if array.stored and array.count(Mark.WRITTEN) < array.size:
            yield _finding(evidence, array)


def _finding(evidence: Evidence, array: ArrayResult) -> Finding:
    holes, sites = ~array.where(Mark.WRITTEN), evidence.recording.used_sites(array.view, "write", "atomic")
    severity: Severity = "note"
    if all(site.op == "atomic" for site in sites):
        hint = short_launch(evidence.context, array.view, array.count(Mark.WRITTEN), "atomic")
        hint = hint or "Only atomics update this array, so that may be meant."
    elif array.count(Mark.READ | Mark.WRITTEN) == array.size:
        hint = "All of them were read, so they may be inputs."
    elif regions.border_width(holes) or regions.border_width(regions.as_drawn(holes, array.width)):
        hint = "They form an equal border, as a stencil leaves."
    elif array.dtype == RNG_STATE:
        hint = "These random states were not used."
    else:
        severity, hint = "warning", _why_unwritten(evidence, array)
    message = elements_sentence(evidence, array, holes, "never written", sites[0])
    return about_elements(KIND, severity, array, holes, site=sites[0], message=message, hint=hint)


def _why_unwritten(evidence: Evidence, array: ArrayResult) -> str:
    if cause := unreached(evidence.context, array.view, array.count(Mark.WRITTEN), "write", "atomic"):
        return cause
    if array.oob_writes:
        return "Mend the stores that miss the array first: they may be meant for these."
    return "Check that the launch has threads for them, and that the index and the guards let those threads reach them."


CHECK = Check(KIND, find)
