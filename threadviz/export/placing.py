"""Puts text, sentences, maps and legends on a page. `add_` functions add at its foot, and `place_` ones at a place."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from threadviz.analysis.wording.report import printable
from threadviz.export.drawing import Bitmap, Box, Drawing, Stroke, TextLine, length, wrapped
from threadviz.export.spans import INK, MUTED, TextSpan, prose
from threadviz.export.stories import without_directions
from threadviz.export.subject import Sentence
from threadviz.render import palette
from threadviz.render.fault_painting import RING_RADIUS
from threadviz.render.fault_styles import LegendKey, swatch
from threadviz.render.frame import Arrow, Frame

MARGIN = 16
TITLE, HEADING, BODY, SMALL = 16, 13, 12.5, 11.5  # font sizes

_LEGEND, _SYMBOL = 12, 11  # likewise
_LEADING = 1.45  # from one line to the next, in font sizes

# A band is the tinted box around one sentence, with a symbol on a disc at its left.
BAND_INDENT, BAND_GAP = 35, 4
_BAND_PADDING, _BAND_RADIUS = 5, 6
_DISC_LEFT, _DISC_TOP, _DISC_SIZE = 9, 6, 17

_LEGEND_ROW, _LEGEND_LINE, _SWATCH_MIDDLE, _SWATCH_GAP, _KEY_GAP = 22, 15, 8, 6, 16

# Arrows look as widgets/static/ink.js draws them.
_ARROW_OPACITY, _HEAD_SPREAD, _DASH, _DASH_PERIOD = 0.72, 0.42, 4, 7
_CURVE_POINTS = 33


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
TINTS = {tone: style.band_color for tone, style in _BAND_STYLES.items()}
"""The pale colour behind a text of each tone."""


def inner_width(page: Drawing) -> int:
    return page.width - 2 * MARGIN


def line_height(size: float) -> int:
    return math.ceil(size * _LEADING)


def add_paragraph(
    page: Drawing, spans: tuple[TextSpan, ...], size: float, indent: int = 0, most_lines: int = 8
) -> None:
    """Add some text. An indented paragraph keeps a little room on the right too."""
    step = line_height(size)
    for line in wrapped(spans, size, inner_width(page) - indent * 4 / 3, most_lines):
        page.lines.append(TextLine(MARGIN + indent, page.height + step / 2, line, size))
        page.height += step


def add_band(page: Drawing, sentence: Sentence) -> None:
    """Add a sentence in its band. Any lines of the message after the first are quoted source."""
    top = page.height
    page.height += _BAND_PADDING
    first, _, quoted = sentence.message.partition("\n")
    hint = prose(f" {sentence.hint}", MUTED) if sentence.hint else ()
    add_paragraph(page, (*prose(first), *hint), BODY, indent=BAND_INDENT)
    if quoted:
        add_paragraph(page, (TextSpan(printable(quoted).expandtabs(4), "code"),), SMALL, indent=BAND_INDENT)
    page.height += _BAND_PADDING
    page.boxes.append(Box(MARGIN, top, inner_width(page), page.height - top, _BAND_RADIUS, TINTS[sentence.tone]))
    place_symbol(page, sentence.tone, MARGIN + _DISC_LEFT, top + _DISC_TOP)
    page.height += BAND_GAP


def place_symbol(page: Drawing, tone: str, left: float, top: float) -> None:
    """Put the symbol of a sentence's tone on the page, on its disc."""
    style = _BAND_STYLES[tone]
    disc = Box(left, top, _DISC_SIZE, _DISC_SIZE, _DISC_SIZE / 2, style.disc_color)
    symbol = TextSpan(style.symbol, "bold", style.symbol_color)
    page.boxes.append(disc)
    page.lines.append(TextLine(disc.x + disc.radius, disc.y + disc.radius, (symbol,), _SYMBOL, "middle"))


