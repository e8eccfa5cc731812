"""Guards that are missing, too loose, or off by one. Each rule gives None where it does not apply."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from threadviz.analysis.causes.accesses import SymbolicAccess
from threadviz.analysis.causes.conditions import Guard
from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.index_terms import IndexTerm, guarded, nest, split
from threadviz.analysis.causes.polynomials import AXES, built_in_atom
from threadviz.analysis.wording import words
from threadviz.model.cause import Cause
from threadviz.model.kernel import Space

_STRICTER = {"<=": "<", ">=": ">", ">": ">=", "<": "<="}  # the last two are tests that send a thread away
_ROW_PICKERS = frozenset(built_in_atom("blockIdx", axis) for axis in "xy")


def guard_words(context: HintContext, access: SymbolicAccess, guard: Guard) -> str:
    """How a hint refers to a guard: "guard on line 4", or "loop on line 4"."""
    noun = "loop" if guard.of_loop or guard.span in access.loops else "guard"
    return f"{noun} on {context.kernel.where(guard.span)}"


def off_by_one(context: HintContext, access: SymbolicAccess) -> Cause | None:
    """The hint for a guard that lets in exactly one value too many."""
    for index, extent in zip(access.subscripts, access.extents, strict=True):
        unsplit = guarded(IndexTerm(index.varying, 1, room=extent, shift=int(index.constant)), access.guards)
        for term in (*(nest(index, extent, access.guards, context.launch) or ()), unsplit):
            guard, name = term.ceiling, context.term_name(access, term)
            if not (guard and name and term.stopped_by_ceiling and term.high == term.room and not term.shift):
                continue
            fault = f"lets `{name}` reach {term.room:,}, and the last that fits is {term.room - 1:,}"
            if guard.inclusive and guard.written:
                left, right = context.name(access, guard.written.left), context.name(access, guard.written.right)
                operator = guard.written.operator
                if left and right:
                    cure = f"Write `{_STRICTER[operator]}` for `{operator}`."
                    return Cause("off-by-one", (guard.span,), f"Off by one: `{left} {operator} {right}` {fault}.", cure)
            return Cause("off-by-one", (guard.span,), f"Off by one: the {guard_words(context, access, guard)} {fault}.")
    return None


def vector_tail(context: HintContext, access: SymbolicAccess) -> Cause | None:
    """The hint for an access to several elements at once, such as a `float4`, whose last piece passes the end."""
    if len(access.subscripts) > 1:
        return None
    site, index, extent = access.site, access.subscripts[0], access.extents[0]
    members = [
        other.subscripts[0]
        for other in context.kernel_accesses.accesses
        if (other.site.span, other.site.text, other.site.op, other.view) == (site.span, site.text, site.op, access.view)
        if other.subscripts and other.subscripts[0].terms == index.terms
    ]
    width = len({member.constant for member in members})
    if width < 2 or extent % width == 0:
        return None
    name = context.name(access, min(members, key=lambda member: member.constant))
    guard = f"Guard `{name} + {width - 1} < {context.extent_name(access, 0)}`" if name else "Stop before the last piece"
    return Cause(
        "vector-tail",
        (site.span,),
        f"`{site.text}` takes {width} elements at once, and {extent:,} is no multiple of {width}.",
        f"{guard}, and do the rest one by one.",
    )


class NeededGuard(NamedTuple):
    """The guard that would keep an access inside its array."""

    code: str
    """The condition, in the kernel's language."""
    leaving: list[IndexTerm]
    """The terms that leave their room without the guard, each with the shift that takes it out."""


@dataclass(frozen=True)
class _ShiftedTerm:
    """A term that several accesses share, with the range of their shifts: -1 to 1 for `a[i - 1] + a[i + 1]`."""

    term: IndexTerm
    least_shift: int
    most_shift: int

    @property
    def underruns(self) -> bool:
        return self.term.low + self.least_shift < 0

    @property
    def overruns(self) -> bool:
        return self.term.high + self.most_shift >= self.term.room


