"""How marked cells look, and the legend. Colour tells the severity, and a pattern the kind."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.model.finding import Severity
from threadviz.render import palette
from threadviz.render.palette import Pixels

Body = Literal["solid", "hollow", "over", "faded"]
Outline = Literal["solid", "dashed"]
Pattern = Literal[
    "rising", "falling", "crossed", "dots", "specks", "level", "upright", "checked", "squared", "dashes", "zigzag"
]

PATTERN_PERIOD = 8  # points, after which every pattern repeats
OUTLINE_WIDTH = 2  # points

_SWATCH_SIDE = 16  # points
_WIDEST_SWATCH = 3  # sides, for a key of many colours
# Whether a pattern has ink at a place, given in points.
_PATTERNS: dict[Pattern, Callable[[Any, Any], Any]] = {
    "rising": lambda x, y: (x + y) % 8 < 2,
    "falling": lambda x, y: (x - y) % 8 < 1,
    "crossed": lambda x, y: ((x + y) % 8 < 1) | ((x - y) % 8 < 1),
    "dots": lambda x, y: (y % 4 < 2) & ((x + y // 4 * 4) % 8 < 2),
    "specks": lambda x, y: (y % 4 < 1) & ((x + y // 4 * 4) % 8 < 1),
    "level": lambda x, y: y % 8 < 1.5,
    "upright": lambda x, y: x % 4 < 1,
    "checked": lambda x, y: (x // 4 + y // 4) % 2 < 1,
    "squared": lambda x, y: (x % 4 < 1) | (y % 4 < 1),
    "dashes": lambda x, y: (y % 4 < 1.5) & ((x + y // 4 * 4) % 8 < 5),
    "zigzag": lambda x, y: (y + abs(x % 8 - 4)) % 8 < 2,
}


@dataclass(frozen=True)
class FaultStyle:
    """One way of marking cells."""

    label: str
    severity: Severity
    pattern: Pattern
    body: Body
    """Filled with the severity's colour; washed with it, as where no data is; in its own colour; or paler."""
    remark: str = ""
    """What hovering over a marked cell adds."""
    color: int | None = None
    """What to fill the cells with, for a mark that is no fault and must stand out all the same."""

    @property
    def is_fault(self) -> bool:
        return self.severity != "note"

    def fill(self, colors: Pixels) -> Pixels:
        """What becomes of the colours of the cells that it marks."""
        if self.color is not None:
            return np.full_like(colors, self.color)
        if self.body in ("solid", "hollow"):
            return np.full_like(colors, (palette.STRONG if self.body == "solid" else palette.WASH)[self.severity])
        return palette.faded(colors) if self.body == "faded" else colors

    @property
    def ink(self) -> int:
        """The colour of the pattern's strokes."""
        if self.body == "over" and not self.is_fault:
            return palette.OUTLINE
        return (palette.TINT if self.body == "solid" else palette.STRONG)[self.severity]

    @property
    def line(self) -> int:
        """The colour of the lines around and in a marked cell's window."""
        return palette.STRONG[self.severity] if self.body == "solid" else self.ink


class Line(NamedTuple):
    color: int
    width: int
    """In points."""


@dataclass(frozen=True)
class LegendKey:
    """An entry of the legend: colours side by side, a fault style, or with neither, a remark."""

    label: str
    colors: tuple[int, ...] = ()
    style: FaultStyle | None = None
    outline: Outline | None = None
    """Drawn around its one colour."""
    line: Line | None = None
    """Drawn across its one colour."""
    on_paper: str | None = None
    """The label for a picture that cannot be zoomed, where `label` speaks of zooming. An empty one is left out."""
    series: str = ""
    """What to call this key together with its like, such as "blocks", where there is room for only one entry."""
    optional: bool = False
    """Whether it is a remark without which the map does not mislead."""

    @property
    def is_remark(self) -> bool:
        return not (self.colors or self.style)


@lru_cache(maxsize=16)
def stencil(pattern: Pattern, height: int, width: int, ratio: int) -> NDArray[np.bool_]:
    """Where a pattern has ink, on a picture with `ratio` pixels to the point."""
    y, x = np.indices((PATTERN_PERIOD * ratio, PATTERN_PERIOD * ratio)) / ratio
    tile = _PATTERNS[pattern](x, y)
    return np.tile(tile, (height // len(tile) + 1, width // len(tile) + 1))[:height, :width]


def swatch_width(key: LegendKey) -> int:
    """How many points wide the little picture of a legend entry is."""
    return _SWATCH_SIDE * min(_WIDEST_SWATCH, max(len(key.colors), 1))


def swatch(key: LegendKey, ratio: int = 2) -> Pixels:
    """The little picture of a legend entry that is no remark, with `ratio` pixels to the point."""
    side = _SWATCH_SIDE * ratio
    if key.line:
        start = (_SWATCH_SIDE - key.line.width) // 2 * ratio
        pixels, across = np.full((side, side), key.colors[0], np.uint8), slice(start, start + key.line.width * ratio)
        pixels[across] = pixels[:, across] = key.line.color
        return pixels
    if key.outline:
        inset = OUTLINE_WIDTH * ratio
        line = np.ones((side, side), np.bool_)
        line[inset:-inset, inset:-inset] = False
        if key.outline == "dashed":
            line &= stencil("checked", side, side, ratio)
        return np.where(line, palette.ACCENT, key.colors[0]).astype(np.uint8)
    if key.style is None:
        width = swatch_width(key) * ratio
        return np.tile(np.array(key.colors, np.uint8)[np.arange(width) * len(key.colors) // width], (side, 1))
    fill = key.style.fill(np.array([palette.CATEGORIES[0]], np.uint8))
    return np.where(stencil(key.style.pattern, side, side, ratio), key.style.ink, fill).astype(np.uint8)
