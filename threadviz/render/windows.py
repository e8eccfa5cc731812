"""The plain window that a marked cell has for its text. Its pattern is left as a frame. Lengths are in points."""

import math
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.render.fault_styles import FaultStyle
from threadviz.render.labels import GAP, PlacedLabels
from threadviz.render.palette import Pixels
from threadviz.render.pixel_grid import PixelGrid
from threadviz.render.viewport import Viewport

LINE = 1

_THINNEST_FRAME = 2
_FRAMES_AROUND_TEXT = 5  # to a cell's side


class Pane(NamedTuple):
    """A rectangle of the page in one colour."""

    left: float
    top: float
    width: float
    height: float
    color: int

    def widened(self, width: float, height: float) -> "Pane":
        """The pane with the same middle, and at least this size."""
        more_x, more_y = max(width - self.width, 0), max(height - self.height, 0)
        return Pane(
            self.left - more_x / 2, self.top - more_y / 2, self.width + more_x, self.height + more_y, self.color
        )

    def surround(self, color: int) -> "Pane":
        """A pane to lie under this one, and show as a line around it."""
        return Pane(self.left - LINE, self.top - LINE, self.width + 2 * LINE, self.height + 2 * LINE, color)


def frame_width(side: float, frames_to_a_side: int) -> int:
    """How thick the frame is that takes this share of a cell's side, at each end."""
    return max(math.floor(side / frames_to_a_side), _THINNEST_FRAME)


def window(view: Viewport, x: int, y: int, frame: tuple[int, int], color: int) -> Pane:
    """The window of a cell whose frame is so thick along x and y."""
    (left, top), (beside, above) = view.to_page(x, y), frame
    width, height = view.scale_x - GAP - 2 * beside, view.scale_y - GAP - 2 * above
    return Pane(left + GAP + beside, top + GAP + above, width, height, color)


def window_colors(colors: Pixels, styles: tuple[FaultStyle, ...], patterns: NDArray[np.int8]) -> Pixels:
    """The colour that a text would stand on in each cell. `patterns` has the bit of each cell's top style."""
    grounds = colors.copy()
    for bit, style in enumerate(styles):
        if style.body == "solid":
            grounds[patterns == bit] = style.ink
    return grounds


def text_windows(
    labels: PlacedLabels, grounds: Pixels, styles: tuple[FaultStyle, ...], patterns: NDArray[np.int8], grid: PixelGrid
) -> list[Pane]:
    """The panes behind the labels of the marked cells."""
    if not labels.main.items:
        return []
    panes, x, y = [], grid.x.cells.tolist(), grid.y.cells.tolist()
    frame = frame_width(grid.view.scale_x, _FRAMES_AROUND_TEXT), frame_width(grid.view.scale_y, _FRAMES_AROUND_TEXT)
    for row, column in np.argwhere((labels.widths > 0) & (patterns >= 0)).tolist():
        style, width = styles[patterns[row, column]], float(labels.widths[row, column])
        pane = window(grid.view, x[column], y[row], frame, int(grounds[row, column]))
        if style.body == "solid":  # its window has the colour of its strokes, and would run into them
            pane = pane.widened(width, labels.height)
            panes += [pane.surround(style.line), pane]
        else:
            panes.append(pane.widened(width + 2 * LINE, labels.height))
    return panes


def draw_panes(picture: Pixels, panes: list[Pane], grid: PixelGrid) -> None:
    """Paint panes on the `picture` of the sheet, each over those before it. A pixel goes by its middle."""
    if not panes:
        return
    left, top, width, height, colors = np.fromiter(chain.from_iterable(panes), float).reshape(len(panes), -1).T
    edges = np.ceil(np.column_stack([left, left + width, top, top + height]) * grid.ratio - 0.5)
    edges = np.maximum(edges - np.repeat([grid.x.pixels.start, grid.y.pixels.start], 2), 0)
    for start_x, stop_x, start_y, stop_y, color in np.column_stack([edges, colors]).astype(np.int64).tolist():
        picture[start_y:stop_y, start_x:stop_x] = color
