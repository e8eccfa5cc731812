"""Why CUDA would refuse a launch."""

from typing import Any

from threadviz.model.errors import LaunchError
from threadviz.model.finding import Finding
from threadviz.model.launch import MAX_BLOCK, MAX_BLOCK_THREADS, WARP_SIZE, Launch, as_dim3, volume, whole_number
from threadviz.model.resources import LaunchResourceError


def _hint(grid: Any, block: Any) -> str:
    try:
        threads = as_dim3(block, "block")
    except LaunchError:
        return ""
    try:
        blocks = as_dim3(grid, "grid")
    except LaunchError:
        empty = any(whole_number(side) == 0 for side in (grid if isinstance(grid, tuple | list) else (grid,)))
        return "A division that rounds down gives 0 for small data. Round up: (n + block - 1) / block." * empty
    if volume(threads) <= MAX_BLOCK_THREADS:
        return f"Use at most {MAX_BLOCK.z} threads along z, and more blocks." * (threads.z > MAX_BLOCK.z)
    smaller = "a smaller block and more blocks"
    try:
        Launch.checked(threads, blocks)
    except LaunchError:
        return f"Use {smaller}."
    size = volume(blocks)
    if size < 8 or (size % WARP_SIZE and size.bit_count() > 1):  # nobody would have meant it for a block
        return f"Use {smaller}."
    return (
        f"The grid comes first, then the block. If you meant {volume(threads):,} blocks of {size:,} threads, "
        f"swap the two. If not, use {smaller}."
    )


def invalid_launch(error: LaunchError, grid: Any, block: Any) -> Finding:
    if isinstance(error, LaunchResourceError):
        return Finding("invalid-launch", "error", None, 1, None, error.cause, error.hint)
    return Finding("invalid-launch", "error", None, 1, None, str(error), _hint(grid, block))
