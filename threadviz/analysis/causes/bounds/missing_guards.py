"""Accesses that have no guard where they need one. Those that one edit would guard are one slip."""

from collections.abc import Sequence

from threadviz.analysis.causes.bounds.coordinates import Coordinate
from threadviz.analysis.causes.bounds.counts import past_the_count
from threadviz.analysis.causes.bounds.lengths import array_code
from threadviz.analysis.causes.bounds.survey import End, Survey, ends_of, remembered
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.polynomials import Polynomial
from threadviz.analysis.wording import words
from threadviz.model.cause import Cause
from threadviz.model.kernel import Space
from threadviz.model.remedies.guarding import Access, AddGuards, Loss, NewGuard, Tiles

KIND = "missing-guard"
_OWN = (Space.SHARED, Space.LOCAL)


@remembered
def needs_a_guard(survey: Survey, end: End) -> bool:
    """Whether a new guard on this end would keep all the work, and so hide no other slip."""
    coordinate = end.coordinate
    if end.guard and not (end.leans and end.overshoot <= abs(coordinate.shift)):
        return False
    if end.leans and survey.stores_edges_apart(coordinate):
        return False
    if not coordinate.is_global:
        return _is_guarded_elsewhere(survey, end)
    if not all(map(survey.is_sound, survey.coordinates(coordinate.access))) or _is_the_short_one(survey, coordinate):
        return False
    kinds = {atom.kind for atom in coordinate.unit.atoms}
    if kinds == {"block"}:  # an array with a place for each block is more likely too short
        return len(coordinate.access.extents) > 1 or bool(survey.context.sizes_equal_to(coordinate.room))
    if coordinate.is_fixed or "block" in kinds:
        return any(factor > 0 for factor in coordinate.unit.terms.values())
    # The last tile may hang over the edge. A loop that goes further than that has a wrong limit.
    is_window = survey.by_thread(end) != end
    return is_window or end.overshoot - abs(coordinate.shift) <= survey.spread(coordinate).longest_step > 1


def _is_guarded_elsewhere(survey: Survey, end: End) -> bool:
    """Whether the room of a shared or local array is one that the kernel's work has too, as a histogram's bins do."""
    others = ends_of(survey.with_unit(end.coordinate.unit))
    alike = (other for other in others if other.excess == end.excess and other.coordinate.room == end.coordinate.room)
    return any(other.coordinate.is_global for other in alike)


def _is_the_short_one(survey: Survey, coordinate: Coordinate) -> bool:
    """Whether the launch is sized for a longer argument, or its threads go further through another array."""
    upper = End(coordinate, above=True).excess
    alike_ends = (survey.as_the_kernel_guards(end) for end in ends_of(survey.all_coordinates))
    is_named = any(end.excess == upper and survey.room_name(end.coordinate) for end in alike_ends)
    sizes = (int(value) for value in survey.context.recording.scalars if value.dtype.kind in "iu")
    step, launched = survey.spread(coordinate).longest_step, coordinate.high + 1
    if not is_named and any(max(coordinate.room, launched - step) < each <= launched for each in sizes):
        return True
    others = (each for each in survey.with_unit(coordinate.unit) if each.is_global)
    alike = [each for each in others if each.access.guards == coordinate.access.guards]
    return any(survey.steps_along(each) > coordinate.room - min(coordinate.shift, 0) for each in alike)


@remembered
def missing_guards(survey: Survey, ends: tuple[End, ...]) -> Cause | None:
    """The cause for ends that need a guard, given in the kernel's order. All send the thread away, or none does."""
    whole = sends_the_thread_away(survey, ends[0])
    named = [end for end in ends if survey.unit_name(end.coordinate) or survey.on_value(end)]
    if not named:
        return None
    farthest = _in_order(survey, named)
    guards = _for_the_thread(survey, ends) if whole else _for_each_access(survey, ends)
    places = tuple(dict.fromkeys(end.coordinate.access.site.span for end in (*named, *ends)))
    statement = words.sentence(f"{survey.context.kernel.where(places[0])} has no guard{_reason(survey, farthest)}")
    if not guards:
        advice = _without_a_length(survey, farthest)
        return Cause(KIND, places, statement, advice, subject=whole) if advice else None
    loss = _loss(survey, farthest, whole=whole)
    conditions = dict.fromkeys(survey.context.all_of(map(str, guard.comparisons)) for guard in guards)
    advice = f"Guard {words.joined([f'`{condition}`' for condition in conditions])}."
    return Cause(KIND, places, statement, advice, (AddGuards(tuple(guards), tile_names(survey), loss),), whole)


def _loss(survey: Survey, ends: Sequence[End], *, whole: bool) -> Loss:
    """A guard at the count that the launch is sized for needs no proof that the input is still read in full."""
    if all(end == past_the_count(survey, end.coordinate.access) for end in ends):
        return "changes"
    return "trims" if whole and any(_cuts_an_output(survey, end) for end in ends) else "narrows"


def _cuts_an_output(survey: Survey, end: End) -> bool:
    """Whether an end's guard keeps threads from elements that they could store, as a stencil's does."""
    outputs = (End(each, end.above) for each in survey.outputs if each.unit == end.coordinate.unit)
    return end.leans and all(each.excess.constant < end.excess.constant for each in outputs)


