"""The orders of threads in which a launch can be run again."""

from typing import NamedTuple


class Interleaving(NamedTuple):
    """An order of threads in which warps take turns."""

    turn: int
    """The accesses that a warp makes before the next one runs."""
    backwards: bool = False
    seed: int = 0
    """If not 0, each turn has a random length, up to `turn`."""
