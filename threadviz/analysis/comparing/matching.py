"""Finds which array of one version is which of another, where their names, order, shapes or types differ."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.comparing.versions import Operand, Version
from threadviz.analysis.tolerance import wrong_values
from threadviz.model.ir import BFLOAT16, RNG_STATE

_ROUNDINGS = 4  # by which an input may be off, if it was worked out in a narrower type
_BFLOAT16_STEP = 2.0**-7  # from 1 to the next number
_SIMILAR = 1e-2  # relatively; enough to tell which of several outputs is meant

Pair = tuple[Operand, Operand]
Outputs = Mapping[Version, Collection[str | None]]
"""The names of the arrays to compare. Of a version that is left out, all that it writes."""
_Test = Callable[[Operand, Operand], bool]


class Matching(NamedTuple):
    """Arrays of two versions in pairs, and those of either that are left over."""

    pairs: list[Pair]
    left: list[Operand]
    right: list[Operand]


def match_outputs(one: Version, other: Version, outputs: Outputs | None = None) -> Matching:
    """Pair the arrays that were written. One that only one version writes is paired too, if the other was given it."""

    def written(version: Version) -> list[Operand]:
        wanted = (outputs or {}).get(version)
        return [each for each in version.operands if each.is_written and (wanted is None or each.name in wanted)]

    rounds = (_same_name,), (similar_name, fit), (fit, _same_end), (fit, _similar_end), (fit, _same_sort), (fit,)
    return _with_others(_paired(written(one), written(other), *rounds), one, other, lambda each: not each.is_written)


def match_inputs(one: Version, other: Version) -> Matching:
    """Pair the arrays that were read with those that started with the same values."""
    ours, theirs = ([operand for operand in version.operands if operand.is_read] for version in (one, other))
    read = _paired(ours, theirs, (similar_name, _same_start), (_same_start,))
    return _with_others(read, one, other, lambda operand: not operand.is_read, _same_start)


def match_by_role(left: Iterable[Operand], right: Iterable[Operand]) -> Matching:
    """Pair arrays that hold different values, but seem meant to be the same: by name, then by size, then in order."""
    return _paired(left, right, (similar_name,), (fit,), ())


def counterparts(versions: Sequence[Version], name: str) -> list[str | None]:
    """Each version's array of this name, or else what it calls that array. None where it has no such array."""
    owner = next(version for version in versions if name in version.result.arrays)
    return [
        name
        if name in version.result.arrays
        else _twin(name, match_outputs(owner, version)) or _twin(name, match_inputs(owner, version))
        for version in versions
    ]


def output_counterparts(versions: Sequence[Version], name: str) -> list[str | None]:
    """What each version calls an array that some version writes. An input of the same name may not be the one."""
    owner = next(version for version in versions if name in version.written)
    return [_twin(name, match_outputs(owner, version, {owner: [name]})) for version in versions]


def _twin(name: str, matching: Matching) -> str | None:
    return next((theirs.name for ours, theirs in matching.pairs if ours.name == name), None)


def fit(one: Operand, other: Operand) -> bool:
    """Whether two arrays can be compared element by element: one's shape is the other's, or that with axes joined."""
    first, second = one.array, other.array
    if first.size != second.size or (first.dtype == RNG_STATE) != (second.dtype == RNG_STATE):
        return False
    coarse, fine = sorted(({1, *np.cumprod(array.shape).tolist()} for array in (first, second)), key=len)
    return coarse <= fine


def starts_transposed(one: Operand, other: Operand) -> bool:
    """Whether one array started as the other's transpose. A flat one may have rows of any length."""
    size = one.array.size
    if size != other.array.size or one.start.dtype != other.start.dtype or size < 2:
        return False
    widths = np.flatnonzero(one.start[2:] == other.start[1]) + 2  # where the second row may start
    return any(same_values(one.start.reshape(-1, width).T.ravel(), other.start) for width in widths[size % widths == 0])


def _paired(left: Iterable[Operand], right: Iterable[Operand], *rounds: tuple[_Test, ...]) -> Matching:
    """In each round, pair those arrays that are still free and that pass all of its tests, in their order."""
    found = Matching([], list(left), list(right))
    for tests in rounds:
        for ours in list(found.left):
            if theirs := next((each for each in found.right if all(test(ours, each) for test in tests)), None):
                found.pairs.append((ours, theirs))
                found.left.remove(ours)
                found.right.remove(theirs)
    return found


def _with_others(
    found: Matching, one: Version, other: Version, is_free: Callable[[Operand], bool], *tests: _Test
) -> Matching:
    """A matching in which what was left over is also paired with the arrays that took no part in it."""
    rounds = (similar_name, fit, *tests), (_same_start,)
    ours = _paired(found.left, filter(is_free, other.operands), *rounds)
    theirs = _paired(filter(is_free, one.operands), found.right, *rounds)
    return Matching(found.pairs + ours.pairs + theirs.pairs, ours.left, theirs.right)


def _same_name(one: Operand, other: Operand) -> bool:
    return one.name == other.name


def similar_name(one: Operand, other: Operand) -> bool:
    return one.name.lower() == other.name.lower()


def _same_sort(one: Operand, other: Operand) -> bool:
    return one.start.dtype.kind == other.start.dtype.kind


def _same_start(one: Operand, other: Operand) -> bool:
    return fit(one, other) and same_values(one.start, other.start, (one.array.dtype, other.array.dtype))


def _same_end(one: Operand, other: Operand) -> bool:
    return same_values(one.end, other.end)


def _similar_end(one: Operand, other: Operand) -> bool:
    return one.end.dtype.kind in "fc" and not wrong_values(one.end, other.end, _SIMILAR).any()


def same_values(one: NDArray[Any], other: NDArray[Any], types: Collection[np.dtype[Any]] = ()) -> bool:
    """Whether two flat arrays hold the same numbers. If they were kept in two `types`, as nearly as those allow."""
    are_floats = [array.dtype.kind in "fc" for array in (one, other)]
    if len(set(types)) < 2 or not all(are_floats):
        return np.array_equal(one, other, equal_nan=any(are_floats))
    step = max(_BFLOAT16_STEP if dtype == BFLOAT16 else float(np.finfo(dtype).eps) for dtype in types)
    least = max(float(np.finfo(array.dtype).smallest_subnormal) for array in (one, other))
    return np.allclose(one, other, _ROUNDINGS * step, least, equal_nan=True)
