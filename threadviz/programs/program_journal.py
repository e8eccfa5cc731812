"""The journal of a program that is run from its source, in C or in Python: it adds a timeline, limits and an end."""

from collections import deque
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from threadviz.analysis.options import Allowed
from threadviz.analysis.summary import launch_summary
from threadviz.analysis.wording.launches import launch_code, launch_sum
from threadviz.analysis.wording.words import counted
from threadviz.model.errors import LaunchError, LimitError
from threadviz.model.finding import Finding
from threadviz.model.limits import require_within
from threadviz.model.source import Span
from threadviz.programs.journal import MOST_OUTPUT, CopyDirection, Journal
from threadviz.programs.launching import Launched
from threadviz.programs.report import ProgramStep
from threadviz.programs.run import FinishedRun
from threadviz.programs.tally import by_place

MOST_STEPS = 100
"""From each end of the timeline."""
MOST_SUMMARIES = 10_000

_TITLES: dict[CopyDirection, str] = {
    "to device": "Copy to the device",
    "to host": "Copy to the host",
    "on device": "Copy on the device",
    "set": "Set device memory",
}


class StoppedProgramError(BaseException):
    """A kernel ran away, so the program has no results to go on with. A script's own `except` must not catch it."""


class ProgramJournal(Journal):
    def __init__(self, name: str, backend: str = "auto", allow: Allowed = ()) -> None:
        super().__init__(by_place, allow)
        self._name, self.backend = name, backend
        self._summaries: list[dict[str, Any]] = []
        self._first_steps: list[ProgramStep] = []
        self._last_steps: deque[ProgramStep] = deque(maxlen=MOST_STEPS)
        self._step_count = 0

    def launched(self, launched: Launched, span: Span | None) -> list[Finding]:
        """A launch that ran away ends the program. Of any other, the caller writes the output when it is due."""
        result, number = launched.result, self.launches
        require_within("launches", number + 1, "The program has come to launch {}")
        if number < MOST_SUMMARIES:
            self._summaries.append(launch_summary(result))
        code = launch_code(result.kernel.name, result.kernel.language, result.launch)
        self._add_step(ProgramStep(f"`{code}`", launch_sum(result.launch), span, number, is_launch=True))
        self.judge_freed_buffers()
        findings = super().launched(launched, span)
        if not result.complete:
            self.write(result.output)
            raise StoppedProgramError
        return findings

    def refused(self, kernel: str, error: LaunchError, grid: Any, block: Any, span: Span | None) -> None:
        super().refused(kernel, error, grid, block, span)
        self._add_step(ProgramStep(f"`{kernel}` is not launched", str(error), span, failed=True))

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
        self._add_step(ProgramStep(_TITLES[direction], detail, span, launch))

    def write(self, text: str) -> None:
        super().write(text)
        if self._printed > MOST_OUTPUT:
            raise LimitError(f"The program has printed over {MOST_OUTPUT:,} characters, and was stopped.")

    def finish(self, status: int = 0, error: str = "", *, ended: bool = True) -> FinishedRun:
        """The program's run. Unless it has `ended`, its holes do not count: later launches might have filled them."""
        if ended:
            self.judge_all_buffers()
        report = replace(
            self._report(), name=self._name, steps=self._steps(), summaries=self._summaries, status=status, error=error
        )
        return FinishedRun(report)

    def _add_step(self, step: ProgramStep) -> None:
        if self._step_count < MOST_STEPS:
            self._first_steps.append(step)
        else:
            self._last_steps.append(step)
        self._step_count += 1

    def _steps(self) -> list[ProgramStep]:
        steps = list(self._first_steps)
        if skipped := self._step_count - len(steps) - len(self._last_steps):
            steps.append(ProgramStep(f"{skipped:,} more launches and copies"))
        return [*steps, *self._last_steps]
