"""Guards that are there, and let an access past one end of its room. Each rule gives None where it does not apply."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from threadviz.analysis.causes.bounds.coordinates import spread_of
from threadviz.analysis.causes.bounds.lengths import is_given
from threadviz.analysis.causes.bounds.survey import End, Survey, ends_of, remembered
from threadviz.analysis.causes.bounds.written import (
    as_it_holds,
    as_written,
    can_test,
    guard_words,
    is_of_loop,
    limit_code,
    quoted,
    tested,
)
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.conditions import Guard
from threadviz.analysis.causes.symbolic.polynomials import Polynomial
from threadviz.analysis.wording import words
from threadviz.model.cause import Cause, Remedy
from threadviz.model.kernel import Space
from threadviz.model.remedies.guarding import CorrectTests, EndRange, ExtendGuard, Loss, Rejoin, Test


def _stray_ends(survey: Survey, guard: Guard, end: End) -> list[End]:
    """This end, and the others that are passed under a guard."""
    accesses = dict.fromkeys([*(each for each in survey.strays if guard in each.guards), end.coordinate.access])
    return [each for access in accesses for each in survey.breaches(access)]


def _loss(survey: Survey, guard: Guard, end: End) -> Loss:
    ends = map(survey.by_thread, _stray_ends(survey, guard, end))
    return "trims" if any(each.leans and survey.may_trim(each.coordinate) for each in ends) else "narrows"


def wrongly_joined(survey: Survey, end: End) -> Cause | None:
    """Tests that are joined so that one is enough, where the access needs them all."""
    context, access = survey.context, end.coordinate.access
    for guard in reversed(access.guards):
        if not guard.choice or survey.overshoot(end, adding=guard.choice.options) > 0:
            continue
        together = survey.ranges((*access.guards, *guard.choice.options))
        units = [option.excess.varying for option in guard.choice.options if option.understood]
        test = quoted(context, guard.choice.options[0])
        if not test or any(together.lowest(unit) > together.highest(unit) for unit in units):
            continue
        if together.highest(end.coordinate.unit) - together.lowest(end.coordinate.unit) < end.coordinate.room // 2 - 1:
            continue  # the tests pick out the edges
        both, either = ("and", "or") if context.python else ("&&", "||")
        if guard.choice.operator == "or":
            fault, old, new = "lets a thread in when either condition holds, though both must", either, both
        else:
            fault, old, new = "keeps a thread out only when both conditions hold, though either is enough", both, either
        statement = f"The {guard_words(context, access, guard)} {fault}: it joins them with `{old}`."
        remedy = Rejoin(test, guard.choice.operator, _loss(survey, guard, end))
        return Cause("wrongly-joined-guard", (guard.span,), statement, f"Write `{new}` for `{old}`.", (remedy,))
    return None


def _is_one_too_loose(survey: Survey, guard: Guard, end: End) -> bool:
    """Whether the guard says `<=`, and with `<` the access would just fit."""
    if not (guard.inclusive and guard.excess.atoms & end.excess.atoms):
        return False
    strict = replace(guard, excess=guard.excess + Polynomial(1))
    if survey.overshoot(end, without=guard, adding=[strict]) != 0:
        return False
    coordinate = end.coordinate
    if not coordinate.is_global:  # where other accesses pass that end too, it is the array that is too small
        others = (each for each in survey.along(coordinate) if guard not in each.access.guards)
        return not any(End(each, end.above).is_passed for each in others)
    if _is_meant_as_it_is(survey, guard, end):
        return False
    then = spread_of(survey.context, coordinate.unit, survey.ranges((*coordinate.access.guards, strict)))
    return survey.spread(coordinate).has_gaps or not then.has_gaps


def _is_meant_as_it_is(survey: Survey, guard: Guard, end: End) -> bool:
    """Whether `<` would take a neighbour from every window, or an element from an output that wants no border."""
    if survey.by_thread(end) != end and is_of_loop(end.coordinate.access, guard):
        counter = guard.excess.varying
        ranges = survey.ranges(end.coordinate.access.guards)
        others = (each for each in _stray_ends(survey, guard, end) if each.excess.terms == counter.terms)
        return ranges.highest(counter) - 1 != -ranges.lowest(counter) and not any(others)
    outputs = (each for each in ends_of(survey.outputs) if each.guard == guard)
    may_trim = survey.leaves_a_border or survey.may_trim(end.coordinate)
    return not may_trim and any(each.overshoot == 0 for each in outputs)


def off_by_one(survey: Survey, end: End) -> Cause | None:
    """A guard or a loop that has `<=` for `<`. The others on its line that do are the same slip."""
    access = end.coordinate.access
    guard = next((each for each in reversed(access.guards) if _is_one_too_loose(survey, each, end)), None)
    if not (guard and survey.is_sound(end.coordinate)):
        return None
    ends = _stray_ends(survey, guard, end)
    beside = (each for each in access.guards if each.span == guard.span)
    loose = [each for each in beside if any(_is_one_too_loose(survey, each, other) for other in ends)]
    return _loose_by_one(survey, loose, _loss(survey, guard, end))


def last_step_too_far(survey: Survey, access: SymbolicAccess) -> Cause | None:
    """A `<=` whose limit is known only as the kernel runs, for an access that was seen just one past the end."""
    if access.array.space == Space.GLOBAL and not survey.is_covered(access):
        return None
    index = access.subscripts[-1]
    for guard in (each for each in reversed(access.guards) if each.inclusive and len(each.excess.terms) > 1):
        bounded = [product for product, factor in guard.excess.terms.items() if factor > 0]
        if len(bounded) == 1 and index.terms.get(bounded[0]) == 1 and math.isinf(survey.coordinates(access)[0].high):
            return _loose_by_one(survey, [guard], "narrows")
    return None


def halves_overlap(survey: Survey, write: SymbolicAccess, read: SymbolicAccess) -> Cause | None:
    """The `<=` in `if t <= h: s[t] += s[t + h]`, by which the half that is stored to reaches into the other."""
    if not (write.view is read.view and len(write.subscripts) == len(read.subscripts)):
        return None
    for stored, loaded in zip(write.subscripts, read.subscripts, strict=True):
        for guard in (each for each in write.guards if each.inclusive and each in read.guards):
            own = guard.excess + loaded - stored  # the `t`, if the guard's limit is the distance between the two
            is_a_place = not own.constant and {atom.kind for atom in own.atoms} in ({"thread"}, {"thread", "block"})
            if is_a_place and own.terms.items() <= stored.terms.items() and own.added == own:
                return _loose_by_one(survey, [guard], "narrows")
    return None


def _loose_by_one(survey: Survey, guards: Sequence[Guard], loss: Loss) -> Cause | None:
    context, guard = survey.context, guards[0]
    tests = [test for each in guards if (test := quoted(context, each))]
    if not tests:
        return None
    olds = words.joined([f"`{test.comparison}`" for test in tests])
    statement = (
        f"Off by one: {olds} on {context.kernel.where(guard.span)} "
        f"{'lets' if len(tests) == 1 else 'let'} in one value too many."
    )
    corrections = tuple((test, test.comparison.off_by_one) for test in tests)
    old, new = corrections[0][0].comparison, corrections[0][1]
    remedy = CorrectTests(corrections, loss)
    return Cause("off-by-one", (guard.span,), statement, f"Write `{new.operator}` for `{old.operator}`.", (remedy,))


def _relimited(survey: Survey, guard: Guard, end: End, loss: Loss) -> tuple[str, Remedy] | None:
    """The advice and the remedy that put a guard's limit at an end."""
    test, side = quoted(survey.context, guard), tested(guard)
    if test and side is not None and side.terms == end.coordinate.unit.terms:
        is_for_a_neighbour = end.leans and loss != "trims" and not is_of_loop(end.coordinate.access, guard)
        if is_for_a_neighbour and survey.has_neighbours(end.coordinate):
            wanted = survey.on_value(end)
        elif wanted := survey.on_unit(end, offset=int(side.constant)):
            wanted = wanted._replace(left=as_it_holds(test, guard).left)
        new = as_written(test, guard, wanted) if wanted else None
        return (f"Write `{new}`.", CorrectTests(((test, new),), loss)) if new else None
    if guard.of_loop and end.above and survey.context.python and (wanted := survey.on_unit(end)):
        return f"Stop at `{wanted.right}`.", EndRange(guard.span, wanted.right, loss)
    return None


