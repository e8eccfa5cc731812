"""Where the parts of a flow's picture lie on the page, before any zooming. Lengths are in points."""

from dataclasses import dataclass, field
from itertools import count
from typing import Literal, NamedTuple

import numpy as np

from threadviz.backends.placed_array import Index
from threadviz.render import palette
from threadviz.render.flow.panels import Panel
from threadviz.render.flow.route import Stage
from threadviz.render.labels import text_width
from threadviz.render.sheet import Sheet

CAPTION_FONT, TICK_FONT = 11.0, 9.5
LARGEST_CELL = 36
TICK_ROOM = 13

_EVEN_CELL = 6  # from here on a cell is whole points wide
_BETWEEN_TICKS = 6
_MUTED = palette.css(palette.EDGE)


class Box(NamedTuple):
    """A rectangle of the page."""

    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def middle(self) -> tuple[float, float]:
        return self.left + self.width / 2, self.top + self.height / 2


def around(boxes: list[Box]) -> Box:
    """The least box that holds some others."""
    left, top = min(box.left for box in boxes), min(box.top for box in boxes)
    return Box(left, top, max(box.right for box in boxes) - left, max(box.bottom for box in boxes) - top)


@dataclass(frozen=True, eq=False)
class Placed:
    """A panel on the page."""

    panel: Panel
    sheet: Sheet
    left: float
    top: float
    cell_width: float
    cell_height: float

    @property
    def box(self) -> Box:
        bounds = self.sheet.bounds
        return Box(self.left, self.top, bounds.width * self.cell_width, bounds.height * self.cell_height)

    def cell_box(self, position: int) -> Box:
        x, y = self.sheet.cell_of(np.array(position))
        left, top = self.left + int(x) * self.cell_width, self.top + int(y) * self.cell_height
        return Box(left, top, self.cell_width, self.cell_height)

    def box_of(self, index: Index) -> Box | None:
        """The cell of an element, if the panel has it."""
        position = self.panel.position_of(index)
        return None if position is None else self.cell_box(position)


class Caption(NamedTuple):
    """A text at a place in the picture. `beside` is how far from that place it stands, at any zoom."""

    x: float
    y: float
    text: str
    beside: tuple[float, float] = (0, 0)
    align: Literal["start", "middle", "end"] = "middle"
    size: float = CAPTION_FONT
    color: str = palette.PAGE_INK


@dataclass
class Layout:
    """The panels and the texts of a picture."""

    placed: list[Placed] = field(default_factory=list)
    captions: list[Caption] = field(default_factory=list)
    close_ups: list[tuple[Placed, Placed]] = field(default_factory=list)
    """A large array, and the stretch of it that is drawn again with cells that can be read."""


def even(cell: float) -> float:
    """A cell's side, in whole points where a point's difference would show."""
    return float(int(cell)) if cell >= _EVEN_CELL else cell


def caption_width(text: str) -> float:
    return 0.9 * text_width(text) * CAPTION_FONT  # letters are narrower than digits


def when(stage: Stage) -> str:
    """The time of a stage, as words that follow a store."""
    return f"after barrier {stage.phase}" if stage.phase else "before any barrier"


def column_ticks(placed: Placed, *, below: bool = False) -> list[Caption]:
    """The indices along a panel that is a single row or a matrix: every 2^k-th, as there is room."""
    panel, sheet, box = placed.panel, placed.sheet, placed.box
    is_single_row = len(panel.shape) == 1 and sheet.rows == 1
    if not (is_single_row or (panel.is_matrix and sheet.panels == 1)):
        return []
    numbers = range(panel.first, panel.first + sheet.columns)
    step = _tick_step(placed.cell_width, text_width(str(numbers[-1])) * TICK_FONT + _BETWEEN_TICKS)
    y, beside = (box.bottom, TICK_ROOM / 2 + 4) if below else (box.top, -TICK_ROOM / 2)
    return [
        _tick(box.left + (number - panel.first + 0.5) * placed.cell_width, y, number, (0, beside), "middle")
        for number in numbers[-panel.first % step :: step]
    ]


def row_ticks(placed: Placed) -> list[Caption]:
    """The indices of a matrix's rows."""
    if not placed.panel.is_matrix or placed.sheet.panels > 1:
        return []
    return [
        _tick(placed.left, placed.top + (row + 0.5) * placed.cell_height, row, (-4, 0), "end")
        for row in range(0, placed.sheet.rows, _tick_step(placed.cell_height, TICK_FONT + 2))
    ]


def remark(x: float, y: float, text: str, beside: tuple[float, float] = (0, 0)) -> Caption:
    """A small grey text, centred on its place."""
    return Caption(x, y, text, beside, "middle", TICK_FONT, _MUTED)


def _tick_step(cell: float, room: float) -> int:
    return next(int(2**power) for power in count() if 2**power * cell >= (room if cell >= _EVEN_CELL else 2 * room))


def _tick(x: float, y: float, number: int, beside: tuple[float, float], align: Literal["middle", "end"]) -> Caption:
    return Caption(x, y, str(number), beside, align, TICK_FONT, _MUTED)
