"""Divides the window of a cell between the threads that met there, and fits their texts. Lengths are in points."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.render import palette
from threadviz.render.axes import AxisText, AxisTexts
from threadviz.render.cells import Cells, Part
from threadviz.render.labels import LARGEST_FONT, SMALLEST_FONT, has_room_for_text, text_width, well_in_view
from threadviz.render.pixel_grid import PixelGrid
from threadviz.render.viewport import Viewport
from threadviz.render.windows import LINE, Pane, frame_width, window

# To a cell's side. Parts that have no texts need less room, and leave more to the cell's pattern.
_FRAMES_AROUND_TEXTS, _FRAMES_AROUND_COLORS = 6, 4
_LONG_TEXT_FONT = 10  # a text that says more than an ID is used only if it can be this large
_ROOM_BESIDE = 1  # what a part has beyond its text, on both sides together


@dataclass(frozen=True)
class PlacedSplits:
    """The split cells of a grid, as they are drawn."""

    where: NDArray[np.bool_]
    panes: list[Pane] = field(default_factory=list)
    texts: tuple[AxisTexts, ...] = ()
    meaning: str = ""
    """What the legend says of the texts."""


class _SplitCell(NamedTuple):
    parts: tuple[Part, ...]
    x: int
    y: int
    line: int
    """The colour around and between its parts."""
    labelled: bool
    pale: bool


class _Lettering(NamedTuple):
    """Which of a part's texts is written, and how large."""

    form: int
    size: float


def place_splits(cells: Cells, patterns: NDArray[np.int8], pale: NDArray[np.bool_], grid: PixelGrid) -> PlacedSplits:
    """Split the marked cells in which threads met, if cells are large enough. Those that are `pale` will be dimmed."""
    where = np.zeros(patterns.shape, np.bool_)
    if not (cells.styles and has_room_for_text(grid)):
        return PlacedSplits(where)
    rows, columns = np.nonzero(patterns >= 0)
    x, y, lines = grid.x.cells[columns], grid.y.cells[rows], np.array([style.line for style in cells.styles])
    splits = cells.splits(x, y)
    chosen = np.array(list(splits.parts), np.int64)
    places = rows[chosen], columns[chosen]
    where[places] = True
    fields = x[chosen], y[chosen], lines[patterns[places]], well_in_view(grid)[places], pale[places]
    by_count: dict[int, list[_SplitCell]] = {}
    for cell in map(_SplitCell, splits.parts.values(), *(each.tolist() for each in fields)):
        by_count.setdefault(len(cell.parts), []).append(cell)
    placed = [_placed(alike, grid.view) for alike in by_count.values()]
    texts = tuple(texts for _, texts in placed if texts.items)
    return PlacedSplits(where, [pane for panes, _ in placed for pane in panes], texts, splits.meaning if texts else "")


def _placed(alike: list[_SplitCell], view: Viewport) -> tuple[list[Pane], AxisTexts]:
    """The panes and the texts of cells that have equally many parts. They all get texts of one size, or none."""
    frame = (frame_width(view.scale, _FRAMES_AROUND_TEXTS),) * 2
    texts = {part.texts for cell in alike if cell.labelled for part in cell.parts}
    lettering = _lettering(texts, _divided(window(view, 0, 0, frame, palette.CLEAR), alike[0].parts)[0])
    if lettering is None:
        frame = frame_width(view.scale_x, _FRAMES_AROUND_COLORS), frame_width(view.scale_y, _FRAMES_AROUND_COLORS)
    panes, items = [], []
    for cell in alike:
        whole = window(view, cell.x, cell.y, frame, cell.line)
        own = _divided(whole, cell.parts)
        panes += [whole.surround(cell.line), *own]
        if lettering and cell.labelled:
            for part, (left, top, width, height, color) in zip(cell.parts, own, strict=True):
                ink = palette.PAGE_INK if cell.pale else palette.ink_on(color)
                items.append(AxisText(left + width / 2, top + height / 2, part.texts[lettering.form], ink))
    return panes, AxisTexts(tuple(items), round(lettering.size, 1)) if lettering else AxisTexts()


def _divided(whole: Pane, parts: tuple[Part, ...]) -> list[Pane]:
    """A pane for each part, with a line between them: one above another if each can have a text, else abreast."""
    left, top, width, height, _ = whole
    step_x, step_y = (width + LINE) / len(parts), (height + LINE) / len(parts)
    if step_y - LINE >= SMALLEST_FONT:
        return [Pane(left, top + n * step_y, width, step_y - LINE, part.color) for n, part in enumerate(parts)]
    return [Pane(left + n * step_x, top, step_x - LINE, height, part.color) for n, part in enumerate(parts)]


def _lettering(texts: set[tuple[str, ...]], pane: Pane) -> _Lettering | None:
    """The longest form in which the `texts` of all parts fit such a pane, if any does."""
    by_form = list(zip(*texts, strict=True))
    for form, alike in enumerate(by_form):
        size = min((pane.width - _ROOM_BESIDE) / max(map(text_width, alike)), pane.height, LARGEST_FONT)
        if size >= (SMALLEST_FONT if form == len(by_form) - 1 else _LONG_TEXT_FONT):
            return _Lettering(form, size)
    return None
