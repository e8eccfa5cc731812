"""Rows and columns that are mixed up: a wrong stride, x and y swapped, or a spill into the next row.

These look at one access, and take no longer in a large launch. `mistaken_index.py` says more, where it can.
Each rule gives its cause, or None where it does not apply.
"""

import math
from collections.abc import Iterable

from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.guards import contradicted_limit, faulty_guard
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.conditions import Guard
from threadviz.analysis.causes.symbolic.index_terms import IndexTerm, nested_terms, plainly_guarded, split
from threadviz.analysis.causes.symbolic.polynomials import Polynomial, Uses
from threadviz.analysis.wording import words
from threadviz.model.cause import Cause
from threadviz.model.launch import Launch
from threadviz.model.remedies.substitution import Substitute


def _with_value(name: str, value: int) -> str:
    return name if name == str(value) else f"`{name}` = {value}"


def _limit_uses(guard: Guard) -> Uses:
    """What a guard's limit was worked out from. The limit is the side that is the same for all threads."""
    if guard.written:
        for side in (guard.written.left, guard.written.right):
            if not side.terms:
                return side.uses
    return frozenset(atom for atom in guard.excess.uses if atom.kind == "parameter")


def _limit_name(context: HintContext, access: SymbolicAccess, term: IndexTerm) -> str:
    """The user's word for the number that a term's ceiling keeps it below."""
    assert term.ceiling is not None
    return context.name(access, Polynomial(int(term.allowed), uses=_limit_uses(term.ceiling))) or str(term.allowed)


def wrong_stride(context: HintContext, access: SymbolicAccess) -> Cause | None:
    """The cause of guards whose rows and columns fill the array exactly, where the index steps by another length."""
    if len(access.subscripts) != 1 or len(terms := split(access.subscripts[0], access.guards, context.launch)) != 2:
        return None
    column, row = sorted(terms, key=lambda term: (term.stride, term.axis))
    if not (column.ceiling and row.ceiling and column.stride > 0 and (row_name := context.term_name(access, row))):
        return None
    width = int(column.allowed) * column.stride
    if width * row.allowed != access.extents[0] or width == row.stride or min(column.allowed, row.allowed) < 2:
        return None
    assert access.view is not None
    shape, column_name = access.view.shape, context.term_name(access, column)
    # `x * cols + y` is mended by another stride or by a swap. The array's shape tells which, if it has one.
    crossed = row.stride == row.allowed * column.stride and column.kind == row.kind == "global"
    if crossed and len(shape) > 1 and math.prod(shape[1:]) == row.stride:
        return swapped(context, access)
    right = _limit_name(context, access, column) if column.stride == 1 else str(width)
    step, where = context.stride_name(access, row.stride), context.kernel.where(access.site.span)
    if crossed and len(shape) == 1 and row.axis < column.axis:
        return Cause(
            "wrong-stride",
            (access.site.span,),
            f"On {where}, `{row_name}` is multiplied by its own limit, `{step}`.",
            f"Swap `{row_name}` and `{column_name}` in the index, or multiply `{row_name}` by `{right}`.",
        )
    return Cause(
        "wrong-stride",
        (access.site.span,),
        f"The row stride is wrong on {where}: a row has {_with_value(right, width)} elements, but each step of "
        f"`{row_name}` moves the index by {_with_value(step, row.stride)}.",
        f"Multiply `{row_name}` by `{right}`.",
        () if right.isdigit() else (Substitute(access.site.span, f"{row_name} * {step}", f"{row_name} * {right}"),),
    )


def swapped(context: HintContext, access: SymbolicAccess) -> Cause | None:
    """The cause of two global indices, each of which is guarded or launched for the other's side of the array."""
    terms = nested_terms(access, context.launch)
    if len(terms) != 2 or any(term.kind != "global" or term.shift for term in terms):
        return None
    column, row = terms
    if column.stride != 1 or row.room == column.room:
        return None
    row_name, column_name = context.term_name(access, row), context.term_name(access, column)
    shape = f"`{access.array.name}` has {words.counted(row.room, 'row')} of {column.room:,}"
    if (row.allowed, column.allowed) == (column.room, row.room):
        # Either swap mends the kernel, but this launch may suit only one of them.
        in_index = (
            f"index with `[{column_name}, {row_name}]`" if len(access.subscripts) > 1 else "swap them in the index"
        )
        suits_launch = {
            in_index: row.launched >= column.room and column.launched >= row.room,
            "swap the guard's limits": row.launched >= row.room and column.launched >= column.room,
        }
        cures = [cure for cure, suits in suits_launch.items() if suits] or list(suits_launch)
        return Cause(
            "swapped-indices",
            (access.site.span,),
            f"`{row_name}` and `{column_name}` are swapped on {context.kernel.where(access.site.span)}: `{row_name}` "
            f"picks the row, and the guard lets it go up to {row.allowed - 1:,}, but {shape}.",
            words.sentence(", or ".join(cures)),
        )

    def launched_for(term: IndexTerm, length: int) -> bool:
        return not term.ceiling and 0 <= term.launched - length < context.launch.block[term.axis]

    falls_short = any(term.launched < term.room for term in terms)
    if falls_short and launched_for(column, row.room) and launched_for(row, column.room):
        return Cause(
            "swapped-indices",
            (access.site.span,),
            f"x and y are swapped: `{row_name}` picks the row and goes up to {row.high:,}, but {shape}.",
            "Swap them in the launch or in the index, and guard both.",
        )
    return None


def spilling(context: HintContext, access: SymbolicAccess) -> list[IndexTerm]:
    """The terms of a flat index that may pass the end of their row."""
    terms = nested_terms(access, context.launch) if len(access.subscripts) == 1 else []
    return [term for term in terms[:-1] if term.kind == "global" and term.high >= term.room and not term.shift]


def _is_past_its_row(launch: Launch, thread: int, term: IndexTerm) -> bool:
    block_index, thread_index = launch.locate(thread)
    return block_index[term.axis] * launch.block[term.axis] + thread_index[term.axis] >= term.room


def spill(context: HintContext, access: SymbolicAccess, threads: Iterable[int] = ()) -> Cause | None:
    """The cause of a flat index that lands in another row.

    The guards must prove that it does, or else one of `threads`, which are known to have made the access.
    """
    if cause := contradicted_limit(context, access) or wrong_stride(context, access):
        return cause
    launch, terms = context.launch, spilling(context, access)
    witnessed = any(_is_past_its_row(launch, thread, term) for thread in threads for term in terms)
    if not (witnessed or (terms and plainly_guarded(access, nested_terms(access, launch)))):
        return None
    return swapped(context, access) or faulty_guard(context, access)
