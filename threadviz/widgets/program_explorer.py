"""The explorer of a whole program's launches."""

from collections.abc import Sequence
from typing import Any

from threadviz.programs.report import ProgramReport
from threadviz.programs.run import Run
from threadviz.widgets.explorer import Explorer
from threadviz.widgets.markup import prose
from threadviz.widgets.panel import Fold
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state_view import StateView
from threadviz.widgets.text.program_timeline import ProgramTimeline


class ProgramExplorer(Explorer):
    """The explorer with a whole program's timeline. It opens on the launch with the worst finding."""

    def __init__(self, run: Run, report: ProgramReport, state: State) -> None:
        self._run, self._report = run, report
        launches = dict(zip(report.traces, state.problems, strict=True))
        worst = next((each.launch for each in report.faults if each.launch in launches), None)
        if worst is not None and launches[worst] is not state.entry:
            state.choose(launches[worst])
        super().__init__(state)

    def _beside_source(self) -> Sequence[Any]:
        return _TimelineFold(self._run, self._report, self._state), *super()._beside_source()


class _TimelineFold(StateView):
    def __init__(self, run: Run, report: ProgramReport, state: State) -> None:
        self._launches = dict(zip(report.traces, state.problems, strict=False))
        self._timeline = ProgramTimeline(run, report, self._act(self._open, launches=True))
        fold = Fold("tv-program-fold", "Timeline", self._timeline)
        fold.line.value = prose(report.verdict)
        super().__init__(state, "tv-folded", fold)

    def _open(self, number: int) -> None:
        self._state.choose(self._launches[number])

    def _refresh(self, event: StateChange) -> None:
        if event == "ran":
            numbers = (number for number, problem in self._launches.items() if problem is self._state.entry)
            self._timeline.mark(next(numbers, None))
