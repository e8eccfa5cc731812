"""The widget that `explore` gives: the controls and the tabs, put together."""

from collections.abc import Mapping, Sequence
from typing import Any

from threadviz.api.problem import Problem
from threadviz.api.trace import Trace
from threadviz.gallery import examples
from threadviz.model.errors import ThreadvizError
from threadviz.widgets.controls.fix_button import FixButton
from threadviz.widgets.controls.launch_controls import LaunchControls
from threadviz.widgets.controls.patch_view import PatchView
from threadviz.widgets.controls.problem_picker import ProblemPicker, StoryView
from threadviz.widgets.controls.save_menu import SaveMenu
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.tabs.registry import TABS
from threadviz.widgets.tabs.tab_stack import Tab
from threadviz.widgets.text.verdict import VerdictView
from threadviz.widgets.workspace import Workspace


class Explorer(Workspace):
    """The widget that `explore` gives. Setting an attribute returns when the run is done and drawn."""

    def __init__(self, state: State, tabs: Sequence[Tab] = TABS) -> None:
        super().__init__(state, "tv-explorer", tabs)

    def _top_row(self) -> Sequence[Any]:
        return ProblemPicker(self._state), SaveMenu(self._state, self._open_tab)

    def _around(self) -> Sequence[Any]:
        controls, patch_view = self._launch_controls(), PatchView(self._state)
        return controls, self._verdict_view(FixButton(self._state, patch_view)), patch_view

    def _launch_controls(self) -> LaunchControls:
        return LaunchControls(self._state)

    def _verdict_view(self, fix_button: FixButton) -> VerdictView:
        return VerdictView(self._state, fix_button)

    def _beside_source(self) -> Sequence[Any]:
        return [StoryView(self._state)]

    @property
    def problem(self) -> Problem:
        """The problem or variant on show. Set it to a `Problem`, or to the name of one, of a variant or an example."""
        return self._state.given_problem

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
        return self._state.complete_trace()

    @property
    def error(self) -> str | None:
        """Why the launch did not run, or None."""
        with self._state.lock:
            return self._state.error
