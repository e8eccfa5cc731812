"""What an emulation prints about a fault."""

import sys
from collections import Counter
from collections.abc import Iterable
from typing import Any

from threadviz.analysis.stories import Story, stories
from threadviz.analysis.wording.stories import told
from threadviz.model.finding import Finding
from threadviz.model.launch import Dim3, Launch, rank
from threadviz.programs.kept_traces import FaultPattern
from threadviz.programs.report import LaunchLabel, Reported

REPEATS = 3
"""How often one cell prints the same fault. A time-stepping loop would otherwise bury the notebook."""


class VerdictPrinter:
    """Prints to standard error, which leaves the program's own output as it would be on a GPU."""

    def __init__(self) -> None:
        self._cell: int | None = None
        self._seen: Counter[FaultPattern] = Counter()

    def print_launch(self, kernel: str, launch: Launch, findings: Iterable[Finding]) -> None:
        """Print the errors and warnings among a launch's findings, if there are any."""
        self._print(kernel, f"{kernel}[{_as_written(launch.grid)}, {_as_written(launch.block)}]", findings)

    def print_news(self, news: Iterable[Reported]) -> None:
        """Print the faults that were found in buffers, each under the launch that it comes from."""
        by_launch: dict[LaunchLabel | None, list[Finding]] = {}
        for reported in news:
            by_launch.setdefault(reported.origin, []).append(reported.finding)
        for label, findings in by_launch.items():
            if label:
                self.print_launch(label.kernel, label.launch, findings)
            else:
                self._print("", "the launches so far", findings)

    def _print(self, kernel: str, heading: str, findings: Iterable[Finding]) -> None:
        faults = [finding for finding in findings if finding.severity != "note"]
        if not faults:
            return
        if (cell := getattr(ipython_shell(), "execution_count", None)) != self._cell:
            self._cell = cell
            self._seen.clear()
        pattern = FaultPattern.of(kernel, faults)
        self._seen[pattern] += 1
        if self._seen[pattern] <= REPEATS:
            print(f"threadviz: {heading}", *map(_in_words, stories(faults)), sep="\n  ", file=sys.stderr)
        elif self._seen[pattern] == REPEATS + 1:
            launches = f"launches of {kernel}" if kernel else "launches"
            print(f"threadviz: more {launches} have the same faults, and are not printed.", file=sys.stderr)


def _in_words(story: Story) -> str:
    telling = told(story)
    first = f"{story.severity}: {telling.opening} {telling.rest}".rstrip()
    return "\n    ".join([first, *(passage.text for passage in telling.further)])


def ipython_shell() -> Any:
    """The shell of the notebook that is running, or None."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def _as_written(size: Dim3) -> str:
    return str(size.x if rank(size) == 1 else size[: rank(size)])
