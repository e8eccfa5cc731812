"""Guards that are missing, too loose, or off by one."""

import math
from dataclasses import replace

from threadviz.analysis.causes.accesses import SymbolicAccess
from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.index_terms import IndexTerm, guarded, nest, split
from threadviz.analysis.causes.linear import Guard
from threadviz.analysis.wording import words
from threadviz.instrument import layout
from threadviz.model.kernel import Space

_STRICTER = {"<=": "<", ">=": ">", ">": ">=", "<": "<="}  # the last two are tests that send a thread away


def guard_words(context: HintContext, access: SymbolicAccess, guard: Guard) -> str:
    return f"{'loop' if guard.of_loop or guard.span in access.loops else 'guard'} on {context.kernel.where(guard.span)}"


def off_by_one(context: HintContext, access: SymbolicAccess) -> str:
    for index, extent in zip(access.subscripts, access.extents, strict=True):
        whole = guarded(IndexTerm(index.varying, 1, room=extent, shift=index.constant), access.guards)
        for part in (*(nest(index, extent, access.guards, context.launch) or ()), whole):
            guard, name = part.ceiling, context.part_name(access, part)
            if not (guard and name and part.high == part.allowed - 1 == part.room and not part.shift):
                continue
            said = f"lets `{name}` reach {part.room:,}, and the last that fits is {part.room - 1:,}"
            if guard.inclusive and guard.written:
                left, op, right = guard.written
                sides = context.name(access, left), context.name(access, right)
                if all(sides):
                    return (
                        f"Off by one: `{f' {op} '.join(map(str, sides))}` {said}. Write `{_STRICTER[op]}` for `{op}`."
                    )
            return f"Off by one: the {guard_words(context, access, guard)} {said}."
    return ""


def vector_tail(context: HintContext, access: SymbolicAccess) -> str:
    site, (index, *more) = access.site, access.subscripts
    same = [
        other.subscripts[0]
        for other in context.kernel_accesses.accesses
        if (other.site.span, other.site.text, other.site.op, other.view) == (site.span, site.text, site.op, access.view)
        if other.subscripts and other.subscripts[0].terms == index.terms
    ]
    width = len({each.constant for each in same})
    if more or width < 2 or access.extents[0] % width == 0:
        return ""
    first = min(same, key=lambda each: each.constant)
    name = context.name(access, first)
    guard = f"Guard `{name} + {width - 1} < {context.extent_name(access, 0)}`" if name else "Stop before the last piece"
    return (
        f"`{site.text}` takes {width} elements at once, and {access.extents[0]:,} is no multiple of {width}. "
        f"{guard}, and do the rest one by one."
    )


def _faulty_siblings(context: HintContext, access: SymbolicAccess) -> list[SymbolicAccess]:
    """The accesses that miss the same array with the same index, but for a constant. One guard should serve all."""
    assert access.view is not None
    events = (
        e for kind in (layout.FAULT, layout.REMARK) for e in context.recording.events(access.view.array.handle, kind)
    )
    found = filter(None, (context.access(event.site) for event in events))
    varying = [index.terms for index in access.subscripts]
    return [
        access,
        *(a for a in found if [index.terms for index in a.subscripts] == varying and a.guards == access.guards),
    ]


def _row_per_block(parts: list[IndexTerm] | None) -> bool:
    return [(part.kind, part.launched == part.room) for part in parts or ()] == [("thread", False), ("block", True)]


def _leaves_gaps(context: HintContext, access: SymbolicAccess) -> bool:
    """Whether stores skip elements, so that the stride may be the fault and not the number of threads."""
    assert access.view is not None
    parts = split(access.subscripts[-1], access.guards, context.launch)
    stores = context.used(access.view, "write")
    starts = {store.subscripts[-1].constant for store in stores if store.subscripts}
    return access.site.op == "write" and bool(parts) and len(starts) < parts[0].stride


