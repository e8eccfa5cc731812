"""Why an index misses its array, or lands in the wrong row of it."""

import math
from dataclasses import replace

from threadviz.analysis import words
from threadviz.analysis.causes.linear import DATA, Guard, Linear
from threadviz.analysis.causes.parts import Part, guarded, layout, nest, plainly_guarded, split
from threadviz.analysis.causes.reading import Access
from threadviz.analysis.causes.study import Study
from threadviz.backends.plan import View
from threadviz.backends.recording import Event
from threadviz.instrument import table as at
from threadviz.model.kernel import Space

_STRICTER = {"<=": "<", ">=": ">", ">": ">=", "<": "<="}  # the last two are tests that send a thread away
_UNSIGNED_WRAP = 2**31


def wrong_stride(study: Study, access: Access) -> str:
    """The guards give rows and columns that fill the array exactly, and the index steps by another length."""
    if len(access.subscripts) != 1 or len(parts := split(access.subscripts[0], access.guards, study.launch)) != 2:
        return ""
    column, row = sorted(parts, key=lambda part: (part.stride, part.axis))
    if not (column.ceiling and row.ceiling and column.stride > 0 and (row_name := study.part_name(access, row))):
        return ""
    width = int(column.allowed) * column.stride
    if width * row.allowed != access.extents[0] or width == row.stride or min(column.allowed, row.allowed) < 2:
        return ""
    right = _limit_name(study, access, column) if column.stride == 1 else str(width)
    step = study.stride_name(access, row.stride)
    return (
        f"The row stride is wrong: a row has {_with_value(right, width)} elements, but each step of `{row_name}` "
        f"moves the index by {_with_value(step, row.stride)}. Multiply `{row_name}` by `{right}`."
    )


def _with_value(name: str, value: int) -> str:
    return name if name == str(value) else f"`{name}` = {value}"


def _limit_name(study: Study, access: Access, part: Part) -> str:
    assert part.ceiling is not None
    return study.name(access, Linear(int(part.allowed), uses=_fixed(part.ceiling))) or str(part.allowed)


def _fixed(guard: Guard) -> frozenset[str]:
    """What the side of a comparison that is the same for all threads uses."""
    sides = guard.written[::2] if guard.written else ()
    sizes = frozenset(name for name in guard.excess.uses if name.startswith(("scalar", "extent")))
    return next((side.uses for side in sides if not side.terms), sizes)


def swapped(study: Study, access: Access) -> str:
    parts = layout(access, study.launch) or []
    if len(parts) != 2 or any(part.kind != "global" or part.shift for part in parts) or parts[0].stride != 1:
        return ""
    column, row = parts
    if not any(part.high + 1 < part.room for part in parts):
        return ""
    first, second = study.part_name(access, row), study.part_name(access, column)
    assert access.view is not None
    shape = f"`{access.view.array.name}` has {words.counted(row.room, 'row')} of {column.room:,}"
    if (row.allowed, column.allowed) == (column.room, row.room):
        swap = f"Swap the subscripts, to `[{second}, {first}]`, or" if len(access.subscripts) > 1 else "Swap"
        return (
            f"`{first}` and `{second}` are swapped: `{first}` picks the row and goes up to {row.allowed - 1:,}, "
            f"but {shape}. {swap} the limits in the guard."
        )
    crossed = zip(parts, (row.room, column.room), strict=True)
    if all(not part.ceiling and 0 <= part.launched - room < study.launch.block[part.axis] for part, room in crossed):
        return (
            f"x and y are swapped: `{first}` picks the row and goes up to {row.high:,}, but {shape}. "
            "Swap them in the launch or in the index, and guard both."
        )
    return ""


def _off_by_one(study: Study, access: Access) -> str:
    for index, extent in zip(access.subscripts, access.extents, strict=True):
        whole = guarded(Part(index.varying, 1, room=extent, shift=index.constant), access.guards)
        for part in (*(nest(index, extent, access.guards, study.launch) or ()), whole):
            guard, name = part.ceiling, study.part_name(access, part)
            if not (guard and name and part.high == part.allowed - 1 == part.room and not part.shift):
                continue
            said = f"lets `{name}` reach {part.room:,}, and the last that fits is {part.room - 1:,}"
            if guard.inclusive and guard.written:
                left, op, right = guard.written
                sides = study.name(access, left), study.name(access, right)
                if all(sides):
                    return (
                        f"Off by one: `{f' {op} '.join(map(str, sides))}` {said}. Write `{_STRICTER[op]}` for `{op}`."
                    )
            return f"Off by one: the {_noun(study, access, guard)} {said}."
    return ""


