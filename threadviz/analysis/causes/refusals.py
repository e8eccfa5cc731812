"""Why CUDA would refuse a launch."""

from typing import Any

from threadviz.model.errors import LaunchError
from threadviz.model.finding import Finding
from threadviz.model.launch import MAX_BLOCK, MAX_BLOCK_THREADS, WARP_SIZE, Launch, as_dim3, volume, whole_number
from threadviz.model.resources import LaunchResourceError

_SMALLEST_LIKELY_BLOCK = 8  # a grid of fewer blocks was hardly meant as a number of threads


def _looks_like_a_block(size: int) -> bool:
    """Whether somebody might choose this many threads for a block: whole warps, or a power of two."""
    return size >= _SMALLEST_LIKELY_BLOCK and (size % WARP_SIZE == 0 or size.bit_count() == 1)


def _hint(grid: Any, block: Any) -> str:
    try:
        threads = as_dim3(block, "block")
    except LaunchError:
        return ""
    try:
        blocks = as_dim3(grid, "grid")
    except LaunchError:
        if any(whole_number(side) == 0 for side in (grid if isinstance(grid, tuple | list) else (grid,))):
            return "A division that rounds down gives 0 for small data. Round up: (n + block - 1) / block."
        return ""
    if volume(threads) <= MAX_BLOCK_THREADS:
        return f"Use at most {MAX_BLOCK.z} threads along z, and more blocks." if threads.z > MAX_BLOCK.z else ""
    smaller = "a smaller block and more blocks"
    try:
        Launch.checked(threads, blocks)
    except LaunchError:
        return f"Use {smaller}."
    if not _looks_like_a_block(volume(blocks)):
        return f"Use {smaller}."
    return (
        f"The grid comes first, then the block. If you meant {volume(threads):,} blocks of {volume(blocks):,} threads, "
        f"swap the two. If not, use {smaller}."
    )


def invalid_launch(error: LaunchError, grid: Any, block: Any) -> Finding:
    """The finding for a launch that raised `error`. `grid` and `block` are as the user gave them."""
    if isinstance(error, LaunchResourceError):
        return Finding("invalid-launch", "error", None, 1, None, error.cause, error.hint)
    return Finding("invalid-launch", "error", None, 1, None, str(error), _hint(grid, block))