def needed_guard(context: HintContext, access: SymbolicAccess) -> NeededGuard | None:
    """The guard that keeps each term of the index in its room. None if no term leaves it, or no guard can be named."""
    siblings = _faulty_siblings(context, access)
    conditions: dict[int, list[str]] = {axis: [] for axis in range(len(AXES))}  # a guard tests x first
    leaving = []
    for array_axis, extent in enumerate(access.extents):
        shifted_terms = _shifted_terms(context, siblings, array_axis, extent)
        if shifted_terms is None:
            return None
        row_per_block = _is_row_per_block([shifted.term for shifted in shifted_terms])
        for shifted in shifted_terms:
            term = shifted.term
            if shifted.underruns or shifted.overruns:
                # An inner term may pass its room on purpose, as in the overlapping windows of `a[4 * i + k]`.
                outermost = term.room * term.stride >= extent
                must_stay_inside = outermost or term.kind == "global" or row_per_block
                if term.unbounded or not must_stay_inside or not context.term_name(access, term):
                    return None
                leaving.append(replace(term, shift=shifted.most_shift if shifted.overruns else shifted.least_shift))
            conditions[term.axis] += _bounds_on(context, access, array_axis, shifted)
    if not leaving:
        return None
    return NeededGuard(context.all_of(text for texts in conditions.values() for text in texts), leaving)


def _faulty_siblings(context: HintContext, access: SymbolicAccess) -> list[SymbolicAccess]:
    """The access, and those that miss its array with the same index but for a constant. One guard should serve all."""
    assert access.view is not None
    events = context.recording.invalid_accesses(access.view) + context.recording.negative_indices(access.view)
    varying = [index.terms for index in access.subscripts]
    siblings = [access]
    for event in events:
        other = context.access(event.site)
        if other and [index.terms for index in other.subscripts] == varying and other.guards == access.guards:
            siblings.append(other)
    return siblings


def _shifted_terms(
    context: HintContext, siblings: list[SymbolicAccess], array_axis: int, extent: int
) -> list[_ShiftedTerm] | None:
    """The terms of one subscript of the siblings, or None if that subscript does not nest."""
    by_sibling = []
    for sibling in siblings:
        terms = nest(sibling.subscripts[array_axis], extent, sibling.guards, context.launch)
        if terms is None:
            return None
        by_sibling.append(terms)
    return [
        _ShiftedTerm(versions[0], min(term.shift for term in versions), max(term.shift for term in versions))
        for versions in zip(*by_sibling, strict=True)
    ]


def _is_row_per_block(terms: list[IndexTerm]) -> bool:
    """Whether `blockIdx` picks each row of the array, and `threadIdx` the column, in blocks of another width."""
    if [term.kind for term in terms] != ["thread", "block"]:
        return False
    column, row = terms
    return row.launched == row.room and column.launched != column.room


def _bounds_on(context: HintContext, access: SymbolicAccess, array_axis: int, shifted: _ShiftedTerm) -> list[str]:
    """The comparisons that a guard should make of one term."""
    term, name = shifted.term, context.term_name(access, shifted.term)
    bounds = []
    if shifted.underruns:
        bounds.append(f"{name} >= {-shifted.least_shift}" if shifted.least_shift < -1 else f"{name} > 0")
    # An unguarded global index may fit this launch by luck. A guard that is being written should cover it too.
    fits_by_luck = term.kind == "global" and not term.ceiling and not shifted.underruns
    if shifted.overruns or fits_by_luck:
        limit = context.room_name(access, array_axis, term)
        bounds.append(f"{name} < {limit} - {shifted.most_shift}" if shifted.most_shift > 0 else f"{name} < {limit}")
    return bounds


def _leaves_gaps(context: HintContext, access: SymbolicAccess) -> bool:
    """Whether stores skip elements, so that the stride may be the fault and not the number of threads."""
    assert access.view is not None
    terms = split(access.subscripts[-1], access.guards, context.launch)
    if access.site.op != "write" or not terms:
        return False
    starts = {store.subscripts[-1].constant for store in context.used(access.view, "write") if store.subscripts}
    return len(starts) < terms[0].stride


