"""An access lands outside its array, or in no array at all. Each line gets a finding of its own."""

from collections.abc import Iterator
from typing import NamedTuple

from threadviz.analysis.causes.indexing.indices import missed, side_missed
from threadviz.analysis.causes.indexing.overflow import overflowed
from threadviz.analysis.checks.building import about_events, by_line, total
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.analysis.checks.invalid_pointer import is_misplaced_atomic
from threadviz.analysis.shared_regions import element_name
from threadviz.analysis.wording import words
from threadviz.backends.placed_array import FARTHEST_OFFSET, Index, PlacedArray
from threadviz.backends.recording import SiteEvent
from threadviz.model.cause import Cause
from threadviz.model.finding import Example, Finding, Misses, with_cause
from threadviz.model.kernel import Space
from threadviz.model.pointers import HIGHEST_OFFSET, WILD_OFFSET

KIND = "out-of-bounds"


class _Explanation(NamedTuple):
    detail: str
    """A clause that says what one thread did."""
    cause: Cause | None
    remark: str
    """What follows the cause in the hint, or is all of it."""


def find(evidence: Evidence) -> Iterator[Finding]:
    recording = evidence.recording
    for view in recording.views.values():
        outside = [event for event in recording.invalid_accesses(view) if not is_misplaced_atomic(view, event)]
        for events in by_line(outside):
            yield _outside_array(evidence, view, events)
    for events in by_line(recording.accesses_to_no_array()):
        yield _in_no_array(evidence, events)


def _outside_array(evidence: Evidence, view: PlacedArray, events: list[SiteEvent]) -> Finding:
    event = min(events, key=lambda event: event.thread)
    span, array = event.site.span, view.array
    detail, cause, remark = _explained(evidence, view, event)
    side = side_missed(evidence.context, view, events) or "outside"
    where = evidence.kernel.where(span)
    over_blocks = words.over_blocks(total(events), array, evidence.launch.blocks)
    message = f"{_subject(events)} {side} {words.named(array)}{over_blocks} ({where}). {words.sentence(detail)}"
    example = Example(span, event.landed_index(view), (event.thread,))
    reads = total([each for each in events if each.site.op == "read"])
    misses = Misses(words.named(array), reads, total(events) - reads, side != "outside", words.sentence(detail))
    finding = Finding(KIND, "error", array.name, total(events), span.line, message, remark, example, _misses=misses)
    return with_cause(finding, cause, remark)


def _explained(evidence: Evidence, view: PlacedArray, event: SiteEvent) -> _Explanation:
    array, text, landed = view.array, event.site.text, event.landed_index(view)
    who, in_c = evidence.launch.describe(event.thread), evidence.kernel.language == "c"
    length = f"has {words.counted(view.size, 'element')}"
    extent = f"has the shape {view.shape}" if len(view.shape) > 1 else length
    if in_c and abs(event.offset) >= WILD_OFFSET:
        cause = overflowed(evidence.context, view, event)
        return _Explanation(
            f"{who} uses `{text}` with an index too large for any address, and `{array.name}` {extent}",
            cause,
            ""
            if cause
            else "Check where the index comes from. One this large is often a value that was never set, or the bits of "
            "another type. On a GPU the address wraps round: it would silently use some other memory, or crash.",
        )
    if not view.contains(landed):
        index = event.written_index(view)
        if in_c and array.space == Space.GLOBAL:  # a pointer has one subscript, whatever its shape
            index, extent = (event.offset // view.itemsize,), length
        plain, spot = words.element(array, index), element_name(evidence.recording, view, index, event.site)
        if spot != plain:
            spot += f", which is {plain}"
        return _Explanation(
            f"{who} uses {spot}, and `{array.name}` {extent}",
            missed(evidence.context, view, event),
            _on_hardware(evidence, view, landed),
        )
    if in_c:
        return _Explanation(
            f"{who} uses `{text}` at an address that is not aligned, or that runs over the end",
            None,
            "Check the pointer's cast and its byte offset. A GPU may stop with an error.",
        )
    return _Explanation(
        f"for {who}, `{text}` is outside the part of `{array.name}` that it indexes",
        None,
        f"Check the index against the length of the row or slice. {_on_hardware(evidence, view, landed)}",
    )


def _in_no_array(evidence: Evidence, events: list[SiteEvent]) -> Finding:
    first = events[0]
    pointer = "a null pointer" if abs(first.offset) <= HIGHEST_OFFSET else "a pointer into no array"
    message = (
        f"{_subject(events)} on {pointer} ({evidence.kernel.where(first.site.span)}): "
        f"{evidence.launch.describe(first.thread)} uses `{first.site.text}`."
    )
    return about_events(KIND, "error", events, message, "A GPU would crash. Point the pointer at an array first.")


def _subject(events: list[SiteEvent]) -> str:
    """The opening of a message, such as "3 stores land"."""
    reads = total([event for event in events if event.site.op == "read"])
    writes = total(events) - reads
    if writes and reads:
        return f"{words.counted(reads, 'read')} and {words.counted(writes, 'store')} land"
    return words.counted(writes or reads, "store" if writes else "read", "lands", "land")


def _on_hardware(evidence: Evidence, view: PlacedArray, index: Index) -> str:
    """A sentence on what a GPU, which checks no bounds, would do with this index."""
    offset = view.offset_of(index)
    if abs(offset) < FARTHEST_OFFSET:
        hit = view.index_at(offset)
        if view.contains(hit) and view.offset_of(hit) == offset:
            return f"A GPU would silently use {element_name(evidence.recording, view, hit)} instead."
    whose = "another array's memory" if view.array.space == Space.GLOBAL else "whatever lies beside the array"
    return f"A GPU would silently use {whose}, or crash."


CHECK = Check(KIND, find, on_stopped_runs=True)
