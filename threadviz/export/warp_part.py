"""One request of a warp, as a part of a picture. Its colours are those of widgets/static/warps.css on a white page."""

from dataclasses import dataclass
from typing import ClassVar

from threadviz.export.drawing import Box, Drawing, TextLine, length
from threadviz.export.parts import Part
from threadviz.export.placing import MARGIN, inner_width, place_arrow
from threadviz.export.spans import INK, MUTED, TextSpan
from threadviz.render import palette
from threadviz.render.frame import Arrow
from threadviz.render.legend import Legend
from threadviz.render.warp_picture import LANE_HEIGHT, LEFT, WIDTH, Label, Rectangle, WarpPicture, Wire

_ACCENT, _RULE, _WHITE = palette.css(palette.ACCENT), "#d9dce1", "#ffffff"
# By a rectangle's kind: the radius of its corners, its fill, and the colour and the width of its outline.
_BOXES: dict[str, tuple[float, str | None, str | None, float]] = {
    "on": (3, _ACCENT, None, 1),
    "idle": (3, _RULE, None, 1),
    "absent": (3, None, _RULE, 1),
    "used": (0, _ACCENT, _WHITE, 0.4),
    "sector": (0, None, INK, 1.2),
    "bank": (0, "#f4f5f7", _RULE, 1),
    "gap": (0, MUTED, None, 1),
}
_FONT, _SMALL_FONT = 11, 9
_MIDDLE = 4  # from a label's baseline up
_DIGIT_HEIGHT = 0.8  # of the font's size
_LOWEST = 0.3  # of the picture's own height
_AROUND = 5


@dataclass(frozen=True)
class WarpDiagram(Part):
    """The picture is squeezed into the page, but the labels keep their size. One that then has no room is left out."""

    stretches: ClassVar[bool] = True
    is_wide: ClassVar[bool] = True
    picture: WarpPicture

    def add_to(self, page: Drawing, height: int) -> Legend:
        across = (inner_width(page) - LEFT) / (WIDTH - LEFT)
        down = min(max((height - 2 * _AROUND - LANE_HEIGHT) / (self.picture.height - LANE_HEIGHT), _LOWEST), 1)
        top, small = page.height + _AROUND, _SMALL_FONT * page.map_zoom

        def at(x: float, y: float) -> tuple[float, float]:
            return MARGIN + min(x, LEFT) + max(x - LEFT, 0) * across, top + min(y, LANE_HEIGHT) + max(
                y - LANE_HEIGHT, 0
            ) * down

        taken: list[tuple[float, float, float]] = []  # each label's x, y and width
        for shape in self.picture.shapes:
            if isinstance(shape, Rectangle):
                (x, y), (right, bottom) = at(shape.x, shape.y), at(shape.x + shape.width, shape.y + shape.height)
                page.boxes.append(Box(x, y, round(right - x, 1), round(bottom - y, 1), *_BOXES[shape.kind]))
            elif isinstance(shape, Wire):
                place_arrow(page, Arrow(tuple(each for point in shape.points for each in at(*point)), _ACCENT, 1, 0))
            else:
                line = _line(shape, *at(shape.x, shape.y - _MIDDLE), small if shape.room else _FONT)
                width, high = length(line.spans, line.size), _DIGIT_HEIGHT * line.size
                fits = not shape.room or (width <= shape.room[0] * across and high <= shape.room[1] * down)
                x = line.x - width / 2 if line.align == "end" else line.x
                if fits and not any(abs(x - a) < (width + w) / 2 + 2 and abs(line.y - b) < _FONT for a, b, w in taken):
                    page.lines.append(line)
                    taken += [] if shape.room else [(x, line.y, width)]
        page.height = round(at(0, self.picture.height)[1]) + _AROUND
        return ()


def _line(label: Label, x: float, y: float, size: float) -> TextLine:
    spans = (TextSpan(label.text, color=_WHITE if label.kind == "on-text" else MUTED),)
    return TextLine(x, y, spans, size, "end" if label.kind == "axis" else "middle")
