"""What a kernel's conditions tell about its integers, on each side of a branch."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from threadviz.analysis.causes.symbolic.polynomials import Polynomial, Uses
from threadviz.model.source import Columns, Span


class WrittenComparison(NamedTuple):
    """A comparison as it stands in the source."""

    left: Polynomial
    operator: str
    right: Polynomial
    sides: tuple[Span, Span]
    """Where its left and its right operand stand."""
    columns: Columns | None
    """Those of the left one. Spans on one line are equal, and two comparisons there are not."""


class Choice(NamedTuple):
    """Guards of which only one need hold, since the source joins their comparisons with `operator`."""

    operator: Literal["and", "or"]
    """It is "and" where the condition is false, as after an early `return`."""
    options: tuple["Guard", ...]


@dataclass(frozen=True)
class Guard:
    """Something that holds wherever an access is reached: `excess <= 0`."""

    excess: Polynomial
    span: Span
    understood: bool = True
    """False for a condition that is no inequality. Only `excess.uses` then means anything."""
    written: WrittenComparison | None = None
    """The comparison that the guard comes from. After an early `return`, that is the opposite of what holds."""
    inclusive: bool = False
    """Whether what holds is `<=` or `>=`, and not `<` or `>`."""
    of_loop: bool = False
    """Whether the guard comes from the head of a loop."""
    choice: Choice | None = None
    """For one that is not understood: the guards of which one holds."""
    unequal: WrittenComparison | None = None
    """For one that is not understood: the `==` or `!=` whose two sides differ."""


@dataclass(frozen=True)
class Condition:
    """A truth value, as the guards that hold where it is true and those that hold where it is false."""

    if_true: tuple[Guard, ...]
    if_false: tuple[Guard, ...]
    uses: Uses

    @property
    def negated(self) -> "Condition":
        return Condition(self.if_false, self.if_true, self.uses)


def vague_guard(uses: Uses, span: Span) -> Guard:
    """A guard that keeps some threads out, of which nothing is known but what it depends on."""
    return Guard(Polynomial(uses=uses), span, understood=False)


def comparison(left: Polynomial, operator: str, right: Polynomial, span: Span, sides: tuple[Span, Span]) -> Condition:
    """The condition `left operator right`, for integers. The operator is one of Python's six."""
    difference, written = left - right, WrittenComparison(left, operator, right, sides, sides[0].columns)
    if operator in ("==", "!="):
        both_ways = Guard(difference, span), Guard(-difference, span)
        unequal = replace(vague_guard(difference.uses, span), unequal=written)
        equal = Condition(both_ways, (unequal,), difference.uses)
        return equal if operator == "==" else equal.negated

    def below_zero(value: Polynomial, *, inclusive: bool) -> Guard:
        excess = value if inclusive else value + Polynomial(1)
        return Guard(excess, span, written=written, inclusive=inclusive)

    lesser_minus_greater = difference if operator in ("<", "<=") else -difference
    inclusive = operator in ("<=", ">=")
    if_true = below_zero(lesser_minus_greater, inclusive=inclusive)
    if_false = below_zero(-lesser_minus_greater, inclusive=not inclusive)
    return Condition((if_true,), (if_false,), difference.uses)


def conjunction(left: Condition, right: Condition, span: Span) -> Condition:
    """The condition `left and right`. Where it is false, nothing says which of the two failed."""
    uses = left.uses | right.uses
    either = _one_of(Choice("and", left.if_false + right.if_false), uses, span)
    return Condition(left.if_true + right.if_true, (either,), uses)


def disjunction(left: Condition, right: Condition, span: Span) -> Condition:
    """The condition `left or right`."""
    uses = left.uses | right.uses
    either = _one_of(Choice("or", left.if_true + right.if_true), uses, span)
    return Condition((either,), left.if_false + right.if_false, uses)


def _one_of(choice: Choice, uses: Uses, span: Span) -> Guard:
    """The guard for a choice. `a or b or c` becomes one choice of three."""
    options: list[Guard] = []
    for option in choice.options:
        options += option.choice.options if option.choice and option.choice.operator == choice.operator else [option]
    return replace(vague_guard(uses, span), choice=Choice(choice.operator, tuple(options)))
