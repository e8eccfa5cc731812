"""Fits the text of the cells into them, where there is room. Lengths are in points."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from threadviz.render import palette
from threadviz.render.axes import AxisText, AxisTexts
from threadviz.render.cells import Cells
from threadviz.render.palette import Pixels
from threadviz.render.pixel_grid import PixelGrid
from threadviz.render.viewport import BOTTOM, LEFT, RIGHT, TOP, Viewport

SMALLEST_FONT, LARGEST_FONT = 8, 15
GAP = 1  # the first point of each cell parts it from the one before

_EASY_FONT = 11
_LETTER_WIDTH, _DIGIT_HEIGHT = 0.62, 0.75  # of the font's size
_ROOM_BESIDE, _ROOM_ABOVE = 4, 3  # what a cell has beyond its text, on both sides together
_TWO_LINE_CELL = 36
_MOST_LABELS = 1500  # more would slow a frame down
_LEAST_SHOWN, _LEAST_SHOWN_POINTS = 0.3, 12  # of a cell beyond its middle: one that is mostly cut off gets no text


@dataclass(frozen=True)
class PlacedLabels:
    """The texts in the cells of a grid, and what the legend says that they are."""

    main: AxisTexts = field(default_factory=AxisTexts)
    minor: AxisTexts = field(default_factory=AxisTexts)
    meaning: str = ""
    widths: NDArray[np.float64] = field(default_factory=lambda: np.zeros((0, 0)))
    height: float = 0
    """The room that the text takes in each cell."""


def has_room_for_text(grid: PixelGrid) -> bool:
    """Whether the cells in view are large and few enough for a text in each."""
    return grid.view.scale >= SMALLEST_FONT + _ROOM_ABOVE and len(grid.x.cells) * len(grid.y.cells) <= _MOST_LABELS


def place_labels(cells: Cells, grid: PixelGrid, colors: Pixels, taken: NDArray[np.bool_]) -> PlacedLabels:
    """Label the cells of a grid that are not `taken`, on these colours: all at one size, or none."""
    if not has_room_for_text(grid):
        return PlacedLabels()
    rows, columns = np.nonzero(well_in_view(grid) & (colors != palette.CLEAR) & ~taken)
    if not len(rows):
        return PlacedLabels()
    view, labels = grid.view, cells.labels(grid.x.cells[columns], grid.y.cells[rows])
    page_x, page_y = (middles + GAP / 2 for middles in _middles(grid))

    def placed(texts: list[str], size: float, shift: float) -> AxisTexts:
        inks = map(palette.ink_on, colors[rows, columns].tolist())
        items = map(AxisText, page_x[columns].tolist(), (page_y[rows] + shift).tolist(), texts, inks)
        return AxisTexts(tuple(item for item in items if item.text), round(size, 1))

    def widths(texts: list[str], size: float) -> NDArray[np.float64]:
        by_cell = np.zeros(colors.shape)
        by_cell[rows, columns] = [text_width(text) * size + 1 if text else 0 for text in texts]
        return by_cell

    main = [labels.prefix + text if text else "" for text in labels.main]
    if _fitting_font(main, view) < _EASY_FONT:
        main = labels.main
    growing_font = 9 + view.scale / 10  # text grows with its cell, but more slowly
    size = min(_fitting_font(main, view), view.scale_y - _ROOM_ABOVE, growing_font, LARGEST_FONT)
    if size < SMALLEST_FONT or not any(main):
        return PlacedLabels()

    minor = labels.minor if labels.minor and view.scale_y >= _TWO_LINE_CELL else []
    minor_size = min(_fitting_font(minor, view), _EASY_FONT) if minor else 0
    if minor_size < SMALLEST_FONT:
        height = _DIGIT_HEIGHT * size + 1
        return PlacedLabels(placed(main, size, 0), AxisTexts(), labels.meaning, widths(main, size), height)
    return PlacedLabels(
        main=placed(main, size, minor_size / 2 + 1),
        minor=placed(minor, minor_size, -size / 2 - 1),
        meaning=labels.meaning,
        widths=np.maximum(widths(main, size), widths(minor, minor_size)),
        height=size + minor_size + _ROOM_ABOVE,
    )


def _middles(grid: PixelGrid) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Where the middles of a grid's columns, and of its rows, lie on the page."""
    view = grid.view
    return (grid.x.cells + 0.5 - view.left) * view.scale_x, (grid.y.cells + 0.5 - view.top) * view.scale_y


def well_in_view(grid: PixelGrid) -> NDArray[np.bool_]:
    """Which cells of a grid show enough of themselves for a text."""
    view, (page_x, page_y) = grid.view, _middles(grid)
    inset_x, inset_y = _LEAST_SHOWN * view.scale_x, min(_LEAST_SHOWN * view.scale_y, _LEAST_SHOWN_POINTS)
    columns = (page_x > LEFT + inset_x) & (page_x < view.width - RIGHT - inset_x)
    rows = (page_y > TOP + inset_y) & (page_y < view.height - BOTTOM - inset_y)
    return np.asarray(rows[:, None] & columns)


def _fitting_font(texts: list[str], view: Viewport) -> float:
    """The largest font in which each of `texts` fits the width of a cell."""
    return (view.scale_x - _ROOM_BESIDE) / max(1, *map(text_width, texts))


@lru_cache(maxsize=4096)
def text_width(text: str) -> float:
    """About how wide a text is, in font sizes. Commas are narrow, and an ellipsis is wide."""
    return _LETTER_WIDTH * (len(text) - 0.4 * text.count(",") + 0.7 * text.count("\N{HORIZONTAL ELLIPSIS}"))
