"""Indices that do not give each block, or each trip of a loop, its own elements."""

from threadviz.analysis.causes.accesses import SymbolicAccess
from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.index_terms import IndexTerm, global_index, layout, split
from threadviz.analysis.causes.linear import AXES, Linear
from threadviz.analysis.wording import words


def _pairs(context: HintContext, access: SymbolicAccess) -> list[tuple[Linear, int, IndexTerm, IndexTerm | None]]:
    """Each subscript and extent with a `threadIdx` that is no part of a global index, and that axis's `blockIdx`."""
    pairs = []
    for index, extent in zip(access.subscripts, access.extents, strict=False):
        parts = split(index, access.guards, context.launch)
        blocks = {part.axis: part for part in parts if part.kind == "block"}
        pairs += [(index, extent, part, blocks.get(part.axis)) for part in parts if part.kind == "thread"]
    return [pair for pair in pairs if context.launch.grid[pair[2].axis] > 1]


def grid_for_block(context: HintContext, access: SymbolicAccess) -> str:
    for index, _, thread, block in _pairs(context, access):
        axis, letter = thread.axis, AXES[thread.axis]
        by_grid = block and block.stride == thread.stride * context.launch.grid[axis]
        if by_grid and f"grid_dim_{letter}" in index.uses and f"block_dim_{letter}" not in index.uses:
            return (
                f"`{context.builtin('gridDim', axis)}` counts blocks, not a block's threads. "
                f"Use `{context.full_index(axis)}`."
            )
    return ""


def _overlap(context: HintContext, access: SymbolicAccess, extent: int, thread: IndexTerm, block: IndexTerm) -> str:
    step, rest = divmod(block.stride, thread.stride)
    if rest or thread.ceiling or access.loops or not 0 < step < thread.launched:
        return ""
    threads = f"{words.counted(int(thread.launched), 'thread')} along {AXES[thread.axis]}"
    fix = f"Use `{context.full_index(thread.axis)}`"
    if block.stride * block.launched == extent and step > 1:  # a row for each block
        fix = f"Guard `{context.part_name(access, thread)} < {context.stride_name(access, step)}`"
    return f"A block has {threads}, but each block moves the index on by only {step:,}. {fix}."


def block_offset(context: HintContext, access: SymbolicAccess) -> str:
    """The index does not move on by one block's threads from block to block."""
    if hint := grid_for_block(context, access):
        return hint
    launch = context.launch
    for _, extent, thread, block in _pairs(context, access):
        axis = thread.axis
        if block and (hint := _overlap(context, access, extent, thread, block)):
            return hint
        some_blocks = any(g.excess.follows("block") and not g.excess.follows("thread") for g in access.guards)
        if not some_blocks and not any(index.follows(f"block_{AXES[axis]}") for index in access.subscripts):
            index = context.name(access, global_index(launch, axis)) or context.full_index(axis)
            small = ", and make the array large enough for that" * (extent <= launch.block[axis] * thread.stride)
            return (
                f"The block's offset is missing: `{context.part_name(access, thread)}` starts from 0 in every block. "
                f"Index with `{index}`{small}."
            )
    return ""


def swapped_launch(context: HintContext, access: SymbolicAccess) -> str:
    """The index counts threads where the launch has that many blocks of one thread, or the other way round."""
    launch, parts = context.launch, layout(access, context.launch) or []
    if len(parts) != 1 or parts[0].kind not in ("thread", "block") or parts[0].launched != 1:
        return ""
    part, other = parts[0], launch.grid if parts[0].kind == "thread" else launch.block
    if not 1 < part.wanted == other[part.axis] == launch.threads:
        return ""
    return (
        f"The grid and the block are swapped: `{context.part_name(access, part)}` is always 0, and should reach "
        f"{part.wanted - 1:,}. The grid comes first."
    )


def loop_stride(context: HintContext, access: SymbolicAccess) -> str:
    """A loop that starts at a thread's place in the grid, and steps by something other than the grid's size."""
    launch = context.launch
    for index in access.subscripts:
        for start, step in filter(None, map(context.kernel_accesses.counters.get, index.terms)):
            for axis, letter in enumerate(AXES):
                threads = launch.grid[axis] * launch.block[axis]
                by_launch = step.uses & {f"block_dim_{letter}", f"grid_dim_{letter}"}
                if start == global_index(launch, axis) and step.constant < threads and by_launch:
                    size = f"{context.builtin('gridDim', axis)} * {context.builtin('blockDim', axis)}"
                    return (
                        f"The loop steps by {step.constant:,}, but the grid has {threads:,} threads along {letter}, "
                        f"so they repeat each other's work. Step by `{size}`."
                    )
    return ""
