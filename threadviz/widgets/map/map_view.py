"""A map of any `Cells`, to zoom, pan and point at. Only the viewport is ever drawn and sent."""

import asyncio
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from threading import RLock
from typing import Any, Concatenate, ParamSpec

from threadviz.api.progress_bar import in_notebook
from threadviz.render.cells import Cells
from threadviz.render.frame import Frame, draw
from threadviz.render.legend import shortened
from threadviz.render.sheet import Bounds
from threadviz.render.viewport import Viewport
from threadviz.widgets import markup
from threadviz.widgets.map.overlay import MapOverlay, Room
from threadviz.widgets.map.plot import Plot
from threadviz.widgets.panel import Panel, box, button, html, look_keywords, show, toggle_class
from threadviz.widgets.state.widget_thread import WidgetThread, current_widget_thread

_SETTLE_SECONDS = 0.003  # one step of a drag moves two scales, in a message each
# These are in points.
_READABLE_CELL = 36
_LEGEND_MARGINS = 20
_NARROWEST, _LOWEST = 160, 120
_UNMEASURED_ROOM = Room(520, 312, pixels_per_point=1)  # until the browser has said how much there is

_LEGEND_LINES = 2
_ZOOM_STEP = 2.0
_ARROWS = {"ArrowLeft": (-1, 0), "ArrowRight": (1, 0), "ArrowUp": (0, -1), "ArrowDown": (0, 1)}
_ZOOMS = {"+": _ZOOM_STEP, "=": _ZOOM_STEP, "-": 1 / _ZOOM_STEP}


_threadless = RLock()  # for the maps with no thread, since Jupyter can give each widget a subshell of its own

_Arguments = ParamSpec("_Arguments")
_Method = Callable[Concatenate["MapView", _Arguments], None]


