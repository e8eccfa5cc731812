"""The map of the chosen array, and the controls that say how it is drawn."""

from itertools import islice
from typing import Any, get_args

import ipywidgets as widgets
import numpy as np

from threadviz.analysis.result import ArrayResult, Result
from threadviz.analysis.selected_threads import Scope, Threads
from threadviz.export.map_parts import AllArrays
from threadviz.export.parts import View
from threadviz.model.errors import ThreadvizError
from threadviz.model.kernel import Space
from threadviz.render.array_cells import ArrayCells, default_show
from threadviz.render.array_sheets import sheet_of
from threadviz.render.cells import Cells
from threadviz.render.coloring import COLORS
from threadviz.render.parted_sheet import PartedSheet
from threadviz.render.side_by_side import title_of
from threadviz.widgets.map.all_arrays_map import AllArraysMap
from threadviz.widgets.map.map_view import MapView
from threadviz.widgets.map.plot_view import PlotView
from threadviz.widgets.panel import box, hide, make_control, offer, show, style_sheet, toggle_class
from threadviz.widgets.state.explorer_state import COUNTS, State
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state.selection import Element
from threadviz.widgets.state_view import StateView

RUNNING = "Running\N{HORIZONTAL ELLIPSIS} A large launch has to be compiled first."
STALE = "Out of date: this is the last launch that ran."

_ALL_ARRAYS = ""  # in the menu of arrays
_FARTHEST_STEP = 4096  # cells that an arrow key passes over, to find another thread's
_COLORS_OF_ELEMENTS = ("count", "value")  # the others say something of a thread, so they need no array