def farthest(survey: Survey, guard: Guard, end: End) -> End:
    """Of the ends that a guard on a unit protects, the one that needs it tightest."""
    ends = ends_of(each for access in survey.under(guard) if access.view for each in survey.coordinates(access))
    as_guarded = map(survey.as_the_kernel_guards, ends)
    alike = [each for each in as_guarded if each.excess.terms == end.excess.terms and each.guard == guard]
    mentioned = re.findall(r"\w+", limit_code(survey.context, guard) or "")

    def rank(each: End) -> tuple[float, ...]:
        coordinate = each.coordinate
        is_mentioned = coordinate.access.array.name in mentioned
        return float(each.excess.constant), bool(survey.room_name(coordinate)), is_mentioned, coordinate.stores

    return max(alike, key=rank, default=end)


def too_loose(survey: Survey, end: End) -> Cause | None:
    """A guard that is right for an element, where the kernel also goes to its neighbour."""
    guard = end.guard
    if not guard or not (worst := farthest(survey, guard, end)).leans:
        return None
    context, coordinate = survey.context, worst.coordinate
    shifts = {each.shift for each in survey.with_unit(coordinate.unit, guard) if each.is_global}
    is_its_own = shifts == {coordinate.shift} or is_of_loop(coordinate.access, guard)
    fits_the_centre = 0 < worst.overshoot <= abs(coordinate.shift)
    if not (fits_the_centre and survey.has_neighbours(coordinate) and survey.is_sound(coordinate)):
        return None
    may_trim = survey.may_trim(coordinate) and not survey.stores_edges_apart(coordinate, guard)
    if not (coordinate.is_global and (is_its_own or may_trim)):
        return None
    if not (change := _relimited(survey, guard, worst, _loss(survey, guard, end))):
        return None
    statement = (
        f"The {guard_words(context, coordinate.access, guard)} is too loose: it lets `{survey.unit_name(coordinate)}` "
        f"get so near the edge that `{coordinate.access.site.text}` is outside `{coordinate.access.array.name}`."
    )
    return Cause("loose-guard", (guard.span,), statement, change[0], (change[1],), (guard.span, worst.excess))


