"""A picture in a bqplot figure, with its title, zoom buttons and legend. Only what is in view is drawn and sent."""

import asyncio
import sys
from collections.abc import Callable
from functools import partial, wraps
from threading import RLock
from typing import Any, Concatenate, ParamSpec, TypeVar

from threadviz.api.progress_bar import in_notebook
from threadviz.render.frame import Frame
from threadviz.render.legend import shortened
from threadviz.render.viewport import Viewport
from threadviz.widgets import markup
from threadviz.widgets.map.overlay import MapOverlay, Room
from threadviz.widgets.map.plot import Plot
from threadviz.widgets.panel import Panel, box, button, html, look_keywords, toggle_class
from threadviz.widgets.state.widget_thread import WidgetThread, current_widget_thread

_SETTLE_SECONDS = 0.003  # one step of a drag moves two scales, in a message each
# These are in points.
_LEGEND_MARGINS = 20
_NARROWEST, _LOWEST = 160, 120
_UNMEASURED_ROOM = Room(520, 312, pixels_per_point=1)  # until the browser has said how much there is

_ZOOM_STEP = 2.0
_ARROWS = {"ArrowLeft": (-1, 0), "ArrowRight": (1, 0), "ArrowUp": (0, -1), "ArrowDown": (0, 1)}
_ZOOMS = {"+": _ZOOM_STEP, "=": _ZOOM_STEP, "-": 1 / _ZOOM_STEP}

_threadless = RLock()  # for the maps with no thread, since Jupyter can give each widget a subshell of its own

_Arguments = ParamSpec("_Arguments")
_View = TypeVar("_View", bound="PlotView")
_Method = Callable[Concatenate[_View, _Arguments], None]


def on_its_thread(method: _Method[_View, _Arguments]) -> _Method[_View, _Arguments]:
    """Make a method of a map run on the widget thread of the view that fills the map, once one has."""

    @wraps(method)
    def handed_over(view: _View, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> None:
        view.thread = current_widget_thread() or view.thread
        if view.thread:
            view.thread.call(partial(method, view, *args, **kwargs))
        else:
            with _threadless:
                method(view, *args, **kwargs)

    return handed_over


class PlotView(Panel):
    """What all maps have in common. A subclass makes the frames, and knows what lies under the pointer.

    With a `max_height` it is as high as its frame, up to that. With none, it fills the room that it is given.
    `on_arrow` gets a direction's x and y, and `on_escape` nothing, on the notebook's own thread.
    """

    thread: WidgetThread | None = None
    """Where its widgets are changed. A map that follows no state has none."""
    _legend_lines = 2

    def __init__(
        self,
        max_height: int | None,
        *,
        on_arrow: Callable[[int, int], None] | None,
        on_escape: Callable[[], None] | None,
    ) -> None:
        self._on_arrow, self._on_escape = on_arrow, on_escape
        self.frame: Frame | None = None
        self._max_height = max_height
        self._zoomed: Viewport | None = None  # None while the whole picture is on show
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

    @on_its_thread
    def mark_stale(self, reason: str, *, busy: bool = False) -> None:
        """Say why the picture is out of date, or with "", that it is not. `busy` waits a moment before it shows."""
        self._notice.value = markup.prose(reason)
        toggle_class(self, "tv-busy", on=reason and busy)
        toggle_class(self, "tv-stale", on=reason and not busy)

    def zoom(self, factor: float) -> None:
        """Zoom in by `factor`. A factor below 1 zooms out."""
        raise NotImplementedError

    @on_its_thread
    def reset(self) -> None:
        """Show the whole map."""
        self._zoomed = None
        self._draw()

    def close(self) -> None:
        if hasattr(self, "_plot"):
            self._plot.close()
        self.frame = None
        super().close()

    def _new_frame(self, ratio: int) -> Frame | None:
        """What is in view, with `ratio` pixels to the point. None if there is nothing to draw."""
        raise NotImplementedError

    def _allowed(self, view: Viewport, wanted: Viewport) -> Viewport:
        """Where to go from `view`, when the user has dragged or zoomed it to `wanted`."""
        raise NotImplementedError

    def _tip(self, view: Viewport, pointer: list[float]) -> dict[str, Any]:
        """The overlay's `tip`, for its `pointer`."""
        raise NotImplementedError

    def _clicked(self, view: Viewport, x: float, y: float) -> None:
        """Act on a click at this place on the page."""
        raise NotImplementedError

    def _entered(self) -> None:
        """Act on the Enter key."""

    def _on_message(self, content: dict[str, Any]) -> None:
        """Act on a click or a key that the overlay reports."""
        key, frame = content.get("key"), self.frame
        if frame is None:
            return
        if "click" in content:
            self._clicked(frame.view, *content["click"])
        elif key in _ARROWS and self._on_arrow:
            self._on_arrow(*_ARROWS[key])
        elif key == "Enter":
            self._entered()
        elif key == "Escape" and self._on_escape:
            self._on_escape()
        elif key in _ZOOMS:
            self.zoom(_ZOOMS[key])
        elif key == "0":
            self.reset()

    def _room(self) -> Room:
        return Room(*self._overlay.room) if self._overlay.room else _UNMEASURED_ROOM

    def _height(self) -> int:
        return self._max_height or max(self._room().height, _LOWEST)

    def _width(self) -> int:
        return max(self._room().width, _NARROWEST)

    def _move(self, view: Viewport) -> None:
        self._zoomed = view
        self._draw()

    @on_its_thread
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

    @on_its_thread
    def _follow_scales(self) -> None:
        self._pending = False
        if self.frame and (wanted := self._plot.moved(self.frame.view)):
            self._move(self._allowed(self.frame.view, wanted))

    def _draw(self) -> None:
        self.frame = frame = self._new_frame(self._room().pixels_per_point)
        with self._overlay.hold_sync():  # its message follows the picture's at once, for the browser to paint both
            self._overlay.frames += 1
            self._pointed(None)
            if frame:
                self._overlay.write(frame)
                self._plot.paint(frame)
        if frame:
            _wait_until_sent()
            self._legend.value = markup.legend(
                shortened(frame.legend, frame.view.width - _LEGEND_MARGINS, self._legend_lines)
            )

    @on_its_thread
    def _pointed(self, _: Any) -> None:
        """Send the tooltip for the cell under the pointer, and the place of the ring."""
        self._overlay.tip = self._tip(self.frame.view, self._overlay.pointer) if self.frame else {}


def _wait_until_sent() -> None:
    """Let the kernel send its messages now. Its thread for that would otherwise wait for the work that follows."""
    if in_notebook():
        sys.stdout.flush()  # which goes through the same queue, and returns when it is through
