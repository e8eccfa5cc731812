"""Changes that give a value to memory, or to a variable, that a kernel reads before it has one."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from threadviz.model.cause import Remedy
from threadviz.model.source import Span

Combination = Literal["sum", "product", "maximum", "minimum"]


class Neutral(NamedTuple):
    """The value that changes nothing when it is combined with others: 0 for a sum, and 1 for a product."""

    of: Combination
    dtype: np.dtype[Any]


@dataclass(frozen=True)
class ClearShared(Remedy):
    """Have the block's threads fill a shared array, and wait, before it is updated at `use`."""

    name: str
    use: Span
    value: Neutral
    axes: int
    """How many axes the block has."""
    partial: Span | None = None
    """A store that clears only one cell for each thread."""


class Padding(NamedTuple):
    """A store to a tile that the threads past the data's edge skip."""

    guards: tuple[Span, ...]
    """The branches that they skip, innermost first."""
    store: Span
    value: Neutral


@dataclass(frozen=True)
class PadTiles(Remedy):
    """Where a guard fails, store a neutral value."""

    paddings: tuple[Padding, ...]


@dataclass(frozen=True)
class LoadHalo(Remedy):
    """Load the cells on both sides of those that `store` fills, with 0 for any that lie outside the source."""

    store: Span
    source: str
    """The read of global memory that it stores, as the user wrote it."""
    radius: str
    length: str
    """The code for the halo's width on each side, and for the source's length."""


@dataclass(frozen=True)
class GiveStart(Remedy):
    """Give a variable, or each element of a local array, a value before it is read at `use`."""

    name: str
    use: Span
    value: Neutral


@dataclass(frozen=True)
class PassArrayIn(Remedy):
    """Make a device function's local array in its callers, and have it filled there."""

    name: str
    made: Span
    """Where it is made now."""
