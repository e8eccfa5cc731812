"""Changes to where a kernel's loop starts or stops."""

from dataclasses import dataclass

from threadviz.model.cause import Remedy
from threadviz.model.remedies.launches import Cover
from threadviz.model.source import Span


@dataclass(frozen=True)
class CoverWithLoop(Remedy):
    """Let a loop over tiles make enough trips for the whole length."""

    loop: Span
    cover: Cover
    trips: str
    """The code for the number of trips that it takes."""


@dataclass(frozen=True)
class RoundShareUp(Remedy):
    """Round up the division that gives each thread, or each block, its share of the access at `at`."""

    at: Span


@dataclass(frozen=True)
class HalveAnyBlock(Remedy):
    """Start these halving loops at a power of two, and let only those threads combine that have a partner."""

    loops: tuple[Span, ...]


@dataclass(frozen=True)
class MoveLastStride(Remedy):
    """Let these loops go on until their stride has been `stride`."""

    loops: tuple[Span, ...]
    stride: int


@dataclass(frozen=True)
class MoveFirstStride(Remedy):
    """Start these loops' stride at `code`."""

    loops: tuple[Span, ...]
    code: str
