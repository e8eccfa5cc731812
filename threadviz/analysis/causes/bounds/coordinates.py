"""Takes an index apart into its row, its column and so on, as the author thinks of them.

`a[row * n + ph * 16 + tx]` has two coordinates: `ph * 16 + tx`, with room for `n` values, and `row`.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

from threadviz.analysis.causes.bounds.formulas import Formula
from threadviz.analysis.causes.bounds.lengths import outer_length, row_length
from threadviz.analysis.causes.bounds.ranges import Ranges
from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.index_terms import split
from threadviz.analysis.causes.symbolic.polynomials import Polynomial
from threadviz.model.kernel import Space

_PLACES = ("thread", "block")
_MOST_READINGS = 64  # of one index


@dataclass(frozen=True, eq=False)
class Coordinate:
    """`unit + shift`, which should stay from 0 to below `room`."""

    access: SymbolicAccess
    formula: Formula
    axis: int
    stride: int
    """The elements of the subscript on `axis` by which each step of the unit moves."""
    unit: Polynomial
    shift: int
    room: int
    room_name: str | None
    low: float
    high: float
    """The least and the greatest value of the unit that the launch and the guards allow."""
    is_fixed: bool
    """Whether the unit follows from a thread's place alone, with no loop or value from memory."""

    @property
    def value(self) -> Polynomial:
        return self.unit + Polynomial(self.shift)

    @cached_property
    def excesses(self) -> tuple[Polynomial, Polynomial]:
        """By how much it is below 0, and by how much it is past the last place."""
        return -self.value, self.value - Polynomial(self.room - 1)

    @property
    def stores(self) -> bool:
        return self.access.site.op != "read"

    @property
    def is_global(self) -> bool:
        """Whether its array is in global memory."""
        return self.access.array.space == Space.GLOBAL

    def is_along(self, other: "Coordinate") -> bool:
        """Whether both run the same way through one array."""
        return self.access.view is other.access.view and (self.axis, self.stride) == (other.axis, other.stride)


class _Part(NamedTuple):
    stride: int
    unit: Polynomial


def _is_fixed(context: HintContext, value: Polynomial) -> bool:
    operations = context.kernel_accesses.operations
    return all(
        all(_is_fixed(context, each) for each in operations[atom][1:]) if atom in operations else atom.kind in _PLACES
        for atom in value.atoms
    )


class Spread(NamedTuple):
    """How the values of a unit lie."""

    has_gaps: bool
    repeats: bool
    """Whether different threads or trips give one value."""
    longest_step: float


def spread_of(context: HintContext, unit: Polynomial, ranges: Ranges) -> Spread:
    steps = []
    for (atom,), factor in unit.terms.items():
        (low, high), counter = ranges.of_atom(atom), context.kernel_accesses.counters.get(atom)
        step = int(counter.step.constant) if counter and not counter.start.terms else 1
        if high > low:
            steps.append((abs(int(factor)) * step, abs(int(factor)) * (high - low)))
    has_gaps, repeats, span = False, False, 1.0
    for step, distance in sorted(steps):
        has_gaps, repeats, span = has_gaps or step > span, repeats or step < span, span + distance
    return Spread(has_gaps, repeats, max((step for step, _ in steps), default=1))


def coordinates_of(context: HintContext, access: SymbolicAccess) -> list[Coordinate]:
    """Those of all the subscripts that vary, fastest first."""
    reader = _Reader(context, access)
    return [each for axis in reversed(range(len(access.subscripts))) for each in reader.coordinates(axis)]


