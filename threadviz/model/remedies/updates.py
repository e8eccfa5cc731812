"""Changes to a store that several threads make to one element, or that spoils what others read."""

from dataclasses import dataclass
from typing import Literal

from threadviz.model.cause import Remedy
from threadviz.model.source import Span


@dataclass(frozen=True)
class MakeAtomic(Remedy):
    """Update the element `target`, which is stored to at `at`, with an atomic."""

    at: Span
    target: str


@dataclass(frozen=True)
class LetOneStore(Remedy):
    """Let only one thread make the store at `at`."""

    at: Span
    indices: tuple[str, ...]
    """The built-in variables that tell it from the others, such as `threadIdx.x`."""
    which: Literal["first", "last", "first lane"] = "first"


@dataclass(frozen=True)
class UseOtherArray(Remedy):
    """Make the access `text`, at `at`, to the array `name`."""

    at: Span
    text: str
    name: str
