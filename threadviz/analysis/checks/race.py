"""Threads use one element in no fixed order, and at least one of them stores to it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from threadviz.analysis.causes.cooperation import sharing
from threadviz.analysis.checks.building import shared_memories, sites_of_memory
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.analysis.reruns.witness import Party, Witness, find_witness
from threadviz.analysis.result import ArrayResult
from threadviz.analysis.shared_regions import element_name
from threadviz.analysis.wording import regions, words
from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.recording import Recording, Tally
from threadviz.model.finding import Example, Finding, Severity, with_cause
from threadviz.model.kernel import Space
from threadviz.model.marks import Mark

KIND = "race"

_VERBS = {"read": "reads it", "write": "writes it", "atomic": "updates it atomically"}
_MARKS: dict[Severity, Mark] = {"error": Mark.RACE_ERROR, "warning": Mark.RACE_WARNING}


@dataclass(frozen=True)
class _Raced:
    """The elements of one array that race with one severity."""

    view: PlacedArray
    severity: Severity
    tally: Tally
    region: str | None = None
    """Where they lie, in words, if that can be said."""


def find(evidence: Evidence) -> Iterator[Finding]:
    for array in evidence.global_arrays:
        if array.stored:
            yield from (_finding(evidence, raced) for raced in _in_global(array))
    for view in shared_memories(evidence):
        yield from (_finding(evidence, raced) for raced in _in_shared(evidence.recording, view))


def _in_global(array: ArrayResult) -> Iterator[_Raced]:
    view = array.view
    for severity, mark in _MARKS.items():
        if count := array.count(mark):
            mask = array.where(mark)
            tally = Tally(count, block=0, offset=view.offset_of(view.unravel(mask.first())))
            region = regions.describe(regions.as_drawn(mask, array.width)) if count > 1 else None
            yield _Raced(view, severity, tally, region)


def _in_shared(recording: Recording, view: PlacedArray) -> Iterator[_Raced]:
    found = recording.shared_tallies(view)
    if found.raced.elements:
        yield _Raced(view, "error", found.raced)
    if (milder := Tally.of_all([found.perhaps_raced, found.written_with_one_value])).elements:
        yield _Raced(view, "warning", milder)


def _unfollowed_order(recording: Recording, view: PlacedArray) -> str:
    """What may order the accesses to an array in a way that is not followed, with its verb; or else ""."""
    if recording.may_lock(view):
        return "the kernel's atomics and fences put"
    return "a syncwarp with a partial mask puts" if recording.partial_syncwarp else ""


def _finding(evidence: Evidence, raced: _Raced) -> Finding:
    recording, view, tally = evidence.recording, raced.view, raced.tally
    array, index = view.array, view.index_at(tally.offset)
    witness = None if evidence.brief else find_witness(recording, view, tally.offset, tally.block)
    spot = element_name(recording, view, index)
    threads: tuple[int, ...]
    if witness:
        site, threads = witness.writer.site, (witness.writer.thread, witness.other.thread)
        instance = _pair(recording, witness, spot)
    else:
        site = min(sites_of_memory(recording, view, "write", "atomic"), key=lambda site: site.span.line)
        threads = (recording.threads_of(tally.block)[0],) if array.space == Space.SHARED else ()  # to name the block
        instance = f"the first is {spot}"
    region = f": {raced.region}" if raced.region else ""
    message = f"{_headline(recording, raced)} ({evidence.kernel.where(site.span)}){region}. {words.sentence(instance)}"
    means = _unfollowed_order(recording, view)
    if raced.severity == "warning" and means and (witness is None or witness.conflicting):
        message += f" threadviz cannot tell whether {means} them in order."
    example = Example(site.span, index, threads)
    finding = Finding(KIND, raced.severity, array.name, tally.elements, site.span.line, message, "", example)
    if witness is None:
        return finding
    if witness.conflicting and raced.severity == "warning":
        return replace(finding, hint="Check that by hand. If it holds, `allow=['race']` says so.")
    return with_cause(finding, sharing.raced(evidence.context, witness))


def _headline(recording: Recording, raced: _Raced) -> str:
    count, array = raced.tally.elements, raced.view.array
    over_blocks = words.over_blocks(count, array, recording.launch.blocks)
    elements = words.elements(count, array) + over_blocks
    if raced.severity == "warning" and not _unfollowed_order(recording, raced.view):
        return f"{elements} {'is' if count == 1 else 'are'} written by several threads, with one value"
    if raced.severity == "warning":
        return f"Threads may race on {elements}"
    if sites_of_memory(recording, raced.view, "read", "atomic"):
        return f"Threads race on {elements}"
    return f"{elements} {'gets' if count == 1 else 'get'} different values from different threads"


def _pair(recording: Recording, witness: Witness, spot: str) -> str:
    """A clause that says what the two threads do to the element `spot`."""
    launch, writer, other = recording.launch, witness.writer, witness.other
    describe = launch.describe

    def act(party: Party) -> str:
        elsewhere = (
            "" if party.site.span == witness.writer.site.span else f" on {recording.kernel.where(party.site.span)}"
        )
        return f"{describe(party.thread)} {_VERBS[party.site.op]}{elsewhere}"

    among = f" ({witness.threads:,} threads write it in all)" if (witness.threads or 0) > 2 else ""
    both = f"{describe(writer.thread)} and {describe(other.thread)}"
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


CHECK = Check(KIND, find, on_stopped_runs=True)
