"""A negative index, which Numba counts from the end of its axis."""

from collections.abc import Iterator

from threadviz.analysis.causes.indexing.indices import missed
from threadviz.analysis.checks.building import total
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.analysis.shared_regions import element_name
from threadviz.analysis.wording import words
from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.recording import SiteEvent
from threadviz.model.finding import Example, Finding, with_cause

KIND = "negative-index"
_REMARK = "Numba counts a negative index from the end; if that is meant, `allow=['negative-index']` says so."


def find(evidence: Evidence) -> Iterator[Finding]:
    for view in evidence.recording.views.values():
        if events := evidence.recording.negative_indices(view):
            yield _finding(evidence, view, events)


def _finding(evidence: Evidence, view: PlacedArray, events: list[SiteEvent]) -> Finding:
    event, count, array = events[0], total(events), view.array
    span, written, landed = event.site.span, event.written_index(view), view.index_at(event.offset)
    # With no negative subscript of the whole array, it was one of a row or a slice.
    asked = words.element(array, written) if min(written) < 0 else f"`{event.site.text}`"
    target = words.named(array) + words.over_blocks(count, array, evidence.launch.blocks)
    message = (
        f"{words.counted(count, 'access')} to {target} {'has' if count == 1 else 'have'} a negative "
        f"index ({evidence.kernel.where(span)}). For {evidence.launch.describe(event.thread)}, "
        f"{asked} wraps round to {element_name(evidence.recording, view, landed)}."
    )
    example = Example(span, landed, (event.thread,))
    finding = Finding(KIND, "warning", array.name, count, span.line, message, _REMARK, example)
    return with_cause(finding, missed(evidence.context, view, event), _REMARK)


CHECK = Check(KIND, find, on_stopped_runs=True)
