"""The coordinates of all of a kernel's accesses, and the questions that the rules for guards ask of them."""

import math
import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import cached_property, wraps
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from threadviz.analysis.causes.bounds.coordinates import (
    Coordinate,
    Spread,
    coordinates_of,
    spread_of,
)
from threadviz.analysis.causes.bounds.lengths import is_given
from threadviz.analysis.causes.bounds.ranges import Ranges
from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.conditions import Guard
from threadviz.analysis.causes.symbolic.flow import flow_of
from threadviz.analysis.causes.symbolic.polynomials import Polynomial
from threadviz.backends.placed_array import PlacedArray
from threadviz.model.kernel import Site
from threadviz.model.marks import Mark
from threadviz.model.remedies.guarding import Comparison

_Arguments = ParamSpec("_Arguments")
_Answer = TypeVar("_Answer")


class End(NamedTuple):
    """One end of a coordinate's room."""

    coordinate: Coordinate
    above: bool

    @property
    def excess(self) -> Polynomial:
        """What a guard on this end would keep at or below 0."""
        return self.coordinate.excesses[self.above]

    @property
    def overshoot(self) -> float:
        """By how much the coordinate passes this end. It is negative where it stops short."""
        coordinate = self.coordinate
        if self.above:
            return coordinate.high + coordinate.shift - (coordinate.room - 1)
        return -(coordinate.low + coordinate.shift)

    @property
    def is_passed(self) -> bool:
        return 0 < self.overshoot < math.inf

    @property
    def leans(self) -> bool:
        """Whether the shift is towards this end, as that of `a[i + 1]` is towards the upper."""
        return self.coordinate.shift > 0 if self.above else self.coordinate.shift < 0

    @property
    def guard(self) -> Guard | None:
        """The tightest guard on just this unit and this side, and of two alike the nearer."""
        guards = (each for each in reversed(self.coordinate.access.guards) if each.excess.terms == self.excess.terms)
        return max(guards, key=lambda guard: guard.excess.constant, default=None)


def ends_of(coordinates: Iterable[Coordinate]) -> list[End]:
    return [End(coordinate, above) for coordinate in coordinates for above in (False, True)]


