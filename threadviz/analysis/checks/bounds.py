"""Findings about where an access lands: out of bounds, at a negative index, or in the wrong memory."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from threadviz.analysis import places
from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.indices import missed, side_missed
from threadviz.analysis.reruns import log
from threadviz.analysis.wording import words
from threadviz.backends.plan import PlacedArray
from threadviz.backends.recording import Recording, SiteEvent
from threadviz.instrument import layout
from threadviz.model.errors import UnsupportedError
from threadviz.model.finding import Example, Finding
from threadviz.model.kernel import Space
from threadviz.model.marks import Strays
from threadviz.model.pointers import HIGHEST_OFFSET, WILD_OFFSET


def outside_counts(events: list[SiteEvent]) -> tuple[int, int]:
    """Writes and reads."""
    reads = sum(event.count for event in events if event.site.op == "read")
    return sum(event.count for event in events) - reads, reads


def refuse_narrow_accesses(recording: Recording) -> None:
    for handle, view in recording.views.items():
        for site in recording.sites_with(handle, layout.TOO_NARROW):
            raise UnsupportedError(
                f"`{site.text}` on {recording.kernel.where(site.span)} touches only part of an element of "
                f"`{view.array.name}`, which cannot be traced. Give the array the narrower type.\n{site.span.quote()}",
                line=site.span.line,
            )


def _subject(events: list[SiteEvent]) -> str:
    writes, reads = outside_counts(events)
    if writes and reads:
        return f"{words.counted(reads, 'read')} and {words.counted(writes, 'store')} land"
    return words.counted(writes or reads, "store" if writes else "read", "lands", "land")


def _written_index(view: PlacedArray, event: SiteEvent) -> tuple[int, ...]:
    known = places.has_subscripts(view, event.site)
    return event.index[: event.site.axes] if known else places.index_at(view, event.offset)


def _landed_index(view: PlacedArray, event: SiteEvent) -> tuple[int, ...]:
    index = _written_index(view, event)
    if not places.has_subscripts(view, event.site):
        return index
    return tuple(places.landing(view, np.array([index]))[0].tolist())


def _on_hardware(view: PlacedArray, index: tuple[int, ...]) -> str:
    offset = view.offset_of(index)
    if abs(offset) < 2**62:
        hit = places.index_at(view, offset)
        if places.inside(view, np.array([hit]))[0] and view.offset_of(hit) == offset:
            return f"A GPU would silently use {words.element(view.array, hit)} instead."
    whose = "another array's memory" if view.array.space == Space.GLOBAL else "whatever lies beside the array"
    return f"A GPU would silently use {whose}, or crash."


def _out_of_bounds(context: HintContext, view: PlacedArray, events: list[SiteEvent]) -> Finding:
    recording, kernel, array = context.recording, context.kernel, view.array
    event = min(events, key=lambda event: event.thread)
    index, landed = _written_index(view, event), _landed_index(view, event)
    who, where = recording.launch.describe(event.thread), kernel.where(event.site.span)
    extent = f"has the shape {view.shape}" if len(view.shape) > 1 else f"has {words.counted(view.size, 'element')}"
    if kernel.language == "c" and abs(event.offset) >= WILD_OFFSET:
        detail = f"{who} uses `{event.site.text}` with an index too large for any address, and `{array.name}` {extent}"
        hint = (
            "Check where the index comes from. One this large is often a value that was never set, or the bits of "
            "another type. On a GPU the address wraps round: it would silently use some other memory, or crash."
        )
    elif not places.inside(view, np.array([landed]))[0]:
        if kernel.language == "c" and array.space == Space.GLOBAL:  # a pointer has one subscript, whatever its shape
            index, extent = (event.offset // view.itemsize,), f"has {words.counted(view.size, 'element')}"
        detail = f"{who} uses {words.element(array, index)}, and `{array.name}` {extent}"
        cause = missed(context, view, event) or "Check the index, and the guard before it."
        hint = f"{cause} {_on_hardware(view, landed)}"
    elif kernel.language == "c":
        detail = f"{who} uses `{event.site.text}` at an address that is not aligned, or that runs over the end"
        hint = "Check the pointer's cast and its byte offset. A GPU may stop with an error."
    else:
        detail = f"for {who}, `{event.site.text}` is outside the part of `{array.name}` that it indexes"
        hint = f"Check the index against the length of the row or slice. {_on_hardware(view, landed)}"
    side = side_missed(context, view, events) or "outside"
    return Finding(
        "out-of-bounds",
        "error",
        array.name,
        sum(event.count for event in events),
        event.site.span.line,
        f"{_subject(events)} {side} {words.named(array)} ({where}). {words.sentence(detail)}",
        hint,
        Example(event.site.span, landed, (event.thread,)),
    )


def _negative_index(context: HintContext, view: PlacedArray, events: list[SiteEvent]) -> Finding:
    recording, event, count = context.recording, events[0], sum(event.count for event in events)
    landed = places.index_at(view, event.offset)
    asked = words.element(view.array, _written_index(view, event))
    if min(_written_index(view, event)) >= 0:  # the negative subscript was one of a view
        asked = f"`{event.site.text}`"
    return Finding(
        "negative-index",
        "warning",
        view.array.name,
        count,
        event.site.span.line,
        f"{words.counted(count, 'access')} to {words.named(view.array)} {'has' if count == 1 else 'have'} a negative "
        f"index ({recording.kernel.where(event.site.span)}). For {recording.launch.describe(event.thread)}, "
        f"{asked} wraps round to {words.element(view.array, landed)}.",
        f"{missed(context, view, event)} Numba counts a negative index from the end; if that is meant, "
        "`allow=['negative-index']` says so.".lstrip(),
        Example(event.site.span, landed, (event.thread,)),
    )


def _misplaced_atomic(context: HintContext, view: PlacedArray, events: list[SiteEvent]) -> Finding:
    event, array = min(events, key=lambda event: event.thread), view.array
    if array.space == Space.LOCAL:
        hint = f"Each thread has its own `{array.name}`, so a plain update is safe. To combine the work of threads, use"
    else:
        hint = "A kernel cannot change constant memory. Use"
    return Finding(
        "invalid-pointer",
        "error",
        array.name,
        sum(event.count for event in events),
        event.site.span.line,
        f"An atomic operation is applied to {words.named(array)} ({context.kernel.where(event.site.span)}), first by "
        f"{context.launch.describe(event.thread)}. Atomics work only on global and shared memory: on a GPU this is "
        "undefined, and may stop the kernel.",
        f"{hint} an array in global or shared memory.",
        Example(event.site.span, None, (event.thread,)),
    )


def _by_line(events: list[SiteEvent]) -> Iterator[list[SiteEvent]]:
    return (list(group) for _, group in groupby(events, key=lambda event: event.site.span))


def bounds_findings(context: HintContext) -> Iterator[Finding]:
    recording = context.recording
    for handle, view in recording.views.items():
        faults = recording.events(handle, layout.FAULT)
        misplaced = [event for event in faults if event.site.op == "atomic" and view.array.space > Space.SHARED]
        for events in _by_line(misplaced):
            yield _misplaced_atomic(context, view, events)
        for events in _by_line([event for event in faults if event not in misplaced]):
            yield _out_of_bounds(context, view, events)
        if wraps := recording.events(handle, layout.REMARK):
            yield _negative_index(context, view, wraps)
    null = [event for event in recording.events(0, layout.FAULT) if event.site.op in ("read", "write", "atomic")]
    for through in _by_line(null):
        span = through[0].site.span
        pointer = "a null pointer" if abs(through[0].offset) <= HIGHEST_OFFSET else "a pointer into no array"
        yield Finding(
            "out-of-bounds",
            "error",
            None,
            sum(event.count for event in through),
            span.line,
            f"{_subject(through)} on {pointer} ({recording.kernel.where(span)}): "
            f"{recording.launch.describe(through[0].thread)} uses `{through[0].site.text}`.",
            "A GPU would crash. Point the pointer at an array first.",
            Example(span, None, (through[0].thread,)),
        )


def strays(recording: Recording, view: PlacedArray) -> Strays:
    """Where the logged out-of-bounds stores to this array went."""
    rows = log.entries(recording, recording.run.log)
    rows = rows[rows["array"] == view.array.handle]
    if view.array.space == Space.SHARED:
        rows = rows[rows["thread"] // recording.launch.block_threads == recording.run.shown_block]
    rows = rows[np.argsort(rows["thread"], kind="stable")]
    indices = places.landed(recording.sites, view, rows)
    outside = ~places.inside(view, indices)
    index, first, writes = np.unique(indices[outside], axis=0, return_index=True, return_counts=True)
    return Strays(index, rows["thread"][outside][first], writes)
