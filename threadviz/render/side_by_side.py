"""The maps of several arrays in one picture, each whole and under its name. Lengths are in points."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from threadviz.analysis.reruns.footprint import Footprint
from threadviz.analysis.result import Result
from threadviz.render import palette, phrases
from threadviz.render.array_cells import ArrayCells
from threadviz.render.axes import AxisText, AxisTexts
from threadviz.render.fault_styles import LegendKey
from threadviz.render.footprint_cells import FootprintCells
from threadviz.render.frame import Frame, draw
from threadviz.render.legend import Legend, in_order
from threadviz.render.parted_sheet import PartedSheet
from threadviz.render.sheet import Bounds
from threadviz.render.viewport import BOTTOM, LEFT, RIGHT, TOP, Viewport

MOST_ARRAYS = 12

_NAME_FONT, _SUMMARY_FONT, _LINE = 11.5, 10.5, 14
_LETTER_WIDTH = 0.56  # of a font's size, on average
_EDGE, _ACROSS, _DOWN = 6, 16, 8  # around the picture, and between two maps
_LARGEST_CELL, _EVEN_CELL = 36, 5  # from the latter on, a cell is whole points wide
_THINNEST_MAP, _SMALLEST_MAP = 24, 12
_SIZES_TRIED = 8
# With 1, all maps would have one scale, and a tile would be a speck beside its matrix. With 0 they would have one size.
_TRUE_TO_SIZE = 0.45
_KEY_ORDER: dict[tuple[int, ...], int] = {
    (color,): at for at, color in enumerate((palette.READ, palette.WRITTEN, palette.READ_AND_WRITTEN, palette.OTHERS))
}


class ArrayPanel(NamedTuple):
    """One map in the picture. Its texts start at `left` and `top`, and the cells lie under them."""

    cells: ArrayCells
    scale_x: float
    scale_y: float
    left: int = 0
    top: int = 0

    @property
    def texts(self) -> list[tuple[str, float]]:
        """The lines above the map, with their font sizes."""
        cells, sheet = self.cells, self.cells.sheet
        shape = cells.array.shape
        if len(shape) == 1 and not isinstance(sheet, PartedSheet) and 1 < sheet.rows == sheet.size / sheet.columns:
            shape = sheet.rows, sheet.columns
        name = cells.array.name if cells.array.block is None else phrases.SHARED_ARRAY.format(name=cells.array.name)
        heading = f"{name}: " + " \N{MULTIPLICATION SIGN} ".join(f"{extent:,}" for extent in shape or (1,))
        return [
            (heading, _NAME_FONT),
            (cells.summary if isinstance(cells, FootprintCells) else cells.show, _SUMMARY_FONT),
        ]

    @property
    def view(self) -> Viewport:
        """A viewport that shows just the whole sheet, inside the margins that every viewport has."""
        bounds = self.cells.sheet.bounds
        width, height = math.ceil(bounds.width * self.scale_x), math.ceil(bounds.height * self.scale_y)
        left, top = bounds.left - LEFT / self.scale_x, bounds.top - TOP / self.scale_y
        return Viewport(left, top, self.scale_x, self.scale_y, width + LEFT + RIGHT, height + TOP + BOTTOM)

    @property
    def heading_height(self) -> int:
        """That of the texts, and of the captions that a sheet's parts have."""
        return (2 + isinstance(self.cells.sheet, PartedSheet)) * _LINE + 2

    @property
    def origin(self) -> tuple[int, int]:
        """Where the top left corner of `view` lies in the picture."""
        return self.left - LEFT, self.top + self.heading_height - TOP

    @property
    def width(self) -> int:
        of_texts = max(len(text) * size * _LETTER_WIDTH for text, size in self.texts)
        return max(self.view.width - LEFT - RIGHT, math.ceil(of_texts))

    @property
    def height(self) -> int:
        return self.heading_height + self.view.height - TOP - BOTTOM

    def covers(self, x: float, y: float) -> bool:
        return 0 <= x - self.left < self.width and 0 <= y - self.top < self.height

    def cell_at(self, x: float, y: float) -> tuple[int, int] | None:
        """The cell that a place in the picture means, if that is on the map and not on its texts."""
        left, top = self.origin
        return self.cells.pick(self.view, x - left, y - top) if self.view.covers(x - left, y - top) else None


def arrays_to_draw(result: Result, footprint: Footprint | None) -> list[str]:
    """The names of a run's arrays. Of too many, those that the footprint touches are preferred."""
    by_interest = sorted(result.arrays, key=lambda name: bool(footprint and footprint.by_name[name].is_empty))
    return [name for name in result.arrays if name in by_interest[:MOST_ARRAYS]]


def title_of(result: Result, footprint: Footprint | None) -> str:
    title = f"What {footprint.who} touches" if footprint else "All arrays"
    return title + (f" (in {MOST_ARRAYS} of {len(result.arrays)} arrays)" if len(result.arrays) > MOST_ARRAYS else "")


