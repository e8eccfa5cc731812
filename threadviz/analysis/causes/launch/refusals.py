"""Why CUDA would refuse a launch."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from threadviz.analysis.causes.launch.launch_causes import LaunchCause
from threadviz.analysis.causes.launch.launches import looks_like_a_block, smaller_block, spelled
from threadviz.model import launch
from threadviz.model.cause import Cause, Remedy
from threadviz.model.errors import LaunchError
from threadviz.model.finding import Finding, with_cause
from threadviz.model.launch import MAX_BLOCK, MAX_BLOCK_THREADS, Dim3, Launch, as_dim3, volume, whole_number
from threadviz.model.remedies.launches import RetuneBlock, RoundGridUp, SwapGridAndBlock
from threadviz.model.resources import LaunchResourceError

NO_BLOCKS = "there are no blocks to launch"
SKIP_THE_LAUNCH = "Check where that size comes from. If it is right, skip the launch."


def invalid_launch(
    error: LaunchError, grid: Any, block: Any, sizes: Mapping[str, int] | None = None, kernel: str = ""
) -> Finding:
    """The finding for a launch that raised `error`. `grid` and `block` are as the user gave them.

    `sizes` are those that a problem works its launch out from.
    """
    if isinstance(error, LaunchResourceError):
        return Finding("invalid-launch", "error", None, 1, None, error.cause, error.hint)
    finding = Finding("invalid-launch", "error", None, 1, None, str(error))
    sides = grid if isinstance(grid, tuple | list) else (grid,)
    with suppress(LaunchError):
        threads = as_dim3(block, "block")
        if any(isinstance(side, float) for side in sides):
            return with_cause(finding, _fractional_grid(kernel))
        if any(number is not None and number < 1 for number in map(whole_number, sides)):
            return with_cause(finding, _empty_grid(kernel, sizes))
        return with_cause(finding, _large_block(kernel, as_dim3(grid, "grid"), threads))
    return finding


def _cause(kernel: str, kind: str, slip: str, effect: str, advice: str, *remedies: Remedy) -> Cause:
    return LaunchCause(kind, (), f"{slip}: {effect}.", advice, remedies, kernel, kernel=kernel, effect=effect)


def _fractional_grid(kernel: str) -> Cause:
    effect = "it counts blocks, and must be a whole number"
    return _cause(kernel, "fractional-grid", "The grid is a float", effect, "", RoundGridUp(kernel))


def _empty_grid(kernel: str, sizes: Mapping[str, int] | None) -> Cause:
    """A size of 0 gives no blocks, and so does a small one that is rounded down."""
    for name, size in (sizes or {}).items():
        if size < 1:
            return _cause(kernel, "empty-size", f"`{name}` is {launch.spelled(size)}", NO_BLOCKS, SKIP_THE_LAUNCH)
    advice = "A division that rounds down gives 0 for small data. Round up: (n + block - 1) / block." if sizes else ""
    return _cause(kernel, "empty-grid", "The grid is empty", NO_BLOCKS, advice, RoundGridUp(kernel))


def _large_block(kernel: str, blocks: Dim3, threads: Dim3) -> Cause | None:
    if volume(threads) > MAX_BLOCK_THREADS:
        effect = f"it has {spelled(threads, threads)} threads, and CUDA allows {MAX_BLOCK_THREADS:,} in all"
    elif threads.z > MAX_BLOCK.z:
        effect = f"it has {threads.z:,} threads along z, and CUDA allows {MAX_BLOCK.z}"
    else:
        return None
    smaller = smaller_block(threads)
    cure = f"a smaller block, such as {spelled(smaller, threads)}, and more blocks"
    retune = RetuneBlock(kernel, threads, smaller)
    if not _may_be_swapped(blocks, threads):
        return _cause(kernel, "large-block", "The block is too large", effect, f"Use {cure}.", retune)
    advice = (
        f"The grid comes first, then the block. If you meant {volume(threads):,} blocks of {volume(blocks):,} threads, "
        f"swap the two. If not, use {cure}."
    )
    return _cause(kernel, "large-block", "The block is too large", effect, advice, SwapGridAndBlock(kernel), retune)


def _may_be_swapped(blocks: Dim3, threads: Dim3) -> bool:
    try:
        return looks_like_a_block(Launch.checked(threads, blocks).block_threads)
    except LaunchError:
        return False
