"""The simplest remedy: other code in place of one expression."""

from dataclasses import dataclass

from threadviz.model.cause import Remedy
from threadviz.model.source import Span


@dataclass(frozen=True)
class Substitute(Remedy):
    """Write `new` for `old`, on the line of `at` or in the definition of a variable that is used there."""

    at: Span
    old: str
    new: str
