"""An input is read only in part. That is a note, unless the pattern shows a slip that no other finding does."""

from collections.abc import Iterator

from threadviz.analysis.causes.coverage.holes import short_launch
from threadviz.analysis.causes.coverage.unread_input import unread_by_slip
from threadviz.analysis.checks.building import about_elements, elements_sentence
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.analysis.checks.unwritten import has_faulty_holes
from threadviz.analysis.result import ArrayResult
from threadviz.model.finding import Finding, Severity, with_cause
from threadviz.model.kernel import Site
from threadviz.model.marks import Mark

KIND = "unread"


def find(evidence: Evidence) -> Iterator[Finding]:
    for array in evidence.global_arrays:
        if array.stored or array.count(Mark.WRITTEN):  # it may be written under another name
            continue
        sites = evidence.recording.used_sites(array.view)
        if sites and 0 < array.count(Mark.READ) < array.size:
            yield _finding(evidence, array, sites[0])


def _finding(evidence: Evidence, array: ArrayResult, site: Site) -> Finding:
    slip = None if _is_accounted_for(evidence) else unread_by_slip(evidence.context, array)
    severity: Severity = "warning" if slip else "note"
    cause = slip or short_launch(evidence.context, array.view, array.count(Mark.READ), "read")
    unread = ~array.where(Mark.READ)
    message = elements_sentence(evidence, array, unread, "never read", site)
    return with_cause(about_elements(KIND, severity, array, unread, site=site, message=message), cause)


def _is_accounted_for(evidence: Evidence) -> bool:
    """Whether the results are as the caller expects, or else another finding shows threads or indices gone astray."""
    recording, arrays = evidence.recording, evidence.global_arrays
    compared = [array.wrong for array in arrays if array.stored and array.wrong is not None]
    if compared and not any(wrong.any() for wrong in compared):
        return True
    if recording.failed_assertions() or any(array.oob_reads or array.oob_writes for array in arrays):
        return True
    return any(recording.negative_indices(array.view) or has_faulty_holes(evidence, array) for array in arrays)


CHECK = Check(KIND, find)