def place_frame(page: Drawing, frame: Frame, left: int, top: int) -> None:
    """Put a map's pixels, arrows, texts and rings on the page, with its top left corner at this place.

    A frame with more pixels to the point than the page comes out larger by that much.
    """
    zoom = frame.pixels.shape[1] / frame.view.width / page.ratio
    page.bitmaps.append(Bitmap(left, top, frame.pixels))
    for arrow in frame.arrows:
        points = np.reshape(arrow.points, (4, 2)) * zoom + (left, top)
        place_arrow(page, arrow._replace(points=tuple(points.flat), width=arrow.width * zoom, head=arrow.head * zoom))
    for texts in frame.texts:
        size = round(texts.size * zoom, 2)
        for x, y, text, color in texts.items:
            spans = (TextSpan(printable(text), "plain", INK if color == palette.PAGE_INK else color),)
            page.lines.append(TextLine(left + float(x) * zoom, top + float(y) * zoom, spans, size, texts.align))
    for ring in frame.rings:
        for color, thickness in ((palette.css(palette.OUTLINE), 6), (ring.color, 3)):
            radius = RING_RADIUS * zoom + thickness / 2
            corner = left + ring.x * zoom - radius, top + ring.y * zoom - radius
            page.boxes.append(Box(*corner, 2 * radius, 2 * radius, radius, None, color, thickness))


def place_arrow(page: Drawing, arrow: Arrow) -> None:
    """Put a curve on the page, with its head if it has one. Its points are the page's."""
    start, first, second, end = (complex(x, y) for x, y in zip(arrow.points[::2], arrow.points[1::2], strict=True))
    back = -arrow.head * np.exp(1j * np.angle(end - second))
    t, neck = np.linspace(0, 1, _CURVE_POINTS), end + back * math.cos(_HEAD_SPREAD)
    curve = (1 - t) ** 3 * start + 3 * (1 - t) * t * ((1 - t) * first + t * second) + t**3 * neck
    pieces = [curve]
    if arrow.is_dashed:
        way = np.r_[0, np.abs(np.diff(curve)).cumsum()]
        pieces = [np.interp([at, at + _DASH], way, curve) for at in np.arange(0, way[-1], _DASH_PERIOD)]
    color = INK if arrow.color == palette.PAGE_INK else arrow.color
    page.strokes += [Stroke(_places(piece), color, arrow.width, _ARROW_OPACITY) for piece in pieces]
    if arrow.head:
        corners = end, *(end + back * np.exp(1j * turn) for turn in (_HEAD_SPREAD, -_HEAD_SPREAD))
        page.strokes.append(Stroke(_places(corners), color, 0, _ARROW_OPACITY))


def _places(points: Iterable[complex]) -> tuple[tuple[float, float], ...]:
    return tuple((float(point.real), float(point.imag)) for point in points)


def add_legend(page: Drawing, keys: Iterable[LegendKey]) -> None:
    """Add the keys in as many rows as they need, and under them the remarks, which have no swatch."""
    x, foot, remarks = MARGIN, page.height, []
    for key in keys:
        label = key.label if key.on_paper is None else key.on_paper
        if key.is_remark:
            remarks.append(without_directions(label))
            continue
        pixels, spans = swatch(key, page.ratio), prose(label)
        swatch_width = pixels.shape[1] // page.ratio + _SWATCH_GAP
        width = swatch_width + math.ceil(length(spans, _LEGEND))
        if x > MARGIN and x + width > page.width - MARGIN:
            x, page.height = MARGIN, foot
        page.bitmaps.append(Bitmap(x, page.height, pixels))
        for row, line in enumerate(wrapped(spans, _LEGEND, inner_width(page) - swatch_width, most_lines=4)):
            top = page.height + row * _LEGEND_LINE
            page.lines.append(TextLine(x + swatch_width, top + _SWATCH_MIDDLE, line, _LEGEND))
            foot = max(foot, top + _LEGEND_ROW)
        x += width + _KEY_GAP
    page.height = foot
    if any(remarks):
        add_paragraph(page, prose(" ".join(filter(None, remarks)), MUTED), SMALL)
