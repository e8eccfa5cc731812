"""Whether the versions' results agree, differ, or cannot be compared; and the sentences that say so."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from threadviz.analysis.checks import race, uninitialized_read
from threadviz.analysis.comparing.inputs import mismatches, unequal_sizes
from threadviz.analysis.comparing.matching import Matching, Pair, fit, match_by_role, match_outputs
from threadviz.analysis.comparing.versions import Version
from threadviz.analysis.tolerance import tolerance_for, within, wrong_values
from threadviz.analysis.wording import words
from threadviz.model.marks import Mark, has

_MOST_DETAILS = 3  # sentences after the first
# The errors after which a GPU may give other values than this run did.
_UNSETTLING = {race.KIND: "has a race", uninitialized_read.KIND: "reads what nothing has set"}

Outputs = Mapping[Version, Collection[str | None]]
"""The names of the arrays to compare, in each version."""


@dataclass(frozen=True)
class Agreement:
    """What the results of all versions say together."""

    agree: bool | None
    """None where they cannot be compared."""
    headline: str
    details: str
    reference: Version
    """The first version without faults, or else the first."""
    differing: frozenset[Version] = frozenset()
    """Those whose result is not the reference's."""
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
    """Compare each version with each other, in the `outputs` or else in every array that was written."""
    reference = next((version for version in versions if version.result.ok), versions[0])
    ordered = sorted(versions, key=lambda version: version is not reference)
    outcomes = {(one, other): _compared(one, other, outputs) for one, other in combinations(ordered, 2)}
    answers = {outcome.agree for outcome in outcomes.values()}
    agree = next(answer for answer in (False, None, True) if answer in answers)

    # What all have against the reference need not be said again of each pair.
    telling = [outcome for (one, _), outcome in outcomes.items() if one is reference and outcome.agree is agree]
    telling = telling or [next(outcome for outcome in outcomes.values() if outcome.agree is agree)]
    clauses = [clause for outcome in telling for clause in outcome.clauses]
    if agree is False:
        clauses += [
            outcome.clauses[0] for outcome in list(outcomes.values())[: len(ordered) - 1] if outcome.agree is None
        ]
    names = list(dict.fromkeys(ours.name for outcome in telling for ours, _ in outcome.pairs))
    if agree:
        tolerances = [tolerance for outcome in outcomes.values() for tolerance in outcome.tolerances]
        headline = f"The results agree in {_listed(names)}{within(tolerances)}."
    else:
        headline = "The results cannot be compared." if agree is None else "The results differ."
    differing = (other for (one, other), outcome in outcomes.items() if one is reference and outcome.agree is False)
    return Agreement(agree, headline, _sentences(clauses), reference, frozenset(differing), next(iter(names), None))


def _compared(one: Version, other: Version, outputs: Outputs | None) -> _Outcome:
    for version in (one, other):
        if not version.result.complete:
            return _Outcome(None, [f"a runaway loop stopped {version}"])
    unlike = mismatches(one, other)
    if unlike and not unlike[0].may_be_meant:
        return _Outcome(None, [f"the inputs differ: {unlike[0].text}"])
    matching = _only(outputs, one, other, match_outputs(one, other))
    if obstacle := _obstacle(one, other, matching):
        return _Outcome(None, [obstacle])

    outcome = _by_values(one, other, matching.pairs)
    if not outcome.agree:
        return _Outcome(None, [f"the outputs differ, but so do the inputs: {unlike[0].text}"]) if unlike else outcome
    if unsettled := _unsettled(one) or _unsettled(other):
        return _Outcome(None, [unsettled], outcome.pairs)
    remarks = [f"the inputs are not quite the same: {mismatch.text}" for mismatch in unlike[:1]]
    for version, extra in ((one, matching.left), (other, matching.right)):
        if extra:
            remarks.append(f"not compared: {_listed([operand.name for operand in extra])} of {version}")
    return outcome._replace(clauses=[*outcome.clauses, *remarks])


def _only(outputs: Outputs | None, one: Version, other: Version, matching: Matching) -> Matching:
    """A matching of only the outputs that were asked for."""
    if outputs is None:
        return matching
    return Matching(
        [pair for pair in matching.pairs if pair[0].name in outputs[one] or pair[1].name in outputs[other]],
        [operand for operand in matching.left if operand.name in outputs[one]],
        [operand for operand in matching.right if operand.name in outputs[other]],
    )


def _obstacle(one: Version, other: Version, matching: Matching) -> str:
    """Why the outputs cannot be laid side by side, if they cannot."""
    for pair in (*matching.pairs, *match_by_role(matching.left, matching.right).pairs):
        if not fit(*pair):
            return unequal_sizes(one, other, pair)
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
        clause += f". It also differs in {_listed([theirs.name for _, theirs in others])}"
    if same := [pair[1].name for pair in pairs if pair not in differences]:
        clause += f". It agrees in {_listed(same)}"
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
    count = f"{np.count_nonzero(wrong):,} of {words.counted(wrong.size, 'element')} of `{theirs.name}`"
    if not (ours.is_written and theirs.is_written):
        count += f", which only {one if ours.is_written else other} writes"
    return f"{other} differs from {one} in {count}: {element} is {got}, against {wanted}"


def _is_blank(values: np.typing.NDArray[np.generic]) -> bool:
    return values.dtype.kind != "V" and values.size > 1 and not np.any(values[values == values])


def _unsettled(version: Version) -> str:
    """Why a version's values are only those of this run, if they are."""
    errors = (finding.kind for finding in version.result.findings if finding.severity == "error")
    fault = next((_UNSETTLING[kind] for kind in errors if kind in _UNSETTLING), "")
    return fault and f"they match in this run, but {version} {fault}, and may give others on a GPU"


def _listed(names: Sequence[str]) -> str:
    return words.joined([f"`{name}`" for name in names])


def _sentences(clauses: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(clauses))
    if len(distinct) > _MOST_DETAILS + 1:
        distinct[_MOST_DETAILS:] = [f"and {len(distinct) - _MOST_DETAILS} more like these"]
    return " ".join(map(words.sentence, distinct))
