"""Where an access stops, and what it would touch if the launch, a loop or a guard went one step further.

An access is taken as a function of a *point*: a value for each `threadIdx` and `blockIdx`, and for the trip of each
loop. The point may lie beyond the launch. What the function gives there is then looked up in the run's records.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.symbolic.accesses import NamedValue, SymbolicAccess
from threadviz.analysis.causes.symbolic.conditions import Guard
from threadviz.analysis.causes.symbolic.evaluation import OFFSET
from threadviz.analysis.causes.symbolic.polynomials import AXES, Atom, Polynomial, Uses, built_in_atom
from threadviz.analysis.result import ArrayResult
from threadviz.model.kernel import Operation
from threadviz.model.marks import Mark

Point = Mapping[Atom, int]
"""An atom that it lacks is 0."""

THREADS = tuple(built_in_atom("threadIdx", letter) for letter in AXES)
BLOCKS = tuple(built_in_atom("blockIdx", letter) for letter in AXES)
GRID_SIZES = frozenset(built_in_atom("gridDim", letter) for letter in AXES)
_POINT_KINDS = ("thread", "block", "loop")


def factor_of(value: Polynomial, atom: Atom) -> int:
    return int(value.terms.get((atom,), 0))


def value_at(value: Polynomial, point: Point) -> int:
    return int(value.constant + sum(factor * point.get(atom, 0) for (atom,), factor in value.terms.items()))


@dataclass(frozen=True)
class Limit:
    """What keeps an access from going further in one direction: the size of the grid or of a block, or a guard."""

    unit: Polynomial
    """What it limits, such as `blockIdx.x` or `16 * trip + threadIdx.x`. The least factor is 1."""
    count: int
    """How many values, from 0, it allows."""
    stride: int
    """The elements by which each of those moves the access on."""
    guard: Guard | None = None

    @property
    def length(self) -> int:
        """The elements from the first value to the first that is not allowed."""
        return self.count * self.stride

    @property
    def outermost(self) -> Atom:
        """The atom that takes the longest steps."""
        return max(self.unit.terms, key=self.unit.terms.__getitem__)[0]

    def beyond(self, origin: Point) -> Point:
        """The first point past the limit, going from `origin`."""
        point, rest = dict(origin), self.count
        for (atom,), factor in sorted(self.unit.terms.items(), key=lambda term: -term[1]):
            point[atom], rest = divmod(rest, int(factor))
        if self.outermost in BLOCKS and len(self.unit.terms) == 1:
            point[THREADS[BLOCKS.index(self.outermost)]] = 0
        return point


class Reach:
    """An access to a global array, with each loop's counters put in terms of its trip.

    `further_axes` are values that a point holds too, such as the row and the column of a thread in a flat block.
    """

    def __init__(self, context: HintContext, access: SymbolicAccess, further_axes: Uses = frozenset()) -> None:
        self.access, self._context, self._further_axes = access, context, further_axes
        self.subscripts = [self._by_trips(index) for index in access.subscripts] or self._from_offset()
        self._axis_strides = [math.prod(access.extents[axis + 1 :]) for axis in range(len(self.subscripts))]
        self.index = sum(map(Polynomial.times, self.subscripts, self._axis_strides), Polynomial())
        """The element's place in C order."""

    def _from_offset(self) -> list[Polynomial]:
        """The subscript of a C pointer that a loop moves on, which counts whole elements only in terms of trips."""
        assert self.access.view is not None
        offset, itemsize = self._by_trips(self.access.offset), self.access.view.itemsize
        index = offset.over(Polynomial(itemsize))
        return [index] if not self._context.python and index.times(itemsize) == offset else []

    def _by_trips(self, value: Polynomial) -> Polynomial:
        kernel = self._context.kernel_accesses
        for (atom,), factor in value.terms.items():
            if counter := kernel.counters.get(atom):
                start = self._by_trips(counter.start)
                if not start.terms and start.follows("parameter"):
                    start += Polynomial(uses=frozenset([OFFSET]))
                in_trip = start + Polynomial(0, {(kernel.trips[atom],): counter.step.constant})
                value += (in_trip - Polynomial(0, {(atom,): 1})).times(factor)
        return value

    def _is_known(self, value: Polynomial) -> bool:
        """Whether a point is all that it takes to work out the value."""
        return all(atom.kind in _POINT_KINDS or atom in self._further_axes for atom in value.atoms)

    @cached_property
    def guards(self) -> list[Guard]:
        return [replace(guard, excess=self._by_trips(guard.excess)) for guard in self.access.guards]

    @cached_property
    def _known_guards(self) -> list[Guard]:
        return [guard for guard in self.guards if guard.understood and self._is_known(guard.excess)]

    @property
    def is_linear(self) -> bool:
        """Whether a point decides the element."""
        return bool(self.subscripts) and all(map(self._is_known, self.subscripts))

    @property
    def is_plainly_guarded(self) -> bool:
        """Whether a point decides if the access is made, but for conditions that are the same for all threads."""
        unknown = (guard for guard in self.guards if not (guard.understood and self._is_known(guard.excess)))
        return not any(guard.excess.follows("thread", "block", "data") for guard in unknown)

    @property
    def is_offset(self) -> bool:
        """Whether an argument says where the access starts, as when several launches share the work."""
        return OFFSET in self.index.uses

    @property
    def is_regular(self) -> bool:
        """Whether a point decides the element, no argument shifts it, and no value in memory guards it."""
        return self.is_linear and not self.is_offset and not any(each.excess.follows("data") for each in self.guards)

    def stride(self, atom: Atom) -> int:
        return factor_of(self.index, atom)

    def may_move_with(self, atom: Atom) -> bool:
        if atom.kind != "loop":
            return atom in self.access.uses
        return bool(self.stride(atom) if self.is_linear else self.access.loops)

    def element(self, point: Point) -> int | None:
        """The C-order index of the element at a point, whatever the guards say. None if it is outside the array."""
        values = (value_at(index, point) for index in self.subscripts)
        inside = all(0 <= value < extent for value, extent in zip(values, self.access.extents, strict=True))
        return value_at(self.index, point) if inside else None

    def failing(self, point: Point) -> list[Guard]:
        """The guards that are known to keep a point from the access."""
        return [guard for guard in self._known_guards if value_at(guard.excess, point) > 0]

    def room(self, limit: Limit) -> int:
        """The elements that there are in the limit's direction: the length of a row, say, or of the array."""
        assert self.access.view is not None
        others = [abs(self.stride(atom)) for atom in self.index.atoms - limit.unit.atoms]
        longer = (stride for stride in (*others, *self._axis_strides) if stride > limit.length)
        return min(self.access.view.size, min(longer, default=self.access.view.size))

    def units(self, limit: Limit) -> set[int]:
        """The numbers of elements in which a size might count the limit's direction: single ones, or rows."""
        strides = {1, *self._axis_strides, *map(self.stride, self.index.atoms)}
        return {stride for stride in strides if stride > 0 and limit.stride % stride == 0}

    def sizes(self, uses: Uses) -> set[int]:
        """The values of the integer arguments and the arrays' lengths among `uses`."""
        return {size for atom, size in self._context.kernel_accesses.sizes.items() if atom in uses}

    def name(self, unit: Polynomial) -> str | None:
        """The user's name for a value that is put in terms of trips."""
        names = {text: NamedValue(self._by_trips(value), span) for text, (value, span) in self.access.names.items()}
        return self._context.name(replace(self.access, names=names), unit)

    # Limits

    def launch_limits(self) -> Iterator[Limit]:
        """The grid's size along each axis that moves the access forwards, and then the block's."""
        launch = self._context.launch
        for atom, count in zip((*BLOCKS, *THREADS), (*launch.grid, *launch.block), strict=True):
            if self.stride(atom) > 0:
                yield Limit(Polynomial.of(atom), count, self.stride(atom))

    def guard_limits(self) -> Iterator[Limit]:
        """The guards, and the loops' tests, that put a ceiling on a part of the index."""
        for guard in self._known_guards:
            least = min(guard.excess.terms.values(), default=0)
            if least <= 0 or any(factor % least for factor in guard.excess.terms.values()):
                continue
            unit = Polynomial(0, {product: factor // least for product, factor in guard.excess.terms.items()})
            part = Polynomial(0, {product: self.index.terms.get(product, 0) for product in unit.terms})
            if (stride := part.multiple_of(unit)) > 0:
                yield Limit(unit, int(-guard.excess.constant // least) + 1, stride, guard)

    def halo(self, limit: Limit) -> Point:
        """Where blocks overlap: the first thread along a limit's axis that does more than load the halo."""
        if limit.outermost not in BLOCKS:
            return {}
        axis = BLOCKS.index(limit.outermost)
        thread, threads = THREADS[axis], self._context.launch.block[axis]
        if not 0 < self.stride(limit.outermost) < self.stride(thread) * threads:
            return {}
        guards = [guard for guard in self._known_guards if guard.excess.atoms == {thread}]
        passing = (at for at in range(threads) if all(value_at(each.excess, {thread: at}) <= 0 for each in guards))
        return {thread: next(passing, 0)}

    def places(self, limit: Limit) -> int:
        """How many of the values that a limit allows lie past the halo."""
        return limit.count - value_at(limit.unit, self.halo(limit))

    def looser_limit(self, limit: Limit) -> Limit | None:
        """The tightest guard that limits the same direction, if that is ready for more than `limit` gives."""
        same = (each for each in self.guard_limits() if each.outermost == limit.outermost and each != limit)
        tightest = min(same, key=lambda each: each.length, default=None)
        return tightest if tightest and tightest.length > limit.length else None


@dataclass(frozen=True)
class Coverage:
    """The elements of a global array that a launch read, or else those that it wrote."""

    context: HintContext
    array: ArrayResult
    mark: Mark

    @property
    def count(self) -> int:
        return self.array.count(self.mark)

    @property
    def ops(self) -> tuple[Operation, ...]:
        return ("read",) if self.mark == Mark.READ else ("write", "atomic")

    @cached_property
    def reaches(self) -> list[Reach]:
        accesses = self.context.made(*self.ops)
        return [Reach(self.context, access) for access in accesses if access.view is self.array.view]

    @cached_property
    def is_prefix(self) -> bool:
        """Whether they are the array's first elements, with no gap."""
        return (~self.array.where(self.mark)).first() == self.count

    @cached_property
    def origin(self) -> Point:
        """The lowest thread that touched the first of them, in the first trip of every loop."""
        first = self.array.sample(np.array([0 if self.has(0) else self.array.where(self.mark).first()]))
        block, thread = self.context.launch.locate(int((first.reader if self.mark == Mark.READ else first.writer)[0]))
        return dict(zip((*BLOCKS, *THREADS), (*block, *thread), strict=True))

    def has(self, element: int) -> bool:
        return element >= 0 and self.array.has(element, self.mark)

    def left_out(self, reach: Reach, limit: Limit) -> int | None:
        """The element just past a limit, if nothing but that limit kept the launch from touching it."""
        point = {**limit.beyond(self.origin), **reach.halo(limit)}
        element = reach.element(point)
        if element is None or any(guard is not limit.guard for guard in reach.failing(point)) or self.has(element):
            return None
        return element

    def ends_at(self, reach: Reach, limit: Limit) -> bool:
        """Whether they go on right up to a limit, and for no other reason stop there."""
        element = self.left_out(reach, limit)
        return element is not None and self.has(element - 1)

    def is_an_argument(self, reach: Reach, limit: Limit) -> bool:
        """Whether an argument equals the length up to a limit. That is then probably the size that was meant."""
        return any(limit.length // unit in self.context.recording.scalars for unit in reach.units(limit))

    def is_sized_by_output(self, atoms: set[Atom]) -> bool:
        """Whether these are reads, and each value of the atoms has results of its own, as in a crop or in pooling.

        It is then the output that decides how many values there are, and not the input.
        """
        stores = (Reach(self.context, access) for access in self.context.made("write", "atomic"))
        return self.mark == Mark.READ and any(
            not store.index.follows("data") and all(map(store.may_move_with, atoms)) for store in stores
        )
