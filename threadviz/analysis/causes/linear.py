"""Integers of a kernel, as sums over what differs between threads. All that one launch fixes is folded into numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from threadviz.model.source import Span

AXES = "xyz"
DATA = "data"  # among `uses`: the value comes from memory, or from another thread


@dataclass(frozen=True)
class Linear:
    """`constant + sum(factor * unknown)`. An unknown is an index such as `thread_x`, or any value not followed."""

    constant: int = 0
    terms: Mapping[str, int] = field(default_factory=dict)
    uses: frozenset[str] = field(default=frozenset(), compare=False)
    """All that it may depend on, even through an unknown: CUDA's indices, scalar arguments, extents and `DATA`."""

    def __add__(self, other: "Linear") -> "Linear":
        terms = {name: self.terms.get(name, 0) + other.terms.get(name, 0) for name in (*self.terms, *other.terms)}
        kept = {name: factor for name, factor in terms.items() if factor}
        return Linear(self.constant + other.constant, kept, self.uses | other.uses)

    def __sub__(self, other: "Linear") -> "Linear":
        return self + other.times(-1)

    def times(self, factor: int, uses: frozenset[str] = frozenset()) -> "Linear":
        terms = {name: each * factor for name, each in self.terms.items() if factor}
        return Linear(self.constant * factor, terms, self.uses | uses)

    def over(self, divisor: int) -> "Linear | None":
        """The quotient, if the division is exact for every thread."""
        if any(number % divisor for number in (self.constant, *self.terms.values())):
            return None
        terms = {name: factor // divisor for name, factor in self.terms.items()}
        return Linear(self.constant // divisor, terms, self.uses)

    @property
    def varying(self) -> "Linear":
        return Linear(0, self.terms, self.uses)

    def multiple_of(self, unit: "Linear") -> int:
        """The whole number that takes the terms of `unit` to its own, or 0."""
        if not unit.terms or self.terms.keys() != unit.terms.keys():
            return 0
        first = next(iter(unit.terms))
        factor = self.terms[first] // unit.terms[first]
        return factor if self.terms == unit.times(factor).terms else 0

    def follows(self, *kinds: str) -> bool:
        """Whether it may depend on these indices, such as `"block"` or `"thread_y"`."""
        return any(name in self.uses for kind in kinds for name in (kind, *(f"{kind}_{axis}" for axis in AXES)))


def unknown(name: str, uses: frozenset[str] = frozenset()) -> Linear:
    return Linear(0, {name: 1}, uses | {name})


@dataclass(frozen=True)
class Guard:
    """What holds wherever an access is reached: `excess <= 0`. A test that is no inequality has only its `uses`."""

    excess: Linear
    span: Span
    understood: bool = True
    written: tuple[Linear, str, Linear] | None = None
    """The comparison as it stands in the source, which may be the opposite of what holds."""
    inclusive: bool = False
    """Whether what holds is `<=` or `>=`."""
    of_loop: bool = False


@dataclass(frozen=True)
class Test:
    """A condition, as what is known where it is true and where it is false."""

    if_true: tuple[Guard, ...]
    if_false: tuple[Guard, ...]
    uses: frozenset[str]


def vague_test(uses: frozenset[str], span: Span) -> Test:
    guards = (Guard(Linear(uses=uses), span, understood=False),)
    return Test(guards, guards, uses)


def comparison(left: Linear, op: str, right: Linear, span: Span) -> Test:
    difference, written = left - right, (left, op, right)

    def at_most(excess: Linear, inclusive: bool) -> Guard:
        return Guard(excess + Linear(0 if inclusive else 1), span, True, written, inclusive)

    if op in ("==", "!="):
        equal = Guard(difference, span), Guard(difference.times(-1), span)
        vague = vague_test(difference.uses, span).if_true
        return Test(equal, vague, difference.uses) if op == "==" else Test(vague, equal, difference.uses)
    excess, inclusive = difference if "<" in op else difference.times(-1), "=" in op
    return Test((at_most(excess, inclusive),), (at_most(excess.times(-1), not inclusive),), difference.uses)
