"""Shapes and lines of text on a white page, and how to paint them as a PNG. Lengths are in points (CSS pixels)."""

import math
import re
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont, PngImagePlugin

from threadviz.analysis.wording.report import printable
from threadviz.export.spans import Face, TextSpan
from threadviz.render import images
from threadviz.render.palette import Pixels

BASELINE = 0.36  # of the font size, below the middle of a line

_FONT_FILES = {"plain": "Sans", "bold": "Sans-Bold", "code": "SansMono", "bold-code": "SansMono-Bold"}
_MEASURING_SIZE = 200  # so large that rounding to pixels does not show in a length
_POINTS_PER_INCH = 96
_PALETTE_SIZE = 256  # the most colours that an indexed PNG can have
_SIX_BITS = 0xFC


class TextLine(NamedTuple):
    """One line of text. `y` is its middle, and `align` says which of its points is at `x`."""

    x: float
    y: float
    spans: tuple[TextSpan, ...]
    size: float
    align: Literal["start", "middle", "end"] = "start"


class Box(NamedTuple):
    """A rectangle with corners rounded to `radius`. `x` and `y` are its top left."""

    x: float
    y: float
    width: float
    height: float
    radius: float
    fill: str | None
    stroke: str | None = None
    thickness: float = 1


class Stroke(NamedTuple):
    """A line through some points. With a `width` of 0, it is the shape between them, filled."""

    points: tuple[tuple[float, float], ...]
    color: str
    width: float
    opacity: float = 1


class Bitmap(NamedTuple):
    """A picture whose top left is at `x` and `y`."""

    x: int
    y: int
    pixels: Pixels


@dataclass
class Drawing:
    """A page. Its bitmaps, which have `ratio` pixels to the point, lie under its strokes, boxes and text."""

    width: int
    ratio: int
    title: str = ""
    description: str = ""
    height: int = 0
    map_zoom: float = 1
    """How many times its own size a map is drawn."""
    points_per_inch: float = _POINTS_PER_INCH
    bitmaps: list[Bitmap] = field(default_factory=list)
    strokes: list[Stroke] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    lines: list[TextLine] = field(default_factory=list)

    @property
    def map_ratio(self) -> int:
        """The pixels to one of a map's own points."""
        return round(self.ratio * self.map_zoom)

    @property
    def css_size(self) -> tuple[int, int]:
        """The width and the height at which a browser is to show it."""
        zoom = _POINTS_PER_INCH / self.points_per_inch
        return round(self.width * zoom), round(self.height * zoom)

    def blank(self) -> "Drawing":
        """An empty page of the same kind, with no height yet."""
        return replace(self, height=0, bitmaps=[], strokes=[], boxes=[], lines=[])

    def paste(self, other: "Drawing", left: int, top: int) -> None:
        """Put all that is on another page on this one, which grows down to hold it."""
        self.bitmaps += [each._replace(x=each.x + left, y=each.y + top) for each in other.bitmaps]
        self.strokes += [
            each._replace(points=tuple((x + left, y + top) for x, y in each.points)) for each in other.strokes
        ]
        self.boxes += [each._replace(x=each.x + left, y=each.y + top) for each in other.boxes]
        self.lines += [each._replace(x=each.x + left, y=each.y + top) for each in other.lines]
        self.height = max(self.height, top + other.height)

    def painted_areas(self) -> list[int]:
        """For each bitmap, how many of its pixels are not clear. A layout that gives its maps more is the better."""
        return [
            int(np.count_nonzero(pixels)) if pixels.ndim == 2 else math.prod(pixels.shape[:2])
            for *_, pixels in self.bitmaps
        ]


@cache
def _font_folder() -> Path:
    """Where Matplotlib keeps DejaVu, the one typeface that is the same on every system.

    Importing Matplotlib takes longer than drawing a picture, so it is asked only if its data is not beside its code.
    """
    package = find_spec("matplotlib")
    if package and package.origin and (folder := Path(package.origin).parent / "mpl-data/fonts/ttf").is_dir():
        return folder
    from matplotlib import get_data_path

    return Path(get_data_path(), "fonts/ttf")


@cache
def _font(face: Face, size: float) -> ImageFont.FreeTypeFont:
    path = _font_folder() / f"DejaVu{_FONT_FILES[face]}.ttf"
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def length(spans: tuple[TextSpan, ...], size: float) -> float:
    """How wide some text is, at a font size."""
    return sum(_font(span.face, _MEASURING_SIZE).getlength(span.text) for span in spans) * size / _MEASURING_SIZE