class ViewControls(StateView):
    """The choice of an array, of its colours and of what a click selects."""

    def __init__(self, state: State) -> None:
        self._array = self._on_change(
            make_control(widgets.Dropdown, "tv-array tv-unlabelled", description="Array"),
            lambda name: state.show_all_arrays() if name == _ALL_ARRAYS else state.set_array(name),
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
        toggle_class(self, "tv-for-all", on=state.shows_all_arrays)
        show(self._array, when=state.array)
        show(self._show, when=state.array and not state.shows_all_arrays)
        show(self._color, when=not (state.shows_all_arrays and isinstance(state.selection, Threads)))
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
        if len(names) > 1:
            names.append(("all arrays", _ALL_ARRAYS))
        offer(self._array, names, _ALL_ARRAYS if state.shows_all_arrays else state.array)
        self._show.value = state.show or default_show(array)
        colors: list[tuple[str, str]] = [(f"by {label}", color) for color, label in COLORS.items() if color != "count"]
        colors += [(f"by {name}", name) for name in COUNTS]
        counted = next(name for name, accesses in COUNTS.items() if accesses == self._show.value)
        offer(self._color, colors, counted if state.color == "count" else state.color)
        self._block.value = state.shared_block
        show(self._block, when=array.space == Space.SHARED and not state.shows_all_arrays)
        flat = len(array.shape) == 1 and array.shape[0] > 1 and not state.shows_all_arrays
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

    def saved_view(self) -> View | None:
        return View(self.map.saved()) if self.map.cells else None

    def _refresh(self, event: StateChange) -> None:
        state = self._state
        if self._outdates_verdict(event):
            self.add_class("tv-ahead")
        if event in ("picture", "view") or (event == "ran" and not (self._is_ahead and state.trace)):
            self._display()
            self._on_show().mark_stale(STALE if self._on_show().frame and state.error else "")
        elif event == "slow" and not self._is_ahead:
            self._on_show().mark_stale(RUNNING, busy=True)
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

    def _on_show(self) -> PlotView:
        return self.map

    def _display(self) -> None:
        raise NotImplementedError

    def _go_to_focus(self) -> None:
        raise NotImplementedError

    def _clicked(self, x: int, y: int) -> None:
        raise NotImplementedError

    def _moved(self, right: int, down: int) -> None:
        raise NotImplementedError


class ArrayMap(RunMap):
    """The map of the chosen array, on which a click or an arrow key selects an element.

    It gives way to the maps of all arrays, on which they select threads.
    """

    children: tuple[Any, ...]

    def __init__(self, state: State) -> None:
        self.all_maps: AllArraysMap | None = None
        """Made when it is first needed."""
        self._entry = state.entry
        super().__init__(state, "tv-array-map")

    def saved_view(self) -> View | None:
        state = self._state
        if self.all_maps and self.all_maps.maps and state.drawn:
            return View([AllArrays(title_of(state.drawn, state.footprint()), self.all_maps.maps)])
        return super().saved_view()

    def _display(self) -> None:
        state = self._state
        absent = "Nothing ran, so there is no map." if state.error else "This kernel has no arrays to draw."
        try:
            maps, cells = (state.maps(), None) if state.shows_all_arrays else ([], state.cells())
        except ThreadvizError as error:  # a block's shared memory and stray stores take a second run
            maps, cells, absent = [], None, f"The map could not be drawn. {error}"
        self._display_all(maps)
        if maps:
            return
        if self._entry is not state.entry:  # another kernel starts from the whole map
            self._entry = state.entry
            self.map.display_cells(None)
        if cells:
            cells.highlights = state.highlights(cells)
        toggle_class(self, "tv-void", on=state.drawn and not state.drawn.arrays)
        self.map.display_cells(cells, absent, self._spot(cells))

    def _display_all(self, maps: list[ArrayCells]) -> None:
        """Put these maps in the place of the single one, or with none, give it its place back."""
        state = self._state
        if maps and self.all_maps is None:
            self.all_maps = AllArraysMap(
                on_click=self._act(self._clicked_among_all),
                on_arrow=self._act(self._moved_among_all),
                on_escape=self._act(lambda: state.select(None)),
            )
            self.children = (*self.children, self.all_maps)
        if self.all_maps:
            self.all_maps.display(maps, title_of(state.drawn, state.footprint()) if maps and state.drawn else "")
            show(self.all_maps, when=maps)
        show(self.map, when=not maps)

    def _on_show(self) -> PlotView:
        return self.all_maps if self.all_maps and self.all_maps.maps else self.map

    def _clicked_among_all(self, cells: ArrayCells, cell: tuple[int, int] | None) -> None:
        if cell is None:
            self._state.set_array(cells.array.name)
        else:
            self._select_threads(cells, [cell])

    def _moved_among_all(self, right: int, down: int) -> None:
        """Select the threads beside the selected ones, in the first array that they write or else read."""
        state, footprint = self._state, self._state.footprint()
        if not (self.all_maps and state.drawn and state.trace):
            return
        if not (footprint and isinstance(state.selection, Threads)):
            state.select(Threads(*state.drawn.launch.locate(0), state.scope))
            return
        own = [(cells, footprint.by_name[cells.array.name]) for cells in self.all_maps.maps]
        for cells, flat in [(cells, each.writes) for cells, each in own] + [(cells, each.reads) for cells, each in own]:
            if len(flat):
                (x,), (y,) = cells.sheet.cell_of(flat[:1])
                ahead = list(islice(cells.sheet.ahead(int(x), int(y), right, down), _FARTHEST_STEP))
                self._select_threads(cells, ahead, apart_from=state.selection.ids(cells.launch))
                return

    def _select_threads(self, cells: ArrayCells, places: list[tuple[int, int]], apart_from: range = range(0)) -> None:
        """Select the thread of the first of these cells that has one, or its warp or its block."""
        threads = cells.threads_in(*np.array(places, np.int64).reshape(-1, 2).T).tolist()
        thread = next((each for each in threads if each >= 0 and each not in apart_from), None)
        if thread is not None and self._state.trace:
            self._state.select(Threads(*cells.launch.locate(thread), self._state.scope))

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
        """Select what was clicked. A click on nothing clears the selection."""
        cells = self.map.cells
        if isinstance(cells, ArrayCells) and self._state.trace:
            index = cells.index_at(x, y)
            self._state.select(None if index is None else Element(cells.array.name, index))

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
