"""Grids, blocks and thread IDs, with CUDA's rules for a valid launch."""

import math
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from threadviz.model.errors import LaunchError

WARP_SIZE = 32
SECTOR_BYTES = 32  # global memory moves in whole sectors
WIDEST_ACCESS = 16  # bytes that a thread moves in one piece
BANKS, BANK_BYTES = 32, 4  # shared memory serves one word of each bank at a time
MAX_BLOCK_THREADS = 1024
_SIZE_BITS = 64  # no type of CUDA's holds a larger size
_MOST_COUNTED = 1000  # items of a grid or a block: a range may have too many to list


class Dim3(NamedTuple):
    """A size or a position along x, y and z.

    >>> Dim3(16, 8)
    Dim3(x=16, y=8, z=1)
    """

    x: int
    y: int = 1
    z: int = 1


MAX_BLOCK = Dim3(1024, 1024, 64)
MAX_GRID = Dim3(2**31 - 1, 65535, 65535)


def volume(size: Dim3) -> int:
    return size.x * size.y * size.z


def position(linear: int, size: Dim3) -> Dim3:
    """The place of the `linear`-th item of `size`, x varying fastest."""
    rest, x = divmod(int(linear), size.x)
    z, y = divmod(rest, size.y)
    return Dim3(x, y, z)


def linear(place: Dim3, size: Dim3) -> int:
    """The inverse of `position`."""
    return place.x + size.x * (place.y + size.y * place.z)


def rank(size: Dim3) -> int:
    """How many axes it takes to write `size` down."""
    return 3 if size.z > 1 else 2 if size.y > 1 else 1


def whole_number(value: Any) -> int | None:
    """`value` as an int, or None where CUDA would not take it for one."""
    try:
        return None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        return None


def spelled(value: Any) -> str:
    """`repr`, but for huge numbers, of which Python refuses to write the longest.

    >>> spelled(-(10**5000)), spelled([10**5000])
    ('about -10**5000', 'a list')
    """
    if isinstance(value, int) and value.bit_length() > _SIZE_BITS:
        return f"about {'-' if value < 0 else ''}10**{round(math.log10(abs(value)))}"
    try:
        return repr(value)
    except ValueError:
        return f"a {type(value).__name__}"


def is_one_size(name: str, given: Any) -> bool:
    """Where several grids or blocks may be given, a tuple of numbers is still one, as it is in a launch."""
    return name in ("grid", "block") and isinstance(given, tuple) and not any(isinstance(v, Iterable) for v in given)


def as_dim3(value: Any, name: str) -> Dim3:
    """Read an int, or 1 to 3 ints, as the size of the grid or the block."""
    several = isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0
    parts = list(islice(value, _MOST_COUNTED)) if several else [value]
    if not 1 <= len(parts) <= 3:
        count = f"{_MOST_COUNTED:,} or more" if len(parts) == _MOST_COUNTED else len(parts)
        raise LaunchError(f"The {name} has 1 to 3 dimensions, not {count}.")
    sizes = []
    for axis, part in zip("xyz", parts, strict=False):
        size = whole_number(part)
        if size is None:
            advice = " To round a division up, write (n + block - 1) // block." if isinstance(part, float) else ""
            raise LaunchError(f"{name}.{axis} must be a whole number, not {spelled(part)}.{advice}")
        if size < 1:
            raise LaunchError(f"{name}.{axis} must be at least 1, not {spelled(size)}.")
        if size.bit_length() > _SIZE_BITS:  # refused before a problem's own functions compute with it
            most = getattr(MAX_GRID if name == "grid" else MAX_BLOCK, axis)
            raise LaunchError(f"{name}.{axis} is at most {most}, not {spelled(size)}.")
        sizes.append(size)
    return Dim3(*sizes)


@dataclass(frozen=True)
class Launch:
    """A launch that CUDA would accept. Make one with `Launch.checked`."""

    grid: Dim3
    block: Dim3
    shared_bytes: int = 0

    @classmethod
    def checked(cls, grid: Any, block: Any, shared_bytes: Any = 0) -> "Launch":
        dynamic = whole_number(shared_bytes)
        if dynamic is None or dynamic < 0:
            raise LaunchError(f"shared_bytes must be a whole number, 0 or more, not {spelled(shared_bytes)}.")
        if dynamic.bit_length() > _SIZE_BITS:
            raise LaunchError(f"shared_bytes is {spelled(dynamic)}, which is far more shared memory than a block has.")
        launch = cls(as_dim3(grid, "grid"), as_dim3(block, "block"), dynamic)
        if launch.block_threads > MAX_BLOCK_THREADS:
            sides = " x ".join(map(str, launch.block[: rank(launch.block)]))
            asked = f"{sides} = {launch.block_threads:,}" if rank(launch.block) > 1 else sides
            raise LaunchError(f"A block holds at most {MAX_BLOCK_THREADS} threads, and this one has {asked}.")
        for name, size, most in (("block", launch.block, MAX_BLOCK), ("grid", launch.grid, MAX_GRID)):
            for axis, got, allowed in zip("xyz", size, most, strict=True):
                if got > allowed:
                    raise LaunchError(f"{name}.{axis} is at most {allowed}, not {got}.")
        return launch

    @property
    def blocks(self) -> int:
        return volume(self.grid)

    @property
    def block_threads(self) -> int:
        return volume(self.block)

    @property
    def threads(self) -> int:
        return self.blocks * self.block_threads

    def locate(self, thread_id: int) -> tuple[Dim3, Dim3]:
        """The `(blockIdx, threadIdx)` of a thread ID."""
        block, thread = divmod(int(thread_id), self.block_threads)
        return position(block, self.grid), position(thread, self.block)

    def block_label(self, block: int) -> str:
        """A linear block index as a student writes it: `3`, or `(0,1)`."""
        return self._label(position(block, self.grid))

    def thread_label(self, thread_id: int) -> str:
        """A thread's place in its block, written the same way."""
        return self._label(self.locate(thread_id)[1])

    def describe(self, thread_id: int) -> str:
        """`thread (7,0) of block (0,1)`."""
        return f"thread {self.thread_label(thread_id)} of block {self.block_label(thread_id // self.block_threads)}"

    def _label(self, place: Dim3) -> str:
        axes = max(rank(self.grid), rank(self.block))
        return str(place.x) if axes == 1 else f"({','.join(map(str, place[:axes]))})"
