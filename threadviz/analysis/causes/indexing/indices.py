"""Why an index misses its array. Each rule gives None where it does not apply."""

from threadviz.analysis.causes.bounds.look_backs import look_back
from threadviz.analysis.causes.bounds.records import wrong_field
from threadviz.analysis.causes.bounds.wrong_guards import last_step_too_far
from threadviz.analysis.causes.context import HintContext, advice, first_cause
from threadviz.analysis.causes.guards import (
    contradicted_limit,
    faulty_guard,
    half_guarded_value,
    spare_thread,
    survey_of,
    vector_tail,
)
from threadviz.analysis.causes.indexing.offsets import grid_for_block
from threadviz.analysis.causes.indexing.overflow import overflowed
from threadviz.analysis.causes.indexing.rows import swapped, wrong_stride
from threadviz.analysis.causes.launch.shared_bytes import too_few_shared_bytes
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.index_terms import split
from threadviz.analysis.wording import words
from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.recording import SiteEvent
from threadviz.model.cause import Cause

_UNSIGNED_WRAP = 2**31  # in C, an index this large is most likely an unsigned one that went below zero

# The rules about an index itself. They come before any about guards, since a guard would hide such a slip.
_RULES_PAST_THE_END = (contradicted_limit, grid_for_block, wrong_stride, swapped, vector_tail)


def _fixed_index(context: HintContext, access: SymbolicAccess, axis: int, value: int) -> Cause | None:
    """A subscript that is the same for all threads, and counts from 1."""
    extent = access.extents[axis]
    if not 0 < extent == value:
        return None
    match len(access.extents):
        case 1:
            length = words.counted(extent, "element")
        case 2:
            length = words.counted(extent, "column" if axis else "row")
        case _:
            length = f"{words.counted(extent, 'place')} on axis {axis}"
    statement = (
        f"`{access.site.text}` on {context.kernel.where(access.site.span)} is one too far. "
        f"Indices start at 0: `{access.array.name}` has {length}, so the last is {extent - 1:,}."
    )
    return Cause("off-by-one", (access.site.span,), statement)


def _unexplained_index(context: HintContext, access: SymbolicAccess, axis: int, value: int) -> Cause | None:
    """What can be said of a subscript that came to `value`, where no rule could make sense of its terms."""
    index, extent = access.subscripts[axis], access.extents[axis]
    places, where = (access.site.span,), context.kernel.where(access.site.span)
    if value == extent and len(access.subscripts) == 1 and (cause := last_step_too_far(survey_of(context), access)):
        return cause
    if index.follows("data"):
        if cause := half_guarded_value(context, access, axis, above=value >= 0):
            return cause
        statement = f"The index of `{access.site.text}` on {where} comes from values in memory."
        return Cause("index-from-data", places, statement, "Check those, or test the index before using it.")
    if value < 0 or (not context.python and value >= _UNSIGNED_WRAP > extent):
        return look_back(survey_of(context), access, index)
    name = context.name(access, index)
    if name and index.constant == extent and index.subtracted and not index.added:
        fault = f"counts down from {extent:,}, and the last index is {extent - 1:,}"
        return Cause("off-by-one", places, f"Off by one: `{name}` on {where} {fault}.")
    return None


@advice
def missed(context: HintContext, view: PlacedArray, event: SiteEvent) -> Cause | None:
    """The cause of an index that is out of bounds, or negative."""
    access = context.access(event.site)
    if cause := too_few_shared_bytes(context, view, event) or overflowed(context, view, event):
        return cause
    if not (access and access.subscripts):
        return None
    values = event.index[: len(access.subscripts)] if event.site.axes else (event.offset // view.itemsize,)
    outside = [axis for axis, extent in enumerate(access.extents) if not 0 <= values[axis] < extent]
    if not outside:
        return None
    axis = next((axis for axis in outside if values[axis] >= 0), outside[0])
    if not access.subscripts[axis].terms:
        return _fixed_index(context, access, axis, values[axis])
    rules = _RULES_PAST_THE_END if values[axis] >= 0 else ()
    return (
        first_cause(rule(context, access) for rule in rules)
        or spare_thread(context, access, event.thread)
        or faulty_guard(context, access)
        or wrong_field(survey_of(context), access)
        or _unexplained_index(context, access, axis, values[axis])
    )


@advice
def side_missed(context: HintContext, view: PlacedArray, events: list[SiteEvent]) -> str:
    """The words "past the end of", if none of the events' sites can miss this flat array on its other side."""
    for event in events:
        access = context.access(event.site)
        if not (access and len(access.subscripts) == 1 and view.size <= event.offset // view.itemsize < _UNSIGNED_WRAP):
            return ""
        index = access.subscripts[0]
        if index.constant + sum(term.least for term in split(index, access.guards, context.launch)) < 0:
            return ""
    return "past the end of"
