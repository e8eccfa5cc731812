"""Lights up some cells of a map: they get an outline, and all others grow pale."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from threadviz.render import palette
from threadviz.render.fault_styles import OUTLINE_WIDTH, LegendKey, Outline, stencil
from threadviz.render.palette import Pixels
from threadviz.render.pixel_grid import PixelGrid, grown
from threadviz.render.sheet import Ints
from threadviz.render.viewport import SMALL_CELL, TINY_CELL

_TINY_CELL_SPREAD = 3  # cells on each side, so that a lit cell has room for its outline


@dataclass(frozen=True, eq=False)
class Highlight:
    """The cells at `x` and `y`, and what the legend calls them."""

    label: str
    outline: Outline
    x: Ints
    y: Ints

    @property
    def key(self) -> LegendKey:
        """The highlight's entry in the legend. With no cells, its label is a remark."""
        return LegendKey(self.label, (palette.LIT,), outline=self.outline) if len(self.x) else LegendKey(self.label)

    def lit_in(self, grid: PixelGrid) -> NDArray[np.bool_]:
        """Which of the grid's cells are lit. Small ones light their neighbours, so that one among millions shows."""
        columns, rows = grid.x.cells, grid.y.cells
        seen = (self.x >= columns[0]) & (self.x < grid.x.end) & (self.y >= rows[0]) & (self.y < grid.y.end)
        row = np.searchsorted(rows, self.y[seen], "right") - 1
        column = np.searchsorted(columns, self.x[seen], "right") - 1
        lit = np.zeros((len(rows), len(columns)), np.bool_)
        lit[row, column] = True
        if grid.view.scale < TINY_CELL:
            return grown(lit, _TINY_CELL_SPREAD)
        return grown(lit) if grid.view.scale < SMALL_CELL else lit


class Lighting:
    """What some highlights do to one picture. Where there are none, it changes nothing."""

    def __init__(self, highlights: tuple[Highlight, ...], grid: PixelGrid) -> None:
        self._grid = grid
        self._lit_by = [(highlight, highlight.lit_in(grid)) for highlight in highlights]
        self._lit = np.any([lit for _, lit in self._lit_by], axis=0) if highlights else None

    def fill_empty_cells(self, colors: Pixels) -> None:
        """Give a colour to the lit cells that have none."""
        if self._lit is not None:
            colors[self._lit & (colors == palette.EMPTY)] = palette.LIT

    @property
    def pale(self) -> NDArray[np.bool_]:
        """Which of the grid's cells grow pale."""
        shape = len(self._grid.y.cells), len(self._grid.x.cells)
        return np.zeros(shape, np.bool_) if self._lit is None else ~self._lit

    def dimmed_cells(self, colors: Pixels) -> Pixels:
        """The colour of each cell, paler where it is not lit."""
        if self._lit is None:
            return colors
        return np.where(self._lit, colors, palette.dimmed(colors))

    def dimmed_picture(self, picture: Pixels) -> Pixels:
        """The colour of each pixel, paler where its cell is not lit."""
        if self._lit is None:
            return picture
        return np.where(self._grid.enlarged(self._lit), picture, palette.dimmed(picture))

    def draw_outlines(self, picture: Pixels) -> None:
        for highlight, lit in self._lit_by:
            _draw_outline(picture, self._grid.enlarged(lit), highlight.outline, self._grid.ratio)


def _draw_outline(picture: Pixels, lit: NDArray[np.bool_], outline: Outline, ratio: int) -> None:
    """Draw a line just inside the edge of the `lit` pixels, and a white lining inside that."""
    near_unlit = grown(np.pad(~lit, 1, constant_values=True), OUTLINE_WIDTH * ratio)
    line = lit & near_unlit[1:-1, 1:-1]
    line_and_lining = lit & grown(near_unlit, ratio)[1:-1, 1:-1]
    if (lit & ~line_and_lining).any():  # or a small patch would be all outline
        picture[line_and_lining & ~line] = palette.HALO
    if outline == "dashed":
        line &= stencil("checked", len(picture), picture.shape[1], ratio)
    picture[line] = palette.ACCENT