def _noun(study: Study, access: Access, guard: Guard) -> str:
    return f"{'loop' if guard.of_loop or guard.span in access.loops else 'guard'} on {study.kernel.where(guard.span)}"


def _vector_tail(study: Study, access: Access) -> str:
    site, (index, *more) = access.site, access.subscripts
    same = [
        other.subscripts[0]
        for other in study.reading.accesses
        if (other.site.span, other.site.text, other.site.op, other.view) == (site.span, site.text, site.op, access.view)
        if other.subscripts and other.subscripts[0].terms == index.terms
    ]
    width = len({each.constant for each in same})
    if more or width < 2 or access.extents[0] % width == 0:
        return ""
    first = min(same, key=lambda each: each.constant)
    name = study.name(access, first)
    guard = f"Guard `{name} + {width - 1} < {study.extent_name(access, 0)}`" if name else "Stop before the last piece"
    return (
        f"`{site.text}` takes {width} elements at once, and {access.extents[0]:,} is no multiple of {width}. "
        f"{guard}, and do the rest one by one."
    )


def _faulty_siblings(study: Study, access: Access) -> list[Access]:
    """The accesses that miss the same array with the same index, but for a constant. One guard should serve all."""
    assert access.view is not None
    events = (e for kind in (at.FAULT, at.REMARK) for e in study.recording.events(access.view.array.handle, kind))
    found = filter(None, (study.access(event.site) for event in events))
    varying = [index.terms for index in access.subscripts]
    return [
        access,
        *(a for a in found if [index.terms for index in a.subscripts] == varying and a.guards == access.guards),
    ]


def _conditions(study: Study, access: Access) -> tuple[list[str], list[Part]] | None:
    """The guard that keeps each part in its room, and the parts that now leave it, with the shift that does so."""
    conditions: list[tuple[int, str]] = []
    leaving, siblings = [], _faulty_siblings(study, access)
    for axis, extent in enumerate(access.extents):
        nested = [nest(each.subscripts[axis], extent, access.guards, study.launch) for each in siblings]
        if None in nested:
            return None
        for versions in zip(*filter(None, nested), strict=True):
            part, name = versions[0], study.part_name(access, versions[0])
            least, most = min(each.shift for each in versions), max(each.shift for each in versions)
            under, over = part.low + least < 0, part.high + most >= part.room
            inner = part.room * part.stride < extent
            if under or over:
                # Windows that overlap, as in `a[4 * i + k]`, are no rows; and an unknown may be anything.
                if not name or math.inf in (part.high, -part.low) or (inner and part.kind != "global"):
                    return None
                leaving.append(replace(part, shift=most if over else least))
            if under:
                conditions.append((part.axis, f"{name} >= {-least}" if least < -1 else f"{name} > 0"))
            if over or (part.kind == "global" and not part.ceiling and not under):
                limit = study.room_name(access, axis, part)
                conditions.append((part.axis, f"{name} < {limit}" + f" - {most}" * (most > 0)))
    return [text for _, text in sorted(conditions, key=lambda each: each[0])], leaving


def _missing_guard(study: Study, access: Access) -> str:
    assert access.view is not None
    conditions, leaving = _conditions(study, access) or ([], [])
    if not leaving or any(part.low < 0 for part in leaving):
        return ""
    array, part, guard = access.view.array, leaving[0], f"`{study.all_of(conditions)}`"
    name, shared = study.part_name(access, part), array.space == Space.SHARED
    if shared and part.kind == "global" and part.room >= study.launch.block[part.axis]:
        return (
            f"Each block has its own `{array.name}`, but `{name}` counts across the whole grid. "
            f"Index it with `{study.builtin('threadIdx', part.axis)}`."
        )
    if any(each.shift for each in leaving):
        if access.site.op == "write" and len(study.used(access.view)) == 1 and part.shift == 1:
            return f"Indices start at 0. Take out the `+ 1`, or guard {guard}."
        if part.kind == "other":
            return f"The {'last' if part.shift > 0 else 'first'} values of `{name}` reach over the edge. Keep {guard}."
        return f"Threads at the edge{' of a block' * shared} have no neighbour there. Guard {guard}."
    if part.ceiling and part.high == part.allowed - 1:
        return (
            f"The {_noun(study, access, part.ceiling)} lets `{name}` reach {part.high:,}, but `{access.site.text}` has "
            f"room only for {guard}. Use that limit, or make `{array.name}` larger."
        )
    if part.kind == "global":
        return f"The launch has threads to spare. Guard {guard}."
    counted = "A block has" if part.kind == "thread" else "The grid has"
    return (
        f"{counted} {words.counted(int(part.launched), part.kind)} along {'xyz'[part.axis]}, and `{array.name}` has "
        f"room for {part.room:,}. Make it larger, or guard {guard}."
    )


