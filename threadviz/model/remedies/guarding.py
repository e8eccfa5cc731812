"""Remedies for a guard that is missing or wrong. Their code is in the kernel's language."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from threadviz.model import ir
from threadviz.model.cause import Remedy
from threadviz.model.source import Span

_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_STRICT_OR_NOT = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}

Loss = Literal["changes", "narrows", "trims"]
"""What a guard does to the work: it lets in as many threads as a size says, keeps out strays, or also a border."""


class Comparison(NamedTuple):
    """Such as `i < n`. Only an inequality can be turned into another."""

    left: str
    operator: str
    right: str

    @property
    def negated(self) -> "Comparison":
        return Comparison(self.left, _OPPOSITES[self.operator], self.right)

    @property
    def mirrored(self) -> "Comparison":
        """The same, from right to left."""
        return Comparison(self.right, _MIRRORED[self.operator], self.left)

    @property
    def off_by_one(self) -> "Comparison":
        """It with `<` for `<=`, or the reverse."""
        return Comparison(self.left, _STRICT_OR_NOT[self.operator], self.right)

    def __str__(self) -> str:
        return " ".join(self)


class Test(NamedTuple):
    """A comparison that stands in the source."""

    at: Span
    comparison: Comparison
    holds: bool
    """Whether it is true where it guards. It is false before an early `return`, and for an `else`."""


class Access(NamedTuple):
    """A load, a store or an atomic that stands in the source."""

    at: Span
    text: str
    stores: bool
    dtype: ir.Type


class NewGuard(NamedTuple):
    """Comparisons that must all hold wherever some accesses are made."""

    comparisons: tuple[Comparison, ...]
    accesses: tuple[Access, ...]
    for_accesses_alone: bool = False
    """Whether a thread for which it fails has other work to do there, as one that only lacks a neighbour has."""


class Tiles(NamedTuple):
    """The names by which a kernel stores to its own arrays. A guard must leave no hole in those."""

    shared: frozenset[str]
    local: frozenset[str]

    @property
    def names(self) -> frozenset[str]:
        return self.shared | self.local


@dataclass(frozen=True)
class AddGuards(Remedy):
    guards: tuple[NewGuard, ...]
    tiles: Tiles
    loss: Loss


@dataclass(frozen=True)
class ExtendGuard(Remedy):
    """Add comparisons to the condition that `tests` are part of. Each is given as it should hold."""

    tests: tuple[Test, ...]
    additions: tuple[Comparison, ...]
    loss: Loss


@dataclass(frozen=True)
class CorrectTests(Remedy):
    """Write other comparisons for some."""

    corrections: tuple[tuple[Test, Comparison], ...]
    loss: Loss


@dataclass(frozen=True)
class Rejoin(Remedy):
    """Write `and` for `or`, or the reverse, in the condition around a test."""

    test: Test
    operator: Literal["and", "or"]
    """The one that is there."""
    loss: Loss


@dataclass(frozen=True)
class EndRange(Remedy):
    """Give the `range` of a Python loop another stop."""

    at: Span
    stop: str
    loss: Loss


@dataclass(frozen=True)
class AddHalo(Remedy):
    """Make a shared array longer."""

    at: Span
    """Where the array is used."""
    array: str
    extras: tuple[str, ...]
    """For each axis, the code for the cells that it lacks, or ""."""
