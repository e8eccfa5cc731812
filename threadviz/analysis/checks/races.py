"""Findings about the order of accesses: races, and shared memory that is read before it is written."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from threadviz.analysis import places
from threadviz.analysis.causes import sharing
from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.reruns.witness import Party, Witness, find_witness, history
from threadviz.analysis.result import ArrayResult
from threadviz.analysis.wording import regions, words
from threadviz.backends.plan import PlacedArray
from threadviz.backends.recording import Recording
from threadviz.instrument import layout
from threadviz.model.finding import Example, Finding, Severity
from threadviz.model.kernel import Operation, Site, Space
from threadviz.model.marks import Mark

_VERBS = {"read": "reads it", "write": "writes it", "atomic": "updates it atomically"}


@dataclass(frozen=True)
class _Raced:
    """The elements of one array that race with one severity, and where the lowest is."""

    severity: Severity
    count: int
    block: int
    offset: int
    shape: str | None = None


def _sites(recording: Recording, view: PlacedArray, *ops: Operation) -> list[Site]:
    handles = (other.array.handle for other in recording.aliases(view))
    return [site for handle in handles for site in recording.sites_with(handle, layout.USED, *ops)]


def _raced_global(array: ArrayResult) -> Iterator[_Raced]:
    view = array.records.view
    marks: dict[Severity, Mark] = {"error": Mark.RACE_ERROR, "warning": Mark.RACE_WARNING}
    for severity, mark in marks.items():
        if count := array.count(mark):
            raced = array.where(mark)
            offset = view.offset_of(places.unravel(view, raced.first()))
            shape = regions.describe(regions.as_drawn(raced, array.width)) if count > 1 else None
            yield _Raced(severity, count, 0, offset, shape)


def _raced_shared(recording: Recording, view: PlacedArray) -> Iterator[_Raced]:
    classes: dict[int, Severity] = {
        layout.ACROSS_WARPS: "warning" if recording.may_lock else "error",
        layout.WITHIN_WARP: "warning" if recording.may_lock or recording.partial_syncwarp else "error",
        layout.ONE_VALUE: "warning",
    }
    for severity in dict.fromkeys(classes.values()):
        tallies = [recording.tally(view, tally) for tally in classes if classes[tally] == severity]
        if count := sum(tally[0] for tally in tallies):
            yield _Raced(severity, count, *min(tally[1:] for tally in tallies if tally[0]))


def _pair(recording: Recording, witness: Witness, spot: str) -> str:
    describe, writer, other = recording.launch.describe, witness.writer, witness.other

    def act(party: Party) -> str:
        elsewhere = "" if party.site.span == witness.site.span else f" on {recording.kernel.where(party.site.span)}"
        return f"{describe(party.thread)} {_VERBS[party.site.op]}{elsewhere}"

    among = f" ({witness.threads:,} threads write it in all)" if (witness.threads or 0) > 2 else ""
    both = f"{describe(writer.thread)} and {describe(other.thread)}"
    launch = recording.launch
    if (block := writer.thread // launch.block_threads) == other.thread // launch.block_threads:
        labels = " and ".join(launch.thread_label(party.thread) for party in (writer, other))
        both = f"threads {labels} of block {launch.block_label(block)}"
    if witness.updates:
        return f"{both} both read {spot} and write it back, so one update can be lost{among}"
    if writer.site.op == other.site.op == "write":
        if not witness.conflicting:
            return f"{both} both store {words.number(writer.value)} in {spot}{among}"
        first, second = (f"{describe(party.thread)} stores {words.number(party.value)}" for party in (writer, other))
        return f"in {spot}, {first} and {second}{among}"
    return f"at {spot}, {act(writer)} while {act(other)}, in no fixed order{among}"


def _hint(context: HintContext, view: PlacedArray, witness: Witness | None, severity: Severity) -> str:
    if witness is None:
        return ""
    if witness.conflicting and severity == "warning":
        return "Check that by hand. If it holds, `allow=['race']` says so."
    if cause := sharing.raced(context, view, witness):
        return cause
    if not witness.conflicting:
        return "The value comes out the same, but the work is done twice."
    if witness.updates:
        return "Give each element to one thread, or update it with an atomic."
    if witness.writer.site is witness.other.site:
        return "Whichever thread happens to run last wins. Give each element to one thread."
    size = context.launch.block_threads
    if witness.writer.thread // size == witness.other.thread // size:
        barrier = words.barrier_call(context.kernel)
        return f"If one is meant to come first, only {barrier} between the two makes sure of it."
    return "No barrier orders different blocks. If one is meant to come first, use two launches, or a second array."


def _race(context: HintContext, view: PlacedArray, raced: _Raced) -> Finding:
    recording, array, index = context.recording, view.array, places.index_at(view, raced.offset)
    witness = find_witness(recording, view, raced.offset, raced.block)
    site = witness.site if witness else min(_sites(recording, view, "write", "atomic"), key=lambda site: site.span.line)
    uncertain = recording.may_lock or recording.partial_syncwarp
    if raced.severity == "warning" and not uncertain:
        head = f"{words.elements(raced.count, array, 'is', 'are')} written by several threads, with one value"
    elif raced.severity == "warning":
        head = f"Threads may race on {words.elements(raced.count, array)}"
    elif _sites(recording, view, "read", "atomic"):
        head = f"Threads race on {words.elements(raced.count, array)}"
    else:
        head = f"{words.elements(raced.count, array, 'gets', 'get')} different values from different threads"
    message = f"{head} ({recording.kernel.where(site.span)}){f': {raced.shape}' if raced.shape else ''}."
    spot = words.element(array, index)
    message += " " + words.sentence(_pair(recording, witness, spot) if witness else f"the first is {spot}")
    if raced.severity == "warning" and uncertain and (witness is None or witness.conflicting):
        means = "the kernel's atomics and fences put" if recording.may_lock else "a syncwarp with a partial mask puts"
        message += f" threadviz cannot tell whether {means} them in order."
    first = raced.block * recording.launch.block_threads
    threads = (witness.writer.thread, witness.other.thread) if witness else (first,) * (array.space == Space.SHARED)
    hint = _hint(context, view, witness, raced.severity)
    example = Example(site.span, index, threads)
    return Finding("race", raced.severity, array.name, raced.count, site.span.line, message, hint, example)


def _uninitialized(context: HintContext, view: PlacedArray, count: int, block: int, offset: int) -> Finding:
    recording = context.recording
    rows = history(recording, view, offset, block)[0][0]
    rows = rows[np.argsort(rows["epoch"], kind="stable")]
    readers = ((int(row["thread"]), recording.sites[row["site"]]) for row in rows)
    fallback = block * recording.launch.block_threads, _sites(recording, view, "read", "atomic")[0]
    thread, site = next(((thread, site) for thread, site in readers if site.op != "write"), fallback)
    index = places.index_at(view, offset)
    return Finding(
        "uninitialized-read",
        "error",
        view.array.name,
        count,
        site.span.line,
        f"{words.elements(count, view.array, 'is', 'are')} read before any thread has written "
        f"{'it' if count == 1 else 'them'} ({recording.kernel.where(site.span)}). "
        + words.sentence(f"{recording.launch.describe(thread)} reads {words.element(view.array, index)}"),
        f"Shared memory starts out as garbage, not as zeros. {sharing.unset(context, view, site, index)}",
        Example(site.span, index, (thread,)),
    )


def race_findings(context: HintContext, arrays: list[ArrayResult]) -> Iterator[Finding]:
    recording, seen = context.recording, set()
    for array in arrays:
        view = array.records.view
        if array.space == Space.GLOBAL:
            yield from (_race(context, view, raced) for raced in (_raced_global(array) if array.stored else ()))
        elif view.buffer not in seen:  # all arrays of dynamic shared memory are tallied as one
            seen.add(view.buffer)
            view = min(recording.aliases(view), key=lambda other: other.itemsize)
            yield from (_race(context, view, raced) for raced in _raced_shared(recording, view))
            count, block, offset = recording.tally(view, layout.UNINITIALIZED)
            if count and recording.complete:
                yield _uninitialized(context, view, count, block, offset)
