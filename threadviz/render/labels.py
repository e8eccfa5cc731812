"""Fits the text of the cells into them, where there is room."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from threadviz.render import palette
from threadviz.render.axes import AxisText, AxisTexts
from threadviz.render.cells import Cells
from threadviz.render.palette import Pixels
from threadviz.render.sheet import Ints
from threadviz.render.viewport import BOTTOM, LEFT, RIGHT, TOP, Viewport

_SMALLEST_FONT = 8
_LETTER_WIDTH = 0.62
_MOST_LABELS = 1500
_TWO_LINE_CELL = 36


@dataclass(frozen=True)
class Labelled:
    main: AxisTexts = field(default_factory=AxisTexts)
    minor: AxisTexts = field(default_factory=AxisTexts)
    meaning: str = ""
    widths: NDArray[np.float64] = field(default_factory=lambda: np.zeros((0, 0)))
    height: float = 0
    """The room that the text takes in each cell, in points."""


@lru_cache(maxsize=4096)
def _width(text: str) -> float:
    """About how wide a text is, in font sizes. Commas are narrow, and an ellipsis is wide."""
    return _LETTER_WIDTH * (len(text) - 0.4 * text.count(",") + 0.7 * text.count("\N{HORIZONTAL ELLIPSIS}"))


def place_labels(cells: Cells, view: Viewport, x: Ints, y: Ints, colors: Pixels) -> Labelled:
    """Label the grid of cells with these `x` and `y` and these colours: all at one size, or none."""
    if view.scale < _SMALLEST_FONT + 3 or colors.size > _MOST_LABELS:
        return Labelled()
    page_x, page_y = (x + 0.5 - view.left) * view.scale_x, (y + 0.5 - view.top) * view.scale_y
    inset_x, inset_y = 0.3 * view.scale_x, min(0.3 * view.scale_y, 12)  # no text on a cell that is mostly cut off
    seen_x = (page_x > LEFT + inset_x) & (page_x < view.width - RIGHT - inset_x)
    seen_y = (page_y > TOP + inset_y) & (page_y < view.height - BOTTOM - inset_y)
    rows, columns = np.nonzero(seen_y[:, None] & seen_x & (colors != palette.CLEAR))
    if not len(rows):
        return Labelled()
    found = cells.labels(x[columns], y[rows])

    def font(texts: list[str], most: float) -> float:
        return min(most, (view.scale_x - 4) / max(1, *map(_width, texts)))

    def placed(texts: list[str], size: float, shift: float) -> AxisTexts:
        inks = map(palette.ink_on, colors[rows, columns].tolist())
        items = zip(page_x[columns].tolist(), (page_y[rows] + shift).tolist(), texts, inks, strict=True)
        return AxisTexts(tuple(AxisText(*item) for item in items if item[2]), round(size, 1))

    def room(texts: list[str], size: float) -> NDArray[np.float64]:
        widths = np.zeros(colors.shape)
        widths[rows, columns] = [_width(text) * size + 4 if text else 0 for text in texts]
        return widths

    main = [text and found.prefix + text for text in found.main]
    if font(main, 11) < 11:
        main = found.main
    size = font(main, min(view.scale_y - 3, 9 + view.scale / 10, 15))
    if size < _SMALLEST_FONT or not any(main):
        return Labelled()
    if found.minor and view.scale_y >= _TWO_LINE_CELL and (small := font(found.minor, 11)) >= _SMALLEST_FONT:
        lines = placed(main, size, small / 2 + 1), placed(found.minor, small, -size / 2 - 1)
        return Labelled(*lines, found.meaning, np.maximum(room(main, size), room(found.minor, small)), size + small + 6)
    return Labelled(placed(main, size, 0), AxisTexts(), found.meaning, room(main, size), size + 2)
