"""Changes to where the threads of a block wait for each other, and to which of them get there."""

from dataclasses import dataclass
from typing import NamedTuple

from threadviz.model.cause import Remedy
from threadviz.model.remedies.starting_values import Neutral
from threadviz.model.source import Span


class Gap(NamedTuple):
    """Two accesses that need a barrier between them."""

    after: Span
    before: Span | None
    """None where that is in the next trip of a loop."""
    loop: Span | None = None
    """That loop."""


@dataclass(frozen=True)
class AddBarriers(Remedy):
    """Put a barrier in each gap."""

    gaps: tuple[Gap, ...]
    uneven: tuple[Span, ...] = ()
    """The branches around the gaps that only some threads take, innermost first."""
    of_warp: bool = False
    """Whether only the lanes of one warp have to wait."""


@dataclass(frozen=True)
class ReadFirst(Remedy):
    """Make each of these stores work out its value, wait, and only then store it. The rest is as in `AddBarriers`."""

    stores: tuple[Span, ...]
    uneven: tuple[Span, ...] = ()
    of_warp: bool = False


@dataclass(frozen=True)
class SplitBranches(Remedy):
    """Keep the work of these branches under their conditions, and take their barriers out. The innermost is first."""

    branches: tuple[Span, ...]


@dataclass(frozen=True)
class WaitAfterLoop(Remedy):
    """Move the barrier that ends each trip of a loop to after the loop."""

    loop: Span


@dataclass(frozen=True)
class KeepSpareThreads(Remedy):
    """Let the threads that have no element of their own do their share of the block's work.

    Only their accesses to global memory stay under the condition that now keeps them out.
    """

    at: Span
    """The jump that they take, the branch that they skip, or the loop that they leave early."""
    shared: frozenset[str]
    """The names by which the kernel reaches shared memory."""
    outside: frozenset[str]
    """Those by which it reaches global memory."""
    stored: tuple[tuple[Span, Neutral], ...]
    """What they can store in place of a value, for each store to shared memory where that is known."""
    passed: Neutral | None
    """What they can give to a shuffle, or to a function that the whole block calls."""
