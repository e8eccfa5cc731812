"""Whether a launch is too small for its costs to say anything about the kernel.

A launch that is small enough to read cell by cell may put several short rows into one warp, and a whole array into a
few sectors. Its counts are true, but they may rank two kernels the other way round from any real launch.
"""

from threadviz.backends.profiling import WarpCounts
from threadviz.backends.recording import Recording
from threadviz.model.kernel import Space
from threadviz.model.launch import SECTOR_BYTES, WARP_SIZE

_NARROWEST_ROW = 8  # threads; fewer do not fill a sector with `float`s
SMALLEST_ARRAY = WARP_SIZE * SECTOR_BYTES  # bytes; in less, not even the worst request can show its whole cost


def why_too_small(recording: Recording, counts: WarpCounts) -> str:
    """A clause that gives the reason, or nothing if the launch can be judged."""
    grid, block, threads = recording.launch.grid, recording.launch.block, recording.launch.block_threads
    if threads < WARP_SIZE:
        return f"a block fills only {threads} of a warp's {WARP_SIZE} lanes"
    used = {cost.array for cost in counts.costs if cost.array.space == Space.GLOBAL}
    largest = max(
        (view.size * view.array.dtype.itemsize for view in recording.views.values() if view.array in used), default=0
    )
    if block.x < _NARROWEST_ROW and 1 < grid.x * block.x < WARP_SIZE and largest < WARP_SIZE * SMALLEST_ARRAY:
        return f"the launch is {grid.x * block.x} threads wide, so each warp is spread over several short rows"
    if 0 < largest < SMALLEST_ARRAY and not any(cost.full_requests for cost in counts.costs):
        return f"there is too little data for all {WARP_SIZE} lanes of any warp"
    return ""