def _is_another_length(survey: Survey, guard: Guard, end: End) -> bool:
    """Whether a guard's limit is the length of something else in the kernel, as `cols` is in `row < cols`."""
    side = tested(guard)
    limits = {1 - guard.excess.constant, 1 - guard.excess.constant + end.coordinate.shift}
    if guard.written and side is not None:
        limits.add((guard.written.left + guard.written.right - side).constant)
    others = (each for each in survey.all_coordinates if each.unit != end.coordinate.unit and each.is_global)
    return any(each.room in limits for each in others)


def wrong_limit(survey: Survey, end: End) -> Cause | None:
    """A guard or a loop whose limit is not the length of what it goes over, be it too large or too small."""
    guard = end.guard
    if not (guard and end.above):
        return None
    worst, code = farthest(survey, guard, end), limit_code(survey.context, guard)
    context, coordinate = survey.context, worst.coordinate
    is_off_by_one = abs(worst.overshoot) == 1 and "".join((code or "").split()).endswith(("+1", "-1"))
    is_wrong = (is_off_by_one and not worst.leans) or (coordinate.is_global and _is_wrong_extent(survey, guard, worst))
    if not is_wrong or _suits_another_array(survey, guard, worst) or not _would_go_over_all(survey, guard, worst):
        return None
    if not (
        change := _relimited(survey, guard, worst, "changes" if worst.overshoot < 0 else _loss(survey, guard, end))
    ):
        return None
    where, name = guard_words(context, coordinate.access, guard), survey.unit_name(coordinate)
    if is_off_by_one and not worst.leans:
        fault = "one too far" if worst.overshoot > 0 else "one short of the end"
        kind, statement = "off-by-one", f"Off by one: with `{code}` as its limit, the {where} takes `{name}` {fault}."
    else:
        fault = f"it tests `{name}` against `{code or 1 - guard.excess.constant}`, but {_length(survey, worst)}"
        kind, statement = "wrong-extent", f"The {where} has the wrong extent: {fault}."
    return Cause(kind, (guard.span,), statement, change[0], (change[1],), (guard.span, coordinate.unit))