def _on_its_thread(method: _Method[_Arguments]) -> _Method[_Arguments]:
    """Make a method of a map run on the widget thread of the view that fills the map, once one has."""

    @wraps(method)
    def handed_over(view: "MapView", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> None:
        view.thread = current_widget_thread() or view.thread
        if view.thread:
            view.thread.call(partial(method, view, *args, **kwargs))
        else:
            with _threadless:
                method(view, *args, **kwargs)

    return handed_over


class MapView(Panel):
    """A map with its title, zoom buttons and legend.

    With a `max_height` it is as high as its cells need, up to that. With none, it fills the room that it is given.
    `on_click` gets a cell's x and y, `on_arrow` a direction's, and `on_escape` nothing, on the notebook's own thread.
    """

    thread: WidgetThread | None = None
    """Where its widgets are changed. A map that follows no state has none."""

    def __init__(
        self,
        max_height: int | None = None,
        *,
        on_click: Callable[[int, int], None] | None = None,
        on_arrow: Callable[[int, int], None] | None = None,
        on_escape: Callable[[], None] | None = None,
    ) -> None:
        self._on_click, self._on_arrow, self._on_escape = on_click, on_arrow, on_escape
        self.cells: Cells | None = None
        self.frame: Frame | None = None
        self._max_height = max_height
        self._zoomed: Viewport | None = None  # None while the map fits itself to the sheet
        self._spot: tuple[int, int] | None = None  # the cell with the ring
        self._pending = False  # whether a call of `_follow_scales` is waiting

        self._plot = Plot(max_height or _UNMEASURED_ROOM.height, self._scales_moved)
        self._overlay = MapOverlay(fills=max_height is None, **look_keywords("tv-probe"))
        self._overlay.observe(self._resized, "room")
        self._overlay.observe(self._pointed, "pointer")
        self._overlay.on_msg(lambda _, content, __: self._on_message(content))

        self._title, self._legend, self._notice = html("tv-title"), html("tv-legend"), html("tv-notice")
        self._tools = box(
            "tv-tools",
            button("\N{MINUS SIGN}", "Zoom out", lambda: self.zoom(_ZOOMS["-"]), "tv-button tv-zoom-out"),
            button(
                "+",
                "Zoom in, or use Ctrl and the wheel. Drag to move.",
                lambda: self.zoom(_ZOOMS["+"]),
                "tv-button tv-zoom-in",
            ),
            button("Whole map", "Reset the zoom", self.reset, "tv-button tv-zoom-reset"),
        )
        self._window = box("tv-plot", box("tv-crop", self._plot.figure), self._overlay)
        css_class = "tv-map tv-fills" if max_height is None else "tv-map"
        super().__init__(css_class, box("tv-row", self._title, self._tools), self._window, self._notice, self._legend)
        self.display_cells(None)

    @_on_its_thread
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

    @_on_its_thread
    def mark_stale(self, reason: str, *, busy: bool = False) -> None:
        """Say why the picture is out of date, or with "", that it is not. `busy` waits a moment before it shows."""
        self._notice.value = markup.prose(reason)
        toggle_class(self, "tv-busy", on=reason and busy)
        toggle_class(self, "tv-stale", on=reason and not busy)

    @_on_its_thread
    def zoom(self, factor: float) -> None:
        """Zoom in by `factor`, toward the ringed cell if that is in view. A factor below 1 zooms out."""
        if self.frame:
            view = self.frame.view.zoomed(factor)
            ringed = self._spot if self._spot and self.frame.view.shows(*self._spot) else None
            self._move(_centered_on_cell(view, *ringed) if ringed and factor > 1 else view)

    @_on_its_thread
    def reset(self) -> None:
        """Show the whole map."""
        self._zoomed = None
        self._draw()

    @_on_its_thread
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

    @_on_its_thread
    def zoom_to(self, bounds: Bounds) -> None:
        """Zoom so that these cells fill the view."""
        if view := self._view():
            fitted = Viewport.fit(bounds, view.width, view.height)
            middle = bounds.left + bounds.width / 2, bounds.top + bounds.height / 2
            self._move(replace(fitted, height=view.height).centered(*middle))

    def close(self) -> None:
        if hasattr(self, "_plot"):
            self._plot.close()
        self.cells = self.frame = None
        super().close()

    def _on_message(self, content: dict[str, Any]) -> None:
        """Act on a click or a key that the overlay reports."""
        key, cells, frame = content.get("key"), self.cells, self.frame
        if cells is None or frame is None:
            return
        if "click" in content and self._on_click and frame.view.covers(*content["click"]):
            self._on_click(*cells.pick(frame.view, *content["click"]))
        elif key in _ARROWS and self._on_arrow:
            self._on_arrow(*_ARROWS[key])
        elif key == "Enter" and self._on_click and self._spot:
            self._on_click(*self._spot)
        elif key == "Escape" and self._on_escape:
            self._on_escape()
        elif key in _ZOOMS:
            self.zoom(_ZOOMS[key])
        elif key == "0":
            self.reset()

    def _view(self) -> Viewport | None:
        """The viewport to draw, in the room that the browser has for it."""
        if self.cells is None:
            return None
        width = max(self._room().width, _NARROWEST)
        fitted = Viewport.fit(self.cells.sheet.bounds, width, self._height())
        if self._max_height is None:
            fitted = replace(fitted, height=self._height()).centered(*fitted.center)
        if self._zoomed is None:
            return fitted
        return replace(self._zoomed, width=width, height=fitted.height).kept_on(self.cells.sheet.bounds)

    def _room(self) -> Room:
        return Room(*self._overlay.room) if self._overlay.room else _UNMEASURED_ROOM

    def _height(self) -> int:
        return self._max_height or max(self._room().height, _LOWEST)

    def _move(self, view: Viewport) -> None:
        self._zoomed = view
        self._draw()

    @_on_its_thread
    def _resized(self, _: Any) -> None:
        self._plot.resize(self._height())
        self._draw()

    def _scales_moved(self) -> None:
        """Follow a drag or the wheel, once both scales have had time to arrive."""
        if self._pending:
            return
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            self._follow_scales()
        else:
            self._pending = True
            loop.call_later(_SETTLE_SECONDS, self._follow_scales)

    @_on_its_thread
    def _follow_scales(self) -> None:
        self._pending = False
        if self.cells and self.frame and (view := self._plot.moved(self.frame.view)):
            self._move(self.frame.view.toward(view, self.cells.sheet.bounds))

    def _draw(self) -> None:
        view = self._view()
        self.frame = frame = draw(self.cells, view, self._room().pixels_per_point) if self.cells and view else None
        with self._overlay.hold_sync():  # its message follows the picture's at once, for the browser to paint both
            self._overlay.frames += 1
            self._pointed(None)
            if frame:
                self._overlay.write(frame)
                self._plot.paint(frame)
        if frame:
            _wait_until_sent()
            self._legend.value = markup.legend(
                shortened(frame.legend, frame.view.width - _LEGEND_MARGINS, _LEGEND_LINES)
            )

    @_on_its_thread
    def _pointed(self, _: Any) -> None:
        """Send the tooltip for the cell under the pointer, and the place of the ring."""
        tip: dict[str, Any] = {}
        if self.cells and self.frame:
            view, pointer = self.frame.view, self._overlay.pointer
            if pointer and view.covers(*pointer):
                cell = self.cells.pick(view, *pointer)
                if lines := self.cells.describe(*cell):
                    tip.update(lines=lines, cell=_rectangle(view, *cell))
            if self._spot and view.shows(*self._spot):
                tip.update(spot=_rectangle(view, *self._spot))
        self._overlay.tip = tip


def _wait_until_sent() -> None:
    """Let the kernel send its messages now. Its thread for that would otherwise wait for the work that follows."""
    if in_notebook():
        sys.stdout.flush()  # which goes through the same queue, and returns when it is through


def _centered_on_cell(view: Viewport, x: int, y: int) -> Viewport:
    return view.centered(x + 0.5, y + 0.5)


def _layout(cells: Cells) -> tuple[object, ...]:
    """A value that is equal for two maps whose cells lie in the same places."""
    return cells.sheet.shape, cells.sheet.columns


def _rectangle(view: Viewport, x: int, y: int) -> list[float]:
    """A cell's left, top, width and height on the page."""
    return [*view.to_page(x, y), view.scale_x, view.scale_y]
