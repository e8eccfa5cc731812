"""`explore`, and the widget that it gives: the controls and the tabs, put together."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from threadviz.api.problem import Problem, problem_of
from threadviz.api.trace import Trace
from threadviz.gallery import examples
from threadviz.model.errors import ThreadvizError
from threadviz.programs.report import ProgramReport
from threadviz.programs.run import Run, report_of
from threadviz.widgets.controls.language_switch import BilingualState
from threadviz.widgets.controls.launch_controls import LaunchControls, ProblemPicker
from threadviz.widgets.controls.save_menu import SaveMenu
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.tabs.registry import TABS
from threadviz.widgets.text.program_timeline import ProgramTimeline
from threadviz.widgets.text.verdict import VerdictView
from threadviz.widgets.workspace import Workspace, tab_stack


class Explorer(Workspace):
    """The widget that `explore` gives. Setting an attribute returns when the run is done and drawn."""

    def __init__(self, state: State) -> None:
        controls = self._controls(state)
        super().__init__(state, "tv-explorer", controls, tab_stack(state, TABS, SaveMenu(state)))

    def _controls(self, state: State) -> tuple[Any, ...]:
        """The widgets above the tabs, from top to bottom."""
        return ProblemPicker(state), LaunchControls(state), VerdictView(state)

    @property
    def problem(self) -> Problem:
        """The problem or variant on show. Set it to a `Problem`, or to the name of one, of a variant or an example."""
        return self._state.problem

    @problem.setter
    def problem(self, problem: Problem | str) -> None:
        state = self._state
        if isinstance(problem, str) and problem in (state.entry.variants or {}):
            state.choose_variant(problem)
            return
        named = {**examples, **{entry.name: entry for entry in state.problems if entry.name}}
        found = named.get(problem) if isinstance(problem, str) else problem
        if not isinstance(found, Problem):
            raise ThreadvizError(f"`problem` takes a Problem, or the name of one, and {problem!r} is neither.")
        state.choose(found)

    @property
    def sizes(self) -> dict[str, int]:
        """A copy of the problem's sizes. Set it to a dict of those to change."""
        return self._state.sizes

    @sizes.setter
    def sizes(self, sizes: Mapping[str, int]) -> None:
        if not isinstance(sizes, Mapping):
            raise ThreadvizError(f"`sizes` takes a dict, such as {self.sizes}, not {sizes!r}.")
        self._state.set_sizes(sizes)

    @property
    def grid(self) -> Any:
        """The grid, as a `Dim3`. It follows the problem's rule until it is set, and again once it is set to None."""
        return self._state.grid

    @grid.setter
    def grid(self, grid: Any) -> None:
        self._state.set_launch("grid", grid)

    @property
    def block(self) -> Any:
        """The block, as a `Dim3`. It follows the problem's rule until it is set, and again once it is set to None."""
        return self._state.block

    @block.setter
    def block(self, block: Any) -> None:
        self._state.set_launch("block", block)

    @property
    def trace(self) -> Trace | None:
        """The run on show, or None while `error` holds a message."""
        with self._state.lock:  # a slider may have begun a long run
            return self._state.trace

    @property
    def error(self) -> str | None:
        """Why the launch did not run, or None."""
        with self._state.lock:
            return self._state.error


class ProgramExplorer(Explorer):
    """The explorer under a whole program's timeline. It opens on the launch with the worst finding."""

    def __init__(self, run: Run, report: ProgramReport, state: State) -> None:
        self._launches = dict(zip(report.traces, state.problems, strict=True))
        self._program_timeline = ProgramTimeline(
            run, report, lambda number: state.worker.act(partial(self._open, number), launches=True)
        )
        worst = next((each.launch for each in report.faults if each.launch in self._launches), None)
        if worst is not None and self._launches[worst] is not state.entry:
            state.choose(self._launches[worst])
        super().__init__(state)
        state.subscribe(self._mark_open_launch)
        self._mark_open_launch("ran")

    def _controls(self, state: State) -> tuple[Any, ...]:
        return self._program_timeline, *super()._controls(state)

    def _open(self, number: int) -> None:
        self._state.choose(self._launches[number])

    def _mark_open_launch(self, event: StateChange) -> None:
        if event == "ran":
            numbers = (number for number, problem in self._launches.items() if problem is self._state.entry)
            self._program_timeline.mark(next(numbers, None))


def explore(
    kernel: Any = None, grid: Any = None, block: Any = None, args: Any = None, *, backend: str = "auto", **options: Any
) -> Any:
    """Sliders for a launch, and a live map of what its threads do.

    With no arguments it opens the gallery. Otherwise give a kernel with its launch, and any keywords of `trace` or
    `Problem`; or a `Problem`, a list of them, a trace, or a run, and if you like a grid and a block to start from.

    >>> import threadviz as tv
    >>> explorer = tv.explore(tv.examples["index-1d"])
    >>> explorer.grid = 2
    >>> int(explorer.trace["out"].unwritten.sum())
    4
    >>> explorer.close()
    """
    report = report_of(kernel) if isinstance(kernel, Run) else None
    if report and not report.traces:
        return ProgramTimeline(kernel, report)
    problems = _problems(kernel)
    if problems is None:
        if grid is None or block is None:
            raise ThreadvizError("A kernel needs a launch to start from: call explore(kernel, grid, block, args).")
        return Explorer(State([Problem(kernel, grid, block, () if args is None else args, **options)], backend))
    if misplaced := [name for name, value in {"args": args, **options}.items() if value is not None]:
        raise ThreadvizError(f"`{misplaced[0]}` goes with a kernel. A Problem, a trace or a run has its own.")
    if report:
        story = "Launch {:,} of {:,}, by itself. The verdict on the whole program is at the top."
        numbered = zip(report.traces, problems, strict=True)
        problems = [replace(each, story=story.format(number + 1, kernel.launches)) for number, each in numbered]
    state = BilingualState(problems, backend, grid, block)
    return ProgramExplorer(kernel, report, state) if report else Explorer(state)


def _problems(subject: Any) -> list[Problem] | None:
    """The problems to pick from, or None where `subject` can only be a kernel."""
    if subject is None:
        subject = examples
    if isinstance(subject, Problem | Trace):
        subject = [subject]
    elif isinstance(subject, Mapping):
        subject = list(subject.values())
    elif isinstance(subject, Run):
        subject = list(subject.traces)
    elif not isinstance(subject, list | tuple):
        return None
    if not subject:
        raise ThreadvizError("There is nothing to explore: no Problem was given, or no kernel was launched.")
    problems = [problem_of(item) if isinstance(item, Trace) else item for item in subject]
    if others := [item for item in problems if not isinstance(item, Problem)]:
        raise ThreadvizError(f"A list to explore holds Problems or traces, not {type(others[0]).__name__}.")
    return problems
