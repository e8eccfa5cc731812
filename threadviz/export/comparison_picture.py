"""Lays out a comparison: its statements, and then a column for each version, with bars, worst access and map."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from threadviz.analysis.comparing.table import BETTER, WORST, Column, Row, Table, plain_text
from threadviz.analysis.wording.words import counted
from threadviz.export.comparison_maps import shared_keys, thumbnail
from threadviz.export.drawing import Bitmap, Box, Drawing, TextLine, wrapped
from threadviz.export.parts import Part
from threadviz.export.placing import MARGIN, add_band, add_paragraph, place_frame, place_symbol
from threadviz.export.spans import MUTED, TextSpan, prose
from threadviz.export.subject import Sentence
from threadviz.render.array_cells import ArrayCells
from threadviz.render.fault_styles import LegendKey, swatch
from threadviz.render.legend import Legend
from threadviz.render.viewport import LEFT, TOP

# What a laptop leaves a notebook. Maps shrink to keep within the height, and over five versions widen the page.
_WIDTH, _HEIGHT = 920, 524

# A cost is no fault, so no bar is red or orange.
BAR, DOUBTFUL_BAR, TRACK, RULE = "#a9c9f5", "#d3d6dc", "#f3f4f7", "#dfe1e6"

_LABELS, _NARROWEST_COLUMN, _GUTTER = 170, 145, 9
_EDGE, _GAP = 8, 5
_ROW, _BAR_HEIGHT, _BAR_RADIUS, _THINNEST_BAR, _NUMBER_INDENT = 17, 15, 3, 2, 5
_SYMBOL_ROOM, _SYMBOL_ROW = 22, 20
_LOWEST_MAP, _HIGHEST_MAP, _UNDER_MAPS = 128, 256, 64
_NAME, _BODY, _SMALL = 13, 11.5, 10.5  # font sizes
_LEADING = 1.25  # from one line to the next, in font sizes
_STATEMENTS_ON_A_SLIDE = 2
_JOINTS = re.compile(r"(?<=[_,\[\]])|(?=[A-Z][a-z])")

Spans = tuple[TextSpan, ...]


def comparison_picture(table: Table, maps: Sequence[ArrayCells | None], ratio: int, width: int = _WIDTH) -> Drawing:
    """The page for a table, with a map or None for each version. With no `maps` it has no such row."""
    width = max(width, 2 * MARGIN + _LABELS + len(table.columns) * _NARROWEST_COLUMN - _GUTTER)
    page = Drawing(width, ratio, title_of(table), plain_text(table), height=_EDGE)
    for part in comparison_parts(table, maps):
        part.add_to(page, _HEIGHT)
    page.height += _EDGE
    return page


def title_of(table: Table) -> str:
    return " / ".join(column.label for column in table.columns)


def comparison_parts(table: Table, maps: Sequence[ArrayCells | None] = ()) -> list[Part]:
    """A comparison's statements, and its columns."""
    return [_Statements([Sentence(*statement) for statement in table.statements]), _Columns(table, maps)]


@dataclass(frozen=True)
class _Statements(Part):
    sentences: Sequence[Sentence]
    left_out: int = 0

    def add_to(self, page: Drawing, height: int) -> Legend:
        for sentence in self.sentences:
            add_band(page, sentence)
        if self.left_out:
            add_paragraph(page, prose(f"And {counted(self.left_out, 'more remark')}.", MUTED), _BODY)
        return ()

    def in_brief(self) -> Part:
        kept = [sentence._replace(hint="") for sentence in self.sentences[:_STATEMENTS_ON_A_SLIDE]]
        return _Statements(kept, len(self.sentences) - len(kept))


@dataclass(frozen=True)
class _Columns(Part):
    table: Table
    maps: Sequence[ArrayCells | None]
    has_worst: bool = True

    def add_to(self, page: Drawing, height: int) -> Legend:
        table, grid = self.table, _Grid(page, len(self.table.columns))
        grid.add_heads(table.columns)
        for row in table.rows:
            grid.add_bars(row, table.columns)
        if self.has_worst:
            grid.add_worst(table.columns)
        remarks = grid.add_maps(self.maps) if any(self.maps) else []
        grid.add_rule()
        add_paragraph(page, prose(" ".join(filter(None, table.remarks + remarks)), MUTED), _SMALL)
        return ()

    def in_brief(self) -> Part:
        return replace(self, maps=(), has_worst=False)