def needed_guard(context: HintContext, access: SymbolicAccess) -> tuple[list[str], list[IndexTerm]] | None:
    """The guard that keeps each part in its room, and the parts that now leave it, with the shift that does so."""
    conditions: list[tuple[int, str]] = []
    leaving, siblings = [], _faulty_siblings(context, access)
    for axis, extent in enumerate(access.extents):
        nested = [nest(each.subscripts[axis], extent, access.guards, context.launch) for each in siblings]
        if None in nested:
            return None
        for versions in zip(*filter(None, nested), strict=True):
            part, name = versions[0], context.part_name(access, versions[0])
            least, most = min(each.shift for each in versions), max(each.shift for each in versions)
            under, over = part.low + least < 0, part.high + most >= part.room
            inner = part.room * part.stride < extent
            if under or over:
                # Windows that overlap, as in `a[4 * i + k]`, are no rows; and an unknown may be anything.
                if (
                    not name
                    or math.inf in (part.high, -part.low)
                    or (inner and part.kind != "global" and not _row_per_block(nested[0]))
                ):
                    return None
                leaving.append(replace(part, shift=most if over else least))
            if under:
                conditions.append((part.axis, f"{name} >= {-least}" if least < -1 else f"{name} > 0"))
            if over or (part.kind == "global" and not part.ceiling and not under):
                limit = context.room_name(access, axis, part)
                conditions.append((part.axis, f"{name} < {limit}" + f" - {most}" * (most > 0)))
    return [text for _, text in sorted(conditions, key=lambda each: each[0])], leaving


def _over_the_edge(context: HintContext, access: SymbolicAccess, part: IndexTerm, guard: str) -> str:
    assert access.view is not None
    array, stores = access.view.array, access.site.op == "write"
    if part.kind == "other":
        which = "last" if part.shift > 0 else "first"
        return f"The {which} values of `{context.part_name(access, part)}` reach over the edge. Keep to {guard}."
    if array.space != Space.SHARED:
        if stores and part.shift == 1 and len(context.used(access.view)) == 1:
            return f"Indices start at 0. Take out the `+ 1`, or guard {guard}."
        return f"Threads at the edge have no neighbour there. Guard {guard}."
    if stores and part.shift > 0:
        return f"`{array.name}` has no room for a halo, the cells around the threads' own. Make it larger."
    return f"At the edge of a block, the neighbour is not in `{array.name}`. Guard {guard}, or give it a halo."


def missing_guard(context: HintContext, access: SymbolicAccess) -> str:
    assert access.view is not None
    conditions, leaving = needed_guard(context, access) or ([], [])
    if not leaving or any(part.low < 0 for part in leaving) or _leaves_gaps(context, access):
        return ""
    array, part, guard = access.view.array, leaving[0], f"`{context.all_of(conditions)}`"
    name, shared = context.part_name(access, part), array.space == Space.SHARED
    if shared and part.kind == "global" and part.room >= context.launch.block[part.axis]:
        return (
            f"Each block has its own `{array.name}`, but `{name}` counts across the whole grid. "
            f"Index it with `{context.builtin('threadIdx', part.axis)}`."
        )
    if any(each.shift for each in leaving):
        return _over_the_edge(context, access, part, guard)
    if part.ceiling and part.high == part.allowed - 1:
        return (
            f"The {guard_words(context, access, part.ceiling)} lets `{name}` reach {part.high:,}, but "
            f"`{access.site.text}` has room only for {guard}. Use that limit, or make `{array.name}` larger."
        )
    if part.kind == "global":
        return f"The launch has threads to spare. Guard {guard}."
    if part.kind == "thread" and not shared and context.launch.blocks > 1 and access.uses & {"block_x", "block_y"}:
        return f"A block has more threads than its row has elements. Guard {guard}."
    counted = "A block has" if part.kind == "thread" else "The grid has"
    return (
        f"{counted} {words.counted(int(part.launched), part.kind)} along {'xyz'[part.axis]}, and `{array.name}` has "
        f"room for {part.room:,}. Make it larger, or guard {guard}."
    )


def window(context: HintContext, access: SymbolicAccess) -> str:
    """A loop over a thread's neighbours, as in `a[i + k]`."""
    conditions = []
    for axis, (index, extent) in reversed(list(enumerate(zip(access.subscripts, access.extents, strict=True)))):
        parts, name = split(index, access.guards, context.launch), context.name(access, index)
        if sorted((part.kind, abs(part.stride)) for part in parts) != [("global", 1), ("other", 1)]:
            continue
        ends = [sorted((part.low * part.stride, part.high * part.stride)) for part in parts]
        low, high = (index.constant + sum(side) for side in zip(*ends, strict=True))
        whole = guarded(
            IndexTerm(index.varying, 1, low=low - index.constant, high=high - index.constant), access.guards
        )
        if not name or math.inf in (high, -low):
            return ""
        conditions += [f"{name} >= 0"] * (whole.low + index.constant < 0)
        conditions += [f"{name} < {context.extent_name(access, axis)}"] * (whole.high + index.constant >= extent)
    return f"Near the edge, the loop reaches outside. Guard `{context.all_of(conditions)}`." * bool(conditions)