def laid_out(maps: Sequence[ArrayCells], width: int, height: int) -> list[ArrayPanel]:
    """The maps in their places, about as large as the room allows."""
    small, large = float(_SMALLEST_MAP), float(width)
    best = _packed(_sized(maps, small), width)
    for _ in range(_SIZES_TRIED):
        side = math.sqrt(small * large)
        panels = _packed(_sized(maps, side), width)
        if height_of(panels) <= height and all(panel.left + panel.width <= width - _EDGE for panel in panels):
            best, small = panels, side
        else:
            large = side
    spare = max(width - _EDGE - max(panel.left + panel.width for panel in best), 0)
    return [panel._replace(left=panel.left + spare // 2) for panel in best]


def height_of(panels: Iterable[ArrayPanel]) -> int:
    return max(panel.top + panel.height for panel in panels) + _DOWN // 2


def draw_panels(panels: Sequence[ArrayPanel], width: int, height: int, ratio: int) -> Frame:
    """The picture, with one legend for all maps."""
    pixels = np.zeros((height * ratio, width * ratio), np.uint8)
    texts, rings, legends = [], [], {}
    for panel in panels:
        frame, (left, top) = draw(panel.cells, panel.view, ratio), panel.origin
        with_edge = frame.pixels[(TOP - 1) * ratio : (1 - BOTTOM) * ratio, (LEFT - 1) * ratio : (1 - RIGHT) * ratio]
        room = pixels[(top + TOP - 1) * ratio :, (left + LEFT - 1) * ratio :][: len(with_edge), : with_edge.shape[1]]
        room[...] = with_edge[: len(room), : room.shape[1]]
        captions = [frame.top_axis] if isinstance(panel.cells.sheet, PartedSheet) else []
        for each in (frame.labels, frame.minor_labels, *frame.split_labels, *captions):
            items = tuple(item._replace(x=item.x + left, y=item.y + top) for item in each.items)
            texts.append(replace(each, items=items))
        texts += _heading(panel)
        rings += [ring._replace(x=ring.x + left, y=ring.y + top) for ring in frame.rings]
        legends[panel.cells] = frame.legend
    view, none = Viewport(0, 0, 1, 1, width, height), AxisTexts()
    return Frame(view, pixels, none, none, none, none, tuple(rings), _joined(legends), other_texts=tuple(texts))


def _sized(maps: Sequence[ArrayCells], side: float) -> Iterator[ArrayPanel]:
    """The maps at the scales for which the longest of them has this `side`."""
    lengths = [max(cells.sheet.bounds.width, cells.sheet.bounds.height) for cells in maps]
    for cells, length in zip(maps, lengths, strict=True):
        scale = min(side * (length / max(lengths)) ** _TRUE_TO_SIZE / length, _LARGEST_CELL)
        scale, bounds = int(scale) if scale >= _EVEN_CELL else scale, cells.sheet.bounds
        yield ArrayPanel(cells, max(scale, _THINNEST_MAP / bounds.width), max(scale, _THINNEST_MAP / bounds.height))


def _packed(panels: Iterable[ArrayPanel], width: int) -> list[ArrayPanel]:
    """Put each map under an earlier one if that adds no height, else at the end of its row, else in a new row."""
    placed, row_top = list[ArrayPanel](), _DOWN // 2
    taken: list[Bounds] = []  # with the gaps to the right and below
    for panel in panels:
        size = panel.width + _ACROSS, panel.height + _DOWN
        bottom = max((box.bottom for box in taken), default=row_top)
        corners = [(box.left, box.bottom) for box in taken] + [(box.right, box.top) for box in taken]
        boxes = (Bounds(left, top, *size) for left, top in sorted(corners))
        free = [
            box
            for box in boxes
            if box.right - _ACROSS <= width - _EDGE and not any(_overlap(box, other) for other in taken)
            if box.bottom <= bottom or box.top == row_top
        ]
        if not free:
            row_top = bottom
        taken.append(free[0] if free else Bounds(_EDGE, bottom, *size))
        placed.append(panel._replace(left=taken[-1].left, top=taken[-1].top))
    return placed


def _overlap(one: Bounds, other: Bounds) -> bool:
    return one.left < other.right and other.left < one.right and one.top < other.bottom and other.top < one.bottom


def _heading(panel: ArrayPanel) -> Iterator[AxisTexts]:
    inks = palette.PAGE_INK, palette.css(palette.EDGE)
    for line, ((text, size), ink) in enumerate(zip(panel.texts, inks, strict=True)):
        yield AxisTexts((AxisText(panel.left, panel.top + (line + 0.5) * _LINE, text, ink),), size, "start")


def _joined(legends: dict[ArrayCells, Legend]) -> Legend:
    """The keys of all maps, each once. One that counts cells or accesses says of which array."""
    keys: dict[object, LegendKey] = {}
    for cells, legend in legends.items():
        for key in legend:
            if key.label != phrases.ZOOM_IN:
                is_a_count = key.style or key.label in cells.stray_remarks()
                own = replace(key, label=f"`{cells.array.name}`: {key.label}") if is_a_count else key
                keys.setdefault((own.label, own.colors, own.line and own.line.color), own)
    return in_order(
        sorted(keys.values(), key=lambda key: (bool(key.line or key.outline), _KEY_ORDER.get(key.colors, 0)))
    )
