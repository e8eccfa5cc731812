"""Lowering is optimistic, and takes several passes.

A pass takes each variable to keep its first value and never to have its address taken. It writes down where that was
wrong, and the next pass starts again. So a pointer that stays in one array has that array's handle as a constant.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TypeVar

T = TypeVar("T")


@dataclass
class Facts:
    """What one pass learns for the next."""

    varying: set[Hashable] = field(default_factory=set)
    """The scalars that are assigned after their declaration, each as its object's key and its slot."""
    in_memory: set[Hashable] = field(default_factory=set)
    """The keys of the objects whose address is taken."""
    roaming: set[int] = field(default_factory=set)
    """The handles that a pointer may have whose array is known only at run time."""


class LoweringPass:
    """The facts that one pass relies on, and those that it finds."""

    def __init__(self, known: Facts) -> None:
        self.known = known
        # An object that moves into memory shifts the later arrays' handles, so each pass finds those anew.
        self.learnt = Facts(set(known.varying), set(known.in_memory))


def until_settled(run: Callable[[LoweringPass], T]) -> T:
    """Run passes until one learns nothing, and give that one's result."""
    current = LoweringPass(Facts())
    while True:
        result = run(current)
        if current.learnt == current.known:
            return result
        current = LoweringPass(current.learnt)
