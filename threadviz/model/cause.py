"""Why a program is at fault. A finding is evidence, and several findings may have one cause."""

from collections.abc import Hashable
from dataclasses import dataclass

from threadviz.model.source import Span


@dataclass(frozen=True)
class Remedy:
    """A change that may remove a cause. It says what to change, and not how to write that. `remedies/` has them all."""


@dataclass(frozen=True)
class Cause:
    """One slip in the user's code. Code branches on its `kind` and its `remedies`, and never on its sentences."""

    kind: str
    """Such as "missing-guard"."""
    places: tuple[Span, ...]
    """The lines that it concerns, first the one to change. It is empty where the slip is in a launch with no line."""
    statement: str
    """A sentence or two that say what is wrong. They make sense with no finding before them."""
    advice: str = ""
    """What to do about it, where that is sure."""
    remedies: tuple[Remedy, ...] = ()
    """Alternatives, the likeliest first. None of them has been tried."""
    subject: Hashable = None
    """What tells it from other causes of its kind, such as the index that lacks a guard. By default, its `places`."""

    @property
    def identity(self) -> Hashable:
        """This is equal for two causes that are one slip, seen from different findings."""
        return self.kind, self.places if self.subject is None else self.subject

    def __str__(self) -> str:
        return f"{self.statement} {self.advice}".rstrip()


@dataclass(frozen=True)
class InheritedCause(Cause):
    """The cause of another finding, as its symptom has it. It has no remedies: those are tried once, for that other."""
