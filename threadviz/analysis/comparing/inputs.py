"""Whether two versions were given the same inputs, without which their results say nothing of their code."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from threadviz.analysis.comparing.matching import Pair, fit, match_by_role, match_inputs, same_values, starts_transposed
from threadviz.analysis.comparing.versions import Operand, Version
from threadviz.analysis.wording import words
from threadviz.backends.arguments import NumberArgument


class Mismatch(NamedTuple):
    """One way in which the inputs differ, as a clause."""

    text: str
    may_be_meant: bool
    """Whether a version may need it for the same task, as it needs a tile's size. Equal results then still count."""


def mismatches(one: Version, other: Version) -> list[Mismatch]:
    """How the arrays and the numbers that two versions were given differ, the gravest first."""
    found = [*_of_arrays(one, other), *(Mismatch(text, may_be_meant=True) for text in _of_numbers(one, other))]
    return sorted(found, key=lambda mismatch: mismatch.may_be_meant)


def _in_both(one: Version, other: Version, pair: Pair) -> str:
    """Words such as "`out` in `naive` and `c` in `tiled`"."""
    return f"`{pair[0].name}` in {one} and `{pair[1].name}` in {other}"


def unequal_sizes(one: Version, other: Version, pair: Pair) -> str:
    """A clause on two arrays that do not `fit`."""
    ours, theirs = (" x ".join(f"{side:,}" for side in operand.array.shape or (1,)) for operand in pair)
    if pair[0].name == pair[1].name:
        return f"the size of `{pair[0].name}` is {ours} in {one}, and {theirs} in {other}"
    return f"the sizes of {_in_both(one, other, pair)} are {ours} and {theirs}"


def _of_arrays(one: Version, other: Version) -> Iterator[Mismatch]:
    same = match_inputs(one, other)
    their_inputs = {operand.name for operand in other.operands if _is_only_read(operand)}
    for ours, theirs in same.pairs:
        if ours.name != theirs.name and _is_only_read(ours) and ours.name in their_inputs:
            yield Mismatch(f"what is `{ours.name}` in {one} is `{theirs.name}` in {other}", may_be_meant=True)

    unequal = match_by_role(filter(_is_only_read, same.left), filter(_is_only_read, same.right))
    # An array that is also written may be set before it is read, and so its start may not matter.
    updated = match_by_role(
        [each for each in same.left if each.is_written] + unequal.left,
        [each for each in same.right if each.is_written] + unequal.right,
    )
    for pair in unequal.pairs:
        if starts_transposed(*pair):
            yield Mismatch(f"`{pair[1].name}` in {other} is transposed", may_be_meant=True)
        else:
            yield Mismatch(_unequal(one, other, pair), may_be_meant=False)
    yield from (Mismatch(_unequal(one, other, pair), may_be_meant=True) for pair in updated.pairs)
    for version, left_over in ((one, updated.left), (other, updated.right)):
        for operand in left_over:
            if not operand.is_written or operand.start.view(np.uint8).any():  # zeros to work in are no input
                yield Mismatch(f"only {version} reads what `{operand.name}` starts with", may_be_meant=True)


def _is_only_read(operand: Operand) -> bool:
    return operand.is_read and not operand.is_written


def _unequal(one: Version, other: Version, pair: Pair) -> str:
    if not fit(*pair):
        return unequal_sizes(one, other, pair)
    if pair[0].name == pair[1].name:
        return f"`{pair[0].name}` starts with different values in {one} and {other}"
    return f"{_in_both(one, other, pair)} start with different values"


def _of_numbers(one: Version, other: Version) -> Iterator[str]:
    """Numbers of one name with two values, and those that have neither their name nor their value in the other."""
    ours, theirs = one.result.request.scalars, other.result.request.scalars
    by_name = {number.name: number for number in theirs}
    for number in ours:
        if number.name in by_name and not _same_number(number, by_name[number.name]):
            yield f"`{number.name}` is {_shown(number)} in {one}, and {_shown(by_name[number.name])} in {other}"
    for number, twin in zip(_own_numbers(one, other), _own_numbers(other, one), strict=False):
        yield f"`{number.name}` is {_shown(number)} in {one}, and `{twin.name}` is {_shown(twin)} in {other}"


def _own_numbers(version: Version, other: Version) -> list[NumberArgument]:
    """The numbers that only this version has, but for those that may only give the shape of an array."""

    def is_a_side(value: np.generic) -> bool:
        return isinstance(value, np.integer) and int(value) > 0 and any(size % int(value) == 0 for size in sizes)

    sizes, others = [operand.array.size for operand in version.operands], other.result.request.scalars
    return [
        number
        for number in version.result.request.scalars
        if not (
            is_a_side(number.value) or any(number.name == each.name or _same_number(number, each) for each in others)
        )
    ]


def _same_number(one: NumberArgument, other: NumberArgument) -> bool:
    return same_values(np.array([one.value]), np.array([other.value]), (one.value.dtype, other.value.dtype))


def _shown(number: NumberArgument) -> str:
    return words.number(number.value.item())