@remembered
def sends_the_thread_away(survey: Survey, end: End) -> bool:
    """Whether a thread that passes this end has nothing to do, for itself or for its block."""
    coordinate = end.coordinate
    if survey.cooperates or not coordinate.is_fixed:
        return False
    shifts = {each.shift for each in survey.outputs if each.unit == coordinate.unit}
    return survey.may_trim(coordinate) if end.leans and shifts != {coordinate.shift} else len(shifts) < 2


def _reason(survey: Survey, ends: Sequence[End]) -> str:
    """What follows "line 4 has no guard"."""
    edges = [end for end in ends if end.leans or not end.above or survey.by_thread(end) != end]
    end = (edges or ends)[0]
    coordinate = end.coordinate
    name = coordinate.formula.code(coordinate.value)
    if not name:
        return f" for the edge, where `{coordinate.access.site.text}` is outside `{coordinate.access.array.name}`"
    if not end.above:
        return f" for the edge: `{name}` has no lower bound, and goes down to {coordinate.low + coordinate.shift:,.0f}"
    reach = f"`{name}` goes up to {coordinate.high + coordinate.shift:,.0f}"
    if edges:
        return f" for the edge: {reach}"
    if not coordinate.is_fixed:
        return f", and the last tile hangs over the edge: {reach}"
    return f", and the launch has threads to spare: {reach}"


def _without_a_length(survey: Survey, ends: Sequence[End]) -> str:
    """The advice where C gives a kernel no way to tell where its array ends."""
    for coordinate in (end.coordinate for end in ends if not survey.room_name(end.coordinate)):
        is_flat, array = coordinate.stride == 1, coordinate.access.array.name
        has_rows = len(survey.coordinates(coordinate.access)) > 1
        if coordinate.is_fixed and (is_flat or has_rows) and not coordinate.shift:
            length = f"where `{array}` ends" if is_flat else f"how many rows `{array}` has"
            name = survey.unit_name(coordinate)
            return f"No parameter says {length}. Pass the kernel that size, and test `{name}` against it."
    return ""


def _with_those_that_fit_by_luck(survey: Survey, ends: Sequence[End]) -> list[End]:
    """The ends, and the upper ones of their accesses that only this launch keeps inside. Rows come after columns."""
    found = list(ends)
    spare = (end for end in ends if end.above and not end.leans and survey.by_thread(end) == end)
    for access in dict.fromkeys(end.coordinate.access for end in spare):
        for coordinate in survey.coordinates(access):
            end = End(coordinate, above=True)
            has_threads = {"thread", "block"} <= {atom.kind for atom in coordinate.unit.atoms}
            if has_threads and end.overshoot == 0 and not end.guard and survey.on_unit(end):
                found.append(end)
    return found


def _in_order(survey: Survey, ends: Sequence[End]) -> list[End]:
    """The farthest of each unit and side, as the units were defined, and each one's lower end first."""
    farthest: dict[Polynomial, End] = {}

    def rank(end: End) -> tuple[float, bool, bool]:
        return float(end.excess.constant), bool(survey.on_value(end)), end.coordinate.stores

    for end in sorted(ends, key=rank):
        farthest[end.excess.varying] = end
    defined = [site.detail for site in survey.context.kernel.sites if site.op == "assign"]

    def place(end: End) -> tuple[int, bool]:
        name = survey.unit_name(end.coordinate)
        return defined.index(name) if name in defined else len(defined), end.above

    return sorted(farthest.values(), key=place)


def _for_the_thread(survey: Survey, ends: Sequence[End]) -> list[NewGuard]:
    """One guard for all of a thread's work."""
    comparisons = [survey.on_unit(end) for end in _in_order(survey, _with_those_that_fit_by_luck(survey, ends))]
    accesses = tuple(dict.fromkeys(quoted_access(end.coordinate.access) for end in ends))
    return [NewGuard(tuple(filter(None, comparisons)), accesses)] if all(comparisons) else []


def _for_each_access(survey: Survey, ends: Sequence[End]) -> list[NewGuard]:
    """A guard for each condition that some accesses need."""
    groups: dict[frozenset[Polynomial], list[End]] = {}
    for access in dict.fromkeys(end.coordinate.access for end in ends):
        own = _with_those_that_fit_by_luck(survey, [end for end in ends if end.coordinate.access is access])
        groups.setdefault(frozenset(end.excess for end in own), []).extend(own)
    guards = []
    for group in groups.values():
        comparisons = [survey.on_value(end) for end in _in_order(survey, group)]
        if not all(comparisons):
            return []
        accesses = tuple(dict.fromkeys(quoted_access(end.coordinate.access) for end in group))
        lacks_a_neighbour = any(end.leans and end.coordinate.is_fixed for end in group)
        guards.append(NewGuard(tuple(filter(None, comparisons)), accesses, lacks_a_neighbour or len(groups) > 1))
    return guards


def quoted_access(access: SymbolicAccess) -> Access:
    return Access(access.site.span, access.site.text, access.site.op != "read", access.array.dtype)


def tile_names(survey: Survey) -> Tiles:
    stores = [access for access in survey.accesses if access.site.op == "write"]
    return Tiles(*(frozenset(array_code(each) for each in stores if each.array.space == space) for space in _OWN))
