"""Why an index misses its array."""

from threadviz.analysis.causes.accesses import SymbolicAccess
from threadviz.analysis.causes.context import HintContext, advice
from threadviz.analysis.causes.guards import missing_guard, off_by_one, vector_tail, window
from threadviz.analysis.causes.index_terms import split
from threadviz.analysis.causes.linear import DATA, Linear
from threadviz.analysis.causes.offsets import grid_for_block
from threadviz.analysis.causes.rows import swapped, wrong_stride
from threadviz.analysis.wording import words
from threadviz.backends.plan import PlacedArray
from threadviz.backends.recording import SiteEvent
from threadviz.model.kernel import Space

_UNSIGNED_WRAP = 2**31


def _below_zero(context: HintContext, access: SymbolicAccess, index: Linear) -> str:
    """For `a - b`. It is put as `a >= b`, which works for unsigned numbers too."""
    positive = Linear(max(index.constant, 0), {name: factor for name, factor in index.terms.items() if factor > 0})
    minuend, subtrahend = context.name(access, positive), context.name(access, positive - index)
    if not (minuend and subtrahend and positive.terms):
        return ""
    hint = f"Guard `{minuend} >= {subtrahend}`"
    shared = access.view and access.view.array.space == Space.SHARED
    for guard in access.guards:
        tested = guard.excess.times(-1) + positive - index
        if (
            shared
            and tested.follows("block")
            and not index.follows("block")
            and (other := context.name(access, tested))
        ):
            return (
                f"The guard tests `{other}`, but the index uses `{minuend}`, which starts from 0 in every block. "
                f"{hint}. The elements before that belong to another block: read those from global memory."
            )
    return f"{hint}."


def _whole_index(context: HintContext, access: SymbolicAccess, axis: int, value: int) -> str:
    index, extent = access.subscripts[axis], access.extents[axis]
    assert access.view is not None
    if not index.terms:
        noun = (
            ("row", "column")[axis] if len(access.extents) == 2 else "element" if len(access.extents) == 1 else "place"
        )
        has = f"`{access.view.array.name}` has {words.counted(extent, noun)}{f' on axis {axis}' * (noun == 'place')}"
        return f"Indices start at 0: {has}, so the last is {extent - 1:,}." * (0 < extent == value)
    name = context.name(access, index)
    if DATA in index.uses:
        return "The index comes from values in memory. Check those, or test the index before using it."
    if value < 0 or (not context.python and value >= _UNSIGNED_WRAP > extent):
        return _below_zero(context, access, index)
    if not name:
        return ""
    if any(factor < 0 for factor in index.terms.values()):
        return f"Off by one: `{name}` counts down from {extent:,}, and the last index is {extent - 1:,}." * (
            index.constant == extent and all(factor < 0 for factor in index.terms.values())
        )
    return f"Check how `{name}` is worked out, or guard `{name} < {context.extent_name(access, axis)}`."


def _dynamic_shared(context: HintContext, view: PlacedArray, event: SiteEvent) -> str:
    given = context.launch.shared_bytes
    if view.array.space != Space.SHARED or view.array.shape is not None or event.offset < 0:
        return ""
    if given == 0:
        return f"The launch gives `{view.array.name}` no memory. Pass the size of dynamic shared memory, in bytes."
    if given % context.launch.block_threads == 0 and view.size < context.launch.block_threads:
        return (
            f"The size of dynamic shared memory is in bytes: {given:,} hold only {words.counted(view.size, 'element')}."
        )
    return ""


@advice
def missed(context: HintContext, view: PlacedArray, event: SiteEvent) -> str:
    """The cause of an index that is out of bounds, or negative."""
    access = context.access(event.site)
    if (hint := _dynamic_shared(context, view, event)) or not (access and access.subscripts):
        return hint
    values = event.index[: len(access.subscripts)] if event.site.axes else (event.offset // view.itemsize,)
    outside = [axis for axis, extent in enumerate(access.extents) if not 0 <= values[axis] < extent]
    if not outside:
        return ""
    axis = max(outside, key=lambda axis: values[axis] >= 0)
    if not access.subscripts[axis].terms:
        return _whole_index(context, access, axis, values[axis])
    too_high = (grid_for_block, wrong_stride, swapped, off_by_one, vector_tail) if values[axis] >= 0 else ()
    hints = (rule(context, access) for rule in (*too_high, missing_guard, window))
    return next(filter(None, hints), "") or _whole_index(context, access, axis, values[axis])


@advice
def side_missed(context: HintContext, view: PlacedArray, events: list[SiteEvent]) -> str:
    """Says "past the end of" where none of these sites can miss a flat array on the other side."""
    for event in events:
        access = context.access(event.site)
        if not (access and len(access.subscripts) == 1 and view.size <= event.offset // view.itemsize < _UNSIGNED_WRAP):
            return ""
        parts = split(access.subscripts[0], access.guards, context.launch)
        if access.subscripts[0].constant + sum(min(p.low * p.stride, p.high * p.stride) for p in parts) < 0:
            return ""
    return "past the end of"
