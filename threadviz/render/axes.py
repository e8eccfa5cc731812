"""The numbers along a map's edges, and the captions of its slices. Lengths are in points."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Literal, NamedTuple

import numpy as np

from threadviz.render import palette
from threadviz.render.cells import Cells
from threadviz.render.parted_sheet import PartedSheet
from threadviz.render.viewport import BOTTOM, LEFT, RIGHT, TOP, Viewport

_FONT = 11.0
_INK = palette.css(palette.EDGE)
_DIGIT_WIDTH, _HALF_LETTER = 7, 0.29 * _FONT
_BETWEEN_COLUMN_TICKS, _ROW_TICK_ROOM = 10, 20

# From the sheet's edge to each kind of text.
_X_TITLE_ABOVE, _Y_TITLE_ABOVE, _TICKS_ABOVE, _TICKS_BESIDE, _CAPTION_BELOW = 25, 19, 9, 6, 8
_FURTHEST_X_TITLE = 0.7  # of the picture's width, so that its end is not cut off
_NARROWEST_CAPTIONED_SLICE = 36
_BELOW_CAPTION = 4


class AxisText(NamedTuple):
    """One text on the page. `y` is the middle of its line."""

    x: float
    y: float
    text: str
    color: str = _INK


@dataclass(frozen=True)
class AxisTexts:
    """Plain texts of one size, placed in points."""

    items: tuple[AxisText, ...] = ()
    size: float = _FONT
    align: Literal["start", "middle", "end"] = "middle"


class _Tick(NamedTuple):
    cell: int
    number: int
    """The cell's place in its slice."""


class _Ruler(NamedTuple):
    """Along x or y: how the slices lie on the sheet, in cells."""

    numbered: int
    """The cells of a slice that may get a tick."""
    pitch: int
    length: int
    """Of the whole sheet."""
    scale: float

    def ticks(self, first: float, last: float, room: float) -> list[_Tick]:
        """The ticks between the places `first` and `last`: every 2^k-th cell, at least `room` points apart."""
        if self.pitch * self.scale < 2 * room and self.length > self.pitch:  # the slices' ticks would run together
            return []
        step = next(2**power for power in count() if 2**power * self.scale >= room)
        first_slice = max(0, math.floor(first / self.pitch))
        ticks = []
        for start in range(first_slice * self.pitch, min(self.length, math.ceil(last)), self.pitch):
            lowest = max(0, math.ceil((first - start - 0.5) / step)) * step
            end = min(self.numbered, math.floor(last - start + 0.5))
            ticks += [_Tick(start + number, number) for number in range(lowest, end, step)]
        return ticks


def axes(cells: Cells, view: Viewport) -> tuple[AxisTexts, AxisTexts]:
    """The centred texts (above and below the cells), and those to their left."""
    sheet, bounds = cells.sheet, cells.sheet.bounds
    if not sheet.size:
        return AxisTexts(), AxisTexts(align="end")
    if isinstance(sheet, PartedSheet):
        return AxisTexts(tuple(_part_captions(sheet, view))), AxisTexts(align="end")
    left, top = view.to_page(bounds.left, bounds.top)
    right, _ = view.to_page(bounds.right, 0)
    left, top, right = max(left, LEFT), max(top, TOP), min(right, view.width - RIGHT)
    first_x, first_y = view.to_sheet(LEFT - 1, TOP - 1)
    last_x, last_y = view.to_sheet(view.width - RIGHT, view.height - BOTTOM)
    x_title, y_title = cells.axis_titles()
    columns, rows = sheet.columns, sheet.rows
    if sheet.panels == 1 and sheet.to_scale:  # the numbers then hold beyond the array's end too
        columns, rows = columns + sheet.margins.right, rows + sheet.margins.bottom

    title_x = (left + right) / 2
    if y_title:  # over a narrow sheet the two titles would meet
        title_x = max(title_x, min(left + _HALF_LETTER * len(x_title), view.width * _FURTHEST_X_TITLE))
    above = [AxisText(title_x, top - _X_TITLE_ABOVE, x_title)]
    digits = max(len(cells.tick(0, number)) for number in (0, columns // 2, columns - 1))
    ruler = _Ruler(columns, sheet.pitch.x, bounds.width, view.scale_x)
    for tick in ruler.ticks(first_x, last_x, _BETWEEN_COLUMN_TICKS + _DIGIT_WIDTH * digits):
        x, _ = view.to_page(tick.cell + 0.5, 0)
        above.append(AxisText(x, top - _TICKS_ABOVE, cells.tick(0, tick.number)))

    beside = []
    if y_title:
        beside.append(AxisText(left - _TICKS_BESIDE, top - _Y_TITLE_ABOVE, y_title))
        for tick in _Ruler(rows, sheet.pitch.y, bounds.height, view.scale_y).ticks(first_y, last_y, _ROW_TICK_ROOM):
            _, y = view.to_page(0, tick.cell + 0.5)
            beside.append(AxisText(left - _TICKS_BESIDE, y, cells.tick(1, tick.number)))
    return AxisTexts((*above, *_captions(cells, view))), AxisTexts(tuple(beside), align="end")


def _part_captions(sheet: PartedSheet, view: Viewport) -> Iterator[AxisText]:
    """The name of each part in view, above it, if there is room."""
    for part in sheet.parts:
        bounds = part.bounds
        (left, top), (right, bottom) = view.to_page(bounds.left, bounds.top), view.to_page(bounds.right, bounds.bottom)
        left, right = max(left, LEFT), min(right, view.width - RIGHT)
        is_seen = left < right and bottom > TOP and top < view.height - BOTTOM
        if is_seen and (bounds.top == 0 or sheet.gap * view.scale_y >= _FONT):
            room = right - left + sheet.gap * view.scale_x
            if text := next((text for text in part.captions if len(text) * 2 * _HALF_LETTER <= room), None):
                yield AxisText((left + right) / 2, max(top, TOP) - _CAPTION_BELOW, text)


def _captions(cells: Cells, view: Viewport) -> list[AxisText]:
    """The name of each slice in view, under it, if there is room."""
    sheet = cells.sheet
    if len(sheet.shape) < 3 or sheet.pitch.x * view.scale_x < _NARROWEST_CAPTIONED_SLICE:
        return []
    if sheet.panels > sheet.across and sheet.gap * view.scale_y < _FONT:
        return []
    panels = np.arange(sheet.size // (sheet.rows * sheet.columns))
    x, y = sheet.origin(panels)
    page_x = (x + sheet.columns / 2 - view.left) * view.scale_x
    page_y = (y + sheet.rows + sheet.margins.bottom - view.top) * view.scale_y + _CAPTION_BELOW
    seen = (page_x > LEFT) & (page_x < view.width - RIGHT) & (page_y > TOP) & (page_y < view.height - _BELOW_CAPTION)
    longest = cells.slice_title(tuple(extent - 1 for extent in sheet.shape[:-2]))
    every = math.ceil((len(longest) + 1) * 2 * _HALF_LETTER / (sheet.pitch.x * view.scale_x))  # so that none overlap
    captions = []
    for panel in panels[seen & (panels % sheet.across % every == 0)]:
        index = tuple(map(int, np.unravel_index(panel, sheet.shape[:-2])))
        captions.append(AxisText(page_x[panel], page_y[panel], cells.slice_title(index)))
    return captions
