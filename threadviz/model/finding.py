"""What a run found."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, get_args

from threadviz.model.cause import Cause, InheritedCause
from threadviz.model.source import Span

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)

Kind = str
"""The name of a kind of finding, such as "race". `analysis.checks.CHECKS` lists them all."""


@dataclass(frozen=True)
class Example:
    """One instance of a finding, for a view to zoom to."""

    span: Span | None = None
    index: tuple[int, ...] | None = None
    """An element of the finding's array. It lies outside the shape where the access did."""
    threads: tuple[int, ...] = ()
    """Thread IDs. For a shared array, their block is the one to show."""


class Misses(NamedTuple):
    """The parts of a message about accesses outside an array. A report makes one sentence of several such."""

    array: str
    """In words, such as "shared `tile`"."""
    reads: int
    stores: int
    is_past_the_end: bool
    example: str
    """A sentence on what one thread did."""


@dataclass(frozen=True)
class Finding:
    """One fault or remark. `message` says what happened, and `hint` what to try; code in them is in backticks."""

    kind: Kind
    severity: Severity
    array: str | None
    count: int
    line: int | None
    message: str
    hint: str = ""
    _example: Example = field(default=Example(), repr=False, compare=False)
    _cause: Cause | None = field(default=None, repr=False, compare=False)
    _misses: Misses | None = field(default=None, repr=False, compare=False)

    @property
    def file(self) -> str | None:
        """The path of the file that `line` counts in, or None for a cell or a string."""
        span = self._example.span
        return span.listing.file if span else None

    def __str__(self) -> str:
        return f"{self.severity}: {self.message} {self.hint}".rstrip()


def example_of(finding: Finding) -> Example:
    """The instance of a finding that a view should show."""
    return finding._example  # noqa: SLF001 - users see a `Finding`, and an `Example` is not public


def cause_of(finding: Finding) -> Cause | None:
    """The slip that a finding is evidence of, where that is known."""
    return finding._cause  # noqa: SLF001 - a `Cause` is not public


def is_symptom(finding: Finding) -> bool:
    """Whether a finding has its cause only from another, which it may follow from."""
    return isinstance(cause_of(finding), InheritedCause)


def misses_of(finding: Finding) -> Misses | None:
    """The parts of a finding's message, if it is about accesses outside an array."""
    return finding._misses  # noqa: SLF001 - users have the `message`


def with_cause(finding: Finding, cause: Cause | None, remark: str = "") -> Finding:
    """The finding with this cause, whose sentences and then `remark` are its hint. With None, it is left as it is."""
    return replace(finding, hint=f"{cause} {remark}".rstrip(), _cause=cause) if cause else finding
