"""Why an index misses its array. Each rule gives None where it does not apply."""

from threadviz.analysis.causes.accesses import SymbolicAccess
from threadviz.analysis.causes.context import HintContext, advice, first_cause
from threadviz.analysis.causes.guards import missing_guard, off_by_one, vector_tail, window
from threadviz.analysis.causes.index_terms import split
from threadviz.analysis.causes.offsets import grid_for_block
from threadviz.analysis.causes.overflow import overflowed
from threadviz.analysis.causes.polynomials import Polynomial
from threadviz.analysis.causes.rows import swapped, wrong_stride
from threadviz.analysis.causes.shared_bytes import too_few_shared_bytes
from threadviz.analysis.wording import words
from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.recording import SiteEvent
from threadviz.model.cause import Cause
from threadviz.model.kernel import Space

_UNSIGNED_WRAP = 2**31  # in C, an index this large is most likely an unsigned one that went below zero

# The rules for an index that differs between threads. The first hint wins, so the more particular rules come first.
_RULES_BELOW_ZERO = (missing_guard, window)
_RULES_PAST_THE_END = (grid_for_block, wrong_stride, swapped, off_by_one, vector_tail, *_RULES_BELOW_ZERO)


def _below_zero(context: HintContext, access: SymbolicAccess, index: Polynomial) -> str:
    """The hint for a negative index `a - b`. Its guard is put as `a >= b`, which works for unsigned numbers too."""
    positive = Polynomial(max(index.constant, 0), index.added.terms)
    minuend, subtrahend = context.name(access, positive), context.name(access, positive - index)
    if not (minuend and subtrahend and positive.terms):
        return ""
    hint = f"Guard `{minuend} >= {subtrahend}`"
    if access.array.space == Space.SHARED and not index.follows("block"):
        for guard in access.guards:
            tested = positive - index - guard.excess  # the guard says `tested >= b`
            if tested.follows("block") and (other := context.name(access, tested)):
                return (
                    f"The guard tests `{other}`, but the index uses `{minuend}`, which starts from 0 in every block. "
                    f"{hint}. The elements before that belong to another block: read those from global memory."
                )
    return f"{hint}."


def _fixed_index(access: SymbolicAccess, axis: int, value: int) -> str:
    """The hint for a subscript that is the same for all threads, and counts from 1."""
    extent = access.extents[axis]
    if not 0 < extent == value:
        return ""
    match len(access.extents):
        case 1:
            length = words.counted(extent, "element")
        case 2:
            length = words.counted(extent, "column" if axis else "row")
        case _:
            length = f"{words.counted(extent, 'place')} on axis {axis}"
    return f"Indices start at 0: `{access.array.name}` has {length}, so the last is {extent - 1:,}."


def _unexplained_index(context: HintContext, access: SymbolicAccess, axis: int, value: int) -> str:
    """The hint for a subscript that came to `value`, where no rule could make sense of its terms."""
    index, extent = access.subscripts[axis], access.extents[axis]
    if index.follows("data"):
        return "The index comes from values in memory. Check those, or test the index before using it."
    if value < 0 or (not context.python and value >= _UNSIGNED_WRAP > extent):
        return _below_zero(context, access, index)
    name = context.name(access, index)
    if not name:
        return ""
    if not index.subtracted:
        return f"Check how `{name}` is worked out, or guard `{name} < {context.extent_name(access, axis)}`."
    if index.constant == extent and not index.added:
        return f"Off by one: `{name}` counts down from {extent:,}, and the last index is {extent - 1:,}."
    return ""


def _at(event: SiteEvent, statement: str) -> Cause | None:
    return Cause("stray-index", (event.site.span,), statement) if statement else None


@advice
def missed(context: HintContext, view: PlacedArray, event: SiteEvent) -> Cause | None:
    """The hint for an index that is out of bounds, or negative."""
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
        return _at(event, _fixed_index(access, axis, values[axis]))
    rules = _RULES_PAST_THE_END if values[axis] >= 0 else _RULES_BELOW_ZERO
    cause = first_cause(rule(context, access) for rule in rules)
    return cause or _at(event, _unexplained_index(context, access, axis, values[axis]))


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
