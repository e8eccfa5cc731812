"""What the views of time, schedules, edits and sweeps have in common."""

from collections.abc import Sequence
from typing import Any

from threadviz.analysis.result import Result
from threadviz.api.problem import Problem
from threadviz.api.trace import Trace
from threadviz.export.map_parts import Map
from threadviz.model.errors import ThreadvizError
from threadviz.render.cells import Cells
from threadviz.widgets.controls.progress_bar import ProgressBar
from threadviz.widgets.controls.save_menu import WithPicture
from threadviz.widgets.map.map_view import MapView
from threadviz.widgets.panel import box, show, style_sheet
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state_view import StateView, state_views

Subject = Trace | Problem | State
"""What a view is made from. Given a `State` it is a tab of an explorer, and otherwise it stands alone."""


class RerunView(WithPicture, StateView):
    """A view that runs the kernel again. Alone, it brings the progress bar that an explorer would have.

    In an explorer it rests until the stage has put it on the page, so that it can say there that it is working.
    """

    children: tuple[Any, ...]
    _built = False

    def __init__(self, state: State, css_class: str, *children: Any, alone: bool = False) -> None:
        super().__init__(state, css_class, style_sheet("rerun_views.css"), *children)
        self.add_class("tv-extra")
        self._set_all_following(on=False)
        self._built = True
        if alone:
            self.children = (ProgressBar(state.worker), *self.children)
            with state.worker.working():
                self._set_all_following(on=True)

    def _set_all_following(self, *, on: bool) -> None:
        for view in state_views(self):
            view.set_following(on=on)

    def _follow(self, event: StateChange) -> None:
        if self._built:
            super()._follow(event)


class RedrawnView(RerunView):
    """A view that is drawn afresh after each run, and is marked as busy until then."""

    def _refresh(self, event: StateChange) -> None:
        state = self._state
        if event in ("slow", "ran"):
            self.add_class("tv-busy")
        if event != "ran":
            return
        try:
            if state.current is None:
                raise ThreadvizError(state.error or "Nothing ran.")
            self._show_run(state.current)
        except ThreadvizError as error:
            self._show_failure(error)
        finally:
            self.remove_class("tv-busy")

    def _show_run(self, result: Result) -> None:
        raise NotImplementedError

    def _show_failure(self, error: ThreadvizError) -> None:
        raise NotImplementedError


class Maps:
    """A box of as many maps as are needed. They are kept and refilled, so that a slider makes no widgets."""

    def __init__(self, css_class: str, max_height: int) -> None:
        self.widget = box(f"tv-maps {css_class}")
        self._max_height = max_height

    @property
    def shown(self) -> list[MapView]:
        return [view for view in self.widget.children if view.cells]

    def saved(self) -> list[Map]:
        return [each for view in self.shown for each in view.saved()]

    def display(self, all_cells: Sequence[Cells]) -> None:
        missing = len(all_cells) - len(self.widget.children)
        self.widget.children += tuple(MapView(self._max_height) for _ in range(missing))
        for at, view in enumerate(self.widget.children):
            show(view, when=at < len(all_cells))
            if at < len(all_cells) or view.cells:
                view.display_cells(all_cells[at] if at < len(all_cells) else None)
        show(self.widget, when=all_cells)
