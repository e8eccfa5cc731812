"""Changes to a launch's grid or block. Only a program has the text for them, in its host code."""

from dataclasses import dataclass, field
from typing import NamedTuple

from threadviz.model.cause import Remedy
from threadviz.model.launch import Dim3
from threadviz.model.source import Span


class Size(NamedTuple):
    """A number that the kernel knows."""

    value: int
    code: str = ""
    """How the kernel would write it from its parameters and constants, such as `a.shape[0]`, if that is known."""


class Cover(NamedTuple):
    """A length that is covered piece by piece: by the blocks along one axis, or by the trips of a loop."""

    length: Size
    piece: int
    pieces: int
    """How many there were."""

    @property
    def needed(self) -> int:
        return -(-self.length.value // self.piece)

    @property
    def is_short(self) -> bool:
        return self.pieces < self.needed

    @property
    def is_rounded_down(self) -> bool:
        return self.is_short and self.pieces == self.length.value // self.piece


Covers = tuple[Cover | None, ...]
"""For each axis of a grid, from x on. An axis of which nothing is known has None."""


@dataclass(frozen=True)
class LaunchRemedy(Remedy):
    """A change to a launch of `kernel`."""

    kernel: str
    at: Span | None = field(default=None, kw_only=True)
    """The launch's line. A kernel's analysis knows none, so the program fills it in."""


@dataclass(frozen=True)
class EnlargeGrid(LaunchRemedy):
    """Give the grid the blocks that it takes to cover each length."""

    covers: Covers


@dataclass(frozen=True)
class RoundGridUp(LaunchRemedy):
    """Round each division in the grid up to a whole number. This is for a launch that never ran."""


@dataclass(frozen=True)
class SwapGridAxes(LaunchRemedy):
    """Size the grid's x by what its y is sized by, and the reverse."""


@dataclass(frozen=True)
class SwapGridAndBlock(LaunchRemedy):
    """Give the grid first."""


@dataclass(frozen=True)
class AddAxes(LaunchRemedy):
    """Launch with all the axes that the kernel has. Each cover's `piece` is the side that the block should have."""

    covers: Covers


@dataclass(frozen=True)
class ResizeBlock(LaunchRemedy):
    """Give the block other sides, from x on. The grid changes only if it is worked out from the block."""

    old: Dim3
    sides: tuple[Size, ...]


@dataclass(frozen=True)
class FitArrayToBlock(LaunchRemedy):
    """Give a shared array of `cells` elements one for each of a block's `threads`, if the block is what was meant."""

    array: str
    cells: int
    threads: int


@dataclass(frozen=True)
class RetuneBlock(LaunchRemedy):
    """Change the number that the block is sized by, and all that follows from it, so that the launch reaches as far."""

    old: Dim3
    new: Dim3


@dataclass(frozen=True)
class FlattenBlock(LaunchRemedy):
    """Put all the block's threads along x."""


@dataclass(frozen=True)
class ConstructDim3(Remedy):
    """Make a `dim3` of numbers that stand in plain parentheses, where the comma operator keeps only the last."""

    at: Span
