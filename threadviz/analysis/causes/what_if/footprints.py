"""What each access touches according to its formulas, and how well that fits its array."""

import math
from collections.abc import Hashable, Sequence
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from threadviz.analysis.causes.what_if.formulas import Access, Trip
from threadviz.analysis.causes.what_if.values import (
    BLOCK_AXES,
    LAUNCH_AXES,
    MOST_POINTS,
    RANK,
    THREAD_AXES,
    Array,
    TooLargeError,
    Values,
    along,
    is_followed,
)
from threadviz.backends.placed_array import PlacedArray
from threadviz.model.kernel import Space

_LEAST_INTERIOR = 0.3  # of an array, for the rest to pass as its border


class Grade(IntEnum):
    """How well all of an array's accesses fit it."""

    BROKEN = 0
    """One misses it, two threads store to one element, or a cell of a shared array is read and never written."""
    PARTIAL = 1
    BORDERED = 2
    """Only an equal border is left out."""
    FULL = 3
    EVEN = 4
    """Every element is touched equally often."""


class Fit(NamedTuple):
    grade: Grade
    touched: int
    """How many elements the stores reach, or those of an input the reads."""
    is_symmetric: bool
    """Whether it is touched as often from either end."""


def is_regular(access: Access, view: PlacedArray) -> bool:
    """Whether the formulas say which element an access goes to."""
    is_dense = len(view.shape) == 1 or view.strides[-1] == view.itemsize
    is_placed = view.has_subscripts_at(access.site) or (
        is_dense and view.offset_of(view.unravel(-1 % view.size)) == (view.size - 1) * view.itemsize
    )
    return is_placed and access.itemsize == view.itemsize and all(map(is_followed, (access.offset, *access.subscripts)))


