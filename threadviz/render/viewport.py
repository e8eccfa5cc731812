"""Which part of a sheet is in view, and how large. Lengths on the page are in points (CSS pixels)."""

import math
from dataclasses import dataclass, replace

from threadviz.render.sheet import Bounds

# Kept free of cells, for the axes and the captions.
LEFT, TOP, RIGHT, BOTTOM = 58, 36, 10, 20

SMALL_CELL = 3  # smaller cells are hard to see and to aim at, so their faults are ringed
TINY_CELL = 2  # in smaller cells, faults also spread to the neighbours

_FITTED_CELL, _FITTED_LONE_CELL = 60, 120  # the largest in a picture of the whole sheet
_LARGEST_CELL = 160
_EVEN_CELL = 8  # from here on a cell is whole points wide, because a point's difference would show
_LOWEST_LABELLED_CELL, _LABELLED_CELL = 11, 38  # the height and the width that a label needs
_THINNEST_WIDENED, _WORTH_WIDENING = 6, _LABELLED_CELL - 10
_ROOMY_ROW = 36  # high enough for three IDs, one above another
_THINNEST_SHEET = 16
_LOWEST_AREA = 64
_MOST_STRETCH = 3  # of a cell's width to its height
_KEPT_IN_SIGHT = 24  # of the sheet, however far it is dragged


