"""Rows and columns that are mixed up: a wrong stride, x and y swapped, or a spill into the next row."""

import math
from collections.abc import Iterable

from threadviz.analysis.causes.accesses import SymbolicAccess
from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.guards import needed_guard, off_by_one
from threadviz.analysis.causes.index_terms import IndexTerm, layout, plainly_guarded, split
from threadviz.analysis.causes.linear import Guard, Linear
from threadviz.analysis.wording import words


def _with_value(name: str, value: int) -> str:
    return name if name == str(value) else f"`{name}` = {value}"


def _fixed(guard: Guard) -> frozenset[str]:
    """What the side of a comparison that is the same for all threads uses."""
    sides = guard.written[::2] if guard.written else ()
    sizes = frozenset(name for name in guard.excess.uses if name.startswith(("scalar", "extent")))
    return next((side.uses for side in sides if not side.terms), sizes)


def _limit_name(context: HintContext, access: SymbolicAccess, part: IndexTerm) -> str:
    assert part.ceiling is not None
    return context.name(access, Linear(int(part.allowed), uses=_fixed(part.ceiling))) or str(part.allowed)


def wrong_stride(context: HintContext, access: SymbolicAccess) -> str:
    """The guards give rows and columns that fill the array exactly, and the index steps by another length."""
    if len(access.subscripts) != 1 or len(parts := split(access.subscripts[0], access.guards, context.launch)) != 2:
        return ""
    column, row = sorted(parts, key=lambda part: (part.stride, part.axis))
    if not (column.ceiling and row.ceiling and column.stride > 0 and (row_name := context.part_name(access, row))):
        return ""
    width = int(column.allowed) * column.stride
    if width * row.allowed != access.extents[0] or width == row.stride or min(column.allowed, row.allowed) < 2:
        return ""
    assert access.view is not None
    shape, column_name = access.view.shape, context.part_name(access, column)
    # `x * cols + y` is mended by another stride or by a swap. The array's shape tells which, if it has one.
    crossed = row.stride == row.allowed * column.stride and column.kind == row.kind == "global"
    if crossed and len(shape) > 1 and math.prod(shape[1:]) == row.stride:
        return swapped(context, access)
    right = _limit_name(context, access, column) if column.stride == 1 else str(width)
    step = context.stride_name(access, row.stride)
    if crossed and len(shape) == 1 and row.axis < column.axis:
        return (
            f"`{row_name}` is multiplied by its own limit, `{step}`. "
            f"Swap `{row_name}` and `{column_name}` in the index, or multiply `{row_name}` by `{right}`."
        )
    return (
        f"The row stride is wrong: a row has {_with_value(right, width)} elements, but each step of `{row_name}` "
        f"moves the index by {_with_value(step, row.stride)}. Multiply `{row_name}` by `{right}`."
    )


def swapped(context: HintContext, access: SymbolicAccess) -> str:
    parts = layout(access, context.launch) or []
    if len(parts) != 2 or any(part.kind != "global" or part.shift for part in parts) or parts[0].stride != 1:
        return ""
    column, row = parts
    if row.room == column.room:
        return ""
    first, second = context.part_name(access, row), context.part_name(access, column)
    assert access.view is not None
    shape = f"`{access.view.array.name}` has {words.counted(row.room, 'row')} of {column.room:,}"
    if (row.allowed, column.allowed) == (column.room, row.room):
        # Either swap mends the kernel, but this launch may suit only one of them.
        index = f"index with `[{second}, {first}]`" if len(access.subscripts) > 1 else "swap them in the index"
        cures = {
            index: row.launched >= column.room and column.launched >= row.room,
            "swap the guard's limits": row.launched >= row.room and column.launched >= column.room,
        }
        cure = words.sentence(", or ".join([cure for cure, suits in cures.items() if suits] or cures))
        return (
            f"`{first}` and `{second}` are swapped: `{first}` picks the row, and the guard lets it go up to "
            f"{row.allowed - 1:,}, but {shape}. {cure}"
        )
    crossed = zip(parts, (row.room, column.room), strict=True)
    if any(part.launched < part.room for part in parts) and all(
        not part.ceiling and 0 <= part.launched - room < context.launch.block[part.axis] for part, room in crossed
    ):
        return (
            f"x and y are swapped: `{first}` picks the row and goes up to {row.high:,}, but {shape}. "
            "Swap them in the launch or in the index, and guard both."
        )
    return ""


def spilling(context: HintContext, access: SymbolicAccess) -> list[IndexTerm]:
    """The parts of a flat index that may pass the end of their row."""
    parts = (layout(access, context.launch) or []) if len(access.subscripts) == 1 else []
    return [part for part in parts[:-1] if part.kind == "global" and part.high >= part.room and not part.shift]


def spill(context: HintContext, access: SymbolicAccess, threads: Iterable[int] = ()) -> str:
    """Why a flat index lands in another row. Its guards must prove that it does, or else one of these threads."""
    launch, parts = context.launch, spilling(context, access)
    places = (launch.locate(thread) for thread in threads)
    seen = any(b[part.axis] * launch.block[part.axis] + t[part.axis] >= part.room for b, t in places for part in parts)
    if not (seen or (parts and plainly_guarded(access, layout(access, launch) or []))):
        return wrong_stride(context, access)
    if hint := wrong_stride(context, access) or swapped(context, access) or off_by_one(context, access):
        return hint
    conditions, leaving = needed_guard(context, access) or ([], [])
    if not leaving or leaving[0].ceiling:
        return ""
    name, guard = context.part_name(access, leaving[0]), context.all_of(conditions)
    return f"A thread whose `{name}` is past the end of its row lands in a later row. Guard `{guard}`."
