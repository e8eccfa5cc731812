"""Which cell each pixel of a picture shows.

A picture is worked out on the grid of the cells in view, which is never larger than the picture, and then enlarged.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.render.sheet import Bounds, Ints
from threadviz.render.viewport import BOTTOM, LEFT, RIGHT, TOP, Viewport


class PixelAxis(NamedTuple):
    """Along x or y: the pixels that show the sheet, and the cells that they show."""

    pixels: slice
    cells: Ints
    """Distinct and rising. Zoomed out, each stands for all up to the next, and the last for all up to `end`."""
    end: int
    which: Ints
    """For each pixel, its place in `cells`."""
    cut_before: bool = False
    cut_after: bool = False
    """Whether the sheet goes on, out of view, at that end."""

    @property
    def edges(self) -> Ints:
        """Where each of `cells` starts, and where the last one ends."""
        return np.append(self.cells, self.end)

    def first_pixels(self, count: int) -> Ints:
        """The first `count` pixels of each cell but the first."""
        return np.flatnonzero(self.which[count:] != self.which[:-count]) + count


@dataclass(frozen=True)
class PixelGrid:
    """The cells of a sheet that are in `view`, in a picture with `ratio` pixels to the point."""

    view: Viewport
    ratio: int
    x: PixelAxis
    y: PixelAxis

    @classmethod
    def of(cls, bounds: Bounds, view: Viewport, ratio: int) -> "PixelGrid":
        columns, rows = range(bounds.left, bounds.right), range(bounds.top, bounds.bottom)
        x = _axis(view.left, view.scale_x, range(LEFT, view.width - RIGHT), columns, ratio)
        y = _axis(view.top, view.scale_y, range(TOP, view.height - BOTTOM), rows, ratio)
        return cls(view, ratio, x, y)

    @property
    def is_empty(self) -> bool:
        return not (len(self.x.cells) and len(self.y.cells))

    @property
    def step(self) -> tuple[float, float]:
        """How many points apart the grid's neighbours lie, along x and y."""
        return max(self.view.scale_x, 1), max(self.view.scale_y, 1)

    def enlarged(self, by_cell: NDArray[Any]) -> NDArray[Any]:
        """A new array that has, for each pixel of the sheet, the entry of its cell."""
        if by_cell.shape == (len(self.y.which), len(self.x.which)):  # a pixel each
            return by_cell.copy()
        return np.asarray(by_cell.take(self.x.which, axis=1).take(self.y.which, axis=0))


def _axis(origin: float, scale: float, area: range, sheet: range, ratio: int) -> PixelAxis:
    """One axis of the grid. `area` has the points that may show cells, and `sheet` the cells that there are."""
    sheet_start, sheet_stop = (round((edge - origin) * scale * ratio) for edge in (sheet.start, sheet.stop))
    cut_before, cut_after = sheet_start < area.start * ratio, sheet_stop > area.stop * ratio
    pixels = np.arange(max(sheet_start, area.start * ratio), min(sheet_stop, area.stop * ratio))
    if not len(pixels):
        return PixelAxis(slice(0, 0), pixels, 0, pixels)

    points = (pixels + 0.5) / ratio if scale >= 1 else pixels // ratio  # zoomed out, a point's pixels show one cell
    places = origin + points / scale
    cell = np.floor(places).astype(np.int64).clip(sheet.start, sheet.stop - 1)
    if not cut_before:  # rounding must not lose the outermost cells
        cell[cell == cell[0]] = sheet.start
    end = min(sheet.stop, int(cell[-1] + max(1, 1 / scale))) if cut_after else sheet.stop
    cells, which = np.unique(cell, return_inverse=True)
    return PixelAxis(slice(pixels[0], pixels[-1] + 1), cells, end, which, cut_before, cut_after)


def grown(grid: NDArray[Any], times: int = 1) -> NDArray[Any]:
    """`grid`, after each entry has given its bits to its eight neighbours so many `times`."""
    for _ in range(times):
        wide = grid.copy()
        wide[:, 1:] |= grid[:, :-1]
        wide[:, :-1] |= grid[:, 1:]
        grid = wide.copy()
        grid[1:] |= wide[:-1]
        grid[:-1] |= wide[1:]
    return grid
