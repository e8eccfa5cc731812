"""The numbers along a map's edges, and the captions of its slices."""

import math
from dataclasses import dataclass
from itertools import count
from typing import Literal, NamedTuple

import numpy as np

from threadviz.render import palette
from threadviz.render.cells import Cells
from threadviz.render.viewport import BOTTOM, LEFT, RIGHT, TOP, Viewport

_FONT = 11.0
_INK = palette.css(palette.EDGE)


class AxisText(NamedTuple):
    """`y` is the middle of the line."""

    x: float
    y: float
    text: str
    color: str = _INK


@dataclass(frozen=True)
class AxisTexts:
    """Plain text of one size, placed in points."""

    items: tuple[AxisText, ...] = ()
    size: float = _FONT
    align: Literal["middle", "end"] = "middle"


def axes(cells: Cells, view: Viewport) -> tuple[AxisTexts, AxisTexts]:
    """The centred texts (above and below the cells), and those to their left."""
    sheet, bounds = cells.sheet, cells.sheet.bounds
    if not sheet.size:
        return AxisTexts(), AxisTexts(align="end")
    left, top = view.to_page(bounds.left, bounds.top)
    right, _ = view.to_page(bounds.left + bounds.width, 0)
    left, top, right = max(left, LEFT), max(top, TOP), min(right, view.width - RIGHT)
    first_x, first_y = view.to_sheet(LEFT - 1, TOP - 1)
    last_x, last_y = view.to_sheet(view.width - RIGHT, view.height - BOTTOM)
    x_title, y_title = cells.axis_titles()
    alone = sheet.panels == 1 and sheet.to_scale

    clear_of_y_title = left + 0.29 * _FONT * len(x_title) if y_title else left  # which a narrow sheet brings close
    above = [AxisText(max((left + right) / 2, min(clear_of_y_title, view.width * 0.7)), top - 25, x_title)]
    columns = sheet.columns + sheet.margins[2] * alone
    room = 10 + 7 * max(len(cells.tick(0, at)) for at in (0, columns // 2, columns - 1))
    for cell, number in _ticks(first_x, last_x, columns, sheet.pitch[0], bounds.width, view.scale_x, room):
        above.append(AxisText(view.to_page(cell + 0.5, 0)[0], top - 9, cells.tick(0, number)))

    beside = []
    if y_title:
        beside.append(AxisText(left - 6, top - 19, y_title))
        rows = sheet.rows + sheet.margins[3] * alone
        for cell, number in _ticks(first_y, last_y, rows, sheet.pitch[1], bounds.height, view.scale_y, 20):
            beside.append(AxisText(left - 6, view.to_page(0, cell + 0.5)[1], cells.tick(1, number)))
    return AxisTexts((*above, *_captions(cells, view))), AxisTexts(tuple(beside), align="end")


def _ticks(
    first: float, last: float, extent: int, pitch: int, total: int, scale: float, room: float
) -> list[tuple[int, int]]:
    """The cell and the number of each tick between `first` and `last`, at least `room` points apart."""
    if pitch * scale < 2 * room and total > pitch:
        return []
    step = next(2**power for power in count() if 2**power * scale >= room)
    ticks = []
    for start in range(max(0, math.floor(first / pitch)) * pitch, min(total, math.ceil(last)), pitch):
        lowest = max(0, math.ceil((first - start - 0.5) / step)) * step
        ticks += [(start + at, at) for at in range(lowest, min(extent, math.floor(last - start + 0.5)), step)]
    return ticks


def _captions(cells: Cells, view: Viewport) -> list[AxisText]:
    sheet = cells.sheet
    if len(sheet.shape) < 3 or sheet.pitch[0] * view.scale_x < 36:
        return []
    if sheet.panels > sheet.across and sheet.gap * view.scale_y < 11:
        return []
    panels = np.arange(sheet.size // (sheet.rows * sheet.columns))
    x, y = sheet.origin(panels)
    page_x = (x + sheet.columns / 2 - view.left) * view.scale_x
    page_y = (y + sheet.rows + sheet.margins[3] - view.top) * view.scale_y + 8
    seen = (page_x > LEFT) & (page_x < view.width - RIGHT) & (page_y > TOP) & (page_y < view.height - 4)
    return [
        AxisText(page_x[at], page_y[at], cells.slice_title(tuple(map(int, np.unravel_index(at, sheet.shape[:-2])))))
        for at in panels[seen]
    ]
