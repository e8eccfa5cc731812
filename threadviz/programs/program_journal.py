"""The journal of a program that is run from its source, in C or in Python: it adds a timeline, limits and an end."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import NDArray

from threadviz.analysis.options import Allowed
from threadviz.analysis.summary import launch_summary
from threadviz.analysis.wording.launches import launch_code, launch_sum
from threadviz.analysis.wording.words import counted
from threadviz.model.errors import LimitError, ThreadvizError
from threadviz.model.finding import Finding, example_of
from threadviz.model.limits import require_within
from threadviz.model.source import Listing, Span
from threadviz.programs.buffers.history import History
from threadviz.programs.journal import MOST_OUTPUT, CopiedBytes, CopyDirection, Journal
from threadviz.programs.launching import Launched
from threadviz.programs.report import Invocation, ProgramStep, Reported
from threadviz.programs.run import FinishedRun
from threadviz.programs.tally import FindingTally, by_place
from threadviz.programs.timeline import Timeline

if TYPE_CHECKING:  # the front end for C is slow to import
    from threadviz.frontends.cuda_c.source import Source

MOST_SUMMARIES = 10_000

_TITLES: dict[CopyDirection, str] = {
    "to device": "Copy to the device",
    "to host": "Copy to the host",
    "on device": "Copy on the device",
    "set": "Set device memory",
}


class StoppedProgramError(BaseException):
    """A kernel ran away, so the program has no results to go on with. A script's own `except` must not catch it."""


class _LeftHoles(NamedTuple):
    """The role of a launch that did not write all of a buffer."""

    kernel: str


class _CopiedBack(NamedTuple):
    """The role of a copy from a buffer to the host."""

    span: Span | None


class ProgramJournal(Journal):
    def __init__(self, name: str, backend: str = "auto", allow: Allowed = ()) -> None:
        super().__init__(by_place, allow)
        self._name, self.backend = name, backend
        self.listings: tuple[Listing, ...] = ()
        """The program's text, once whatever runs it has read that."""
        self._invocation: Invocation | None = None
        self._summaries: list[dict[str, Any]] = []
        self._timeline = Timeline()
        self._call_findings: list[Finding] | None = None
        """What has been found inside `host_call`."""

    def read_c(self, source: "Source", argv: Sequence[str]) -> None:
        """Take note of a C program's text, and of what else it takes to run it again."""
        self.listings = source.files
        self._invocation = Invocation(source, tuple(argv), self.backend, self._options.allow)

    @contextmanager
    def host_call(self) -> Iterator[None]:
        """Wraps one call that the host makes. What is found inside belongs to its step, if it makes one."""
        outer, position = self._call_findings, self._timeline.length
        findings = self._call_findings = []
        try:
            yield
        finally:
            self._call_findings = outer
            if self._timeline.length > position:
                self._timeline.blame(position, findings, in_host_code=True)

    def found(self, finding: Finding) -> None:
        super().found(finding)
        if self._call_findings is not None:
            self._call_findings.append(self._options.judged(finding))

    def launched(self, launched: Launched, span: Span | None) -> list[Finding]:
        """A launch that ran away ends the program. Of any other, the caller writes the output when it is due."""
        result, number = launched.result, self.launches
        require_within("launches", number + 1, "The program has come to launch {}")
        if number < MOST_SUMMARIES:
            self._summaries.append(launch_summary(result))
        code = launch_code(result.kernel.name, result.kernel.language, result.launch)
        step = ProgramStep(f"`{code}`", launch_sum(result.launch), span, number, is_launch=True)
        self.judge_freed_buffers()
        with self.host_call():
            position = self._timeline.add(step)
            findings = super().launched(launched, span)
        self._timeline.blame(position, map(self._options.judged, findings))
        for holes in result.findings:
            if holes.kind == "unwritten" and holes.array and holes.array in launched.buffers:
                buffer = self._histories.of(launched.buffers[holes.array])
                self._timeline.suspect(position, buffer, _LeftHoles(result.kernel.name))
        if not result.complete:
            self.write(result.output)
            raise StoppedProgramError
        return findings

    def launch_failed(self, kernel: str, reason: str, span: Span | None) -> None:
        self.failed(f"`{kernel}` is not launched", reason, span)

    def copy_failed(self, direction: CopyDirection, reason: str, span: Span | None) -> None:
        self.failed(f"{_TITLES[direction]} fails", reason, span)

    def failed(self, title: str, reason: str, span: Span | None) -> None:
        """Add a step for a launch or a copy that did nothing."""
        self._timeline.add(ProgramStep(title, reason, span, severity="error"))

    def copied(
        self, direction: CopyDirection, device: NDArray[Any], span: Span | None, source: NDArray[Any] | None = None
    ) -> None:
        super().copied(direction, device, span, source)
        detail, launch = counted(device.nbytes, "byte"), None
        if direction == "to host" and (history := self._histories.of(device)).latest:
            launch = history.latest.label.number
            detail += f" of `{history.latest.name}`"
            if device.nbytes < history.nbytes:
                detail += f", which has {history.nbytes:,}"
            self._timeline.suspect(self._timeline.length, history, _CopiedBack(span))
        self._timeline.add(ProgramStep(_TITLES[direction], detail, span, launch))

    def write(self, text: str) -> None:
        super().write(text)
        if self._printed > MOST_OUTPUT:
            raise LimitError(f"The program has printed over {MOST_OUTPUT:,} characters, and was stopped.")

    def finish(self, status: int = 0, error: ThreadvizError | None = None, *, ended: bool = True) -> FinishedRun:
        """The program's run. Unless it has `ended`, its holes do not count: later launches might have filled them."""
        if ended:
            self.judge_all_buffers()
        report = replace(
            self._report(),
            name=self._name,
            steps=self._timeline.steps(),
            summaries=self._summaries,
            status=status,
            error=str(error or ""),
            error_span=self._span_of(error) if error else None,
            listings=self.listings,
            invocation=self._invocation,
        )
        return FinishedRun(report)

    def _span_of(self, error: ThreadvizError) -> Span | None:
        """Where an error lies. One that names no file is in a listing that has none, or else in the first."""
        listings = [listing for listing in self.listings if listing.file == error.file]
        if error.file is None:
            listings += self.listings[:1]
        return Span(listings[0], error.line) if listings and error.line else None

    def _judge(self, history: History, tally: FindingTally, copied_bytes: CopiedBytes) -> None:
        super()._judge(history, tally, copied_bytes)
        for reported in history.findings():
            for role, positions in self._timeline.suspects(history).items():
                for position in positions if _is_behind(role, reported) else ():
                    self._timeline.blame(position, [self._options.judged(reported.finding)])


def _is_behind(role: object, reported: Reported) -> bool:
    """Whether the steps that played a role for a buffer are the cause of a finding about it."""
    finding, origin = reported.finding, reported.origin
    if isinstance(role, _LeftHoles):
        return finding.kind == "unwritten" and (origin is None or origin.kernel == role.kernel)
    return finding.kind == "partial-copy" and role == _CopiedBack(example_of(finding).span)
