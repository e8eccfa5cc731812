"""The bqplot figure that shows a map's frames, and that the user drags and zooms."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import ipywidgets as widgets
import numpy as np

from threadviz.model.collector import making_lasting_objects
from threadviz.render.frame import Frame
from threadviz.render.viewport import Viewport
from threadviz.widgets import markup
from threadviz.widgets.panel import close_all

_FINEST_WINDOW = 1e-6  # of its distance from the origin, beyond which floats would place the picture coarsely
_SAME_ZOOM = 1e-3  # if the scales' lengths differ by more, the message that moves the second is still to come


class _Window(NamedTuple):
    """The part of bqplot's plane that the figure shows."""

    left: float
    top: float
    width: float
    height: float


_HOME = _Window(0.0, 0.0, 1.0, 1.0)
# Of the x and the y scale. That runs from high to low, since `reverse` would turn dragging upside down.
_HOME_ENDS = (0.0, 1.0), (1.0, 0.0)


@cache
def _import_bqplot() -> Any:
    """bqplot, with pandas. The browser makes the widgets that have been sent so far while Python waits for these."""
    with making_lasting_objects():
        import bqplot
    return bqplot


class Plot:
    """A figure with one picture, and two scales that only the user moves. A frame is laid wherever they then are.

    So a new frame moves no scale, and never fights a drag. The figure has the height of the highest frame, and its
    parent crops it, because bqplot takes a third of a second to follow a change of size.
    """

    def __init__(self, height: int, on_move: Callable[[], None]) -> None:
        bqplot = _import_bqplot()
        self._height, self._window = height, _HOME
        self._x, self._y = (bqplot.LinearScale(min=low, max=high, allow_padding=False) for low, high in _HOME_ENDS)
        scales = {"x": self._x, "y": self._y}
        # bqplot repaints only when it is given another widget, so two take turns.
        blank = markup.data_url(np.zeros((1, 1), np.uint8)).encode()
        self._images = [widgets.Image(value=blank, format="url") for _ in range(2)]
        self._picture = bqplot.Image(image=self._images[0], scales=scales, pixelated=False)
        self.figure = bqplot.Figure(
            marks=[self._picture],
            interaction=bqplot.PanZoom(scales={"x": [self._x], "y": [self._y]}),
            fig_margin=dict.fromkeys(("top", "bottom", "left", "right"), 0),
            padding_y=0.0,
            min_aspect_ratio=0.001,
            max_aspect_ratio=1000.0,
            layout={"height": f"{height}px"},
        )
        for scale in scales.values():
            scale.observe(lambda _: on_move(), ["min", "max"])

    def resize(self, height: int) -> None:
        self._height, self.figure.layout.height = height, f"{height}px"

    def moved(self, view: Viewport) -> Viewport | None:
        """Where the user has taken the view that was painted last, or None if nowhere."""
        x, y, was = self._x, self._y, self._window
        if None in (x.min, x.max, y.min, y.max) or not (x.min < x.max and y.max < y.min):
            return None
        now = _Window(x.min, y.max, x.max - x.min, y.min - y.max)
        if now == was or not math.isclose(now.width, now.height, rel_tol=_SAME_ZOOM):
            return None
        self._window = now
        corner = (now.left - was.left) / was.width * view.width, (now.top - was.top) / was.height * self._height
        left, top = view.to_sheet(*corner)
        scale_x, scale_y = view.scale_x * was.width / now.width, view.scale_y * was.height / now.height
        return replace(view, left=left, top=top, scale_x=scale_x, scale_y=scale_y)

    def paint(self, frame: Frame) -> None:
        """Show a frame's picture, in the window that the scales are on."""
        view, url = frame.view, markup.data_url(frame.pixels).encode()
        if min(self._window.width, self._window.height) < _FINEST_WINDOW * max(1, *map(abs, self._window)):
            self._go_home()
        if url != self._images[0].value:
            self._images.reverse()
            self._images[0].value = url
        left, top, width, height = self._window
        with self._picture.hold_sync():
            self._picture.image = self._images[0]
            self._picture.x = np.array([left, left + width])
            self._picture.y = np.array([top + view.height / self._height * height, top])

    def close(self) -> None:
        for image in self._images:
            close_all(image)

    def _go_home(self) -> None:
        self._window = _HOME
        for scale, ends in zip((self._x, self._y), _HOME_ENDS, strict=True):
            with scale.hold_sync():
                scale.min, scale.max = ends
