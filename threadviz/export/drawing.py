"""Shapes and lines of text on a white page, and the two ways to write them out. Lengths are in points (CSS pixels)."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from threadviz.analysis.wording.report import printable
from threadviz.export import templates
from threadviz.render import palette
from threadviz.render.palette import Pixels

INK, MUTED = "#1f2430", "#5d6472"

Face = Literal["plain", "bold", "code", "bold-code"]

_FONT_FILES = {"plain": "Sans", "bold": "Sans-Bold", "code": "SansMono", "bold-code": "SansMono-Bold"}
_MEASURING_SIZE = 200
_BASELINE = 0.36  # of the font size, below the middle of a line


class TextSpan(NamedTuple):
    text: str
    face: Face = "plain"
    color: str = INK


class TextLine(NamedTuple):
    """`y` is the middle of the line."""

    x: float
    y: float
    runs: tuple[TextSpan, ...]
    size: float
    align: Literal["start", "middle", "end"] = "start"


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    radius: float
    fill: str | None
    stroke: str | None = None
    thickness: float = 1


class Bitmap(NamedTuple):
    x: int
    y: int
    pixels: Pixels


@dataclass
class Drawing:
    """Bitmaps, with `ratio` pixels to the point, lie under boxes, and those under text."""

    width: int
    ratio: int
    title: str = ""
    description: str = ""
    height: int = 0
    bitmaps: list[Bitmap] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    lines: list[TextLine] = field(default_factory=list)


@cache
def _font(face: Face, size: float) -> ImageFont.FreeTypeFont:
    from matplotlib import get_data_path  # it brings the one typeface that is the same on every system

    path = Path(get_data_path(), "fonts", "ttf", f"DejaVu{_FONT_FILES[face]}.ttf")
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def length(runs: tuple[TextSpan, ...], size: float) -> float:
    return sum(_font(run.face, _MEASURING_SIZE).getlength(run.text) for run in runs) * size / _MEASURING_SIZE


def prose(text: str, color: str = INK, *, bold: bool = False) -> tuple[TextSpan, ...]:
    """Text in which code is in backticks."""
    faces: tuple[Face, Face] = ("bold", "bold-code") if bold else ("plain", "code")
    parts = re.split("`([^`]*)`", printable(text).expandtabs(4))
    return tuple(TextSpan(part, faces[at % 2], color) for at, part in enumerate(parts) if part)


def wrapped(runs: tuple[TextSpan, ...], size: float, width: float, most_lines: int) -> list[tuple[TextSpan, ...]]:
    """Break at spaces, and within a word that is wider than a line. An ellipsis stands for the lines left out."""
    longest = max(1, int(width / size))
    lines: list[list[TextSpan]] = [[]]
    used, start = 0.0, 0  # `start` is where the last word begins: one may be several runs, as code and its comma
    for run in runs:
        for piece in re.findall(rf"\n|[^\S\n]{{1,{longest}}}|\S{{1,{longest}}}", run.text):
            line, part = lines[-1], run._replace(text=piece)
            if piece == "\n":
                lines.append([])
                used, start = 0, 0
            elif piece.isspace() or used + length((part,), size) <= width:
                line.append(part)
                used, start = used + length((part,), size), len(line) if piece.isspace() else start
            else:
                moved = line[start:] if start and length((*line[start:], part), size) <= width else []
                del line[len(line) - len(moved) :]
                lines.append([*moved, part])
                used, start = length(tuple(lines[-1]), size), 0
            if len(lines) > most_lines:
                lines[-2].append(run._replace(text="\N{HORIZONTAL ELLIPSIS}"))
                return [_joined(line) for line in lines[:-1]]
    return [_joined(line) for line in lines]


def _joined(pieces: list[TextSpan]) -> tuple[TextSpan, ...]:
    runs: list[TextSpan] = []
    for piece in pieces:
        if runs and runs[-1][1:] == piece[1:]:
            piece = piece._replace(text=runs.pop().text + piece.text)
        runs.append(piece)
    return tuple(runs)


def to_png(drawing: Drawing, *, small: bool = False) -> bytes:
    """A `small` one keeps only its commonest colours, and gives the nearest of them to the edges of letters."""
    ratio = drawing.ratio
    image = Image.new("RGB", (drawing.width * ratio, drawing.height * ratio), "white")
    for bitmap in drawing.bitmaps:
        colored = palette.to_image(bitmap.pixels).convert("RGBA")
        image.paste(colored, (bitmap.x * ratio, bitmap.y * ratio), colored)
    pen = ImageDraw.Draw(image, "RGBA")
    for box in drawing.boxes:
        corners = [round(edge * ratio) for edge in (box.x, box.y, box.x + box.width, box.y + box.height)]
        pen.rounded_rectangle(corners, box.radius * ratio, box.fill, box.stroke, round(box.thickness * ratio))
    for line in drawing.lines:
        fonts = [_font(run.face, line.size * ratio) for run in line.runs]
        widths = [font.getlength(run.text) for font, run in zip(fonts, line.runs, strict=True)]
        x = line.x * ratio - sum(widths) * {"start": 0, "middle": 0.5, "end": 1}[line.align]
        for run, font, width in zip(line.runs, fonts, widths, strict=True):
            pen.text((round(x), round((line.y + _BASELINE * line.size) * ratio)), run.text, run.color, font, "ls")
            x += width
    if small:
        image = _indexed(image)
    notes, file = PngImagePlugin.PngInfo(), BytesIO()
    notes.add_text("Title", printable(drawing.title))
    notes.add_text("Description", printable(drawing.description))
    image.save(file, "png", dpi=(96 * ratio, 96 * ratio), pnginfo=notes)
    return file.getvalue()


def _indexed(image: Image.Image) -> Image.Image:
    counted = sorted(image.getcolors(image.width * image.height) or [], reverse=True)[:256]
    colors = np.array([color for _, color in counted], np.uint8)
    # Pillow matches on six bits a channel, and would take a near-white for white. So such colours count as one.
    coarse, first = np.unique(colors & 0xFC, axis=0, return_index=True)
    table = Image.new("P", (1, 1))
    table.putpalette(coarse.tobytes())
    indexed = image.quantize(palette=table, dither=Image.Dither.NONE)
    indexed.putpalette(colors[first].tobytes())
    return indexed


def to_svg(drawing: Drawing) -> bytes:
    encoded = [b64encode(palette.to_png(bitmap.pixels)).decode() for bitmap in drawing.bitmaps]
    return templates.render("picture.svg", drawing=drawing, encoded=encoded, baseline=_BASELINE).encode()
