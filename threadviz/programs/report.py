"""What a whole program did, in order: plain data for the report and the timeline."""

from dataclasses import dataclass, field
from typing import Any

from threadviz.analysis.wording.words import counted
from threadviz.api.trace import Trace
from threadviz.model.finding import Finding
from threadviz.model.source import Span


@dataclass(frozen=True)
class ProgramStep:
    """A launch, a copy, or a gap that stands for steps left out."""

    title: str
    detail: str = ""
    span: Span | None = None
    launch: int | None = None
    """The launch's number, from 0. For a copy back, that of the last launch to store to its buffer."""
    is_launch: bool = False
    failed: bool = False


@dataclass
class Reported:
    """A finding of the program, which may stand for the same one in many launches."""

    finding: Finding
    launch: int | None
    times: int = 1

    def remark(self, launches: int) -> str:
        """Which launch it is of, where that is not obvious, and how often it came."""
        if self.launch is None or launches == 1:
            return f"This happened {self.times:,} times." * (self.times > 1)
        others = f", and {self.times - 1:,} more do the same" * (self.times > 1)
        return f"This is launch {self.launch + 1:,} of {launches:,}{others}."


@dataclass
class ProgramReport:
    name: str
    steps: list[ProgramStep] = field(default_factory=list)
    reported: list[Reported] = field(default_factory=list)
    """Worst first."""
    summaries: list[dict[str, Any]] = field(default_factory=list)
    """The first launches, as JSON gives them."""
    traces: dict[int, Trace] = field(default_factory=dict)
    """Those that were kept, by number."""
    status: int = 0
    error: str = ""
    """Why the program could not be run to its end."""

    @property
    def faults(self) -> list[Reported]:
        return [each for each in self.reported if each.finding.severity != "note"]

    @property
    def verdict(self) -> str:
        """For a program that ran to its end."""
        severities = [each.finding.severity for each in self.faults]
        counts = [counted(severities.count(name), name) for name in ("error", "warning") if name in severities]
        clean = "No faults found. Values were not checked." if self.summaries else "The program launched no kernel."
        verdict = f"{' and '.join(counts)}." if counts else clean
        return verdict + f" The program itself ended with status {self.status}." * (self.status != 0)
