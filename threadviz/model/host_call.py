"""A call that a program's host code has made."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from threadviz.model.source import Language, Span

LAUNCH = "launch"
"""The name of the call that launches a kernel."""


@dataclass(frozen=True)
class HostCall:
    """A call such as `cudaMalloc`, or a launch. In a notebook, its line is not known."""

    name: str
    span: Span | None
    language: Language
    caller: "HostCall | None" = field(default=None, repr=False)
    """In C: the call of the function that makes this one, unless that function is `main`."""

    @property
    def places(self) -> tuple[Span, ...]:
        """Its line, and then those of its callers."""
        return tuple(dict.fromkeys(call.span for call in self.outwards() if call.span))

    def outwards(self) -> Iterator["HostCall"]:
        yield self
        if self.caller:
            yield from self.caller.outwards()

    def __str__(self) -> str:
        name = "the launch" if self.name == LAUNCH else f"`{self.name}`"
        return f"{name} on line {self.span.place}" if self.span else name
