"""Looks for the rewrite after which no access misses or collides, and the arrays are filled."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from threadviz.analysis.causes.what_if.footprints import Fit, Footprint, Grade, fit_of, is_regular
from threadviz.analysis.causes.what_if.formulas import Access, KernelFormulas
from threadviz.analysis.causes.what_if.reader import formulas_of
from threadviz.analysis.causes.what_if.rewrites import Form, Rewrite, Rewrites, formula_of
from threadviz.analysis.causes.what_if.values import (
    BLOCK_AXES,
    LAUNCH_AXES,
    MOST_POINTS,
    Effort,
    TooLargeError,
    Values,
    is_followed,
)
from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.recording import Recording
from threadviz.model import ir
from threadviz.model.kernel import Space
from threadviz.model.marks import Mark

_REGISTERS = [ir.SpecialRegister(name, axis) for name in ("block", "thread") for axis in range(3)]
_MOST_UNSAMPLED_BLOCKS = 32
_EFFORT = 150_000_000  # elements, which take about half a second


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a rewrite would do."""

    rewrite: Rewrite
    footprints: Mapping[Access, Footprint]
    """Those of the accesses that it reaches."""
    fits: Mapping[PlacedArray, Fit]
    """Those of all arrays."""

    def is_even(self, view: PlacedArray) -> bool:
        return self.fits[view].grade == Grade.EVEN


