"""A map of any `Cells`, to zoom, pan and point at. Only the viewport is ever drawn and sent."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from threadviz.export.map_parts import Map
from threadviz.render.cells import Cells
from threadviz.render.frame import Frame, draw
from threadviz.render.sheet import Bounds
from threadviz.render.viewport import Viewport
from threadviz.widgets import markup
from threadviz.widgets.map.plot_view import PlotView, on_its_thread
from threadviz.widgets.panel import show

_READABLE_CELL = 36  # points


class MapView(PlotView):
    """A map with its title, zoom buttons and legend.

    With a `max_height` it is as high as its cells need, up to that. With none, it fills the room that it is given.
    `on_click` gets a cell's x and y, `on_arrow` a direction's, and `on_escape` nothing, on the notebook's own thread.
    """

    def __init__(
        self,
        max_height: int | None = None,
        *,
        on_click: Callable[[int, int], None] | None = None,
        on_arrow: Callable[[int, int], None] | None = None,
        on_escape: Callable[[], None] | None = None,
    ) -> None:
        self._on_click = on_click
        self.cells: Cells | None = None
        self._spot: tuple[int, int] | None = None  # the cell with the ring
        super().__init__(max_height, on_arrow=on_arrow, on_escape=on_escape)
        self.display_cells(None)

    @on_its_thread
    def display_cells(self, cells: Cells | None, absent: str = "", spot: tuple[int, int] | None = None) -> None:
        """Draw `cells`, where the user has zoomed to if they lie as the last ones did. `absent` stands in for None.

        The cell at `spot` gets a ring, and the map follows it if it has moved out of view.
        """
        moved = spot != self._spot
        before, self.cells, self._spot = self.cells, cells, spot
        if not (before and cells and _layout(before) == _layout(cells)):
            self._zoomed = None
        if cells and spot and moved and self._zoomed and not self._zoomed.shows(*spot):
            self._zoomed = _centered_on_cell(self._zoomed, *spot).filled_by(cells.sheet.bounds)
        self._title.value = markup.prose(cells.title) if cells else markup.span("tv-hint", absent)
        for widget in (self._tools, self._window, self._legend):
            show(widget, when=cells)
        self._draw()

    @on_its_thread
    def zoom(self, factor: float) -> None:
        """Zoom in by `factor`, toward the ringed cell if that is in view. A factor below 1 zooms out."""
        if self.frame:
            view = self.frame.view.zoomed(factor)
            ringed = self._spot if self._spot and self.frame.view.shows(*self._spot) else None
            self._move(_centered_on_cell(view, *ringed) if ringed and factor > 1 else view)

    @on_its_thread
    def go_to(self, x: int, y: int) -> None:
        """Ring a cell, and come close enough to read it."""
        self._spot, self._zoomed = (x, y), None
        self._overlay.send({"reveal": True})
        view = self._view()
        if view is None or self.cells is None or view.scale >= _READABLE_CELL / 2:
            self._draw()
        else:
            close = _centered_on_cell(replace(view, scale_x=_READABLE_CELL, scale_y=_READABLE_CELL), x, y)
            self._move(close.filled_by(self.cells.sheet.bounds))

    @on_its_thread
    def zoom_to(self, bounds: Bounds) -> None:
        """Zoom so that these cells fill the view."""
        if view := self._view():
            fitted = Viewport.fit(bounds, view.width, view.height)
            middle = bounds.left + bounds.width / 2, bounds.top + bounds.height / 2
            self._move(replace(fitted, height=view.height).centered(*middle))

    def saved(self, prefix: str = "") -> list[Map]:
        """The map for a picture, zoomed and ringed as it is, or nothing if there is none."""
        if self.cells is None:
            return []
        view, whole = self._view() if self._zoomed else None, self.cells.sheet.bounds
        seen = view.cells_in_view(whole) if view else whole
        return [Map(self.cells, None if seen == whole else seen, self._spot, prefix)]

    def close(self) -> None:
        self.cells = None
        super().close()

    def _clicked(self, view: Viewport, x: float, y: float) -> None:
        if self.cells and self._on_click and view.covers(x, y):
            self._on_click(*self.cells.pick(view, x, y))

    def _entered(self) -> None:
        if self._on_click and self._spot:
            self._on_click(*self._spot)

    def _view(self) -> Viewport | None:
        """The viewport to draw, in the room that the browser has for it."""
        if self.cells is None:
            return None
        width = self._width()
        fitted = Viewport.fit(self.cells.sheet.bounds, width, self._height())
        if self._max_height is None:
            fitted = replace(fitted, height=self._height()).centered(*fitted.center)
        if self._zoomed is None:
            return fitted
        return replace(self._zoomed, width=width, height=fitted.height).kept_on(self.cells.sheet.bounds)

    def _new_frame(self, ratio: int) -> Frame | None:
        view = self._view()
        return draw(self.cells, view, ratio) if self.cells and view else None

    def _allowed(self, view: Viewport, wanted: Viewport) -> Viewport:
        return view.toward(wanted, self.cells.sheet.bounds) if self.cells else view

    def _tip(self, view: Viewport, pointer: list[float]) -> dict[str, Any]:
        tip: dict[str, Any] = {}
        if self.cells and pointer and view.covers(*pointer):
            cell = self.cells.pick(view, *pointer)
            if lines := self.cells.describe(*cell):
                tip.update(lines=lines, cell=_rectangle(view, *cell))
        if self._spot and view.shows(*self._spot):
            tip.update(spot=_rectangle(view, *self._spot))
        return tip


def _centered_on_cell(view: Viewport, x: int, y: int) -> Viewport:
    return view.centered(x + 0.5, y + 0.5)


def _layout(cells: Cells) -> tuple[object, ...]:
    """A value that is equal for two maps whose cells lie in the same places."""
    return cells.sheet.shape, cells.sheet.columns


def _rectangle(view: Viewport, x: int, y: int) -> list[float]:
    """A cell's left, top, width and height on the page."""
    return [*view.to_page(x, y), view.scale_x, view.scale_y]
