"""Tells a patch that mends a fault from one that silences it by doing less."""

from collections.abc import Collection, Iterator

from threadviz.analysis.checks.unwritten import form_a_border
from threadviz.analysis.result import ArrayResult
from threadviz.model.marks import Mark
from threadviz.patching.edits import Effect
from threadviz.patching.trial import Trial

_TOUCHED = Mark.READ | Mark.WRITTEN


def _pairs(before: Trial, after: Trial) -> Iterator[tuple[ArrayResult, ArrayResult]]:
    """Each global array of each launch that both trials have kept."""
    for number, old in before.launches.items():
        new = after.launches.get(number)
        if new and new.kernel.name == old.kernel.name:
            yield from ((array, new.arrays[array.name]) for array in old.global_arrays if array.name in new.arrays)


def _values_prove_it(after: Trial) -> bool:
    """Whether `expect` says what all of the outputs should hold."""
    stored = [array for result in after.launches.values() for array in result.global_arrays if array.stored]
    return bool(stored) and all(array.expected is not None for array in stored)


def _leaves_only_a_border(array: ArrayResult) -> bool:
    return form_a_border(array, ~array.where(Mark.WRITTEN))


def _is_covered(array: ArrayResult) -> bool:
    return array.count(_TOUCHED) == array.size


def _has_fewer(mark: Mark, old: ArrayResult, new: ArrayResult) -> bool:
    """An array with a place for each block rightly shrinks where the blocks grow."""
    return new.count(mark) < min(old.count(mark), new.size)


def does_the_work(before: Trial, after: Trial, effects: Collection[Effect]) -> bool:
    """Whether a clean trial does all that the faulty one meant to. `effects` are those of the edits between them."""
    if len(after.launches) < len(before.launches):
        return False
    if _values_prove_it(after):
        return True
    pairs = list(_pairs(before, after))
    if "redirects" in effects:
        return sum(new.count(Mark.WRITTEN) - old.count(Mark.WRITTEN) for old, new in pairs) >= 0
    if shrunk := [new for old, new in pairs if _has_fewer(Mark.WRITTEN, old, new)]:
        # What only a stencil's border needed, such as the corners of its input, is then no longer read.
        return "trims" in effects and all(map(_leaves_only_a_border, shrunk))
    if any(_has_fewer(Mark.READ, old, new) and not old.stored for old, new in pairs):
        return False
    if "narrows" not in effects:
        return True
    # Spare threads miss an output too. An index that misses only an input, and skips part of it, is itself the slip.
    return any(old.oob_writes for old, _ in pairs) or all(_is_covered(new) for old, new in pairs if old.oob_reads)
