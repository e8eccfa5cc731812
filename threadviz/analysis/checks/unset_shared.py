"""Shared memory is read before any thread has written it: the part of `uninitialized_read` that needs no second run."""

from collections.abc import Iterator

from threadviz.analysis.causes.cooperation import sharing
from threadviz.analysis.causes.cooperation.unset_cells import unset_cell
from threadviz.analysis.checks.building import shared_memories, sites_of_memory
from threadviz.analysis.checks.check import Evidence
from threadviz.analysis.reruns.witness import find_witness
from threadviz.analysis.shared_regions import element_name
from threadviz.analysis.wording import words
from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.recording import Tally
from threadviz.model.cause import Cause
from threadviz.model.finding import Example, Finding, with_cause
from threadviz.model.kernel import Site

KIND = "uninitialized-read"

_HINT = "Shared memory starts out as garbage, not as zeros."


def find(evidence: Evidence) -> Iterator[Finding]:
    for view in shared_memories(evidence):
        tally = evidence.recording.shared_tallies(view).uninitialized
        if tally.elements:
            yield _finding(evidence, view, tally)


def _first_read(evidence: Evidence, view: PlacedArray, tally: Tally) -> tuple[int, Site]:
    """The thread and the site that first read the tally's element. Without a second run that shows it, a guess."""
    recording = evidence.recording
    if not evidence.brief:
        log = recording.replay.history(view, tally.offset, tally.block)[0]
        if len(reads := log.where(log.op != "write")):
            earliest = int(reads.epoch.argmin())
            return int(reads.thread[earliest]), reads.site_at(earliest)
    return recording.threads_of(tally.block)[0], sites_of_memory(recording, view, "read", "atomic")[0]


def _finding(evidence: Evidence, view: PlacedArray, tally: Tally) -> Finding:
    array, count, index = view.array, tally.elements, view.index_at(tally.offset)
    thread, site = _first_read(evidence, view, tally)
    spot = element_name(evidence.recording, view, index)
    instance = words.sentence(f"{evidence.launch.describe(thread)} reads {spot}")
    elements = words.elements(count, array) + words.over_blocks(count, array, evidence.launch.blocks)
    message = (
        f"{elements} {'is' if count == 1 else 'are'} read before any thread has written "
        f"{'it' if count == 1 else 'them'} ({evidence.kernel.where(site.span)}). {instance}"
    )
    finding = Finding(
        KIND, "error", array.name, count, site.span.line, message, _HINT, Example(site.span, index, (thread,))
    )
    return with_cause(finding, _race_for_it(evidence, view, tally) or unset_cell(evidence.context, view, index))


def _race_for_it(evidence: Evidence, view: PlacedArray, tally: Tally) -> Cause | None:
    """The cause of a race on the element, if the read would have found a value by coming later."""
    recording = evidence.recording
    if evidence.brief or not recording.shared_tallies(view).raced.elements:
        return None
    witness = find_witness(recording, view, tally.offset, tally.block)
    cause = sharing.raced(evidence.context, witness) if witness else None
    return cause if cause and cause.kind == "missing-barrier" else None
