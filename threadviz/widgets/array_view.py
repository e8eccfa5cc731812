"""The map of the chosen array, and the controls that say how it is drawn."""

import ipywidgets as widgets

from threadviz.model.errors import ThreadvizError
from threadviz.model.finding import example_of
from threadviz.model.kernel import Space
from threadviz.render.array_cells import ArrayCells, default_show, natural_width
from threadviz.render.coloring import COLORS
from threadviz.widgets.map_view import MapView
from threadviz.widgets.panel import box, offer, show, styled, toggle_class
from threadviz.widgets.part import Part
from threadviz.widgets.state import Event, State


class ViewControls(Part):
    def __init__(self, state: State) -> None:
        self._array = self._on_change(styled(widgets.Dropdown(description="Array"), "tv-array"), state.set_array)
        self._color = self._on_change(styled(widgets.Dropdown(description="Colour by"), "tv-color"), state.set_color)
        self._show = styled(widgets.ToggleButtons(options=["writes", "reads"]), "tv-show", "tv-switch")
        self._on_change(self._show, state.set_show)
        self._width = self._on_change(styled(widgets.IntText(description="Row width"), "tv-width"), state.set_width)
        self._block = styled(widgets.IntText(description="Block number"), "tv-shared-block")
        self._on_change(self._block, state.set_shared_block)
        row = box("tv-row", self._array, self._block, self._color, self._show, self._width)
        super().__init__(state, "tv-view-controls", row)

    def _refresh(self, event: Event) -> None:
        state, result = self._state, self._state.result
        if event not in ("ran", "view"):
            return
        show(self, result and state.array is not None)
        if result is None or state.array is None:
            return
        options = [(name + " (shared)" * (array.space == Space.SHARED), name) for name, array in result.arrays.items()]
        offer(self._array, options, state.array)
        array = result.arrays[state.array]
        self._show.value = state.show or default_show(array)
        counted = {"count": "read count"} if self._show.value == "reads" else {}
        offer(self._color, [(counted.get(color, label), color) for color, label in COLORS.items()], state.color)
        self._block.value = state.shared_block
        show(self._block, array.space == Space.SHARED)
        flat = len(array.shape) == 1 and array.shape[0] > 1
        show(self._width, flat)
        if flat:
            self._width.value = min(state.width or natural_width(array, result.launch), array.shape[0])


class ArrayMap(Part):
    def __init__(self, state: State) -> None:
        self.map = MapView(lock=state.lock)
        self._entry: object = None
        self._laid_out_for: object = None
        super().__init__(state, "tv-array-map", ViewControls(state), self.map)

    def _refresh(self, event: Event) -> None:
        if event == "running":
            self.map.mark_stale("Running\N{HORIZONTAL ELLIPSIS} A kernel's first run compiles it.", busy=True)
        elif event == "focus":
            self._go_to_focus()
        else:
            self._display()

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
        if cells and self._laid_out_for != (state.problem, state.array):  # not at each move, or the page would jump
            self._laid_out_for, bounds = (state.problem, state.array), cells.sheet.bounds
            toggle_class(self, "tv-wide", bounds.width > max(7, 3 * bounds.height))
        self.map.display_cells(cells, absent)
        self.map.mark_stale("Out of date: this is the last launch that ran." if cells and state.error else "")

    def _go_to_focus(self) -> None:
        cells, finding = self.map.cells, self._state.focus
        if isinstance(cells, ArrayCells) and finding and finding.array == cells.array.name:
            index = example_of(finding).index
            if index is not None and (cell := cells.cell_of(index)):
                self.map.go_to(*cell)
