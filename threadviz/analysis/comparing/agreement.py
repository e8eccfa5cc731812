"""Whether the versions' results agree, differ, or cannot be compared; and the sentences that say so."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.checks import race, uninitialized_read
from threadviz.analysis.comparing.inputs import mismatches, unequal_sizes
from threadviz.analysis.comparing.matching import (
    Matching,
    Outputs,
    Pair,
    fit,
    match_by_role,
    match_outputs,
    similar_name,
)
from threadviz.analysis.comparing.versions import Version
from threadviz.analysis.tolerance import tolerance_for, within, wrong_values
from threadviz.analysis.wording import words
from threadviz.model.marks import Mark, has

_MOST_DETAILS = 3  # sentences after the first
# The errors after which a GPU may give other values than this run did.
_UNSETTLING = {race.KIND: "has a race", uninitialized_read.KIND: "reads what nothing has set"}


@dataclass(frozen=True)
class Agreement:
    """What the results of all versions say together."""

    agree: bool | None
    """None where they cannot be compared."""
    headline: str
    details: str
    differing: frozenset[Version] = frozenset()
    """Those whose result is not that of the version most likely to be right."""
    array: str | None = None
    """The output that shows most: one that differs, if any does."""


class _Outcome(NamedTuple):
    """What the results of two versions say."""

    agree: bool | None
    clauses: Sequence[str]
    """Why they do not agree, or what to know although they do."""
    pairs: Sequence[Pair] = ()
    """The outputs that differ, or else all that were compared."""
    tolerances: Sequence[float | None] = ()


def agreement(versions: Sequence[Version], outputs: Outputs | None = None) -> Agreement:
    """Compare each version with each other, in the `outputs` or else in every array that was written.

    Differences are told against a reference: a version without faults, whose values `expect` has checked, and with
    which most others agree, as far as there is one.
    """
    compared = cache(partial(_compared, outputs=outputs))
    outcomes = {pair: compared(*pair) for pair in combinations(versions, 2)}

    def standing(version: Version) -> tuple[bool, bool, int]:
        allies = sum(version in pair and outcome.agree is True for pair, outcome in outcomes.items())
        return version.result.ok, version.result.ok and bool(version.result.tolerances), allies

    reference = max(versions, key=standing)
    answers = {outcome.agree for outcome in outcomes.values()}
    agree = next(answer for answer in (False, None, True) if answer in answers)

    # What versions have against the reference need not be said again of each pair of them.
    to_reference = {other: compared(reference, other) for other in versions if other is not reference}
    telling = [outcome for outcome in to_reference.values() if outcome.agree is agree]
    telling = telling or [next(outcome for outcome in outcomes.values() if outcome.agree is agree)]
    clauses = [clause for outcome in telling for clause in outcome.clauses]
    if agree is False:
        unknown = ((other, outcome) for other, outcome in to_reference.items() if outcome.agree is None)
        clauses += [f"{other} cannot be compared, since {outcome.clauses[0]}" for other, outcome in unknown]
    names = list(dict.fromkeys(_written_name(pair) for outcome in telling for pair in outcome.pairs))
    if agree:
        tolerances = [tolerance for outcome in outcomes.values() for tolerance in outcome.tolerances]
        headline = f"The results agree in {words.joined_code(names)}{within(tolerances)}."
    else:
        headline = "The results cannot be compared." if agree is None else "The results differ."
    differing = (other for other, outcome in to_reference.items() if outcome.agree is False)
    return Agreement(agree, headline, _sentences(clauses), frozenset(differing), next(iter(names), None))


def _compared(one: Version, other: Version, outputs: Outputs | None) -> _Outcome:
    for version in (one, other):
        if not version.result.complete:
            return _Outcome(None, [f"a runaway loop stopped {version}"])
    unlike = mismatches(one, other)
    if unlike and not unlike[0].may_be_meant:
        return _Outcome(None, [f"the inputs differ: {unlike[0].text}"])
    matching = match_outputs(one, other, outputs)
    if obstacle := _obstacle(one, other, matching):
        return _Outcome(None, [obstacle])

    outcome = _by_values(one, other, matching.pairs)
    if not outcome.agree:
        return _Outcome(None, [f"the outputs differ, but so do the inputs: {unlike[0].text}"]) if unlike else outcome
    if unsettled := _unsettled(one) or _unsettled(other):
        return _Outcome(None, [f"the values match in this run, but {unsettled}"], outcome.pairs)
    remarks = [f"the inputs are not quite the same: {mismatch.text}" for mismatch in unlike[:1]]
    for version, extra in ((one, matching.left), (other, matching.right)):
        if extra:
            remarks.append(f"not compared: {words.joined_code([operand.name for operand in extra])} of {version}")
    return outcome._replace(clauses=[*outcome.clauses, *remarks])


def _obstacle(one: Version, other: Version, matching: Matching) -> str:
    """Why the outputs cannot be laid side by side, if they cannot."""
    for pair in (*matching.pairs, *match_by_role(matching.left, matching.right).pairs):
        if not fit(*pair):
            return unequal_sizes(one, other, pair)
    for pair in matching.pairs:
        for version, own, twin, extra in ((one, *pair, matching.left), (other, *pair[::-1], matching.right)):
            if not similar_name(*pair) and (rivals := [each.name for each in extra if fit(each, twin)]):
                written = words.joined_code([own.name, *rivals])
                return f"{version} writes {written}, and any of them may stand for `{twin.name}`"
    if not any(operand.array.count(Mark.WRITTEN) for pair in matching.pairs for operand in pair):
        return f"{one} and {other} write to no array that both have"
    return ""


def _by_values(one: Version, other: Version, pairs: Sequence[Pair]) -> _Outcome:
    """Compare the elements that either version wrote."""
    tolerances = [_tolerance(one, other, pair) for pair in pairs]
    differences = {
        pair: text
        for pair, tolerance in zip(pairs, tolerances, strict=True)
        if (text := _difference(one, other, pair, tolerance))
    }
    if not differences:
        is_blank = all(_is_blank(ours.end) for ours, _ in pairs)
        remarks = ["every value is 0 or NaN, which proves little"] if is_blank else []
        return _Outcome(agree=True, clauses=remarks, pairs=pairs, tolerances=tolerances)
    first, *others = differences
    clause = differences[first]
    if others:
        clause += f". It also differs in {words.joined_code([theirs.name for _, theirs in others])}"
    if same := [pair[1].name for pair in pairs if pair not in differences]:
        clause += f". It agrees in {words.joined_code(same)}"
    return _Outcome(agree=False, clauses=[clause], pairs=list(differences))


def _tolerance(one: Version, other: Version, pair: Pair) -> float | None:
    """The tolerance that a version was traced with, or else that of the narrowest float in either."""
    given = [version.result.request.options.tolerance for version in (one, other)]
    loosest = max((each for each in given if each is not None), default=None)
    found = (
        tolerance_for(version.result.kernel, operand.array.dtype, twin.end, loosest)
        for version in (one, other)
        for operand, twin in (pair, pair[::-1])
    )
    return max((each for each in found if each is not None), default=None)


def _difference(one: Version, other: Version, pair: Pair, tolerance: float | None) -> str:
    """How many elements differ, with the first as an example; or nothing."""
    ours, theirs = pair
    written = has(ours.array.marks, Mark.WRITTEN).ravel() | has(theirs.array.marks, Mark.WRITTEN).ravel()
    with np.errstate(all="ignore"):
        wrong = wrong_values(theirs.end, ours.end, tolerance) & written
    if not wrong.any():
        return ""
    at = int(wrong.argmax())
    element = words.element(theirs.array.view.array, theirs.array.view.unravel(at))
    got, wanted = (words.number(operand.end[at].item()) for operand in (theirs, ours))
    if got == wanted:  # they differ in later digits
        got, wanted = str(theirs.end[at]), str(ours.end[at])
    count = f"`{theirs.name}`"
    if wrong.size > 1:
        count = f"{np.count_nonzero(wrong):,} of {wrong.size:,} elements of {count}"
    if not (ours.is_written and theirs.is_written):
        count += f", which only {one if ours.is_written else other} writes"
    return f"{other} differs from {one} in {count}: {element} is {got}, against {wanted}"


def _is_blank(values: NDArray[Any]) -> bool:
    return values.dtype.kind != "V" and values.size > 1 and not np.any(values[values == values])


def _unsettled(version: Version) -> str:
    """Why a version's values are only those of this run, if they are."""
    errors = (finding.kind for finding in version.result.findings if finding.severity == "error")
    fault = next((_UNSETTLING[kind] for kind in errors if kind in _UNSETTLING), "")
    return fault and f"{version} {fault}, and may give others on a GPU"


def _written_name(pair: Pair) -> str:
    return next(operand.name for operand in pair if operand.is_written)


def _sentences(clauses: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(clauses))
    if len(distinct) > _MOST_DETAILS + 1:
        distinct[_MOST_DETAILS:] = [f"and {len(distinct) - _MOST_DETAILS} more like these"]
    return " ".join(map(words.sentence, distinct))
