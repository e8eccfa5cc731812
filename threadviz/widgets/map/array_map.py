"""The map of the chosen array, and the controls that say how it is drawn."""

from typing import get_args

import ipywidgets as widgets

from threadviz.analysis.result import ArrayResult, Result
from threadviz.model.errors import ThreadvizError
from threadviz.model.kernel import Space
from threadviz.render.array_cells import ArrayCells, default_show
from threadviz.render.array_sheets import sheet_of
from threadviz.render.cells import Cells
from threadviz.render.coloring import COLORS
from threadviz.render.parted_sheet import PartedSheet
from threadviz.widgets.map.map_view import MapView
from threadviz.widgets.panel import box, hide, make_control, offer, show, style_sheet, toggle_class
from threadviz.widgets.state.explorer_state import COUNTS, State
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state.selection import Element, Scope
from threadviz.widgets.state_view import StateView

RUNNING = "Running\N{HORIZONTAL ELLIPSIS} A large launch has to be compiled first."
STALE = "Out of date: this is the last launch that ran."

_COLORS_OF_ELEMENTS = ("count", "value")  # the others say something of a thread, so they need no array


class ViewControls(StateView):
    """The choice of an array, of its colours and of what a click selects."""

    def __init__(self, state: State) -> None:
        self._array = self._on_change(
            make_control(widgets.Dropdown, "tv-array tv-unlabelled", description="Array"), state.set_array
        )
        self._color = self._on_change(
            make_control(widgets.Dropdown, "tv-color tv-unlabelled", description="Colour by"), state.set_color
        )
        self._show = make_control(widgets.ToggleButtons, "tv-show tv-switch", options=["writes", "reads"])
        self._on_change(self._show, state.set_show)
        self._width = self._on_change(make_control(widgets.IntText, "tv-width", description="Width"), state.set_width)
        self._block = make_control(widgets.IntText, "tv-shared-block", description="Block")
        self._on_change(self._block, state.set_shared_block)
        self._scope = make_control(
            widgets.ToggleButtons, "tv-scope tv-switch", description="Select a", options=get_args(Scope)
        )
        self._on_change(self._scope, state.set_scope)
        row = box("tv-row", self._scope, self._array, self._block, self._color, self._show, self._width)
        super().__init__(state, "tv-view-controls", row)

    def _refresh(self, event: StateChange) -> None:
        state, result = self._state, self._state.drawn
        if event not in ("ran", "view"):
            return
        show(self, when=result)
        self._scope.value = state.scope
        for control in (self._array, self._show):
            show(control, when=state.array)
        if result is None or state.array is None:
            self._offer_for_threads()
        else:
            self._offer_for_array(result, result.arrays[state.array])

    def _offer_for_threads(self) -> None:
        """Leave only the choices that make sense with no array."""
        hide(self._block)
        hide(self._width)
        colors = [(f"by {label}", color) for color, label in COLORS.items() if color not in _COLORS_OF_ELEMENTS]
        offer(self._color, colors, "block" if self._state.color in _COLORS_OF_ELEMENTS else self._state.color)

    def _offer_for_array(self, result: Result, array: ArrayResult) -> None:
        state = self._state
        names = [
            (f"{name} (shared)" if each.space == Space.SHARED else name, name) for name, each in result.arrays.items()
        ]
        offer(self._array, names, state.array)
        self._show.value = state.show or default_show(array)
        colors: list[tuple[str, str]] = [(f"by {label}", color) for color, label in COLORS.items() if color != "count"]
        colors += [(f"by {name}", name) for name in COUNTS]
        counted = next(name for name, accesses in COUNTS.items() if accesses == self._show.value)
        offer(self._color, colors, counted if state.color == "count" else state.color)
        self._block.value = state.shared_block
        show(self._block, when=array.space == Space.SHARED)
        flat = len(array.shape) == 1 and array.shape[0] > 1
        show(self._width, when=flat)
        if flat:
            sheet = sheet_of(result, array, state.width)
            self._width.value = 0 if isinstance(sheet, PartedSheet) else sheet.columns


