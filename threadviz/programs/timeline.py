"""A program's launches and copies in order, each with how badly it went, in bounded memory."""

from collections import deque
from collections.abc import Hashable, Iterable
from dataclasses import replace
from weakref import WeakKeyDictionary

from threadviz.analysis.checks import worst_first
from threadviz.model.finding import SEVERITIES, Finding, Severity, example_of
from threadviz.programs.buffers.history import History
from threadviz.programs.report import ProgramStep

MOST_STEPS = 100
"""From each end of the timeline."""


class Timeline:
    """The first and the last steps, and one that stands for all between. A step is known by its position."""

    def __init__(self) -> None:
        self.length = 0
        self._first: list[ProgramStep] = []
        self._last: deque[ProgramStep] = deque()
        self._between = ProgramStep("")
        self._suspects: WeakKeyDictionary[History, dict[Hashable, list[int]]] = WeakKeyDictionary()

    def add(self, step: ProgramStep) -> int:
        """Add a step, and give its position."""
        (self._first if self.length < MOST_STEPS else self._last).append(step)
        if len(self._last) > MOST_STEPS:
            self._between = _worsened(self._between, self._last.popleft().severity)
        self.length += 1
        return self.length - 1

    def blame(self, position: int, findings: Iterable[Finding], *, in_host_code: bool = False) -> None:
        """Mark a step with the worst of some findings. It also keeps those that are about the host's call."""
        faults = sorted((finding for finding in findings if finding.severity != "note"), key=worst_first)
        if not faults:
            return
        from_end = position - self.length
        if position >= MOST_STEPS and -from_end > len(self._last):
            self._between = _worsened(self._between, faults[0].severity)
            return
        steps, at = (self._first, position) if position < MOST_STEPS else (self._last, from_end)
        step = _worsened(steps[at], faults[0].severity)
        steps[at] = replace(step, host_faults=(*step.host_faults, *faults)) if in_host_code else step

    def blame_line(self, finding: Finding) -> None:
        """Mark the last step that was made on the line of a finding about host code."""
        kept = [*enumerate(self._first), *enumerate(self._last, self.length - len(self._last))]
        if positions := [position for position, step in kept if step.span == example_of(finding).span]:
            self.blame(positions[-1], [finding], in_host_code=True)

    def suspect(self, position: int, buffer: History, role: Hashable) -> None:
        """Remember a step that may turn out to be at fault when its buffer is judged."""
        positions = self._suspects.setdefault(buffer, {}).setdefault(role, [])
        positions.append(position)
        if len(positions) > 2 * MOST_STEPS + 1:
            del positions[MOST_STEPS + 1]  # it is between the ends, as is the one before, which stands for it

    def suspects(self, buffer: History) -> dict[Hashable, list[int]]:
        """The positions that `suspect` was given for a buffer, by their roles."""
        return self._suspects.get(buffer, {})

    def steps(self) -> list[ProgramStep]:
        steps = list(self._first)
        if skipped := self.length - len(self._first) - len(self._last):
            steps.append(replace(self._between, title=f"{skipped:,} more launches and copies"))
        return [*steps, *self._last]


def _worsened(step: ProgramStep, severity: Severity | None) -> ProgramStep:
    worst = next((each for each in SEVERITIES if each in (step.severity, severity)), None)
    return step if worst == step.severity else replace(step, severity=worst)
