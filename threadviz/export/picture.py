"""Lays out a still picture of a run: its launch, its verdict, a map with axes, and the legend."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from threadviz.analysis.result import Result
from threadviz.analysis.wording.launches import launch_code, launch_sum
from threadviz.analysis.wording.report import printable
from threadviz.analysis.wording.words import counted
from threadviz.export.drawing import Bitmap, Box, Drawing, TextLine, length, wrapped
from threadviz.export.spans import INK, MUTED, TextSpan, prose
from threadviz.export.subject import ExportedRun, Look, Sentence, sentences
from threadviz.render import palette
from threadviz.render.array_cells import ArrayCells
from threadviz.render.cells import Cells
from threadviz.render.fault_painting import RING_RADIUS
from threadviz.render.fault_styles import LegendKey, swatch
from threadviz.render.frame import Frame, draw
from threadviz.render.side_by_side import draw_panels, height_of, laid_out, title_of
from threadviz.render.viewport import Viewport

WIDTH = 720

MARGIN = 16
_ROOM = WIDTH - 2 * MARGIN
_MAP_HEIGHT = 520  # at most, on a page of the full width
_ALL_MAPS_HEIGHT = 480  # at most
_MOST_SENTENCES = 4
_LEADING = 1.45  # from one line to the next, in font sizes
_EDGE = MARGIN - 4  # above and below the page, where a line's own leading makes up the margin

# Font sizes
_TITLE, _HEADING, _BODY, _LEGEND, _SMALL, _SYMBOL = 16, 13, 12.5, 12, 11.5, 11

# A band is the tinted box around one sentence, with a symbol on a disc at its left.
_BAND_PADDING, _BAND_RADIUS, _BAND_INDENT, _BAND_GAP = 5, 6, 35, 4
_DISC_LEFT, _DISC_TOP, _DISC_SIZE = 9, 6, 17

_LEGEND_ROW, _SWATCH_MIDDLE, _SWATCH_GAP, _KEY_GAP = 22, 8, 6, 16


class _BandStyle(NamedTuple):
    symbol: str
    symbol_color: str
    disc_color: str
    band_color: str


_BAND_STYLES = {
    "error": _BandStyle("\N{MULTIPLICATION X}", "#ffffff", palette.css(palette.STRONG["error"]), "#fbe8e9"),
    "warning": _BandStyle("!", "#2b1a00", palette.css(palette.STRONG["warning"]), "#fef4e7"),
    "note": _BandStyle("i", "#ffffff", palette.css(palette.STRONG["note"]), "#f2f2f4"),
    "ok": _BandStyle("\N{CHECK MARK}", "#ffffff", "#23965a", "#e7f3ed"),
}


def picture(run: ExportedRun, look: Look, name: str | None, ratio: int) -> Drawing:
    """The page for one run. `name` is a title to go above the launch, and `ratio` the pixels to a point."""
    result, said = run.result, sentences(run)
    code = launch_code(result.kernel.name, result.kernel.language, result.launch) if result else ""
    page = Drawing(WIDTH, ratio, name or code, f"{said[0].message} {said[0].hint}".rstrip(), height=_EDGE)
    if name:
        add_paragraph(page, prose(name, bold=True), _TITLE, most_lines=2)
        page.height += 3
    if run.story:
        add_paragraph(page, prose(run.story), _BODY)
        page.height += 6
    if result:
        _launch(page, TextSpan(printable(code), "code" if name else "bold-code"), result, run.sizes)
        page.height += 7
    add_band(page, said[0])
    for sentence in said[1:_MOST_SENTENCES]:
        if sentence.continues:
            add_paragraph(page, prose(sentence.message, MUTED), _BODY, indent=_BAND_INDENT)
            page.height += _BAND_GAP
        else:
            add_band(page, sentence._replace(hint=""))
    if len(said) > _MOST_SENTENCES:
        add_paragraph(page, prose(f"And {counted(len(said) - _MOST_SENTENCES, 'more finding')}.", MUTED), _SMALL)
    if result and look.all_arrays:
        _all_maps(page, title_of(result, look.footprint), look.maps(result))
    elif result and (cells := look.cells(result)):
        _map(page, cells)
    page.height += _EDGE
    return page


def map_picture(cells: Cells, width: int, ratio: int) -> Drawing:
    """Any map on its own, with its title and legend."""
    page = Drawing(width, ratio, cells.title.replace("`", ""))
    _map(page, cells)
    page.height += _EDGE
    return page


def add_paragraph(
    page: Drawing, spans: tuple[TextSpan, ...], size: float, indent: int = 0, most_lines: int = 8
) -> None:
    """Add some text at the foot of the page. An indented paragraph keeps a third of its indent on the right too."""
    step = math.ceil(size * _LEADING)
    for line in wrapped(spans, size, page.width - 2 * MARGIN - indent * 4 / 3, most_lines):
        page.lines.append(TextLine(MARGIN + indent, page.height + step / 2, line, size))
        page.height += step


def _launch(page: Drawing, code: TextSpan, result: Result, sizes: Mapping[str, Any]) -> None:
    """Add the launch as code, with its threads and sizes beside it, or under it where they do not fit."""
    summary = launch_sum(result.launch)
    if sizes:
        summary += "; " + ", ".join(f"{size} = {value}" for size, value in sizes.items())
    one_line = code, *prose(f"    {summary}", MUTED)
    for spans in [one_line] if length(one_line, _HEADING) <= _ROOM else [(code,), prose(summary, MUTED)]:
        add_paragraph(page, spans, _HEADING, most_lines=2)


def add_band(page: Drawing, sentence: Sentence) -> None:
    """Add a sentence in its band. Any lines of the message after the first are quoted source."""
    style, top = _BAND_STYLES[sentence.tone], page.height
    page.height += _BAND_PADDING
    first, _, quoted = sentence.message.partition("\n")
    hint = prose(f" {sentence.hint}", MUTED) if sentence.hint else ()
    add_paragraph(page, (*prose(first), *hint), _BODY, indent=_BAND_INDENT)
    if quoted:
        add_paragraph(page, (TextSpan(printable(quoted).expandtabs(4), "code"),), _SMALL, indent=_BAND_INDENT)
    page.height += _BAND_PADDING
    page.boxes.append(Box(MARGIN, top, page.width - 2 * MARGIN, page.height - top, _BAND_RADIUS, style.band_color))
    place_symbol(page, sentence.tone, MARGIN + _DISC_LEFT, top + _DISC_TOP)
    page.height += _BAND_GAP


def place_symbol(page: Drawing, tone: str, left: float, top: float) -> None:
    """Put the symbol of a sentence's tone on the page, on its disc."""
    style = _BAND_STYLES[tone]
    disc = Box(left, top, _DISC_SIZE, _DISC_SIZE, _DISC_SIZE / 2, style.disc_color)
    symbol = TextSpan(style.symbol, "bold", style.symbol_color)
    page.boxes.append(disc)
    page.lines.append(TextLine(disc.x + disc.radius, disc.y + disc.radius, (symbol,), _SYMBOL, "middle"))


