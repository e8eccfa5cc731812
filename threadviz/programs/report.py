"""What a program did, in order: plain data for the report and the timeline."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from threadviz.analysis.options import Allowed
from threadviz.analysis.result import Result
from threadviz.analysis.stories import Story, stories
from threadviz.analysis.wording.words import counted
from threadviz.api.trace import Trace
from threadviz.backends.arguments import Arguments
from threadviz.model.finding import SEVERITIES, Example, Finding, Severity, example_of
from threadviz.model.launch import Launch
from threadviz.model.source import Listing, Span

if TYPE_CHECKING:  # the front end for C is slow to import
    from threadviz.frontends.cuda_c.source import Source


def at_span(finding: Finding, span: Span | None, index: tuple[int, ...] | None = None) -> Finding:
    """The finding, placed at a line of the program if that is known. `index` is an element that shows it."""
    return replace(finding, line=span.line if span else None, _example=Example(span, index))


def is_same_file(one: Listing, other: Listing) -> bool:
    """Whether two listings of one program count their lines in the same file, or both in its cell."""
    if one.file is None or other.file is None:
        return one.file == other.file
    return Path(one.file).absolute() == Path(other.file).absolute()


@dataclass(frozen=True)
class ProgramStep:
    """A launch, a copy, or a line that stands for steps left out."""

    title: str
    detail: str = ""
    span: Span | None = None
    launch: int | None = None
    """The launch's number, from 0. For a copy back, that of the last launch to store to its buffer."""
    is_launch: bool = False
    severity: Severity | None = None
    """That of its worst fault, if it has one. A launch or a copy that fails is an error."""
    host_faults: tuple[Finding, ...] = ()
    """What is wrong with the host's call, such as a pointer that it passes. No trace shows these."""


@dataclass(frozen=True)
class FunctionCall:
    """A call of a host function, which runs in place of `main`. It has copies of the arrays, and never changes them."""

    name: str
    arguments: Arguments
    on_host: bool = False
    """Whether the arrays are in host memory, for a function that copies them to the device itself."""
    unset: frozenset[str] = frozenset()
    """The names of the arrays in device memory that nothing has set."""


@dataclass(eq=False)
class NativeStart:
    """How a program was first run whose host code the machine's compiler builds."""

    folder: Path
    flags: tuple[str, ...] = ()
    """For that compiler."""
    input: bytearray = field(default_factory=bytearray)
    """The standard input that the program was given."""
    can_rehearse: bool = True
    """Whether an edited copy can be run with no file changed."""


@dataclass(frozen=True)
class Invocation:
    """All that it takes to run a C program again. No file is read for that."""

    source: "Source"
    argv: tuple[str, ...]
    backend: str
    allow: Allowed
    native: NativeStart | None = None
    call: FunctionCall | None = None


@dataclass(frozen=True)
class LaunchLabel:
    """What identifies one launch of a program, and outlasts its trace."""

    number: int
    """From 0."""
    kernel: str
    launch: Launch


@dataclass(frozen=True)
class Reported:
    """A finding of the program, which may stand for the same one in many launches."""

    finding: Finding
    origin: LaunchLabel | None = None
    """The first launch that showed it. None for host code, and for holes that several launches leave."""
    times: int = 1
    in_host_code: bool = False
    """Whether host code is at fault, although the finding is about what a launch stored."""

    @property
    def launch(self) -> int | None:
        """The number of the launch in `origin`."""
        return self.origin.number if self.origin else None

    def remark(self, launches: int) -> str:
        """A sentence on which launch gave the finding, where that is not obvious, and how often it came."""
        names_its_launch = self.in_host_code and self.finding.kind == "lost-value"
        if self.launch is None or launches == 1 or names_its_launch:
            return f"This happened {self.times:,} times." if self.times > 1 else ""
        verb = "does" if self.times == 2 else "do"
        others = f", and {self.times - 1:,} more {verb} the same" if self.times > 1 else ""
        return f"This is launch {self.launch + 1:,} of {launches:,}{others}."


@dataclass(frozen=True)
class GuessedLaunch:
    """What a kernel was traced with, in a source that has no `main`."""

    kernel: str
    launch_line: int | None
    """The line that the launch was taken from, if any."""
    arguments: dict[str, str]
    """The sizes, the arguments and the like, each in a few words."""
    guessed: tuple[str, ...]
    """Those of their names that the source does not give, with "grid" and "block" if it does not give those."""
    message: str


