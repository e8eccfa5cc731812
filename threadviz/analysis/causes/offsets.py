"""Indices that do not give each block, or each trip of a loop, its own elements."""

from threadviz.analysis.causes.accesses import Access
from threadviz.analysis.causes.context import Study
from threadviz.analysis.causes.index_terms import Part, global_index, layout, split
from threadviz.analysis.causes.linear import AXES, Linear
from threadviz.analysis.wording import words


def _pairs(study: Study, access: Access) -> list[tuple[Linear, int, Part, Part | None]]:
    """Each subscript and extent with a `threadIdx` that is no part of a global index, and that axis's `blockIdx`."""
    pairs = []
    for index, extent in zip(access.subscripts, access.extents, strict=False):
        parts = split(index, access.guards, study.launch)
        blocks = {part.axis: part for part in parts if part.kind == "block"}
        pairs += [(index, extent, part, blocks.get(part.axis)) for part in parts if part.kind == "thread"]
    return [pair for pair in pairs if study.launch.grid[pair[2].axis] > 1]


def grid_for_block(study: Study, access: Access) -> str:
    for index, _, thread, block in _pairs(study, access):
        axis, letter = thread.axis, AXES[thread.axis]
        by_grid = block and block.stride == thread.stride * study.launch.grid[axis]
        if by_grid and f"grid_dim_{letter}" in index.uses and f"block_dim_{letter}" not in index.uses:
            return (
                f"`{study.builtin('gridDim', axis)}` counts blocks, not a block's threads. "
                f"Use `{study.full_index(axis)}`."
            )
    return ""


def _overlap(study: Study, access: Access, extent: int, thread: Part, block: Part) -> str:
    step, rest = divmod(block.stride, thread.stride)
    if rest or thread.ceiling or access.loops or not 0 < step < thread.launched:
        return ""
    threads = f"{words.counted(int(thread.launched), 'thread')} along {AXES[thread.axis]}"
    fix = f"Use `{study.full_index(thread.axis)}`"
    if block.stride * block.launched == extent and step > 1:  # a row for each block
        fix = f"Guard `{study.part_name(access, thread)} < {study.stride_name(access, step)}`"
    return f"A block has {threads}, but each block moves the index on by only {step:,}. {fix}."


def block_offset(study: Study, access: Access) -> str:
    """The index does not move on by one block's threads from block to block."""
    if hint := grid_for_block(study, access):
        return hint
    launch = study.launch
    for _, extent, thread, block in _pairs(study, access):
        axis = thread.axis
        if block and (hint := _overlap(study, access, extent, thread, block)):
            return hint
        some_blocks = any(g.excess.follows("block") and not g.excess.follows("thread") for g in access.guards)
        if not some_blocks and not any(index.follows(f"block_{AXES[axis]}") for index in access.subscripts):
            index = study.name(access, global_index(launch, axis)) or study.full_index(axis)
            small = ", and make the array large enough for that" * (extent <= launch.block[axis] * thread.stride)
            return (
                f"The block's offset is missing: `{study.part_name(access, thread)}` starts from 0 in every block. "
                f"Index with `{index}`{small}."
            )
    return ""


def swapped_launch(study: Study, access: Access) -> str:
    """The index counts threads where the launch has that many blocks of one thread, or the other way round."""
    launch, parts = study.launch, layout(access, study.launch) or []
    if len(parts) != 1 or parts[0].kind not in ("thread", "block") or parts[0].launched != 1:
        return ""
    part, other = parts[0], launch.grid if parts[0].kind == "thread" else launch.block
    if not 1 < part.wanted == other[part.axis] == launch.threads:
        return ""
    return (
        f"The grid and the block are swapped: `{study.part_name(access, part)}` is always 0, and should reach "
        f"{part.wanted - 1:,}. The grid comes first."
    )


def loop_stride(study: Study, access: Access) -> str:
    """A loop that starts at a thread's place in the grid, and steps by something other than the grid's size."""
    launch = study.launch
    for index in access.subscripts:
        for start, step in filter(None, map(study.reading.counters.get, index.terms)):
            for axis, letter in enumerate(AXES):
                threads = launch.grid[axis] * launch.block[axis]
                by_launch = step.uses & {f"block_dim_{letter}", f"grid_dim_{letter}"}
                if start == global_index(launch, axis) and step.constant < threads and by_launch:
                    size = f"{study.builtin('gridDim', axis)} * {study.builtin('blockDim', axis)}"
                    return (
                        f"The loop steps by {step.constant:,}, but the grid has {threads:,} threads along {letter}, "
                        f"so they repeat each other's work. Step by `{size}`."
                    )
    return ""
