"""Lays out a still picture of a run: its launch, its verdict, a map with axes, and the legend."""

import math

from threadviz.analysis.wording.report import printable
from threadviz.analysis.wording.words import counted
from threadviz.export.drawing import MUTED, Bitmap, Box, Drawing, TextLine, TextSpan, length, prose, wrapped
from threadviz.export.subject import ExportedRun, Look, Sentence, launch_code, launch_sum, sentences
from threadviz.render import palette
from threadviz.render.cells import Cells
from threadviz.render.fault_styles import LegendKey, swatch
from threadviz.render.frame import RING_RADIUS, draw
from threadviz.render.viewport import Viewport

WIDTH = 720

_MARGIN = 16
_ROOM = WIDTH - 2 * _MARGIN
_MOST_SENTENCES = 4
_LEADING = 1.45
# The symbol, its colour, that of the disc under it, and that of the band.
_TONES = {
    "error": ("\N{MULTIPLICATION X}", "#ffffff", palette.css(palette.STRONG["error"]), "#fbe8e9"),
    "warning": ("!", "#2b1a00", palette.css(palette.STRONG["warning"]), "#fef4e7"),
    "note": ("i", "#ffffff", palette.css(palette.STRONG["note"]), "#f2f2f4"),
    "ok": ("\N{CHECK MARK}", "#ffffff", "#23965a", "#e7f3ed"),
}


def picture(outcome: ExportedRun, look: Look, name: str | None, ratio: int) -> Drawing:
    """`name` is a title to go above the launch, and `ratio` the pixels to a point."""
    result, said = outcome.result, sentences(outcome)
    code = launch_code(result.kernel.name, result.kernel.language, result.launch) if result else ""
    page = Drawing(WIDTH, ratio, name or code, said[0].message, height=_MARGIN - 4)
    if name:
        _paragraph(page, prose(name, bold=True), 16, most_lines=2)
        page.height += 3
    if outcome.story:
        _paragraph(page, prose(outcome.story), 12.5)
        page.height += 6
    if result:
        facts = [f"{size} = {value}" for size, value in outcome.sizes.items()]
        summary = "; ".join(filter(None, [launch_sum(result.launch), ", ".join(facts)]))
        heading = TextSpan(printable(code), "code" if name else "bold-code"), *prose(f"    {summary}", MUTED)
        fits = length(heading, 13) <= _ROOM
        for runs in [heading] if fits else [heading[:1], prose(summary, MUTED)]:
            _paragraph(page, runs, 13, most_lines=2)
        page.height += 7
    for at, sentence in enumerate(said[:_MOST_SENTENCES]):
        _band(page, sentence if at == 0 else sentence._replace(hint=""))
    if len(said) > _MOST_SENTENCES:
        _paragraph(page, prose(f"And {counted(len(said) - _MOST_SENTENCES, 'more finding')}.", MUTED), 11.5)
    if result and (cells := look.cells(result)):
        _map(page, cells)
    page.height += _MARGIN - 4
    return page


def map_picture(cells: Cells, width: int, ratio: int) -> Drawing:
    """Any map on its own, with its title and legend."""
    page = Drawing(width, ratio, cells.title.replace("`", ""))
    _map(page, cells)
    page.height += _MARGIN - 4
    return page


def _paragraph(page: Drawing, runs: tuple[TextSpan, ...], size: float, indent: int = 0, most_lines: int = 8) -> None:
    step = math.ceil(size * _LEADING)
    for line in wrapped(runs, size, page.width - 2 * _MARGIN - indent * 4 / 3, most_lines):
        page.lines.append(TextLine(_MARGIN + indent, page.height + step / 2, line, size))
        page.height += step


def _band(page: Drawing, sentence: Sentence) -> None:
    symbol, ink, strong, wash = _TONES[sentence.tone]
    top = page.height
    page.height += 5
    first, _, quoted = sentence.message.partition("\n")
    _paragraph(page, (*prose(first), *prose(sentence.hint and f" {sentence.hint}", MUTED)), 12.5, indent=35)
    if quoted:
        _paragraph(page, (TextSpan(printable(quoted).expandtabs(4), "code"),), 11.5, indent=35)
    page.height += 5
    page.boxes += [Box(_MARGIN, top, _ROOM, page.height - top, 6, wash), Box(_MARGIN + 9, top + 6, 17, 17, 8.5, strong)]
    page.lines.append(TextLine(_MARGIN + 17.5, top + 14.5, (TextSpan(symbol, "bold", ink),), 11, "middle"))
    page.height += 4


def _map(page: Drawing, cells: Cells) -> None:
    page.height += 8
    _paragraph(page, prose(cells.title, bold=True), 13, most_lines=2)
    frame = draw(cells, Viewport.fit(cells.sheet.bounds, page.width - 2 * _MARGIN, page.width * 13 // 18), page.ratio)
    top = page.height
    page.bitmaps.append(Bitmap(_MARGIN, top, frame.pixels))
    for texts in frame.texts:
        for x, y, text, color in texts.items:
            runs = (TextSpan(printable(text), "plain", color),)
            page.lines.append(TextLine(_MARGIN + float(x), top + float(y), runs, texts.size, texts.align))
    for ring in frame.rings:
        for color, thickness in ((palette.css(palette.OUTLINE), 6), (ring.color, 3)):
            radius = RING_RADIUS + thickness / 2
            corner = _MARGIN + ring.x - radius, top + ring.y - radius
            page.boxes.append(Box(*corner, 2 * radius, 2 * radius, radius, None, color, thickness))
    page.height += frame.view.height
    _legend(page, frame.legend)


def _legend(page: Drawing, keys: tuple[LegendKey, ...]) -> None:
    x, remarks = _MARGIN, []
    for key in keys:
        label = key.label.partition(" (zoom in")[0]  # paper does not zoom
        if not (key.colors or key.sign):
            remarks += [] if label.startswith("Zoom in") else [label]
            continue
        pixels, runs = swatch(key, page.ratio), prose(label)
        swatch_width = pixels.shape[1] // page.ratio + 6
        width = swatch_width + math.ceil(length(runs, 12))
        if x > _MARGIN and x + width > page.width - _MARGIN:
            x, page.height = _MARGIN, page.height + 22
        page.bitmaps.append(Bitmap(x, page.height, pixels))
        page.lines.append(TextLine(x + swatch_width, page.height + 8, runs, 12))
        x += width + 16
    page.height += 22 * (x > _MARGIN)
    if remarks:
        _paragraph(page, prose(" ".join(remarks), MUTED), 11.5)