def _below_zero(study: Study, access: Access, index: Linear) -> str:
    """For `a - b`. It is put as `a >= b`, which works for unsigned numbers too."""
    positive = Linear(max(index.constant, 0), {name: factor for name, factor in index.terms.items() if factor > 0})
    minuend, subtrahend = study.name(access, positive), study.name(access, positive - index)
    if not (minuend and subtrahend and positive.terms):
        return ""
    hint = f"Guard `{minuend} >= {subtrahend}`."
    for guard in access.guards:
        tested = guard.excess.times(-1) + positive - index
        if tested.follows("block") and not index.follows("block") and (other := study.name(access, tested)):
            return (
                f"The guard tests `{other}`, but the index uses `{minuend}`, which starts from 0 in every block. {hint}"
            )
    return hint


def _whole_index(study: Study, access: Access, axis: int, value: int) -> str:
    index, extent = access.subscripts[axis], access.extents[axis]
    assert access.view is not None
    if not index.terms:
        noun = (
            ("row", "column")[axis] if len(access.extents) == 2 else "element" if len(access.extents) == 1 else "place"
        )
        has = f"`{access.view.array.name}` has {words.counted(extent, noun)}{f' on axis {axis}' * (noun == 'place')}"
        return f"Indices start at 0: {has}, so the last is {extent - 1:,}." * (0 < extent == value)
    name = study.name(access, index)
    subject = f"`{name}`" if name else "the index"
    if DATA in index.uses:
        return f"Check the data that {subject} is worked out from, or test {subject} before using it."
    if value < 0 or (not study.python and value >= _UNSIGNED_WRAP > extent):
        return _below_zero(study, access, index)
    return f"Check how {subject} is worked out, or guard `{name} < {study.extent_name(access, axis)}`." * bool(name)


def spill(study: Study, access: Access) -> str:
    """Why a flat index lands in another row, where its guards prove that it does."""
    if len(access.subscripts) != 1:
        return ""
    parts = layout(access, study.launch) or []
    spills = any(part.kind == "global" and part.high >= part.room and not part.shift for part in parts[:-1])
    if not (spills and plainly_guarded(access, parts)):
        return wrong_stride(study, access)
    if hint := wrong_stride(study, access) or swapped(study, access) or _off_by_one(study, access):
        return hint
    conditions, leaving = _conditions(study, access) or ([], [])
    if not leaving or leaving[0].ceiling:
        return ""
    name = study.part_name(access, leaving[0])
    return (
        f"A thread whose `{name}` is past the end of its row lands in a later row. Guard `{study.all_of(conditions)}`."
    )


def _dynamic_shared(study: Study, view: View, event: Event) -> str:
    given = study.launch.shared_bytes
    if view.array.space != Space.SHARED or view.array.shape is not None or event.offset < 0:
        return ""
    if given == 0:
        return f"The launch gives `{view.array.name}` no memory. Pass the size of dynamic shared memory, in bytes."
    if given % study.launch.block_threads == 0 and view.size < study.launch.block_threads:
        return (
            f"The size of dynamic shared memory is in bytes: {given:,} hold only {words.counted(view.size, 'element')}."
        )
    return ""


def missed(study: Study, view: View, event: Event) -> str:
    """The cause of an index that is out of bounds, or negative."""
    access = study.access(event.site)
    if (hint := _dynamic_shared(study, view, event)) or not (access and access.subscripts):
        return hint
    values = event.index[: len(access.subscripts)] if event.site.axes else (event.offset // view.itemsize,)
    outside = [axis for axis, extent in enumerate(access.extents) if not 0 <= values[axis] < extent]
    if not outside:
        return ""
    axis = max(outside, key=lambda axis: values[axis] >= 0)
    if not access.subscripts[axis].terms:
        return _whole_index(study, access, axis, values[axis])
    too_high = (wrong_stride, swapped, _off_by_one, _vector_tail) if values[axis] >= 0 else ()
    hints = (rule(study, access) for rule in (*too_high, _missing_guard))
    return next(filter(None, hints), "") or _whole_index(study, access, axis, values[axis])