def _is_wrong_extent(survey: Survey, guard: Guard, end: End) -> bool:
    """Whether more speaks against a limit than that it misses the end, which a wrong allocation would also do."""
    coordinate = end.coordinate
    if 0 < end.overshoot <= coordinate.shift:
        return False  # it is right for the unit itself
    lengths = coordinate.room, coordinate.room - coordinate.shift
    return any(is_given(survey.context, length) for length in lengths) or _is_another_length(survey, guard, end)


def _suits_another_array(survey: Survey, guard: Guard, end: End) -> bool:
    """Whether the unit also runs along an array of another length, so that this array or its index may be the slip."""
    coordinate = end.coordinate
    others = [each for each in survey.with_unit(coordinate.unit) if each.is_global and not each.is_along(coordinate)]
    if any(each.room != coordinate.room and each.room == 1 - guard.excess.constant for each in others):
        return True
    under = (each for each in others if End(each, above=True).guard == guard)
    return any(survey.steps_along(each) > coordinate.room for each in under)


def _would_go_over_all(survey: Survey, guard: Guard, end: End) -> bool:
    """Whether the launch has threads for the whole array, once the guard's limit is at this end."""
    access = end.coordinate.access
    ranges = survey.ranges((*(each for each in access.guards if each != guard), Guard(end.excess, guard.span)))
    for coordinate in survey.coordinates(access):
        freed = replace(coordinate, low=ranges.lowest(coordinate.unit), high=ranges.highest(coordinate.unit))
        upper, lower = End(freed, above=True), End(freed, above=False)
        slack = 2 * abs(freed.shift) + 2 * survey.border(coordinate) + survey.has_neighbours(coordinate)
        is_off = upper.overshoot < -slack or (upper.overshoot > slack and upper.guard not in (None, guard))
        if lower.overshoot < -slack or (is_off and not _is_also_wrong(survey, upper, guard)):
            return False
    return not survey.has_gaps(end.coordinate) or survey.is_covered(access)


def _is_also_wrong(survey: Survey, end: End, guard: Guard) -> bool:
    """Whether a second limit is wrong, for an end whose place is certain, as a stride's is not."""
    coordinate = end.coordinate
    others = (each for each in survey.with_unit(coordinate.unit) if not each.is_along(coordinate))
    is_certain = len(coordinate.access.extents) > 1 or any(each.room == coordinate.room for each in others)
    return is_certain and end.guard not in (None, guard) and survey.overshoot(end, without=end.guard) >= 0


def _length(survey: Survey, end: End) -> str:
    """A clause such as "`c` has `m` rows"."""
    coordinate = end.coordinate
    coordinates = survey.coordinates(coordinate.access)
    noun = "elements"
    if len(coordinate.access.extents) == 2:
        noun = "columns" if coordinate.axis else "rows"
    elif len(coordinates) == 2:
        noun = "columns" if coordinate.stride == coordinates[0].stride else "rows"
    elif len(coordinates) > 2:
        noun = "places along it"
    name = survey.room_name(coordinate)
    count = f"`{name}`" if name and name.isidentifier() else f"{coordinate.room:,}"
    return f"`{coordinate.access.array.name}` has {count} {noun}"


def _tests_around(survey: Survey, end: End) -> Iterator[tuple[Guard, Test]]:
    """The guards of an access, but for loops, in whose place its coordinate could be tested. The nearest come first."""
    context, access = survey.context, end.coordinate.access
    for guard in reversed(access.guards):
        in_reach = not is_of_loop(access, guard) and can_test(context, access, guard, end.coordinate.unit)
        if in_reach and (test := quoted(context, guard)):
            yield guard, test


def _serves_an_access(survey: Survey, guard: Guard) -> bool:
    """Whether a guard is at the end of some coordinate's room, or may be for an access that is not understood."""
    for access in survey.under(guard):
        if not (access.view and access.subscripts):
            return True
        for end in map(survey.by_thread, ends_of(survey.coordinates(access))):
            if end.excess.terms == guard.excess.terms and end.guard == guard and end.overshoot <= 0:
                own_guards = [each for each in access.guards if each.excess.terms == guard.excess.terms]
                if len(own_guards) == 1:
                    return True
    return False


