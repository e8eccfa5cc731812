"""Lights up some cells of a map: they get an outline, and all others grow pale; or they get a colour."""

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
_FEWEST_SEEN = 48  # tiny cells of one colour; fewer are easily missed, and so are drawn larger


@dataclass(frozen=True, eq=False)
class Fill:
    """The cells at `x` and `y`, which get a colour, and what the legend calls them."""

    label: str
    color: int
    x: Ints
    y: Ints


def paint_fills(colors: Pixels, fills: tuple[Fill, ...], grid: PixelGrid) -> list[LegendKey]:
    """Colour the filled cells of a grid. Returns the keys of the fills that have any, and what else must be said."""
    keys, is_exact = [], grid.view.scale >= 1
    for fill in fills:
        filled = _in_grid(fill.x, fill.y, grid)
        if not filled.any():
            continue
        if grid.view.scale < TINY_CELL and np.count_nonzero(filled) < _FEWEST_SEEN:
            filled, is_exact = _thickened(filled, grid), False
        colors[filled & (colors != palette.CLEAR)] = fill.color
        keys.append(LegendKey(fill.label, (fill.color,)))
    return keys if is_exact or not keys else [*keys, LegendKey("Small patches are drawn larger than they are.")]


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
        lit = _in_grid(self.x, self.y, grid)
        if grid.view.scale < TINY_CELL:
            return grown(lit, _TINY_CELL_SPREAD)
        return grown(lit) if grid.view.scale < SMALL_CELL else lit


class Lighting:
    """What some highlights do to one picture. Where there are none, it changes nothing.

    Unless it `dims` the picture, no cell grows pale.
    """

    def __init__(self, highlights: tuple[Highlight, ...], grid: PixelGrid, *, dims: bool = True) -> None:
        self._grid = grid
        self._lit_by = [(highlight, highlight.lit_in(grid)) for highlight in highlights]
        self._lit = np.any([lit for _, lit in self._lit_by], axis=0) if highlights and dims else None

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


def fill_edges(colors: Pixels, fills: tuple[Fill, ...], grid: PixelGrid) -> NDArray[np.bool_]:
    """The outermost cells of the fills, where cells are so small that a line would hide them."""
    if not fills or grid.view.scale >= SMALL_CELL:
        return np.zeros(colors.shape, np.bool_)
    filled = np.isin(colors, [fill.color for fill in fills])
    return np.asarray(filled & grown(np.pad(~filled, 1, constant_values=True))[1:-1, 1:-1])


def dim_lines_around_fills(picture: Pixels, colors: Pixels, fills: tuple[Fill, ...], grid: PixelGrid) -> None:
    """Make the dark lines between tiles paler where they cross no fill, or they would catch the eye first."""
    if fills:
        around = grid.enlarged(~np.isin(colors, [fill.color for fill in fills])) & (picture == palette.DARK_LINE)
        picture[around] = palette.dimmed(picture[around])


def _thickened(filled: NDArray[np.bool_], grid: PixelGrid) -> NDArray[np.bool_]:
    """Some cells and their neighbours, along the axes on which cells are tiny."""
    thick = filled.copy()
    for rows, scale in ((thick, grid.view.scale_y), (thick.T, grid.view.scale_x)):
        if scale < TINY_CELL:
            rows[1:] |= rows[:-1]
            rows[:-1] |= rows[1:]
    return thick


def _in_grid(x: Ints, y: Ints, grid: PixelGrid) -> NDArray[np.bool_]:
    """Which of a grid's cells stand for any of the cells at `x` and `y`."""
    columns, rows = grid.x.cells, grid.y.cells
    seen = (x >= columns[0]) & (x < grid.x.end) & (y >= rows[0]) & (y < grid.y.end)
    found = np.zeros((len(rows), len(columns)), np.bool_)
    found[np.searchsorted(rows, y[seen], "right") - 1, np.searchsorted(columns, x[seen], "right") - 1] = True
    return found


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
