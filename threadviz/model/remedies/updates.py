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
    adds: bool = False
    """Whether the store is a plain assignment, whose value should be added instead."""


@dataclass(frozen=True)
class LetOneStore(Remedy):
    """Let only one thread make the store at `at`."""

    at: Span
    indices: tuple[str, ...]
    """The built-in variables that tell it from the others, such as `threadIdx.x`."""
    which: Literal["first", "last", "first lane"] = "first"
    atomic: MakeAtomic | None = None
    """What is needed as well, where other blocks or warps update the same element."""


@dataclass(frozen=True)
class UseOtherArray(Remedy):
    """Make the access `text`, at `at`, to the array `name`."""

    at: Span
    text: str
    name: str


@dataclass(frozen=True)
class SwapBlockOffsets(Remedy):
    """In the store at `at` and in its guards, use the block's offset along y for that along x, and the reverse."""

    at: Span


@dataclass(frozen=True)
class ReadFromCopy(Remedy):
    """Copy the argument `name`, which `store` updates in place, before each launch, and read only the copy."""

    store: Span
    name: str
