"""Decides whether a launch's values are followed, and for what. The run is left out where it could find nothing."""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.following.lost_inputs import Loss, find_loss
from threadviz.analysis.options import Following, Unset
from threadviz.backends.flow.checking import CheckRequest, Source, ValueCheck, ValueFault
from threadviz.backends.recording import Recording
from threadviz.backends.records import ArrayRecords
from threadviz.model import ir
from threadviz.model.errors import LimitError
from threadviz.model.kernel import Space
from threadviz.model.limits import limits
from threadviz.model.marks import Mark, ValueMark, has

Arrays = Collection[ArrayRecords]
"""The records of a launch's global arrays."""


@dataclass(frozen=True)
class FollowedValues:
    """What following a launch's values showed."""

    check: ValueCheck | None = None
    """None where no run was made."""
    losses: Mapping[str, Loss] = field(default_factory=dict)
    unfollowed: str = ""
    """A sentence, if the values were not followed, or only in part."""

    def faults(self, *sources: Source) -> list[ValueFault]:
        return [fault for fault in self.check.faults if fault.source in sources] if self.check else []

    def marks(self, name: str) -> NDArray[np.uint8] | None:
        """The `ValueMark` bits of a global array."""
        if self.check is None or name not in self.check.marks:
            return None
        marks = self.check.marks[name]
        if all(fault.source == Source.NOT_FINITE for fault in self.check.faults):
            marks = marks & ~np.uint8(ValueMark.SPOILED)  # a left-over tile cell that is added to nothing is no fault
        if name in self.losses:
            marks = marks | self.losses[name].mask * np.uint8(ValueMark.LOST)
        return np.asarray(marks)


NOT_FOLLOWED = FollowedValues(unfollowed="Values were not followed.")


_are_inputs_wanted = ContextVar("are_inputs_wanted", default=True)


@contextmanager
def without_inputs() -> Iterator[None]:
    """Look for no input that is lost or counted twice, which may spare a compilation. Garbage is still followed."""
    token = _are_inputs_wanted.set(False)
    try:
        yield
    finally:
        _are_inputs_wanted.reset(token)


def follow_values(recording: Recording, arrays: Arrays, unset: Unset, following: Following) -> FollowedValues:
    """A launch that reads `unset` elements is followed at any size."""
    if not recording.complete:
        return NOT_FOLLOWED
    reads_unset = any(_reads_any(recording, each, unset[each.view.array.name]) for each in _named(arrays, unset))
    limit = "followed_accesses" if following == "if cheap" else "flow_accesses"
    budget = math.inf if reads_unset else getattr(limits, limit)
    too_large = _beyond(limit, "Values were not followed, since the launch is large")
    if max(recording.launch.threads, sum(each.view.size for each in arrays)) > budget:
        return too_large
    tagged, stored = recording.replay.values.tagged, [each for each in arrays if each.count(Mark.WRITTEN)]
    follows_inputs = (
        _are_inputs_wanted.get() and tagged.adds_inputs and (tagged.exchanges or _may_reduce(arrays, stored))
    )
    watches_floats = not all(
        _is_finite(each.values()) for each in stored if ir.value_type(each.view.array.dtype).kind in "fc"
    )
    has_garbage = reads_unset or tagged.has_own_garbage or _reads_unset_shared(recording)
    if not (has_garbage or follows_inputs or watches_floats):
        return FollowedValues()
    if not reads_unset and _accesses(arrays) > budget:
        return too_large
    inputs_finite = watches_floats and all(map(_is_finite, (*recording.input_values(), *recording.scalars)))
    request = CheckRequest(unset, follows_inputs, watches_floats, inputs_finite, _scratch(stored))
    try:
        return _judged(recording.replay.values.check(request))
    except LimitError as error:
        return FollowedValues(unfollowed=f"Values were not followed. {error}")


def _judged(check: ValueCheck) -> FollowedValues:
    losses = {name: loss for name, fates in check.fates.items() if (loss := find_loss(fates))}
    if check.has_all_inputs:
        return FollowedValues(check, losses)
    partly = _beyond("flow_nodes", "Values were followed only in part, since one block does so much")
    return FollowedValues(check, losses, partly.unfollowed)


def _beyond(limit: str, clause: str) -> FollowedValues:
    return FollowedValues(unfollowed=f"{clause}: `threadviz.limits.{limit}` is {getattr(limits, limit):,}.")


def _named(arrays: Arrays, names: Collection[str]) -> list[ArrayRecords]:
    return [each for each in arrays if each.view.array.name in names]


def _reads_any(recording: Recording, array: ArrayRecords, mask: NDArray[np.bool_]) -> bool:
    """Whether the launch read, or may have updated atomically, any of these elements."""
    is_updated = any(recording.used_sites(alias, "atomic") for alias in recording.aliases(array.view))
    touched = Mark.READ | Mark.WRITTEN if is_updated else Mark.READ
    return bool(array.count(touched) and (has(array.marks.on_host, touched) & mask).any())


def _reads_unset_shared(recording: Recording) -> bool:
    """The first run has found those reads, and only the results that they spoil are yet to be found."""
    shared = (view for view in recording.views.values() if view.array.space == Space.SHARED)
    return any(recording.shared_tallies(view).uninitialized.elements for view in shared)


def _accesses(arrays: Arrays) -> int:
    return sum(int(each.counts(writes=writes).sum()) for each in arrays for writes in (False, True))


def _may_reduce(arrays: Arrays, stored: Arrays) -> bool:
    """Whether some array has more inputs than another has results, so that neighbours may be summed into one."""
    fewest_results = min((each.count(Mark.WRITTEN) for each in stored), default=0)
    return any(0 < 2 * fewest_results <= each.count(Mark.READ) for each in arrays)


def _is_finite(values: Any) -> bool:
    return values.dtype.kind not in "fc" or bool(np.isfinite(values).all())


def _scratch(stored: Arrays) -> list[str]:
    """The arrays that are updated in place, if there is a smaller one to take the result of that."""
    updated = [each for each in stored if each.count(Mark.READ)]
    results = [each.count(Mark.WRITTEN) for each in stored if each not in updated]
    return [each.view.array.name for each in updated if results and max(results) < each.count(Mark.WRITTEN)]