def _over_the_edge(context: HintContext, access: SymbolicAccess, term: IndexTerm, guard: str) -> str:
    """The hint for an index such as `i + 1`, which only its shift takes out of the array."""
    assert access.view is not None
    array, stores = access.array, access.site.op == "write"
    if term.kind == "other":
        which = "last" if term.shift > 0 else "first"
        return f"The {which} values of `{context.term_name(access, term)}` reach over the edge. Keep to {guard}."
    if array.space != Space.SHARED:
        if stores and term.shift == 1 and len(context.used(access.view)) == 1:
            return f"Indices start at 0. Take out the `+ 1`, or guard {guard}."
        return f"Threads at the edge have no neighbour there. Guard {guard}."
    if stores and term.shift > 0:
        return f"`{array.name}` has no room for a halo, the cells around the threads' own. Make it larger."
    return f"At the edge of a block, the neighbour is not in `{array.name}`. Guard {guard}, or give it a halo."


def missing_guard(context: HintContext, access: SymbolicAccess) -> Cause | None:
    """The hint for an index with more values than the array has room for."""
    needed = needed_guard(context, access)
    if not needed or any(term.low < 0 for term in needed.leaving) or _leaves_gaps(context, access):
        return None
    return Cause("missing-guard", (access.site.span,), _too_many_values(context, access, needed))


def _too_many_values(context: HintContext, access: SymbolicAccess, needed: NeededGuard) -> str:
    array, term, guard = access.array, needed.leaving[0], f"`{needed.code}`"
    name, shared = context.term_name(access, term), array.space == Space.SHARED
    if shared and term.kind == "global" and term.room >= context.launch.block[term.axis]:
        return (
            f"Each block has its own `{array.name}`, but `{name}` counts across the whole grid. "
            f"Index it with `{context.builtin('threadIdx', term.axis)}`."
        )
    if any(each.shift for each in needed.leaving):
        return _over_the_edge(context, access, term, guard)
    if term.ceiling and term.stopped_by_ceiling:
        return (
            f"The {guard_words(context, access, term.ceiling)} lets `{name}` reach {term.high:,}, but "
            f"`{access.site.text}` has room only for {guard}. Use that limit, or make `{array.name}` larger."
        )
    if term.kind == "global":
        return f"The launch has threads to spare. Guard {guard}."
    if term.kind == "thread" and not shared and context.launch.blocks > 1 and access.uses & _ROW_PICKERS:
        return f"A block has more threads than its row has elements. Guard {guard}."
    owner = "A block" if term.kind == "thread" else "The grid"
    return (
        f"{owner} has {words.counted(int(term.launched), term.kind)} along {AXES[term.axis]}, and `{array.name}` has "
        f"room for {term.room:,}. Make it larger, or guard {guard}."
    )


def window(context: HintContext, access: SymbolicAccess) -> Cause | None:
    """The hint for a loop over a thread's neighbours, as in `a[i + k]`."""
    conditions = []
    for axis in reversed(range(len(access.subscripts))):
        index = access.subscripts[axis]
        terms, name = split(index, access.guards, context.launch), context.name(access, index)
        if sorted((term.kind, abs(term.stride)) for term in terms) != [("global", 1), ("other", 1)]:
            continue
        low, high = sum(term.least for term in terms), sum(term.greatest for term in terms)
        unsplit = IndexTerm(index.varying, 1, low=low, high=high)
        if not name or unsplit.unbounded:
            return None
        reached = guarded(unsplit, access.guards)
        if reached.low + index.constant < 0:
            conditions.append(f"{name} >= 0")
        if reached.high + index.constant >= access.extents[axis]:
            conditions.append(f"{name} < {context.extent_name(access, axis)}")
    if not conditions:
        return None
    return Cause(
        "missing-guard",
        (access.site.span,),
        "Near the edge, the loop reaches outside.",
        f"Guard `{context.all_of(conditions)}`.",
    )