def remembered(
    question: Callable[Concatenate["Survey", _Arguments], _Answer],
) -> Callable[Concatenate["Survey", _Arguments], _Answer]:
    """Keep the answers in the survey. Rules ask about all accesses for each, which is slow for an unrolled stencil."""

    @wraps(question)
    def ask(survey: "Survey", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Answer:
        key = question, args, *kwargs.items()
        if key not in survey.answers:
            survey.answers[key] = question(survey, *args, **kwargs)
        return cast("_Answer", survey.answers[key])

    return ask


class Survey:
    """It takes an access apart when first asked about it."""

    def __init__(self, context: HintContext) -> None:
        self.context = context
        self.answers: dict[Hashable, Any] = {}

    @remembered
    def coordinates(self, access: SymbolicAccess) -> list[Coordinate]:
        return coordinates_of(self.context, access)

    @cached_property
    def accesses(self) -> list[SymbolicAccess]:
        return [access for access in self.context.kernel_accesses.accesses if access.view]

    @cached_property
    def all_coordinates(self) -> list[Coordinate]:
        return [each for access in self.accesses for each in self.coordinates(access)]

    @cached_property
    def first_to_miss(self) -> dict[tuple[PlacedArray | None, Site], int]:
        """The lowest thread that missed an array at a site, for each where one did."""
        recording = self.context.recording
        first: dict[tuple[PlacedArray | None, Site], int] = {}
        for view in recording.views.values():
            for event in recording.invalid_accesses(view) + recording.negative_indices(view):
                first[view, event.site] = min(event.thread, first.get((view, event.site), event.thread))
        return first

    @cached_property
    def strays(self) -> list[SymbolicAccess]:
        """The accesses that missed their arrays in the run."""
        return [access for access in self.accesses if (access.view, access.site) in self.first_to_miss]

    @property
    def cooperates(self) -> bool:
        return flow_of(self.context.kernel).cooperates

    @remembered
    def breaches(self, access: SymbolicAccess) -> list[End]:
        """The ends that an access passes."""
        return [end for end in ends_of(self.coordinates(access)) if end.is_passed]

    def ranges(self, guards: Iterable[Guard]) -> Ranges:
        return Ranges(self.context, guards)

    def overshoot(self, end: End, *, without: Guard | None = None, adding: Iterable[Guard] = ()) -> float:
        """What an end's `overshoot` would be under other guards."""
        kept = (guard for guard in end.coordinate.access.guards if guard != without)
        return self.ranges((*kept, *adding)).highest(end.excess)

    @remembered
    def spread(self, coordinate: Coordinate) -> Spread:
        return spread_of(self.context, coordinate.unit, self.ranges(coordinate.access.guards))

    @remembered
    def under(self, guard: Guard) -> list[SymbolicAccess]:
        return [access for access in self.context.kernel_accesses.accesses if guard in access.guards]

    def is_tested(self, end: End) -> bool:
        """Whether some guard of the kernel has just the limit that this end needs."""
        return any(guard.excess == end.excess for access in self.accesses for guard in access.guards)

    @remembered
    def with_unit(self, unit: Polynomial, guard: Guard | None = None) -> list[Coordinate]:
        """The coordinates that count by a unit: all of them, or those under a guard."""
        return [each for each in self.all_coordinates if each.unit == unit and guard in (None, *each.access.guards)]

    @remembered
    def along(self, coordinate: Coordinate) -> list[Coordinate]:
        """The coordinates that run through its array as it does, itself among them."""
        return [each for each in self.all_coordinates if each.is_along(coordinate)]

    @remembered
    def steps_along(self, coordinate: Coordinate) -> int:
        """How many values a unit can have before some access passes the end of this coordinate's array."""
        return min(each.room - max(each.shift, 0) for each in self.along(coordinate))

    # Whether an index is sound, so that only its guard can be at fault

    @remembered
    def is_covered(self, access: SymbolicAccess) -> bool:
        """Whether the run touched every element of a global array."""
        assert access.view is not None
        records = self.context.recording.records(access.view)
        return records.count(Mark.READ | Mark.WRITTEN) == access.view.size

    @remembered
    def is_sound(self, coordinate: Coordinate) -> bool:
        """Whether a coordinate goes over all of its room. One that skips some has a slip, which a guard would hide."""
        spread, along = self.spread(coordinate), self.along(coordinate)
        if spread.repeats and coordinate.stores and coordinate.is_global and coordinate.access.site.op == "write":
            return False
        if self._belongs_elsewhere(coordinate) or self.is_past_its_record(coordinate):
            return False
        if self._spans_a_longer_array(coordinate) or self._fails_working_blocks(coordinate):
            return False
        if self.has_gaps(coordinate) and not (coordinate.is_global and self.is_covered(coordinate.access)):
            return False
        reaches = (any(End(each, above).overshoot >= -self.border(each) for each in along) for above in (False, True))
        return all(reaches)

    def has_gaps(self, coordinate: Coordinate) -> bool:
        """Whether it skips elements. `a[2 * i]` does, unless a size of the kernel counts those pairs."""
        is_strided = coordinate.stride > 1 and coordinate is self.coordinates(coordinate.access)[0]
        return self.spread(coordinate).has_gaps or (is_strided and not is_given(self.context, coordinate.room))

    def _belongs_elsewhere(self, coordinate: Coordinate) -> bool:
        """Whether the unit is a thread's row or column in a longer array, and may have been taken for its sibling."""
        if not (coordinate.is_global and coordinate.unit.follows("block")) or End(coordinate, above=True).guard:
            return False
        others = (each for each in self.with_unit(coordinate.unit) if each.is_global and each.shift == coordinate.shift)
        return any(
            len(self.coordinates(each.access)) > 1 and self.steps_along(each) > coordinate.room for each in others
        )

    def is_past_its_record(self, coordinate: Coordinate) -> bool:
        """Whether it is like `c[3 * i + 3]`, which is more likely a wrong field of `i` than a field of `i + 1`."""
        is_innermost = coordinate is self.coordinates(coordinate.access)[0] and len(coordinate.access.subscripts) == 1
        if not (is_innermost and coordinate.stride > 1 and coordinate.shift):
            return False
        return coordinate.value not in coordinate.formula.parts and len(self.fields(coordinate)) <= coordinate.stride

    def fields(self, coordinate: Coordinate) -> set[int]:
        """The numbers that are added to the flat indices which run along it."""
        return {int(each.access.subscripts[0].constant) for each in self.along(coordinate)}

    def _spans_a_longer_array(self, coordinate: Coordinate) -> bool:
        """Whether the unit is the row and the column of a longer array together, as in `x[at] * weights[at]`."""
        access = coordinate.access
        if not coordinate.is_global or End(coordinate, above=True).guard:
            return False
        return any(
            each.is_global and each.stride > 1 and each.access.extents[0] > coordinate.room
            for each in self.all_coordinates
            if each.access.subscripts == (coordinate.value,) and each.access.guards == access.guards
        )

    def _fails_working_blocks(self, coordinate: Coordinate) -> bool:
        """Whether all of some block is past the end here, though it has elements of its own in another array."""
        access = coordinate.access
        fits = Guard(coordinate.unit - Polynomial(coordinate.room - 1 - min(coordinate.shift, 0)), access.site.span)
        for block in (Polynomial.of(atom) for atom in coordinate.unit.atoms if atom.kind == "block"):
            last = self.ranges((*access.guards, fits)).highest(block)
            if 0 <= last < self.ranges(access.guards).highest(block):
                beyond = Guard(Polynomial(int(last) + 1) - block, access.site.span)
                others = (each for each in self.all_coordinates if each.is_global and each.access.view != access.view)
                if any(self._has_elements(each, beyond) for each in others if block.atoms <= each.unit.atoms):
                    return True
        return False

    def _has_elements(self, coordinate: Coordinate, blocks: Guard) -> bool:
        """Whether some blocks are within a coordinate's room. One cell for each block, as for its sum, is no work."""
        is_per_block = all(atom.kind == "block" for index in coordinate.access.subscripts for atom in index.atoms)
        ranges = self.ranges((*coordinate.access.guards, blocks))
        first, last = ranges.lowest(coordinate.value), ranges.highest(coordinate.value)
        return not is_per_block and 0 <= first <= min(last, coordinate.room - 1)

    @remembered
    def border(self, coordinate: Coordinate) -> float:
        """How many places at each end of an output a stencil leaves out, as far as its loads reach."""
        if not (coordinate.is_global and coordinate.is_fixed and coordinate.stores):
            return 0
        loads = (self.by_thread(end).coordinate for end in ends_of(self.all_coordinates) if not end.coordinate.stores)
        shifts = {each.shift for each in loads if each.unit == coordinate.unit and each.is_global}
        return max(map(abs, shifts)) if len(shifts) > 1 and not self.has_neighbours(coordinate) else 0

    @remembered
    def has_neighbours(self, coordinate: Coordinate) -> bool:
        """Whether its array is also used a little way from it, as a stencil's is."""
        shifts = {self.by_thread(end).coordinate.shift for end in ends_of(self.along(coordinate))}
        return len(shifts) > 1

    # Stencils

    @remembered
    def by_thread(self, end: End) -> End:
        """The end of a window such as `i + k` as that of `i`, shifted by the farthest `k`. Any other stays as it is."""
        coordinate = end.coordinate
        own = coordinate.unit.where(lambda product, _: product[0].kind in ("thread", "block"))
        window = coordinate.unit - own
        if not (window.terms and any(atom.kind == "thread" for atom in own.atoms) and self.spread(coordinate).repeats):
            return end
        ranges = self.ranges(each for each in coordinate.access.guards if each.excess.terms != end.excess.terms)
        reach = ranges.highest(window) if end.above else ranges.lowest(window)
        if math.isinf(reach):
            return end
        low, high, shift = ranges.lowest(own), ranges.highest(own), coordinate.shift + int(reach)
        return End(replace(coordinate, unit=own, shift=shift, low=low, high=high, is_fixed=True), end.above)

    @remembered
    def as_the_kernel_guards(self, end: End) -> End:
        """A window's end by its thread, in a kernel that keeps whole threads from the edges and not single loads."""
        has_own_guard = any(End(end.coordinate, above).guard for above in (False, True))
        if has_own_guard or (whole := self.by_thread(end)) == end:
            return end
        ends_with_output = any(End(each, above=True).excess == whole.excess for each in self.outputs)
        return whole if self.leaves_a_border or ends_with_output else end

    @cached_property
    def outputs(self) -> list[Coordinate]:
        """The coordinates of the stores to global arrays."""
        return [each for each in self.all_coordinates if each.stores and each.is_global]

    @cached_property
    def leaves_a_border(self) -> bool:
        """Whether a guard already keeps threads from some edge of an output."""
        ends = ends_of(each for each in self.outputs if each.is_fixed)
        return any(end.overshoot < 0 and end.guard and end.guard.written for end in ends)

    @cached_property
    def _guards_single_loads(self) -> bool:
        """Whether some load of a neighbour has a guard that no store has."""
        loads = (each for each in self.all_coordinates if each.is_global and not each.stores and each.shift)
        guards = (guard for each in loads for guard in each.access.guards if guard.excess.atoms == each.unit.atoms)
        return any(not any(guard in output.access.guards for output in self.outputs) for guard in guards)

    @remembered
    def stores_edges_apart(self, coordinate: Coordinate, guard: Guard | None = None) -> bool:
        """Whether an output is stored to in several branches, as where a stencil's edge is copied."""
        stores = [each for each in self.with_unit(coordinate.unit, guard) if each in self.outputs]
        places = {(each.access.view, each.access.guards) for each in stores if not each.access.loops}
        return len(places) > len({view for view, _ in places}) and len({each.shift for each in stores}) == 1

    @remembered
    def may_trim(self, coordinate: Coordinate) -> bool:
        """Whether a thread that lacks this neighbour should do nothing. If not, it should do without the neighbour."""
        shifts = {each.shift for each in self.outputs if each.unit == coordinate.unit}
        is_plain_stencil = not (self.cooperates or self._guards_single_loads) and self.has_neighbours(coordinate)
        return len(shifts) == 1 and coordinate.shift not in shifts and (self.leaves_a_border or is_plain_stencil)

    # Code

    @remembered
    def room_name(self, coordinate: Coordinate) -> str | None:
        """The code for a coordinate's room. A shared array borrows that of a global one which the unit runs along."""
        listing = coordinate.access.site.span.listing
        alike = (each for each in (coordinate, *self.with_unit(coordinate.unit)) if each.room == coordinate.room)
        named = [each for each in alike if each.access.site.span.listing == listing and each.room_name]
        return min(named, key=lambda each: not each.is_global, default=coordinate).room_name

    def unit_name(self, coordinate: Coordinate) -> str | None:
        return coordinate.formula.code(coordinate.unit)

    def limit_name(self, coordinate: Coordinate, less: int) -> str | None:
        """The code for the room, less some number."""
        room = self.room_name(coordinate)
        if not less:
            return room
        if exact := next(iter(self.context.sizes_equal_to(coordinate.room - less).values()), None):
            return exact if room is None or ".size" in room or ".shape" in room else _less(coordinate, room, less)
        return room and _less(coordinate, room, less)

    def on_unit(self, end: End, *, offset: int = 0) -> Comparison | None:
        """The comparison for an end, as in `i < n - 1`. Its left side is the unit plus `offset`."""
        coordinate, margin = end.coordinate, end.coordinate.shift - offset
        name = coordinate.formula.code(coordinate.unit + Polynomial(offset))
        if not name:
            return None
        if end.above:
            limit = self.limit_name(coordinate, margin)
            return Comparison(name, "<", limit) if limit else None
        if margin == -1 and coordinate.formula.number(1) == "1":
            return Comparison(name, ">", "0")
        return Comparison(name, ">=", coordinate.formula.number(-margin) if margin < 0 else str(-margin))

    def on_value(self, end: End) -> Comparison | None:
        """The comparison for an end, as in `i + 1 < n`. It is `i > 0` and not `i - 1 >= 0`, which may be unsigned."""
        coordinate = end.coordinate
        name = coordinate.formula.code(coordinate.value)
        is_fixed = coordinate.is_fixed
        if name and (end.above or name.isidentifier() or not is_fixed):
            return self.on_unit(end, offset=coordinate.shift) or self.on_unit(end)
        return self.on_unit(end) or self.on_unit(end, offset=coordinate.shift)


def _less(coordinate: Coordinate, code: str, less: int) -> str:
    """The code for some length less a number, which may be the last step of a window that has a named width."""
    headers = " ".join(loop.listing.line_text(loop.line) for loop in coordinate.access.loops)
    for name, (value, _) in coordinate.access.names.items():
        if less > 1 and value == Polynomial(less + 1) and re.search(rf"(< *|range\(){re.escape(name)} *[;)]", headers):
            return f"{code} - {name} + 1"
    return f"{code} {'-' if less > 0 else '+'} {coordinate.formula.number(abs(less))}"
