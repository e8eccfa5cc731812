"""Tells the inputs that a sum has lost from those that a right kernel reads and has no use for.

A right kernel often drops what it has read: a scan's last element, a tile's corners, the padding that spare threads
work on. So an input counts as lost only where those around it are all summed into the same results.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.flow.checking import InputFates
from threadviz.model.mask import Bools

_MOST_SKIPPED = 0.25  # of an array's inputs. A kernel that stages more and never adds them is picking some on purpose
_FEWEST_GAPS = 2  # that make a pattern


@dataclass(frozen=True)
class Loss:
    """The lost inputs of one array."""

    mask: Bools
    results: NDArray[np.uint64]
    """For each, the key of the results that its neighbours reach."""
    is_certain: bool
    """False where the kernel may mean to leave them out."""
    is_tail: bool
    """Whether they come after all that are used."""


def find_loss(fates: InputFates) -> Loss | None:
    dropped = ~fates.used & (fates.added | fates.staged)
    results = _sums_around(dropped, fates)
    beside_sum = dropped & fates.beside_sum
    if results.any() or (beside_sum & fates.staged).any() or not _is_tail(beside_sum, fates):
        results = np.where(beside_sum, fates.results, results)
    mask = np.asarray(results != 0)
    if not mask.any():
        return None
    is_few = np.count_nonzero(mask) <= _MOST_SKIPPED * np.count_nonzero(mask | fates.used)
    is_tail = _is_tail(mask, fates)
    return Loss(mask, results, is_certain=bool((mask & fates.added).any() or (is_few and not is_tail)), is_tail=is_tail)


def _is_tail(mask: Bools, fates: InputFates) -> bool:
    """Whether these inputs come after all that are used, as where a buffer is longer than its data."""
    return not (mask.any() and fates.used.ravel()[mask.argmax() :].any())


def _sums_around(dropped: Bools, fates: InputFates) -> NDArray[np.uint64]:
    """For each dropped input, the results of a sum that its place in the array shows it to belong to, or else 0."""
    summed = np.where(fates.used & fates.added, fates.results, 0)
    results = _ends_of_sums((dropped & fates.added).ravel(), summed.ravel()).reshape(dropped.shape)
    if not (fates.staged & (results != 0)).any():  # threads that work alone are more likely to be spare ones
        results[...] = 0
    for axis in range(dropped.ndim):
        along = _between_terms(dropped.swapaxes(axis, -1), summed.swapaxes(axis, -1))
        results = np.where(results == 0, along.swapaxes(axis, -1), results)
    return results


def _nearest_before(dropped: Bools, keys: NDArray[np.uint64], further: int = 0) -> NDArray[np.uint64]:
    """Along the last axis: the key of the last element so far that is not dropped, or of one `further` back."""
    nearest = np.maximum.accumulate(np.where(dropped, -1, np.arange(dropped.shape[-1])), axis=-1) - further
    return np.where(nearest >= 0, np.take_along_axis(keys, np.maximum(nearest, 0), axis=-1), 0)


def _between_terms(dropped: Bools, summed: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The results of the sum that has the inputs on both sides of each dropped one, or else 0."""
    before = _nearest_before(dropped, summed)
    after = _nearest_before(dropped[..., ::-1], summed[..., ::-1])[..., ::-1]
    return np.where(dropped & (before == after), before, 0)


def _ends_of_sums(dropped: Bools, summed: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The same, where sum after sum stops short, as when each warp loses its upper lanes."""
    before = _nearest_before(dropped, summed)
    follows_sum = dropped & (before != 0) & (before == _nearest_before(dropped, summed, further=1))
    gaps = np.count_nonzero(follows_sum[1:] & ~dropped[:-1])
    return np.where(follows_sum & (gaps >= _FEWEST_GAPS), before, 0)