def _map(page: Drawing, cells: Cells) -> None:
    """Add a map, with its title above and its legend below."""
    page.height += 8
    add_paragraph(page, prose(cells.title, bold=True), _HEADING, most_lines=2)
    most_height = page.width * _MAP_HEIGHT // WIDTH
    frame = draw(cells, Viewport.fit(cells.sheet.bounds, page.width - 2 * MARGIN, most_height), page.ratio)
    place_frame(page, frame, MARGIN, page.height)
    page.height += frame.view.height
    add_legend(page, frame.legend)


def _all_maps(page: Drawing, title: str, maps: list[ArrayCells]) -> None:
    """Add several maps side by side, with one title above and one legend below."""
    page.height += 8
    add_paragraph(page, prose(title, bold=True), _HEADING, most_lines=2)
    panels = laid_out(maps, _ROOM, _ALL_MAPS_HEIGHT)
    frame = draw_panels(panels, _ROOM, height_of(panels), page.ratio)
    place_frame(page, frame, MARGIN, page.height)
    page.height += frame.view.height + 8
    add_legend(page, frame.legend)


def place_frame(page: Drawing, frame: Frame, left: int, top: int) -> None:
    """Put a map's pixels, texts and rings on the page, with its top left corner at this place."""
    page.bitmaps.append(Bitmap(left, top, frame.pixels))
    for texts in frame.texts:
        for x, y, text, color in texts.items:
            spans = (TextSpan(printable(text), "plain", INK if color == palette.PAGE_INK else color),)
            page.lines.append(TextLine(left + float(x), top + float(y), spans, texts.size, texts.align))
    for ring in frame.rings:
        for color, thickness in ((palette.css(palette.OUTLINE), 6), (ring.color, 3)):
            radius = RING_RADIUS + thickness / 2
            corner = left + ring.x - radius, top + ring.y - radius
            page.boxes.append(Box(*corner, 2 * radius, 2 * radius, radius, None, color, thickness))


def add_legend(page: Drawing, keys: tuple[LegendKey, ...]) -> None:
    """Add the keys in as many rows as they need, and under them the remarks, which have no swatch."""
    x, remarks = MARGIN, []
    for key in keys:
        label = key.label if key.on_paper is None else key.on_paper
        if key.is_remark:
            if label:
                remarks.append(label)
            continue
        pixels, spans = swatch(key, page.ratio), prose(label)
        swatch_width = pixels.shape[1] // page.ratio + _SWATCH_GAP
        width = swatch_width + math.ceil(length(spans, _LEGEND))
        if x > MARGIN and x + width > page.width - MARGIN:
            x, page.height = MARGIN, page.height + _LEGEND_ROW
        page.bitmaps.append(Bitmap(x, page.height, pixels))
        page.lines.append(TextLine(x + swatch_width, page.height + _SWATCH_MIDDLE, spans, _LEGEND))
        x += width + _KEY_GAP
    if x > MARGIN:
        page.height += _LEGEND_ROW
    if remarks:
        add_paragraph(page, prose(" ".join(remarks), MUTED), _SMALL)
