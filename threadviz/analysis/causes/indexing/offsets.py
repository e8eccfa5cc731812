"""Indices that do not give each block, or each trip of a loop, its own elements.

These look at one access, and take no longer in a large launch. `mistaken_index.py` says more, where it can.
Each rule gives its cause, or None where it does not apply.
"""

from collections.abc import Iterator
from typing import NamedTuple

from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.launch.launch_causes import swapped_grid_and_block
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.index_terms import IndexTerm, global_index, nested_terms, split
from threadviz.analysis.causes.symbolic.polynomials import AXES, Polynomial, built_in_atom
from threadviz.analysis.wording import words
from threadviz.model.cause import Cause
from threadviz.model.remedies.substitution import Substitute


class _LocalIndex(NamedTuple):
    """A `threadIdx` that stands in a subscript outside any global index, on an axis that has several blocks."""

    subscript: Polynomial
    extent: int
    thread: IndexTerm
    block: IndexTerm | None
    """The same axis's `blockIdx`, if the subscript has that too."""


def _where(context: HintContext, access: SymbolicAccess) -> str:
    return context.kernel.where(access.site.span)


def _local_indices(context: HintContext, access: SymbolicAccess) -> Iterator[_LocalIndex]:
    for subscript, extent in zip(access.subscripts, access.extents, strict=False):
        terms = split(subscript, access.guards, context.launch)
        blocks = {term.axis: term for term in terms if term.kind == "block"}
        for term in terms:
            if term.kind == "thread" and context.launch.grid[term.axis] > 1:
                yield _LocalIndex(subscript, extent, term, blocks.get(term.axis))


def grid_for_block(context: HintContext, access: SymbolicAccess) -> Cause | None:
    """The cause of `blockIdx.x * gridDim.x + threadIdx.x`."""
    for subscript, _, thread, block in _local_indices(context, access):
        axis = thread.axis
        grid_size, block_size = built_in_atom("gridDim", AXES[axis]), built_in_atom("blockDim", AXES[axis])
        steps_by_grid = block and block.stride == thread.stride * context.launch.grid[axis]
        if steps_by_grid and grid_size in subscript.uses and block_size not in subscript.uses:
            blocks = context.builtin("gridDim", axis)
            return Cause(
                "wrong-offset",
                (access.site.span,),
                f"`{blocks}` counts blocks, not a block's threads, so the index on {_where(context, access)} is wrong.",
                f"Use `{context.full_index(axis)}`.",
                (Substitute(access.site.span, blocks, context.builtin("blockDim", axis)),),
            )
    return None


def _overlap(context: HintContext, access: SymbolicAccess, local: _LocalIndex) -> Cause | None:
    """The cause of an index that each block moves on by less than its threads."""
    thread, block = local.thread, local.block
    if block is None:
        return None
    step, remainder = divmod(block.stride, thread.stride)
    if remainder or thread.ceiling or access.loops or not 0 < step < thread.launched:
        return None
    threads = f"{words.counted(int(thread.launched), 'thread')} along {AXES[thread.axis]}"
    if block.stride * block.launched == local.extent and step > 1:  # a row for each block
        cure = f"Guard `{context.term_name(access, thread)} < {context.stride_name(access, step)}`"
    else:
        cure = f"Use `{context.full_index(thread.axis)}`"
    statement = f"A block has {threads}, but each block moves the index on {_where(context, access)} by only {step:,}."
    return Cause("overlapping-blocks", (access.site.span,), statement, f"{cure}.")


def _forgotten_offset(context: HintContext, access: SymbolicAccess, local: _LocalIndex) -> Cause | None:
    """The cause of an index that all blocks share, where no guard picks one of them."""
    launch, axis = context.launch, local.thread.axis
    picks_blocks = any(guard.excess.follows("block") and not guard.excess.follows("thread") for guard in access.guards)
    if picks_blocks or any(built_in_atom("blockIdx", AXES[axis]) in index.uses for index in access.subscripts):
        return None
    cure = f"Index with `{context.name(access, global_index(launch, axis)) or context.full_index(axis)}`"
    if local.extent <= launch.block[axis] * local.thread.stride:
        cure += ", and make the array large enough for that"
    name = context.term_name(access, local.thread)
    statement = f"The block's offset is missing on {_where(context, access)}: `{name}` starts from 0 in every block."
    return Cause("missing-offset", (access.site.span,), statement, f"{cure}.")


def block_offset(context: HintContext, access: SymbolicAccess) -> Cause | None:
    """The cause of an index that does not move on by one block's threads from block to block."""
    if cause := grid_for_block(context, access):
        return cause
    for local in _local_indices(context, access):
        if cause := _overlap(context, access, local) or _forgotten_offset(context, access, local):
            return cause
    return None


def swapped_launch(context: HintContext, access: SymbolicAccess) -> Cause | None:
    """The cause of an index that counts threads where the launch has that many blocks of one thread, or the reverse."""
    launch, terms = context.launch, nested_terms(access, context.launch)
    if len(terms) != 1 or terms[0].kind not in ("thread", "block") or terms[0].launched != 1:
        return None
    term = terms[0]
    other_size = launch.grid if term.kind == "thread" else launch.block
    if not 1 < term.wanted == other_size[term.axis] == launch.threads:
        return None
    effect = f"`{context.term_name(access, term)}` is always 0, and should reach {term.wanted - 1:,}"
    return swapped_grid_and_block(context, effect)


def loop_stride(context: HintContext, access: SymbolicAccess) -> Cause | None:
    """The cause of a loop that starts at a thread's place in the grid, and steps by less than the grid's size."""
    launch, counters = context.launch, context.kernel_accesses.counters
    in_index = [counters[atom] for index in access.subscripts for (atom,) in index.terms if atom in counters]
    for start, step in in_index:
        for axis, letter in enumerate(AXES):
            threads = launch.grid[axis] * launch.block[axis]
            steps_by_launch = any(atom.kind == "launch" and atom.axis == letter for atom in step.uses)
            if start == global_index(launch, axis) and step.constant < threads and steps_by_launch:
                size = f"{context.builtin('gridDim', axis)} * {context.builtin('blockDim', axis)}"
                return Cause(
                    "wrong-step",
                    access.loops[-1:],
                    f"The loop on {context.kernel.where(access.loops[-1])} steps by {step.constant:,}, but the grid "
                    f"has {threads:,} threads along {letter}, so they repeat each other's work.",
                    f"Step by `{size}`.",
                )
    return None
