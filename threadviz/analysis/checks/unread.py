"""An input is read only in part."""

from collections.abc import Iterator

from threadviz.analysis.causes.holes import short_launch
from threadviz.analysis.checks.building import about_elements, elements_sentence
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.model.finding import Finding
from threadviz.model.marks import Mark

KIND = "unread"


def find(evidence: Evidence) -> Iterator[Finding]:
    for array in evidence.global_arrays:
        if array.stored or array.count(Mark.WRITTEN):  # it may be written under another name
            continue
        sites, read = evidence.recording.used_sites(array.view), array.count(Mark.READ)
        if sites and 0 < read < array.size:
            unread = ~array.where(Mark.READ)
            message = elements_sentence(evidence, array, unread, "never read", sites[0])
            hint = short_launch(evidence.context, array.view, read, "read")
            yield about_elements(KIND, "note", array, unread, site=sites[0], message=message, hint=hint)


CHECK = Check(KIND, find)