def wrapped(spans: tuple[TextSpan, ...], size: float, width: float, most_lines: int) -> list[tuple[TextSpan, ...]]:
    """Some text as lines of at most `width`, broken at spaces and within a word that is wider than a line.

    An ellipsis stands for any lines after `most_lines`.
    """
    longest = max(1, int(width / size))  # characters that are sure to fit
    lines: list[list[TextSpan]] = [[]]
    used, word_start = 0.0, 0  # a word may be several pieces, as some code and its comma are
    for span in spans:
        for text in re.findall(rf"\n|[^\S\n]{{1,{longest}}}|\S{{1,{longest}}}", span.text):
            line, piece = lines[-1], span._replace(text=text)
            if text == "\n":
                lines.append([])
                used, word_start = 0, 0
            elif text.isspace() or used + length((piece,), size) <= width:
                line.append(piece)
                used += length((piece,), size)
                if text.isspace():
                    word_start = len(line)
            else:
                word = line[word_start:]
                moved = word if word_start and length((*word, piece), size) <= width else []
                del line[len(line) - len(moved) :]
                lines.append([*moved, piece])
                used, word_start = length(tuple(lines[-1]), size), 0
            if len(lines) > most_lines:
                lines[-2].append(span._replace(text="\N{HORIZONTAL ELLIPSIS}"))
                return [_joined(line) for line in lines[:-1]]
    return [_joined(line) for line in lines]


def _joined(pieces: list[TextSpan]) -> tuple[TextSpan, ...]:
    """The same text, with neighbours of one face and colour as one span."""
    spans: list[TextSpan] = []
    for piece in pieces:
        if spans and (spans[-1].face, spans[-1].color) == (piece.face, piece.color):
            piece = piece._replace(text=spans.pop().text + piece.text)
        spans.append(piece)
    return tuple(spans)


def to_png(drawing: Drawing, *, small: bool = False) -> bytes:
    """A drawing as a PNG file. A `small` one has only its commonest colours, even at the edges of letters."""
    ratio = drawing.ratio
    image = Image.new("RGB", (drawing.width * ratio, drawing.height * ratio), "white")
    for bitmap in drawing.bitmaps:
        colored = images.to_image(bitmap.pixels).convert("RGBA")
        image.paste(colored, (bitmap.x * ratio, bitmap.y * ratio), colored)
    pen = ImageDraw.Draw(image, "RGBA")
    for stroke in drawing.strokes:
        points = [(x * ratio, y * ratio) for x, y in stroke.points]
        color = (*ImageColor.getrgb(stroke.color)[:3], round(stroke.opacity * 255))
        if stroke.width:
            pen.line(points, color, max(round(stroke.width * ratio), 1))
        else:
            pen.polygon(points, color)
    for box in drawing.boxes:
        corners = [round(edge * ratio) for edge in (box.x, box.y, box.x + box.width, box.y + box.height)]
        pen.rounded_rectangle(corners, box.radius * ratio, box.fill, box.stroke, round(box.thickness * ratio))
    for line in drawing.lines:
        fonts = [_font(span.face, line.size * ratio) for span in line.spans]
        widths = [font.getlength(span.text) for font, span in zip(fonts, line.spans, strict=True)]
        x = line.x * ratio - sum(widths) * {"start": 0, "middle": 0.5, "end": 1}[line.align]
        for span, font, width in zip(line.spans, fonts, widths, strict=True):
            pen.text((round(x), round((line.y + BASELINE * line.size) * ratio)), span.text, span.color, font, "ls")
            x += width
    if small:
        image = _indexed(image)
    notes, file = PngImagePlugin.PngInfo(), BytesIO()
    notes.add_text("Title", printable(drawing.title))
    notes.add_text("Description", printable(drawing.description))
    image.save(file, "png", dpi=(drawing.points_per_inch * ratio,) * 2, pnginfo=notes)
    return file.getvalue()


def _indexed(image: Image.Image) -> Image.Image:
    """An image with a palette of its commonest colours, and the nearest of those for each other colour."""
    counted = sorted(image.getcolors(image.width * image.height) or [], reverse=True)[:_PALETTE_SIZE]
    colors = np.array([color for _, color in counted], np.uint8)
    # Pillow matches on six bits a channel, and would take a near-white for white. So such colours count as one.
    coarse, first = np.unique(colors & _SIX_BITS, axis=0, return_index=True)
    table = Image.new("P", (1, 1))
    table.putpalette(coarse.tobytes())
    indexed = image.quantize(palette=table, dither=Image.Dither.NONE)
    indexed.putpalette(colors[first].tobytes())
    return indexed
