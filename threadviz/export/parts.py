"""What a picture is made of, whatever its size: here the words and the tables. The maps are in `map_parts`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from threadviz.analysis.wording.report import printable
from threadviz.analysis.wording.words import counted
from threadviz.export.drawing import Box, Drawing, TextLine, length, wrapped
from threadviz.export.placing import (
    BAND_GAP,
    BAND_INDENT,
    BODY,
    HEADING,
    MARGIN,
    SMALL,
    TINTS,
    add_band,
    add_paragraph,
    inner_width,
    line_height,
)
from threadviz.export.spans import MUTED, TextSpan, prose
from threadviz.export.stories import first_sentence, without_directions
from threadviz.export.subject import Sentence
from threadviz.model.source import Listing
from threadviz.render.legend import Legend

_MOST_SENTENCES = 4
_ABOVE_HEADING, _BELOW_TABLE = 6, 6
_CELL_PADDING, _NARROWEST_COLUMN = 7, 30
_RULE = "#dfe1e6"
_ROW_TINTS = {**TINTS, "chosen": "#e8f0fd"}

Spans = tuple[TextSpan, ...]


@dataclass(frozen=True)
class Part:
    """One piece of a picture. The pieces stand one under another."""

    stretches: ClassVar[bool] = False
    """Whether it fills the height that it is given. Any other part takes what it needs."""
    is_wide: ClassVar[bool] = False
    """Whether it needs a page as wide as a notebook."""
    is_detail: bool = field(default=False, kw_only=True)
    """Whether a slide does without it."""

    def add_to(self, page: Drawing, height: int) -> Legend:
        """Add the part at the foot of a page, in at most about this height, and give the legend that it needs."""
        raise NotImplementedError

    def in_brief(self) -> "Part":
        """The part as a slide has it."""
        return self


class View(NamedTuple):
    """What one tab shows."""

    parts: Sequence[Part]
    is_of_launch: bool = True
    """Whether the launch on the sliders, and its verdict, belong above it."""


@dataclass(frozen=True)
class Heading(Part):
    """A line or two in bold, which may run on in `more`."""

    text: str
    more: str = ""

    def add_to(self, page: Drawing, height: int) -> Legend:
        page.height += _ABOVE_HEADING
        more = f" {self.more}" if self.text and self.more else self.more
        add_paragraph(page, (*prose(self.text, bold=True), *prose(more)), HEADING)
        return ()


@dataclass(frozen=True)
class Paragraph(Part):
    """Running text, without its directions to the explorer's controls. A remark is smaller and paler."""

    text: str
    is_remark: bool = False

    def add_to(self, page: Drawing, height: int) -> Legend:
        if text := without_directions(self.text):
            add_paragraph(
                page, prose(text, MUTED) if self.is_remark else prose(text), SMALL if self.is_remark else BODY
            )
            page.height += BAND_GAP
        return ()


@dataclass(frozen=True)
class Verdict(Part):
    """The first few of some sentences, each in its band, and how many more there are."""

    sentences: Sequence[Sentence]
    most: int = _MOST_SENTENCES

    def add_to(self, page: Drawing, height: int) -> Legend:
        for at, sentence in enumerate(self.sentences[: self.most]):
            if sentence.continues:
                add_paragraph(page, prose(sentence.message, MUTED), BODY, indent=BAND_INDENT)
                page.height += BAND_GAP
            else:
                add_band(page, sentence._replace(hint="") if at and sentence.finding else sentence)
        if more := len(self.sentences[self.most :]):
            add_paragraph(page, prose(f"And {counted(more, 'more finding')}.", MUTED), SMALL)
        return ()

    def in_brief(self) -> Part:
        """What the first says is wrong, without the advice and the evidence. Of the others, only faults count."""
        first, *others = self.sentences
        message = first_sentence(first.message) if first.finding else first.message
        lead = Sentence(first.tone, message, first.hint if message.endswith(":") else "")
        return Verdict([lead, *(each for each in others if each.tone != "note" and not each.continues)], most=1)