class Model:
    """The footprints of one launch, as far as they agree with what its run recorded."""

    def __init__(self, recording: Recording, formulas: KernelFormulas, *, only_drops: bool = False) -> None:
        """With `only_drops`, no rewrite is tried but those that take an offset away."""
        self.recording, self.formulas, self._only_drops = recording, formulas, only_drops
        self._values = Values(recording, Effort(_EFFORT))
        self._sample = Values(recording, self._values.effort, is_sample=True)
        self._loops = list(dict.fromkeys(loop for access in formulas.accesses for loop in access.loops))
        self.footprints: dict[Access, Footprint] = {}
        self._by_view: dict[PlacedArray, list[Access]] = defaultdict(list)
        self._partly_known: set[PlacedArray] = set()
        self.fits: dict[PlacedArray, Fit] = {}
        with np.errstate(all="ignore"):
            for access in formulas.accesses:
                if view := recording.views.get(access.handle):
                    self._add(access, view)
            self.fits = {view: self._fit(view, {}) for view in self._by_view}

    def _add(self, access: Access, view: PlacedArray) -> None:
        footprint = self._confirmed(access, view) if 0 < view.size <= MOST_POINTS else None
        if footprint:
            self.footprints[access] = footprint
            self._by_view[view].append(access)
        if not (footprint and self.formulas.is_whole and len(self.recording.aliases(view)) == 1):
            self._partly_known.add(view)

    def _confirmed(self, access: Access, view: PlacedArray) -> Footprint | None:
        """The footprint, unless it has a fault that the run did not, as when a value in memory guards the access."""
        if not is_regular(access, view):
            return None
        recording, footprint = self.recording, Footprint(self._values, access, view)
        missed = {event.site for event in recording.invalid_accesses(view) + recording.negative_indices(view)}
        if footprint.misses and access.site not in missed:
            return None
        if footprint.collides and not self._is_raced(view) and not all(map(is_followed, access.guards)):
            return None
        return footprint

    def _is_raced(self, view: PlacedArray) -> bool:
        if view.array.space == Space.SHARED:
            tallies = self.recording.shared_tallies(view)
            return bool(tallies.raced.elements or tallies.written_with_one_value.elements)
        return bool(self.recording.records(view).count(Mark.RACE_ERROR | Mark.RACE_WARNING))

    def _fit(self, view: PlacedArray, changed: Mapping[Access, Footprint]) -> Fit:
        footprints = [changed.get(access) or self.footprints[access] for access in self._by_view[view]]
        self._values.effort.spend(np.broadcast_to(0, (view.size,)))
        return fit_of(view, footprints, are_all=view not in self._partly_known)

    @property
    def broken(self) -> list[PlacedArray]:
        return [view for view, fit in self.fits.items() if fit.grade == Grade.BROKEN]

    @property
    def wanting(self) -> list[PlacedArray]:
        """The arrays that are broken, or not filled evenly."""
        return [view for view, fit in self.fits.items() if fit.grade < Grade.EVEN]

    @cached_property
    def mends(self) -> list[Outcome]:
        """The outcomes that mend some array. There are none if not all rewrites could be tried."""
        broken, wanting = self.broken, self.wanting
        suspects = [access for view in broken or wanting for access in self._by_view[view]]
        found = [each for each in self.outcomes(suspects) if any(self.is_mended(view, each) for view in wanting)]
        return [] if self._values.effort.is_spent else found

    def reads_enough(self, view: PlacedArray) -> bool:
        """Whether some access goes to as many places as an array has, though it comes to fewer elements."""
        footprints = (self.footprints[access] for access in self._by_view.get(view, ()))
        return view in self.wanting and any(each.elements.size >= view.size for each in footprints)

    def is_mended(self, view: PlacedArray, outcome: Outcome) -> bool:
        before, after = self.fits[view].grade, outcome.fits[view].grade
        if view.array.space != Space.GLOBAL and any(_is_faulty(self.footprints[each]) for each in self._by_view[view]):
            return after > before  # a tile may have cells to spare
        if after == Grade.FULL and outcome.rewrite.form == Form.TERM and not outcome.fits[view].is_symmetric:
            return False  # with so many terms to choose from, some will cut an overrun short by chance
        return after > before and after >= Grade.BORDERED

    def footprints_in(self, outcome: Outcome) -> list[Footprint]:
        return list({**self.footprints, **outcome.footprints}.values())

    def signature(self, outcome: Outcome) -> Hashable:
        """This is equal for two outcomes in which the kernel does the same."""
        return tuple(each.signature for each in self.footprints_in(outcome))

    def outcomes(self, suspects: list[Access]) -> Iterator[Outcome]:
        """Those of the rewrites of some accesses that leave nothing broken, and no array worse off."""
        rewrites = Rewrites(self.recording.kernel, self.formulas, suspects)
        for rewrite in rewrites.drops() if self._only_drops else rewrites:
            outcome = None
            with suppress(TooLargeError, RecursionError), np.errstate(all="ignore"):
                outcome = self._outcome(rewrite)
            if outcome:
                yield outcome
            if self._values.effort.is_spent:
                return

    def _outcome(self, rewrite: Rewrite) -> Outcome | None:
        codes = [formula_of(code, rewrite.use.mention.scope) for code in rewrite.changes.values()]
        indices = (each for each in codes if each.varies and each.is_known)  # another token may have other names
        if not rewrite.is_swap and any(self._values.of(each).size == 1 for each in indices):
            return None  # the index of an axis along which there is only one thread
        if self.recording.launch.blocks > _MOST_UNSAMPLED_BLOCKS and self._fails_in_sample(rewrite):
            return None
        values = self._values.variant(rewrite.replacements, self._loops)
        footprints, fits = dict[Access, Footprint](), dict(self.fits)
        for view in sorted(self.fits, key=self.fits.__getitem__):  # most rewrites fail on the worst
            reached = [access for access in self._by_view[view] if not access.inputs.isdisjoint(values.changed)]
            if any(_is_faulty(self.footprints[each]) for each in self._by_view[view] if each not in reached):
                return None
            for access in reached:
                footprints[access] = Footprint(values, access, view)
                if _is_faulty(footprints[access]) or self._shirks(rewrite, footprints[access]):
                    return None
            fits[view] = self._fit(view, footprints) if reached else fits[view]
            if not self._is_no_worse(view, fits[view]):
                return None
        outcome = Outcome(rewrite, footprints, fits)
        if self._has_idle_axis(outcome) or self._merges_operands(outcome):
            return None
        return outcome if rewrite.form != Form.DROP or self._was_surplus(outcome) else None

    def _merges_operands(self, outcome: Outcome) -> bool:
        """Whether two reads of a tile on one line would become the same, as in `s[i + d] += s[i + d]`."""
        reads = [each for each in self.footprints_in(outcome) if each.access.site.op == "read"]
        return any(
            first.signature == second.signature
            and self.footprints[first.access].signature != self.footprints[second.access].signature
            for first, second in combinations((each for each in reads if each.view.array.space == Space.SHARED), 2)
            if (first.view, first.access.site.span) == (second.view, second.access.site.span)
        )

    def _was_surplus(self, outcome: Outcome) -> bool:
        """Whether each access that loses an offset overran with it, and its array fits exactly without it.

        If the blocks would then all have the same inputs, it is more likely that the array is too small.
        """
        changed = outcome.footprints.values()
        if not all(
            self.footprints[each.access].misses and outcome.is_even(each.view) and any(each.strides) for each in changed
        ):
            return False
        reads = (each for each in self.footprints_in(outcome) if self._by_view[each.view][0].site.op == "read")
        inputs = (each for each in reads if each.view.array.space == Space.GLOBAL)
        return any(each.strides[axis] for each in inputs for axis in BLOCK_AXES)

    def _fails_in_sample(self, rewrite: Rewrite) -> bool:
        """Most rewrites still miss or collide in the first or the last blocks, and those are quick to work out."""
        values = self._sample.variant(rewrite.replacements, self._loops)
        reached = (each for each in self.footprints.values() if not each.access.inputs.isdisjoint(values.changed))
        return any(_is_faulty(Footprint(values, each.access, each.view)) for each in reached)

    def _shirks(self, rewrite: Rewrite, after: Footprint) -> bool:
        """Whether an access fits only because it does less than it did, or does some of its work twice."""
        before, use = self.footprints[after.access], rewrite.use
        is_tile = rewrite.form == Form.DROP and after.view.array.space == Space.SHARED
        ignored = [loop for loop in after.ignored_loops if not (is_tile and loop.waits)]  # each trip fills it anew
        if len(ignored) > len(before.ignored_loops) or not after.elements.size:
            return bool(before.elements.size or before.misses)
        overlaps = before.is_level and not after.is_level
        if after.view.array.space == Space.GLOBAL:  # some blocks may be spare, but not half of them
            return overlaps or (not before.misses and 2 * after.blocks <= before.blocks)
        hides_the_halo = before.misses and use.role == "limit" and use.mention.varies
        return hides_the_halo or after.blocks < before.blocks or (overlaps and use.role == "step")

    def _is_no_worse(self, view: PlacedArray, after: Fit) -> bool:
        """An array may only lose a border, and that only to a stencil which overran."""
        before = self.fits[view]
        may_shrink = after.grade == Grade.BORDERED and any(each.misses for each in self.footprints.values())
        return after.grade >= max(before.grade, Grade.PARTIAL) and (after.touched >= before.touched or may_shrink)

    def _has_idle_axis(self, outcome: Outcome) -> bool:
        """Whether all the threads or blocks along some axis of the launch would do the same work."""
        launch, footprints = self.recording.launch, self.footprints_in(outcome)
        others = (access for access in self.formulas.accesses if access not in self.footprints)
        unmodelled = {each for access in others for each in access.inputs}
        return any(
            size > 1 and register not in unmodelled and not any(each.tells_apart(axis) for each in footprints)
            for axis, register, size in zip(LAUNCH_AXES, _REGISTERS, (*launch.grid, *launch.block), strict=True)
        )


def _is_faulty(footprint: Footprint) -> bool:
    return footprint.misses or footprint.collides


def model_of(recording: Recording, scalar_names: Sequence[str], *, only_drops: bool = False) -> Model | None:
    """None for a kernel or a launch that is too large."""
    formulas = formulas_of(recording.kernel, tuple(scalar_names))
    with suppress(TooLargeError, RecursionError):
        return Model(recording, formulas, only_drops=only_drops) if formulas else None
    return None
