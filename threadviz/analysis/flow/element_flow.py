"""What feeds one element, or what it feeds: all that a picture of its flow is made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.placed_array import Index

Role = Literal["input", "shared", "lane", "stored"]
"""An element's starting value; a store to shared memory; what a lane got from a shuffle; a store to global memory."""


@dataclass(frozen=True)
class Stop:
    """One place where a value lay on its way."""

    role: Role
    array: str
    """Empty for a lane."""
    index: Index
    """For a lane: the linear index, in its block, of the thread that got the value."""
    thread: int
    """The ID of the thread that read an input, or else that put the value there."""
    phase: int
    """How many barriers that thread had passed."""
    line: int


@dataclass(frozen=True, eq=False)
class ElementFlow:
    """The origins of an element's last value, or the destinations of its starting value."""

    array: str
    index: Index
    direction: Literal["origins", "destinations"]
    counts: Mapping[str, NDArray[np.uint8]]
    """For each global array that has any: 0 where an element is no origin or destination, and else 1 or more.

    An origin that is added in more than once has 2.
    """
    missing: Mapping[str, NDArray[np.bool_]]
    """For each global array that has any: the inputs that were on their way to this element, and never arrived."""
    stops: tuple[Stop, ...]
    """Every place on the way, each after those that feed it. Empty if there are over `limits.flow_stops`."""
    links: tuple[tuple[int, int], ...]
    """Pairs of positions in `stops`: the value at the first went into the second, with no stop between."""
    has_all_stops: bool
    formula: str
    """For origins, if it is short: the value in terms of its inputs, such as `a[0] * b[0] + a[1] * b[1]`."""