class Row(NamedTuple):
    cells: Sequence[Spans]
    tone: str | None = None
    """A severity, or "chosen"."""
    tinted: Sequence[int] | None = None
    """The cells that have the tone's colour, if not all."""

    @classmethod
    def of(cls, *texts: str, tone: str | None = None) -> "Row":
        """A row of texts in which code is in backticks."""
        return cls([prose(text) for text in texts], tone)


@dataclass(frozen=True)
class Table(Part):
    """Rows of texts, cut short to fit. The rows that have a tone are the last to go."""

    stretches: ClassVar[bool] = True
    rows: Sequence[Row]
    heads: Sequence[str] = ()
    most_rows: int = 40
    title: str = ""

    def add_to(self, page: Drawing, height: int) -> Legend:
        head = [Row([prose(text, MUTED) for text in self.heads])] if self.heads else []
        widths = _column_widths([*head, *self.rows[: 4 * self.most_rows]], inner_width(page))
        for count in range(min(len(self.rows), self.most_rows), 0, -1):
            table = page.blank()
            if self.title:
                Heading(self.title).add_to(table, height)
            for row in [*head, *self._kept(count)]:
                _add_row(table, row, widths, is_ruled=bool(self.heads))
            if count < len(self.rows):
                left_out = counted(len(self.rows) - count, "more line", "is", "are")
                add_paragraph(table, prose(f"{left_out} left out.", MUTED), SMALL)
            if table.height + _BELOW_TABLE <= height or count == 1:
                page.paste(table, 0, page.height)
                page.height += _BELOW_TABLE
                break
        return ()

    def _kept(self, count: int) -> list[Row]:
        """So many rows in their order: those with a tone and their nearest neighbours, or else the first."""
        marked = [at for at, row in enumerate(self.rows) if row.tone][:count] or [0]
        nearest = sorted(range(len(self.rows)), key=lambda at: min(abs(at - each) for each in marked))
        return [self.rows[at] for at in sorted(nearest[:count])]


def code(text: str) -> Spans:
    """A line as it is, in the typeface for code."""
    return (TextSpan(printable(text).expandtabs(4), "code"),)


def source(listing: Listing, tones: Mapping[int, str], *, is_detail: bool = False) -> Table:
    """Numbered source, with a tone for some of its lines."""
    lines = enumerate(listing.text.rstrip().split("\n"), listing.first_line)
    rows = [Row([prose(str(number), MUTED), code(text)], tones.get(number)) for number, text in lines]
    return Table(rows, is_detail=is_detail)


def _column_widths(rows: Sequence[Row], room: int) -> list[int]:
    """As wide as each column's longest text, but for the widest columns, which give up what is too much."""
    columns = range(max((len(row.cells) for row in rows), default=0))
    longest = (max(length(row.cells[at], SMALL) for row in rows if at < len(row.cells)) for at in columns)
    wanted = [math.ceil(each) + 2 * _CELL_PADDING + 1 for each in longest]
    fitting = (most for most in range(room, _NARROWEST_COLUMN, -1) if sum(min(each, most) for each in wanted) <= room)
    most = next(fitting, _NARROWEST_COLUMN)
    return [min(each, most) for each in wanted]


def _add_row(page: Drawing, row: Row, widths: Sequence[int], *, is_ruled: bool) -> None:
    step, padding = line_height(SMALL), 2 if is_ruled else 0
    cells = [
        wrapped(spans, SMALL, width - 2 * _CELL_PADDING, most_lines=3)
        for spans, width in zip(row.cells, widths, strict=False)
    ]
    left, top, height = MARGIN, page.height, max(map(len, cells)) * step + 2 * padding
    for at, (lines, width) in enumerate(zip(cells, widths, strict=False)):
        if row.tone and (row.tinted is None or at in row.tinted):
            page.boxes.append(Box(left, top, width, height, 0, _ROW_TINTS[row.tone]))
        for number, line in enumerate(lines):
            page.lines.append(TextLine(left + _CELL_PADDING, top + padding + (number + 0.5) * step, line, SMALL))
        left += width
    page.height += height
    if is_ruled:
        page.boxes.append(Box(MARGIN, page.height - 1, sum(widths), 0.7, 0, _RULE))
