"""The simplest remedies: other code in place of an expression, or of a few."""

from dataclasses import dataclass
from typing import NamedTuple

from threadviz.model.cause import Remedy
from threadviz.model.source import Span


@dataclass(frozen=True)
class Substitute(Remedy):
    """Write `new` for `old`, on the line of `at` or in the definition of a variable that is used there."""

    at: Span
    old: str
    new: str


class Change(NamedTuple):
    """Other code for the expression at one exact place."""

    at: Span
    column: int
    """Counted from the first character of the line that is no blank."""
    old: str
    new: str
    """With "", the term of a sum that `old` is, or is a factor of, is left out."""


@dataclass(frozen=True)
class Reword(Remedy):
    """Make some changes together. New code gets parentheses where it needs them."""

    title: str
    changes: tuple[Change, ...]
    leaves_border: bool = False
    """Whether the edge of an array is then left out, as by a stencil."""
    offset: str = ""
    """The code that each change adds to an index, if they do no more. A pointer may take it instead."""


@dataclass(frozen=True)
class SwapDefinitions(Remedy):
    """Give each of two variables the other's value. Each is given by its name and the line that sets it."""

    one: tuple[str, Span]
    other: tuple[str, Span]


@dataclass(frozen=True)
class Widen(Remedy):
    """Work out the expression `code` in 64 bits, and keep it in that type for as long as it needs that."""

    at: Span
    code: str
