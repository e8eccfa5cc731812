"""Edits that may mend a trial. Each module here has `WRITERS` for some remedies, or guesses."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from threadviz.analysis.causes.context import note_failure
from threadviz.model.finding import Finding, cause_of
from threadviz.patching.edits import Proposal, edited
from threadviz.patching.proposals import (
    arguments,
    barriers,
    byte_sizes,
    conditions,
    guessing,
    launches,
    loops,
    new_guards,
    second_arrays,
    spare_threads,
    starting_values,
    substitution,
    tiles,
    transfers,
    updates,
    widening,
)
from threadviz.patching.proposals.proposer import Writers
from threadviz.patching.trial import Trial

_WRITERS: Writers = {
    **arguments.WRITERS,
    **barriers.WRITERS,
    **byte_sizes.WRITERS,
    **conditions.WRITERS,
    **launches.WRITERS,
    **loops.WRITERS,
    **new_guards.WRITERS,
    **second_arrays.WRITERS,
    **spare_threads.WRITERS,
    **starting_values.WRITERS,
    **substitution.WRITERS,
    **widening.WRITERS,
    **tiles.WRITERS,
    **transfers.WRITERS,
    **updates.WRITERS,
}


def for_causes(trial: Trial) -> Iterator[tuple[Finding, list[Proposal]]]:
    """Each fault whose cause is known, with the proposals for that cause's remedies."""
    for fault in trial.faults:
        if cause := cause_of(fault):
            writers = (partial(_WRITERS[type(remedy)], trial.documents, remedy) for remedy in cause.remedies)
            yield fault, [proposal for writer in writers for proposal in _safely(writer)]


def guesses(trial: Trial) -> list[Proposal]:
    """Small edits that might mend a trial's faults, where no cause says which is right."""
    return _safely(partial(guessing.guess, trial))


def _safely(propose: Callable[[], Iterable[Proposal]]) -> list[Proposal]:
    """The proposals that change something. Code that one writer cannot follow must not cost the user the others."""
    try:
        return [each for each in propose() if edited(each.document.text, each.edits) != each.document.text]
    except Exception:
        note_failure("No proposal")
        return []
