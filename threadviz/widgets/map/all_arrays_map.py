"""The maps of all arrays side by side, to point at and to select threads on."""

from collections.abc import Callable, Sequence
from typing import Any

from threadviz.render.array_cells import ArrayCells
from threadviz.render.frame import Frame
from threadviz.render.side_by_side import ArrayPanel, draw_panels, height_of, laid_out
from threadviz.render.viewport import Viewport
from threadviz.widgets import markup
from threadviz.widgets.map.plot_view import PlotView, on_its_thread
from threadviz.widgets.panel import hide

_HINT = "Click a cell or a name."


class AllArraysMap(PlotView):
    """A picture of several maps that fills the room that it is given. It does not zoom.

    `on_click` gets a map, and the x and y of the cell that was clicked on it, or None for a click on its name.
    """

    def __init__(
        self,
        *,
        on_click: Callable[[ArrayCells, tuple[int, int] | None], None],
        on_arrow: Callable[[int, int], None],
        on_escape: Callable[[], None],
    ) -> None:
        self._on_click = on_click
        self.maps: Sequence[ArrayCells] = ()
        self.panels: list[ArrayPanel] = []
        super().__init__(None, on_arrow=on_arrow, on_escape=on_escape)
        self.add_class("tv-all-arrays")
        hide(self._tools)

    @on_its_thread
    def display(self, maps: Sequence[ArrayCells], title: str) -> None:
        self.maps = maps
        self._title.value = f"<b>{markup.prose(title)}.</b> {markup.span('tv-hint', _HINT)}"
        self._draw()

    def zoom(self, factor: float) -> None:
        """The map of a single array is for that."""

    def close(self) -> None:
        self.maps, self.panels = (), []
        super().close()

    def _new_frame(self, ratio: int) -> Frame | None:
        if not self.maps:
            return None
        width, height = self._width(), self._height()
        panels = laid_out(self.maps, width, height)
        spare = max(height - height_of(panels), 0)
        self.panels = [panel._replace(top=panel.top + spare // 2) for panel in panels]
        return draw_panels(self.panels, width, height, ratio)

    def _allowed(self, view: Viewport, wanted: Viewport) -> Viewport:
        return view

    def _tip(self, view: Viewport, pointer: list[float]) -> dict[str, Any]:
        panel = self._panel_at(*pointer) if pointer else None
        cell = panel.cell_at(*pointer) if panel else None
        if not (panel and cell and (lines := panel.cells.describe(*cell))):
            return {}
        (left, top), (x, y) = panel.origin, panel.view.to_page(*cell)
        return {"lines": lines, "cell": [left + x, top + y, panel.scale_x, panel.scale_y]}

    def _clicked(self, view: Viewport, x: float, y: float) -> None:
        if (panel := self._panel_at(x, y)) and ((cell := panel.cell_at(x, y)) or y < panel.top + panel.heading_height):
            self._on_click(panel.cells, cell)

    def _panel_at(self, x: float, y: float) -> ArrayPanel | None:
        return next((panel for panel in self.panels if panel.covers(x, y)), None)