class RunMap(StateView):
    """A map of the state's run. It is sent before the run's findings are worded, and is marked when out of date."""

    _refreshes_first = True

    def __init__(self, state: State, css_class: str) -> None:
        self.map = MapView(
            on_click=self._act(self._clicked),
            on_arrow=self._act(self._moved),
            on_escape=self._act(lambda: state.select(None)),
        )
        self._is_ahead = False
        """Whether it shows a run of which the other views have not heard yet."""
        self._verdict: str | None = None
        """The verdict beside the map, if that has no findings."""
        super().__init__(state, css_class, self.map, style_sheet("run_map.css"))

    def set_following(self, *, on: bool) -> None:
        if not on:
            self._is_ahead = False
            self.remove_class("tv-ahead")
        super().set_following(on=on)

    def _refresh(self, event: StateChange) -> None:
        state = self._state
        if self._outdates_verdict(event):
            self.add_class("tv-ahead")
        if event in ("picture", "view") or (event == "ran" and not (self._is_ahead and state.trace)):
            self._display()
            self.map.mark_stale(STALE if self.map.cells and state.error else "")
        elif event == "slow" and not self._is_ahead:
            self.map.mark_stale(RUNNING, busy=True)
        elif event == "focus":
            self._go_to_focus()
        elif event == "explain":  # which follows the new verdict
            self._verdict = _plain_verdict(state.current)
            self.remove_class("tv-ahead")
        if event in ("running", "picture", "ran"):
            self._is_ahead = event == "picture"

    def _outdates_verdict(self, event: StateChange) -> bool:
        """Whether the style sheet must now grey the last verdict.

        That is best done as a run begins, when the browser has nothing else to do. But a verdict with no findings
        often stays as it is, and would flicker for nothing, so that waits until the run is known.
        """
        if self._verdict is None:
            return event in ("running", "picture")
        return event == "picture" and self._verdict != _plain_verdict(self._state.drawn)

    def _display(self) -> None:
        raise NotImplementedError

    def _go_to_focus(self) -> None:
        raise NotImplementedError

    def _clicked(self, x: int, y: int) -> None:
        raise NotImplementedError

    def _moved(self, right: int, down: int) -> None:
        raise NotImplementedError


class ArrayMap(RunMap):
    """The map of the chosen array. A click or an arrow key selects an element."""

    def __init__(self, state: State) -> None:
        self._entry = state.entry
        super().__init__(state, "tv-array-map")

    def _display(self) -> None:
        state = self._state
        absent = "Nothing ran, so there is no map." if state.error else "This kernel has no arrays to draw."
        try:
            cells = state.cells()
        except ThreadvizError as error:  # a block's shared memory and stray stores take a second run
            cells, absent = None, f"The map could not be drawn. {error}"
        if self._entry is not state.entry:  # another kernel starts from the whole map
            self._entry = state.entry
            self.map.display_cells(None)
        if cells:
            cells.highlights = state.highlights(cells)
        toggle_class(self, "tv-void", on=state.drawn and not state.drawn.arrays)
        self.map.display_cells(cells, absent, self._spot(cells))

    def _spot(self, cells: Cells | None) -> tuple[int, int] | None:
        """The x and y of the selected element's cell, if it is on this map."""
        selected = self._state.selection
        if isinstance(cells, ArrayCells) and isinstance(selected, Element) and selected.array == cells.array.name:
            return cells.cell_of(selected.index)
        return None

    def _go_to_focus(self) -> None:
        if spot := self._spot(self.map.cells):
            self.map.go_to(*spot)

    def _clicked(self, x: int, y: int) -> None:
        select_cell(self._state, self.map, x, y)

    def _moved(self, right: int, down: int) -> None:
        """Select the next element in that direction, or the first if none is selected."""
        cells = self.map.cells
        if isinstance(cells, ArrayCells) and self._state.trace:
            spot = self._spot(cells)
            ahead = cells.sheet.ahead(*spot, right, down) if spot else [(0, 0)]
            index = next((index for cell in ahead if (index := cells.index_at(*cell)) is not None), None)
            if index is not None:
                self._state.select(Element(cells.array.name, index))


def _plain_verdict(result: Result | None) -> str | None:
    """The verdict of a run that has no findings, which is known before anything is worded. Otherwise None.

    It is the same before and after the values are followed.
    """
    return result.verdict.removesuffix(result.unfollowed).rstrip() if result and not result.findings else None


def select_cell(state: State, view: MapView, x: int, y: int) -> None:
    """Select what was clicked on the map of an array. A click on nothing clears the selection."""
    if isinstance(view.cells, ArrayCells) and state.trace:
        index = view.cells.index_at(x, y)
        state.select(None if index is None else Element(view.cells.array.name, index))
