"""A sweep's views where they stand alone. A click on a case then opens a whole explorer under the map."""

from functools import partial
from typing import Any

from threadviz.api.sweep import SweepVerdicts
from threadviz.export.map_parts import Map
from threadviz.export.notebook import SCREEN_RATIO, Bundle, picture_bundle, static_mode
from threadviz.export.parts import Verdict
from threadviz.export.picture import Figure
from threadviz.render.case_cells import CaseCells
from threadviz.widgets.controls.save_menu import widget_output
from threadviz.widgets.explorer import Explorer
from threadviz.widgets.map.case_map import CaseMap, SweptCase, sweep_summary
from threadviz.widgets.panel import box
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.tabs.sweep_view import SweepTab, turn_to_case

_PICTURE_WIDTH = 640  # points


class SweepMap(CaseMap):
    """The map of a sweep, with an explorer below it for the case that was clicked."""

    def __init__(self, verdicts: SweepVerdicts | None, *beside: Any) -> None:
        self._state: State | None = None
        self._opened = box("tv-column tv-opened")
        super().__init__(verdicts, self._explore, beside, below=[self._opened])

    def display_sweep(self, verdicts: SweepVerdicts | None) -> None:
        for explorer in self._opened.children:
            explorer.close()
        self._opened.children, self._state = (), None
        super().display_sweep(verdicts)

    def _explore(self, case: SweptCase) -> None:
        state, verdicts = self._state, self._verdicts
        if state is not None:
            state.worker.act(lambda: turn_to_case(state, case), launches=True)
        elif verdicts is not None:
            self._map.mark_stale("Opening\N{HORIZONTAL ELLIPSIS}", busy=True)
            try:
                self._state = State([verdicts.problem], verdicts.backend, case.get("grid"), case.get("block"))
                turn_to_case(self._state, case)
                show_explorer = partial(setattr, self._opened, "children", [Explorer(self._state)])
                (self._map.thread or self._state.worker.thread).call(show_explorer)
            finally:
                self._map.mark_stale("")


class SweepView(SweepTab):
    """Controls to try a range of sizes and launches, and the map of which pass. A click on a case opens it.

    The result of `sweep` shows itself as this map.

    >>> import threadviz as tv
    >>> view = SweepView(tv.examples["grid-rounded-down"])
    >>> view.close()
    """

    def _case_map(self) -> CaseMap:
        return SweepMap(None, self._beside)


def sweep_bundle(verdicts: SweepVerdicts) -> Bundle:
    """A sweep's output in a notebook: a picture that a saved notebook keeps and, outside the static mode, a widget."""
    summary = verdicts.summary()
    parts = Verdict([sweep_summary(verdicts)]), Map(CaseCells(verdicts.axes, verdicts.findings))
    data, metadata = picture_bundle(
        Figure(parts, "Sweep", summary.partition("\n")[0], _PICTURE_WIDTH).on_page(SCREEN_RATIO)
    )
    data["text/plain"] = summary
    if not static_mode():
        data |= widget_output(SweepMap(verdicts).model_id)
    return data, metadata
