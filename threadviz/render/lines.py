"""The lines of a picture, each a point wide: between cells, between blocks, and around the array."""

import numpy as np
from numpy.typing import NDArray

from threadviz.render import palette
from threadviz.render.cells import neighbours_in_rows
from threadviz.render.palette import Pixels
from threadviz.render.pixel_grid import PixelAxis, PixelGrid, grown
from threadviz.render.sheet import Ints
from threadviz.render.viewport import SMALL_CELL

_SPACED_CELL = 7  # points; in smaller cells the gaps would wash the colours out
_OUTLINED_BLOCK = 10  # points; around smaller blocks the lines would be all that one sees


def draw_gaps(picture: Pixels, grid: PixelGrid) -> None:
    """Part the cells from each other, where they are large enough."""
    if grid.view.scale >= _SPACED_CELL:
        picture[:, grid.x.first_pixels(grid.ratio)] = palette.CLEAR
        picture[grid.y.first_pixels(grid.ratio)] = palette.CLEAR


def draw_block_lines(picture: Pixels, blocks: Ints | None, colors: Pixels, grid: PixelGrid) -> bool:
    """Draw lines between the cells of different `blocks`, where those are large enough. Returns whether any were."""
    if blocks is None or grid.view.scale < SMALL_CELL or _points_per_block(blocks, grid) < _OUTLINED_BLOCK:
        return False
    inks = np.where(palette.is_clear(colors), palette.EDGE, palette.OUTLINE)  # a dark page shows through idle cells
    upright = _draw_upright_lines(picture, blocks, inks, grid.x, grid.y, grid.ratio)
    level = _draw_upright_lines(picture.T, blocks.T, inks.T, grid.y, grid.x, grid.ratio)
    return upright or level


def draw_array_edge(pixels: Pixels, inside: NDArray[np.bool_], grid: PixelGrid) -> None:
    """Draw a line around the cells `inside` the array, on the `pixels` of the whole viewport."""
    x, y, width = grid.x, grid.y, grid.ratio
    padded = np.zeros((len(y.which) + 2 * width, len(x.which) + 2 * width), np.bool_)
    padded[width:-width, width:-width] = grid.enlarged(inside)
    line = grown(padded, width) & ~padded
    for rows, axis in ((line, y), (line.T, x)):  # the viewport's edge is not the array's
        if axis.cut_before:
            rows[:width] = False
        if axis.cut_after:
            rows[-width:] = False
    around = pixels[y.pixels.start - width : y.pixels.stop + width, x.pixels.start - width : x.pixels.stop + width]
    around[line] = palette.EDGE


def _points_per_block(blocks: Ints, grid: PixelGrid) -> float:
    """How far it is, on average, from one change of block to the next, along the axis where that is shortest."""
    distances = [np.inf]
    for rows, step in zip((blocks, blocks.T), grid.step, strict=True):
        neighbours = neighbours_in_rows(rows)
        if changes := np.count_nonzero(neighbours.differ):
            distances.append(step * neighbours.pairs / changes)
    return float(min(distances))


def _draw_upright_lines(picture: Pixels, blocks: Ints, inks: Pixels, x: PixelAxis, y: PixelAxis, width: int) -> bool:
    """Draw on the first pixels of each cell whose left neighbour is of another block. Returns whether any is."""
    starts = x.first_pixels(width)
    before, after = blocks[:, x.which[starts - width]], blocks[:, x.which[starts]]
    parted = ((before != after) & (before >= 0) & (after >= 0))[y.which]
    picture[:, starts] = np.where(parted, inks[:, x.which[starts]][y.which], picture[:, starts])
    return bool(parted.any())