class _Grid:
    """Adds rows at the foot of a page: a label at the left, and a cell for each version."""

    def __init__(self, page: Drawing, count: int) -> None:
        pitch = (page.width - 2 * MARGIN - _LABELS + _GUTTER) // count
        self._page, self._width = page, pitch - _GUTTER
        self._lefts = [MARGIN + _LABELS + at * pitch for at in range(count)]

    def add_rule(self) -> None:
        page = self._page
        page.boxes.append(Box(MARGIN, page.height + _GAP - 2, page.width - 2 * MARGIN, 1, 0, RULE))
        page.height += _GAP + 2

    def add_heads(self, columns: Sequence[Column]) -> None:
        page = self._page
        self._add_cells([prose(column.label, bold=True) for column in columns], _NAME, most_lines=3)
        self._add_cells([prose(column.launch, MUTED) for column in columns], _SMALL, most_lines=2)
        if any(column.status.tone != "ok" for column in columns):
            top = page.height + 2
            for left, column in zip(self._lefts, columns, strict=True):
                place_symbol(page, column.status.tone, left, top)
                self._write(prose(column.status.text), left + _SYMBOL_ROOM, top + 1, self._width - _SYMBOL_ROOM, _SMALL)
            page.height += _SYMBOL_ROW
        self._place_better(f"{BETTER}:", page.height - _SMALL * _LEADING / 2)
        self.add_rule()

    def add_bars(self, row: Row, columns: Sequence[Column]) -> None:
        page, top = self._page, self._page.height
        middle = top + _BAR_HEIGHT / 2
        page.lines.append(TextLine(MARGIN, middle, prose(row.label), _BODY))
        self._place_better(row.better, middle)
        for left, column, text, share in zip(self._lefts, columns, row.texts, row.shares, strict=True):
            page.boxes.append(Box(left, top, self._width, _BAR_HEIGHT, _BAR_RADIUS, TRACK))
            if share:
                color = BAR if column.status.tone == "ok" else DOUBTFUL_BAR
                bar = max(round(share * self._width, 1), _THINNEST_BAR)
                page.boxes.append(Box(left, top, bar, _BAR_HEIGHT, min(_BAR_RADIUS, bar / 2), color))
            page.lines.append(TextLine(left + self._width - _NUMBER_INDENT, middle, prose(text), _BODY, "end"))
        page.height += _ROW

    def add_worst(self, columns: Sequence[Column]) -> None:
        self._page.height -= 2
        self.add_rule()
        self._add_label(WORST)
        self._add_cells([prose(column.worst.place) for column in columns], _SMALL, most_lines=3)
        self._add_cells([prose(column.worst.remark, MUTED) for column in columns], _SMALL, most_lines=5)

    def add_maps(self, maps: Sequence[ArrayCells | None]) -> list[str]:
        """Add the maps, each with its own keys under it and the shared ones at the left. Gives their remarks."""
        page = self._page
        self.add_rule()
        titles = [cells.title if cells else "No such array" for cells in maps]
        is_one_title = len(set(titles)) == 1
        label_foot = page.height + self._add_label(titles[0] if is_one_title else "Map")
        if not is_one_title:
            self._add_cells([prose(title) for title in titles], _SMALL, most_lines=3)
        top = page.height + 1
        room = min(max(_HEIGHT - top - _UNDER_MAPS, _LOWEST_MAP), _HIGHEST_MAP)
        drawn = {left: cells for left, cells in zip(self._lefts, maps, strict=True) if cells}
        frames = {left: thumbnail(cells, self._width, room, page.ratio) for left, cells in drawn.items()}
        shared = shared_keys(list(frames.values()))
        feet = [self._place_keys(shared, MARGIN, label_foot + _GAP, _LABELS - _GUTTER)]
        for left, frame in frames.items():
            place_frame(page, frame, left - LEFT, top - TOP)
            foot = top + math.ceil(drawn[left].sheet.bounds.height * frame.view.scale_y) + _GAP
            feet.append(self._place_keys([key for key in frame.legend if key not in shared], left, foot, self._width))
        page.height = max(feet) - _GAP // 2
        return [key.label if key.on_paper is None else key.on_paper for key in shared if key.is_remark]

    def _place_keys(self, keys: Sequence[LegendKey], left: int, top: int, width: int) -> int:
        """Put the keys that have a swatch one under another, and give their foot."""
        ratio = self._page.ratio
        for key in keys:
            if not key.is_remark:
                pixels = swatch(key, ratio)
                height, indent = len(pixels) // ratio, pixels.shape[1] // ratio + _GAP
                self._page.bitmaps.append(Bitmap(left, top, pixels))
                label = prose(key.on_paper or key.label)
                top += max(height, self._write(label, left + indent, top + 1, width - indent, _SMALL, 4)) + 2
        return top

    def _place_better(self, text: str, middle: float) -> None:
        self._page.lines.append(TextLine(self._lefts[0] - _GUTTER, middle, prose(text, MUTED), _SMALL, "end"))

    def _add_label(self, text: str) -> int:
        """Write a row's label, and give its height."""
        return self._write(prose(text), MARGIN, self._page.height, _LABELS - _GUTTER, _BODY, 5)

    def _add_cells(self, cells: Sequence[Spans], size: float, most_lines: int) -> None:
        """Write a text in each column, and move the foot of the page under the longest."""
        top, places = self._page.height, zip(self._lefts, cells, strict=True)
        self._page.height += max(self._write(spans, left, top, self._width, size, most_lines) for left, spans in places)

    def _write(self, spans: Spans, left: int, top: int, width: int, size: float, most_lines: int = 1) -> int:
        """Write a text in a box, and give its height."""
        step, lines = round(size * _LEADING), wrapped(_breakable(spans), size, width, most_lines) if spans else []
        self._page.lines += [TextLine(left, top + (at + 0.5) * step, line, size) for at, line in enumerate(lines)]
        return len(lines) * step


def _breakable(spans: Spans) -> Spans:
    """Text in pieces, so that a word too long for its column is broken where its parts meet."""
    return tuple(span._replace(text=piece) for span in spans for piece in _JOINTS.split(span.text) if piece)