@dataclass(frozen=True)
class Viewport:
    """A picture of `width` by `height` points, and where the sheet lies in it."""

    left: float
    top: float
    """The place on the sheet, in cells, of the picture's top left corner."""
    scale_x: float
    scale_y: float
    """Points to a cell."""
    width: int
    height: int

    @classmethod
    def fit(cls, bounds: Bounds, width: int, max_height: int) -> "Viewport":
        """All of `bounds`, in a picture that is no higher than it needs to be."""
        room_x, room_y = max(width - LEFT - RIGHT, 1), max(max_height - TOP - BOTTOM, 1)
        largest = _FITTED_LONE_CELL if bounds.width == bounds.height == 1 else _FITTED_CELL
        scale = min(room_x / bounds.width, room_y / bounds.height, largest)
        if scale >= _EVEN_CELL:
            scale = float(int(scale))
        scale_x = max(scale, _THINNEST_SHEET / bounds.width)
        scale_y = max(scale, _THINNEST_SHEET / bounds.height)
        if _THINNEST_WIDENED <= scale < _WORTH_WIDENING and room_x >= _LABELLED_CELL * bounds.width:
            scale_x = min(_LABELLED_CELL, int(_MOST_STRETCH * scale))  # a tall, narrow array has room to spare
        if _LOWEST_LABELLED_CELL <= scale < _ROOMY_ROW and bounds.height == 1:
            scale_y = min(_ROOMY_ROW, _MOST_STRETCH * scale, room_y)  # a single row has room for its cells' writers
        height = min(max_height, max(round(bounds.height * scale_y), _LOWEST_AREA) + TOP + BOTTOM)
        view = cls(0, 0, scale_x, scale_y, width, height)
        return view.centered(bounds.left + bounds.width / 2, bounds.top + bounds.height / 2)

    @property
    def scale(self) -> float:
        return min(self.scale_x, self.scale_y)

    @property
    def center(self) -> tuple[float, float]:
        """The place on the sheet in the middle of the area that shows cells."""
        return self.to_sheet(*self._middle)

    @property
    def _middle(self) -> tuple[float, float]:
        return (self.width + LEFT - RIGHT) / 2, (self.height + TOP - BOTTOM) / 2

    def to_sheet(self, x: float, y: float) -> tuple[float, float]:
        return self.left + x / self.scale_x, self.top + y / self.scale_y

    def to_page(self, x: float, y: float) -> tuple[float, float]:
        return (x - self.left) * self.scale_x, (y - self.top) * self.scale_y

    def covers(self, x: float, y: float) -> bool:
        """Whether a place on the page is in the area that shows cells."""
        return LEFT <= x < self.width - RIGHT and TOP <= y < self.height - BOTTOM

    def shows(self, x: int, y: int) -> bool:
        """Whether the middle of a cell is in view."""
        return self.covers(*self.to_page(x + 0.5, y + 0.5))

    def cells_in_view(self, bounds: Bounds) -> Bounds:
        """The part of `bounds` that is in view, if only in part."""
        (left, top), (right, bottom) = self.to_sheet(LEFT, TOP), self.to_sheet(self.width - RIGHT, self.height - BOTTOM)
        x, y = max(math.floor(left), bounds.left), max(math.floor(top), bounds.top)
        width, height = min(math.ceil(right), bounds.right) - x, min(math.ceil(bottom), bounds.bottom) - y
        return Bounds(x, y, max(width, 1), max(height, 1))

    def centered(self, x: float, y: float) -> "Viewport":
        middle_x, middle_y = self._middle
        return replace(self, left=x - middle_x / self.scale_x, top=y - middle_y / self.scale_y)

    def zoomed(self, factor: float) -> "Viewport":
        return replace(self, scale_x=self.scale_x * factor, scale_y=self.scale_y * factor).centered(*self.center)

    def filled_by(self, bounds: Bounds) -> "Viewport":
        """The nearest viewport that wastes no room beside the sheet, but for half a cell."""

        def nearest(middle: float, half_view: float, start: int, extent: int) -> float:
            low, high = start + half_view - 0.5, start + extent - half_view + 0.5
            return min(max(middle, low), high) if low < high else start + extent / 2

        x, y = self.center
        return self.centered(
            nearest(x, (self.width - LEFT - RIGHT) / 2 / self.scale_x, bounds.left, bounds.width),
            nearest(y, (self.height - TOP - BOTTOM) / 2 / self.scale_y, bounds.top, bounds.height),
        )

    def toward(self, wanted: "Viewport", bounds: Bounds) -> "Viewport":
        """The viewport as far on the way to `wanted` as the limits allow. Zooming out centres a sheet that fits."""
        if math.isclose(wanted.scale, self.scale):
            return wanted
        factor = wanted.kept_on(bounds).scale / self.scale
        share = (1 / factor - 1) / (self.scale / wanted.scale - 1)
        left, top = self.left + share * (wanted.left - self.left), self.top + share * (wanted.top - self.top)
        view = replace(self, left=left, top=top, scale_x=self.scale_x * factor, scale_y=self.scale_y * factor)
        fits = view.scale <= Viewport.fit(bounds, self.width, self.height).scale
        return view.filled_by(bounds) if fits and wanted.scale < self.scale else view

    def kept_on(self, bounds: Bounds) -> "Viewport":
        """The nearest viewport in which the sheet is neither a speck, nor one vast cell, nor out of sight."""
        view = self
        least = Viewport.fit(bounds, self.width, self.height).scale / 2
        if not least <= view.scale <= _LARGEST_CELL:
            view = view.zoomed(min(max(view.scale, least), _LARGEST_CELL) / view.scale)
        if max(view.scale_x, view.scale_y) > 1.01 * _MOST_STRETCH * view.scale:  # the slack is for rounding
            scale_x, scale_y = (max(view.scale, _THINNEST_SHEET / side) for side in (bounds.width, bounds.height))
            view = replace(view, scale_x=scale_x, scale_y=scale_y).centered(*view.center)
        x, y = view.center
        slack_x = max(view.width - LEFT - RIGHT - 2 * _KEPT_IN_SIGHT, 0) / 2 / view.scale_x
        slack_y = max(view.height - TOP - BOTTOM - 2 * _KEPT_IN_SIGHT, 0) / 2 / view.scale_y
        near_x = min(max(x, bounds.left - slack_x), bounds.right + slack_x)
        near_y = min(max(y, bounds.top - slack_y), bounds.bottom + slack_y)
        return view if (near_x, near_y) == (x, y) else view.centered(near_x, near_y)