class ReportedStory(NamedTuple):
    story: Story
    lead: Reported
    """The story's lead, with its launch."""


@dataclass(frozen=True)
class ProgramReport:
    """A program's launches and findings, judged as a whole."""

    launches: int = 0
    output: str = ""
    reported: list[Reported] = field(default_factory=list)
    """Worst first."""
    results: Mapping[int, Result] = field(default_factory=dict)
    """The launches that were kept, by their numbers."""
    traces: Mapping[int, Trace] = field(default_factory=dict)
    """The same as a user sees them."""
    unfollowed: int = 0
    """In how many launches values were not followed, or only in part."""

    # Only a program that is run from its source has the rest.
    name: str = ""
    steps: list[ProgramStep] = field(default_factory=list)
    summaries: list[dict[str, Any]] = field(default_factory=list)
    """The first launches, as JSON gives them."""
    status: int = 0
    error: str = ""
    """Why the program could not be run to its end."""
    error_span: Span | None = None
    listings: tuple[Listing, ...] = ()
    """The program's own file, and then its headers and other sources."""
    modules: tuple[Listing, ...] = ()
    """The modules beside a script that it has imported."""
    invocation: Invocation | None = None
    """None for a script, and for a C program whose text could not be read."""
    guesses: tuple[GuessedLaunch, ...] = ()
    """For a source with no `main`, whose kernels were traced one by one."""

    @property
    def faults(self) -> list[Reported]:
        """The errors and warnings."""
        return [each for each in self.reported if each.finding.severity != "note"]

    @cached_property
    def stories(self) -> list[ReportedStory]:
        """What is `reported`, grouped by cause."""
        by_finding = {id(each.finding): each for each in self.reported}
        found = stories(each.finding for each in self.reported)
        return [ReportedStory(story, by_finding[id(story.lead)]) for story in found]

    @property
    def faulty_stories(self) -> list[ReportedStory]:
        """Those with an error or a warning."""
        return [each for each in self.stories if each.story.severity != "note"]

    def faulty_lines(self, listing: Listing, *, host_only: bool = False) -> dict[int, Severity]:
        """The worst severity at each line of a file that has a fault, a step that went wrong, or the program's error.

        `host_only` leaves out what the trace of a launch shows, since that changes with the launch.
        """
        places: list[tuple[Span | None, Severity | None]] = [(self.error_span, "error")]
        for each in self.faults:
            in_kernel = each.finding.kind == "unwritten" or (each.origin and not each.in_host_code)
            if not (host_only and in_kernel):
                places.append((example_of(each.finding).span, each.finding.severity))
        if not host_only:
            places += [(each.story.span, each.story.severity) for each in self.faulty_stories]
        places += [(step.span, step.severity) for step in self.steps if not (host_only and step.is_launch)]
        here = [(span.line, severity) for span, severity in places if span and is_same_file(span.listing, listing)]
        return {line: worse for worse in reversed(SEVERITIES) for line, severity in here if severity == worse}

    @property
    def verdict(self) -> str:
        """The closing sentences for a program that ran to its end."""
        severities = [each.story.severity for each in self.faulty_stories]
        counts = [counted(severities.count(name), name) for name in ("error", "warning") if name in severities]
        if counts:
            verdict = f"{' and '.join(counts)}."
        elif self.launches:
            verdict = "No faults found. Values were not checked."
            if self.unfollowed:
                verdict += f" They were not followed in full in {counted(self.unfollowed, 'large launch')}."
            if self.invocation and self.invocation.native:
                verdict += " Host code's own reads and writes were not checked."
        else:
            verdict = "The program launched no kernel."
        if self.guesses:
            verdict += " There is no `main` to run, so the kernels were traced on guesses."
            verdict += " A fault may come from a guess." if counts else ""
        if self.status:
            verdict += f" The program itself ended with status {self.status}."
        return verdict


Rerun = Callable[[Sequence[str]], ProgramReport]
"""Runs a program again, with these texts for its `listings` and then its `modules`. It shows and changes nothing."""
