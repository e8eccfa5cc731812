"""The threads that a user has selected: one thread, a warp or a block."""

from dataclasses import dataclass
from typing import Literal

from threadviz.analysis.result import Result
from threadviz.model.launch import WARP_SIZE, Dim3, Launch, linear

Scope = Literal["thread", "warp", "block"]


@dataclass(frozen=True)
class Threads:
    """One thread, alone or with its warp or its block.

    It is held as `blockIdx` and `threadIdx`, which keep their meaning when the launch changes, as an ID does not.
    """

    block: Dim3
    thread: Dim3
    scope: Scope = "thread"

    def is_inside(self, result: Result) -> bool:
        """Whether the run's launch has this thread."""
        sizes = (*result.launch.grid, *result.launch.block)
        return all(place < size for place, size in zip((*self.block, *self.thread), sizes, strict=True))

    def anchor(self, launch: Launch) -> int:
        """The ID of the thread that was pointed at."""
        return linear(self.block, launch.grid) * launch.block_threads + linear(self.thread, launch.block)

    def ids(self, launch: Launch) -> range:
        """The IDs of all the selected threads. A block's last warp may be short."""
        block_start = linear(self.block, launch.grid) * launch.block_threads
        size = {"thread": 1, "warp": WARP_SIZE, "block": launch.block_threads}[self.scope]
        first = linear(self.thread, launch.block) // size * size
        return range(block_start + first, block_start + min(first + size, launch.block_threads))

    def name(self, launch: Launch) -> str:
        block, rank = divmod(self.anchor(launch), launch.block_threads)
        if self.scope == "thread":
            return launch.describe(self.anchor(launch))
        if self.scope == "warp":
            return f"warp {rank // WARP_SIZE} of block {launch.block_label(block)}"
        return f"block {launch.block_label(block)}"