class Footprint:
    """The elements that one regular access goes to."""

    def __init__(self, values: Values, access: Access, view: PlacedArray) -> None:
        self.access, self.view, self._values = access, view, values
        if view.has_subscripts_at(access.site):
            self._subscripts, self._extents = [values.of(each) for each in access.subscripts], view.shape
        else:
            self._subscripts, self._extents = [values.of(access.offset) // view.itemsize], (view.size,)
        self._shape = values.effort.spend(*self._subscripts)

    @cached_property
    def index(self) -> Array:
        """The element's place in C order, for each thread and trip."""
        strides = [math.prod(self._extents[axis + 1 :]) for axis in range(len(self._extents))]
        return np.asarray(sum(map(np.multiply, self._subscripts, strides)))

    @cached_property
    def _masks(self) -> list[Array]:
        return [mask for guard in self.access.guards for mask in self._values.may_be(guard) if not mask.all()]

    def _made(self, shape: Sequence[int]) -> Array:
        """Where the access is made, for some value on each axis that is 1 in `shape`."""
        idle = tuple(axis for axis, length in enumerate(shape) if length == 1)
        own = [mask for mask in self._masks if all(mask.shape[axis] == 1 for axis in idle)]
        groups = _sharing_axes([mask for mask in self._masks if any(mask.shape[axis] > 1 for axis in idle)], idle)
        reduced = [np.asarray(self._values.all_of(group).any(axis=idle, keepdims=True)) for group in groups]
        return np.broadcast_to(self._values.all_of(own + reduced), shape)

    @cached_property
    def made(self) -> Array:
        return self._made(self._shape)

    @cached_property
    def _outside(self) -> Array:
        sides = (((each < 0) | (each >= extent)) for each, extent in zip(self._subscripts, self._extents, strict=True))
        return np.asarray(sum(sides), bool)

    @cached_property
    def misses(self) -> bool:
        return bool(self._outside.any() and (self._outside & self.made).any())

    @cached_property
    def elements(self) -> Array:
        """Those that it touches, in the order of the threads and trips that its index tells apart."""
        return np.asarray(self.index[self.made & ~self._outside])

    @cached_property
    def collides(self) -> bool:
        """Whether it is a store by which two threads go to one element, with no barrier between them."""
        space, launch = self.view.array.space, self._values.recording.launch
        if self.access.site.op != "write" or space not in (Space.GLOBAL, Space.SHARED):
            return False
        shape = list(self._values.effort.spend(self.index, *self._masks))
        waiting = [len(LAUNCH_AXES) + loop.depth for loop in self.access.loops if loop.waits]
        rivals = THREAD_AXES if space == Space.SHARED else LAUNCH_AXES
        made = self._made(shape) & ~self._outside
        sizes = (*launch.grid, *launch.block)
        if any(shape[axis] == 1 < sizes[axis] for axis in rivals):
            return bool(made.any())
        if space == Space.GLOBAL and self._meet(made, BLOCK_AXES, apart=()):
            return True
        return self._meet(made, THREAD_AXES, apart=(*BLOCK_AXES, *waiting) if space == Space.SHARED else waiting)

    def _meet(self, made: Array, rivals: Sequence[int], apart: Sequence[int]) -> bool:
        """Whether an element gets two points that differ along the axes of `rivals`, and not along those of `apart`."""
        self._values.effort.spend(made)
        places = np.broadcast_to(_numbered(made.shape, apart) * self.view.size + self.index, made.shape)[made]
        who = np.broadcast_to(_numbered(made.shape, rivals), made.shape)[made]
        if not places.size:
            return False
        if places.max() > 4 * MOST_POINTS:
            raise TooLargeError
        last = np.empty(places.max() + 1, who.dtype)
        last[places] = who
        return bool((last[places] != who).any())

    @cached_property
    def strides(self) -> list[int]:
        """How far the first step along each axis moves it."""
        lines = (self.index[tuple(slice(2) if each == axis else 0 for each in range(RANK))] for axis in range(RANK))
        return [int(line[-1] - line[0]) for line in lines]

    @cached_property
    def coordinates(self) -> list[int | Trip]:
        """The axes of the launch and the loops that move it, from the shortest stride to the longest."""
        strides, block = self.strides, self._values.recording.launch.block
        # A `blockIdx` that goes on where its `threadIdx` ends is one coordinate with that.
        joined = [axis for axis in BLOCK_AXES if strides[axis] == strides[THREAD_AXES[axis]] * block[axis]]
        moving = [axis for axis in range(RANK) if strides[axis] and axis not in joined]
        moving.sort(key=lambda axis: abs(strides[axis]))
        return [axis if axis in LAUNCH_AXES else self.access.loops[axis - len(LAUNCH_AXES)] for axis in moving]

    def tells_apart(self, axis: int) -> bool:
        """Whether its index or its guards depend on an axis."""
        return any(each.shape[axis] > 1 for each in (self.index, *self._masks))

    @property
    def is_level(self) -> bool:
        """Whether it goes equally often to each of its elements."""
        counts = np.bincount(self.elements)
        return len(np.unique(counts[counts > 0])) <= 1

    @property
    def blocks(self) -> int:
        """How many blocks make the access."""
        return int(self._made((*self._values.recording.launch.grid, *[1] * (RANK - len(BLOCK_AXES)))).sum())

    @cached_property
    def ignored_loops(self) -> list[Trip]:
        """The loops around it in each trip of which it goes to the same element."""
        return [loop for loop in self.access.loops if not np.diff(self.index, axis=len(LAUNCH_AXES) + loop.depth).any()]

    @cached_property
    def signature(self) -> Hashable:
        """This is equal for two footprints in which the same threads and trips go to the same elements."""
        return tuple(map(bool, self.strides)), self.elements.tobytes()


def _numbered(shape: Sequence[int], axes: Sequence[int]) -> Array:
    """A number for each combination of places along some axes."""
    numbers = along(0, np.zeros(1, np.int64))
    for axis in axes:
        if shape[axis] > 1:
            numbers = numbers * shape[axis] + along(axis, np.arange(shape[axis]))
    return numbers


def _sharing_axes(masks: list[Array], axes: Sequence[int]) -> list[list[Array]]:
    """The masks in groups, such that no two groups vary along the same one of `axes`."""
    groups: list[tuple[set[int], list[Array]]] = []
    for mask in masks:
        spanned, members = {axis for axis in axes if mask.shape[axis] > 1}, [mask]
        for its_axes, its_members in (each for each in groups if each[0] & spanned):
            spanned, members = spanned | its_axes, members + its_members
        groups = [*(each for each in groups if not each[0] & spanned), (spanned, members)]
    return [members for _, members in groups]


def _counts(footprints: Sequence[Footprint], size: int) -> Array:
    return np.bincount(np.concatenate([np.zeros(0, np.int64), *(each.elements for each in footprints)]), minlength=size)


def fit_of(view: PlacedArray, footprints: Sequence[Footprint], *, are_all: bool) -> Fit:
    """`are_all` says whether the array has no other accesses. If it has, nothing is known of what they leave out."""
    stores = [each for each in footprints if each.access.site.op != "read"]
    counts = _counts(stores or footprints, view.size)
    touched, is_broken = counts > 0, any(each.misses or each.collides for each in footprints)
    if are_all and view.array.space in (Space.SHARED, Space.LOCAL):
        read = _counts([each for each in footprints if each.access.site.op != "write"], view.size) > 0
        is_broken |= view.array.space == Space.SHARED and bool((read & ~touched).any())
        grade = Grade.EVEN if np.array_equal(read, touched) else Grade.PARTIAL
        touched &= read
    elif not are_all or counts.min() == counts.max() > 0:
        grade = Grade.EVEN
    elif touched.all():
        grade = Grade.FULL
    elif touched.mean() >= _LEAST_INTERIOR and not touched[0] and np.array_equal(touched, touched[::-1]):
        grade = Grade.BORDERED
    else:
        grade = Grade.PARTIAL
    return Fit(Grade.BROKEN if is_broken else grade, int(touched.sum()), np.array_equal(counts, counts[::-1]))