def wrong_variable(survey: Survey, end: End) -> Cause | None:
    """A guard with the limit that a coordinate needs, on a variable that nothing under it needs it for."""
    context, coordinate = survey.context, end.coordinate
    if end.guard or not (end.above and survey.is_sound(coordinate)):
        return None
    for guard, test in _tests_around(survey, end):
        if (side := tested(guard)) is None:
            continue
        old = as_it_holds(test, guard)
        if old.operator != "<" or side.constant + 1 - guard.excess.constant != coordinate.room:
            continue
        name = coordinate.formula.code(coordinate.value)
        if name and not _serves_an_access(survey, guard):
            new = as_written(test, guard, old._replace(left=name))
            first = next(iter(survey.with_unit(coordinate.unit, guard)), coordinate).access
            statement = (
                f"The {guard_words(context, coordinate.access, guard)} tests the wrong variable: `{old.left}`, "
                f"though it is `{name}` that indexes `{first.array.name}`."
            )
            remedy = CorrectTests(((test, new),), "narrows")
            return Cause("wrong-variable-in-guard", (guard.span,), statement, f"Write `{new}`.", (remedy,))
    return None


@remembered
def _home(survey: Survey, end: End) -> Guard | None:
    """The guard in whose condition the test for an end belongs, since that tests the access's other ends."""
    coordinate = end.coordinate
    picks_edges = end.leans and survey.stores_edges_apart(coordinate)
    if (end.guard and not picks_edges) or not (coordinate.is_global and survey.is_sound(coordinate)):
        return None
    others = ends_of(survey.coordinates(coordinate.access))
    if survey.leaves_a_border:
        others += map(survey.by_thread, list(others))
    for guard, _ in _tests_around(survey, end):
        subject = guard.unequal.left - guard.unequal.right if guard.unequal and picks_edges else guard.excess
        if not any(other.excess.terms == subject.terms for other in others) or guard == end.guard:
            continue
        if picks_edges and survey.stores_edges_apart(coordinate, guard):
            return None
        ends = (each for each in ends_of(survey.with_unit(coordinate.unit, guard)) if each.above == end.above)
        if survey.may_trim(coordinate) or not end.leans or all(each.leans for each in ends):
            return guard if _is_only_for(survey, guard, end) else None
    return None


def _is_only_for(survey: Survey, guard: Guard, end: End) -> bool:
    """Whether every store under a guard is one that a thread beyond this end has no business with."""
    stores = {each.access for each in survey.outputs if guard in each.access.guards}
    return stores <= {each.access for each in survey.with_unit(end.coordinate.unit)}


def incomplete(survey: Survey, end: End) -> Cause | None:
    """A condition that tests some ends of an access, and not this one. All that it lacks is one slip."""
    guard = _home(survey, end)
    if not guard:
        return None
    context, access = survey.context, end.coordinate.access
    lacking: dict[Polynomial, End] = {}
    for each in (end, *(survey.as_the_kernel_guards(other) for other in _stray_ends(survey, guard, end))):
        home, key = _home(survey, each), each.excess.varying
        if home and home.span == guard.span and (key not in lacking or each.overshoot > lacking[key].overshoot):
            lacking[key] = each
    loss = _loss(survey, guard, end)
    ends = sorted(lacking.values(), key=lambda each: (each.above, survey.unit_name(each.coordinate) or ""))
    wanted = [survey.on_unit(each) if loss == "trims" else survey.on_value(each) for each in ends]
    additions = tuple(filter(None, wanted))
    if len(additions) < len(wanted):
        return None
    gaps = []
    for side, above in ("lower", False), ("upper", True):
        if names := [f"`{new.left}`" for new, each in zip(additions, ends, strict=True) if each.above == above]:
            gaps.append(f"no {side} bound for {words.joined(names)}")
    statement = f"The {guard_words(context, access, guard)} is incomplete: it has {', and '.join(gaps)}."
    tests = tuple(test for each in access.guards if each.span == guard.span and (test := quoted(context, each)))
    advice = f"It must also make sure of `{context.all_of(map(str, additions))}`."
    return Cause("incomplete-guard", (guard.span,), statement, advice, (ExtendGuard(tests, additions, loss),))
