"""The parts of a picture that have pixels: maps, and arrays as images."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from PIL import Image

from threadviz.export.comparison_maps import thumbnail
from threadviz.export.drawing import Bitmap, Box, Drawing
from threadviz.export.parts import Heading, Part
from threadviz.export.placing import MARGIN, inner_width, place_frame
from threadviz.render import palette
from threadviz.render.array_cells import ArrayCells
from threadviz.render.cells import Cells
from threadviz.render.fault_styles import LegendKey
from threadviz.render.frame import Frame, draw
from threadviz.render.legend import Legend, in_order
from threadviz.render.photo import Photo
from threadviz.render.sheet import Bounds
from threadviz.render.side_by_side import draw_panels, height_of, laid_out
from threadviz.render.viewport import BOTTOM, LEFT, TOP, Viewport

_LOWEST_CELLS = 24
_LOWEST_MAP = TOP + BOTTOM + _LOWEST_CELLS
_MOST_WITH_AXES = 2  # maps on a slide. More would be all margins.
_HIGHEST_PHOTO = 360
_BELOW, _BETWEEN_TILES, _NARROWEST_TILE = 6, 10, 125
_SPOT_WIDTH = 3

Rectangle = tuple[float, float, float, float]
"""A left, a top, a width and a height."""


def map_room(page: Drawing, height: int) -> tuple[int, int]:
    """The page's width, and this height, in the points of a map on it."""
    return int(inner_width(page) / page.map_zoom), max(int(height / page.map_zoom), _LOWEST_CELLS)


def _add_title(page: Drawing, title: str, height: int) -> int:
    """Add a title, and give what it leaves of a height."""
    top = page.height
    Heading(title).add_to(page, height)
    return height - (page.height - top)


def add_frame(page: Drawing, frame: Frame, spot: Rectangle | None = None) -> Legend:
    """Add a frame, with a ring around the rectangle that is selected on it."""
    place_frame(page, frame, MARGIN, page.height)
    if spot:
        left, top, width, height = (side * page.map_zoom for side in spot)
        for color, out in ((palette.HALO, _SPOT_WIDTH / 2), (palette.ACCENT, _SPOT_WIDTH + 1)):
            corner, size = (MARGIN + left - out, page.height + top - out), (width + 2 * out, height + 2 * out)
            page.boxes.append(Box(*corner, *size, _SPOT_WIDTH, None, palette.css(color), min(out, _SPOT_WIDTH)))
    page.height += math.ceil(frame.view.height * page.map_zoom)
    return frame.legend


@dataclass(frozen=True)
class Map(Part):
    """Any map, under its title."""

    stretches: ClassVar[bool] = True
    cells: Cells
    bounds: Bounds | None = None
    """The cells that have been zoomed in on."""
    spot: tuple[int, int] | None = None
    """The x and y of the selected cell."""
    prefix: str = ""
    """What goes before the title."""
    has_axes: bool = True

    def add_to(self, page: Drawing, height: int) -> Legend:
        title = f"{self.prefix}{self.cells.title}{', in part' if self.bounds else ''}"
        width, room = map_room(page, _add_title(page, title, height))
        if not self.has_axes:
            frame = thumbnail(self.cells, width, room - _BELOW, page.map_ratio, self.bounds)
            place_frame(page, frame, MARGIN - round(LEFT * page.map_zoom), page.height - round(TOP * page.map_zoom))
            page.height += math.ceil(
                ((self.bounds or self.cells.sheet.bounds).height * frame.view.scale_y + _BELOW) * page.map_zoom
            )
            return frame.legend
        view = Viewport.fit(self.bounds or self.cells.sheet.bounds, width, max(room, _LOWEST_MAP))
        spot = (*view.to_page(*self.spot), view.scale_x, view.scale_y) if self.spot and view.shows(*self.spot) else None
        return add_frame(page, draw(self.cells, view, page.map_ratio), spot)


@dataclass(frozen=True)
class AllArrays(Part):
    """The maps of a run's arrays, side by side under one title."""

    stretches: ClassVar[bool] = True
    title: str
    maps: Sequence[ArrayCells]

    def add_to(self, page: Drawing, height: int) -> Legend:
        width, room = map_room(page, _add_title(page, self.title, height) - _BELOW)
        panels = laid_out(self.maps, width, room)
        legend = add_frame(page, draw_panels(panels, width, height_of(panels), page.map_ratio))
        page.height += _BELOW
        return legend


@dataclass(frozen=True)
class ArrayImage(Part):
    """An array as the image that it holds."""

    stretches: ClassVar[bool] = True
    title: str
    photo: Photo

    def add_to(self, page: Drawing, height: int) -> Legend:
        image, room = self.photo.image, min(_add_title(page, self.title, height) - _BELOW, _HIGHEST_PHOTO)
        zoom = page.ratio * min(inner_width(page) / image.width, max(room, 1) / image.height)
        size = max(round(image.width * zoom), 1), max(round(image.height * zoom), 1)
        resampling = Image.Resampling.NEAREST if zoom >= 1 else Image.Resampling.BOX
        page.bitmaps.append(Bitmap(MARGIN, page.height, np.asarray(image.resize(size, resampling))))
        page.height += math.ceil(size[1] / page.ratio) + _BELOW
        return *self.photo.keys, LegendKey(f"{self.title}: {self.photo.caption}", optional=True)


@dataclass(frozen=True)
class Tiles(Part):
    """Several parts in rows and columns, in as many as leave the smallest of them largest."""

    stretches: ClassVar[bool] = True
    is_wide: ClassVar[bool] = True
    parts: Sequence[Part]
    legend: Legend | None = None
    """What takes the place of their own legends."""

    def add_to(self, page: Drawing, height: int) -> Legend:
        most = max(min(len(self.parts), inner_width(page) // _NARROWEST_TILE), 1)
        tried = [self._in_columns(page, height, columns) for columns in range(1, most + 1)]
        tiles, legend = max(
            tried, key=lambda each: (-max(each[0].height, height), min(each[0].painted_areas(), default=0))
        )
        page.paste(tiles, 0, page.height)
        if self.legend is not None:
            return self.legend
        return in_order({(key.label, key.colors): key for key in legend}.values())

    def in_brief(self) -> Part:
        if len(self.parts) <= _MOST_WITH_AXES:
            return self
        return replace(
            self, parts=[replace(part, has_axes=False) if isinstance(part, Map) else part for part in self.parts]
        )

    def _in_columns(self, page: Drawing, height: int, columns: int) -> tuple[Drawing, list[LegendKey]]:
        tiles, legend, top = page.blank(), list[LegendKey](), 0
        pitch, rows = (inner_width(page) + _BETWEEN_TILES) // columns, math.ceil(len(self.parts) / columns)
        for at, part in enumerate(self.parts):
            top = top if at % columns else tiles.height
            tile = replace(page.blank(), width=pitch - _BETWEEN_TILES + 2 * MARGIN)
            legend += part.add_to(tile, (height - top) // (rows - at // columns))
            tiles.paste(tile, at % columns * pitch, top)
        return tiles, legend
