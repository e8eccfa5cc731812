"""Where did this number come from? An element's inputs, the results that it goes into, and the way between."""

from functools import partial
from typing import Any

import ipywidgets as widgets
from numpy.typing import NDArray

from threadviz.analysis.result import Result
from threadviz.backends.placed_array import Index
from threadviz.export.flow_part import Flow
from threadviz.export.parts import Heading, Paragraph, View
from threadviz.model.errors import ThreadvizError
from threadviz.render.flow import wording
from threadviz.render.flow.route import Stage
from threadviz.widgets.map.array_map import STALE
from threadviz.widgets.map.flow_map import FlowMap
from threadviz.widgets.panel import make_control, show, style_sheet
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.flow_question import (
    Direction,
    FlowQuestion,
    answered,
    directions_for,
    starting_values,
    telling_element,
    unanswered,
)
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state.selection import Element
from threadviz.widgets.state.worker import StoppedError
from threadviz.widgets.tabs.rerun_view import RerunView

_DIRECTIONS = [("comes from", "origins"), ("goes to", "destinations")]
_BY_FINDING: dict[str, Direction] = {"wrong-value": "origins", "lost-value": "destinations"}

_WAITING = "The values are followed once the sliders rest."
_WORKING = "Following the values\N{HORIZONTAL ELLIPSIS} A large launch is compiled again the first time."


class FlowView(RerunView):
    """The explorer's Flow tab. It shows the selected element, and with none, a telling one."""

    def __init__(self, state: State) -> None:
        self._direction: Direction = "origins"
        """Which way to follow an element of an array that is both an input and an output."""
        self._shown: tuple[Result, FlowQuestion] | None = None
        """What the picture is the answer to."""
        self._starting: tuple[Result, dict[str, NDArray[Any]]] | None = None
        self._switch = make_control(widgets.ToggleButtons, "tv-direction tv-switch", options=_DIRECTIONS)
        self._on_change(self._switch, self._turn)
        self.map = FlowMap(self._act(self._pick), self._act(lambda: state.select(None)), [self._switch])
        super().__init__(state, "tv-flow", style_sheet("flow.css"), self.map)

    def saved_view(self) -> View:
        scene = self.map.scene
        if self._shown is None or scene is None:
            raise ThreadvizError("No value has been followed yet.")
        return View([Heading("", wording.headline(scene)), Paragraph(wording.second_line(scene)), Flow(scene)])

    def _pick(self, stage: Stage, index: Index) -> None:
        if self._state.current:
            self._direction = "destinations" if stage.role == "input" else "origins"
            self._state.select(Element(stage.array, index))

    def _turn(self, direction: Direction) -> None:
        self._direction = direction
        if scene := self.map.scene:
            self._state.select(Element(scene.flow.array, scene.flow.index))

    def _refresh(self, event: StateChange) -> None:
        state = self._state
        if event == "slow" and self.map.scene:
            self.map.mark_stale(_WAITING, busy=True)
        if event not in ("explain", "followed"):
            return
        result = state.current
        if result is None:
            if state.drawn is None:
                self._show_nothing("Nothing ran, so there is no picture.")
            self.map.mark_stale(STALE if self.map.scene else "")
        elif (question := self._question(result)) is None:
            self._show_nothing("This launch stores to no global array, so its values go nowhere.")
        elif self._shown == (result, question):
            self.map.mark_stale("")
        else:
            self._show_flow(result, question)

    def _question(self, result: Result) -> FlowQuestion | None:
        state = self._state
        if state.focus:
            self._direction = _BY_FINDING.get(state.focus.kind, self._direction)
        is_selected = isinstance(state.selection, Element) and directions_for(result, state.selection)
        element = state.selection if is_selected else telling_element(result)
        if not isinstance(element, Element):
            return None
        directions = directions_for(result, element)
        direction = self._direction if is_selected and self._direction in directions else directions[0]
        self._switch.value = direction
        show(self._switch, when=len(directions) > 1)
        return FlowQuestion(element, direction)

    def _show_nothing(self, reason: str) -> None:
        self._shown = self._starting = None
        self.map.display(None, reason)
        self.map.mark_stale("")
        show(self._switch, when=False)

    def _show_flow(self, result: Result, question: FlowQuestion) -> None:
        """Ask the question and draw its answer. While the run's own values are yet to be followed, that must wait."""
        state, self._shown = self._state, None
        is_other_kernel = self.map.scene is None or self.map.scene.result.kernel.name != result.kernel.name
        if is_other_kernel:
            self.map.display(unanswered(result, question, self._starting_values(result)), _WORKING)
        if state.values.is_pending:
            self.map.mark_stale(_WORKING if is_other_kernel else _WAITING, busy=True)
            return
        self.map.mark_stale(_WORKING, busy=True)
        starting = self._starting_values(result)
        try:
            scene = state.worker.compute(partial(answered, result, question, starting))
        except ThreadvizError as error:
            if isinstance(error, StoppedError) and state.worker.superseded:
                return
            headline = f"`{question.element.name}` was not followed."
            self.map.display(unanswered(result, question, starting), headline, str(error))
        else:
            self._shown = result, question
            self.map.display(scene, wording.headline(scene), wording.second_line(scene))
        self.map.mark_stale("")

    def _starting_values(self, result: Result) -> dict[str, NDArray[Any]]:
        if self._starting is None or self._starting[0].recording is not result.recording:
            self._starting = result, starting_values(result)
        return self._starting[1]