class _Reader:
    def __init__(self, context: HintContext, access: SymbolicAccess) -> None:
        self._context, self._access = context, access
        self._formula, self._ranges = Formula(context, access), Ranges(context, access.guards)

    def coordinates(self, axis: int) -> list[Coordinate]:
        index = self._access.subscripts[axis]
        if not index.terms or self._access.extents[axis] <= 0:
            return []
        readings = [[_Part(1, index.varying)]]
        if len(self._access.subscripts) == 1:
            covers = islice(_covers(index.varying, self._parts(index)), _MOST_READINGS)
            readings += [sorted(cover, key=lambda part: part.stride) for cover in covers]
        nested = (self._placed(axis, parts) for parts in readings if _nest(parts, self._access.extents[axis]))
        return min(nested, key=self._oddness)

    def _parts(self, index: Polynomial) -> list[_Part]:
        """The values with a name or a formula that the index holds a multiple of. No global index is cut in two."""
        terms = split(index, (), self._context.launch)
        named = (value for value, _ in self._access.names.values())
        units = dict.fromkeys(each.varying for each in (*self._formula.parts, *named, *(term.unit for term in terms)))
        parts = []
        for unit in units:
            stride = Polynomial(0, {each: index.terms.get(each, 0) for each in unit.terms}).multiple_of(unit)
            touched = (term.unit.atoms for term in terms if term.unit.atoms & unit.atoms)
            if stride > 0 and all(atoms <= unit.atoms for atoms in touched):
                parts.append(_Part(stride, unit))
        return parts

    def _placed(self, axis: int, parts: list[_Part]) -> list[Coordinate]:
        """Coordinates for parts that nest, with the index's constant shared out among them."""
        extent, unshared = self._access.extents[axis], int(self._access.subscripts[axis].constant)
        placed: list[Coordinate] = []
        for (stride, unit), outer_stride in zip(parts, [*(part.stride for part in parts[1:]), extent], strict=True):
            room, steps = outer_stride // stride, unshared // stride
            if len(placed) == len(parts) - 1:
                shift, name = steps, outer_length(self._context, self._access, self._formula, axis, stride)
            else:
                shift, name = self._inner_shift(unit, steps, room), row_length(self._context, self._formula, unit, room)
            unshared -= shift * stride
            low, high = self._ranges.lowest(unit), self._ranges.highest(unit)
            is_fixed = _is_fixed(self._context, unit)
            placed.append(
                Coordinate(self._access, self._formula, axis, stride, unit, shift, room, name, low, high, is_fixed)
            )
        return placed

    def _inner_shift(self, unit: Polynomial, steps: int, room: int) -> int:
        """The share of `steps` that leaves whole rows: the one that is written, or else the one nearest to 0."""
        written = [int(part.constant) for part in self._formula.parts if part.terms == unit.terms]
        fitting = [shift for shift in written if (steps - shift) % room == 0]
        return min(fitting, key=abs, default=steps - round(steps / room) * room)

    def _oddness(self, coordinates: list[Coordinate]) -> tuple[float, ...]:
        """What ranks the readings of an index: rows and columns kept apart, then names for them, then detail.

        What is left is `r * n` against `r` in steps of `n`. It is the one that a guard tests, or else the latter.
        Last, the narrowest column wins, since a wider one has taken in part of the row.
        """
        unnamed = sum(not (each.room_name and self._formula.code(each.unit)) for each in coordinates)
        ends_unknown = any(math.isinf(each.high - each.low) for each in coordinates)
        first = coordinates[0]
        is_tested = any(guard.excess.terms == first.unit.terms for guard in self._access.guards)
        mixed = sum(map(self._mixes_axes, coordinates))
        return mixed, ends_unknown, unnamed, -len(coordinates), not is_tested, -first.stride, first.high - first.low

    def _mixes_axes(self, coordinate: Coordinate) -> bool:
        axes = {atom.axis for atom in coordinate.unit.atoms if atom.kind == "thread"}
        return len(axes) > 1 and spread_of(self._context, coordinate.unit, Ranges(self._context, ())).repeats


def _covers(rest: Polynomial, parts: list[_Part]) -> Iterator[list[_Part]]:
    """The choices of parts that hold each atom of `rest` once, no two with the same stride."""
    if not rest.terms:
        yield []
        return
    first = next(iter(rest.terms))
    for part in parts:
        if first in part.unit.terms and part.unit.atoms <= rest.atoms:
            unlike = [each for each in parts if each.stride != part.stride]
            yield from ([part, *others] for others in _covers(rest - part.unit.times(part.stride), unlike))


def _nest(parts: list[_Part], extent: int) -> bool:
    strides = [part.stride for part in parts]
    steps_divide = all(inner < outer and outer % inner == 0 for inner, outer in pairwise(strides))
    return steps_divide and extent % strides[-1] == 0
