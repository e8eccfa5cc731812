"""The lines of a picture: between cells, between the cells of blocks, warps and threads, and around the array."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from threadviz.model.launch import WARP_SIZE
from threadviz.render import palette, phrases
from threadviz.render.cells import Owners, neighbours_in_rows, sampled_rows
from threadviz.render.fault_styles import LegendKey, Line
from threadviz.render.palette import Pixels
from threadviz.render.pixel_grid import PixelAxis, PixelGrid, grown
from threadviz.render.sheet import Ints
from threadviz.render.viewport import SMALL_CELL

TILE_LINES = {
    "close": (Line(palette.DARK_LINE, 2), Line(palette.DARK_LINE, 1), Line(palette.WHITE_LINE, 1)),
    "spaced": (Line(palette.DARK_LINE, 3), Line(palette.DARK_LINE, 2), Line(palette.GREY_LINE, 1)),
}
"""The lines between blocks, between warps and between threads. Those of spaced cells must stand out from the gaps."""

_SPACED_CELL = 7  # points; in smaller cells the gaps would wash the colours out
_OUTLINED_BLOCK = 10  # points; around smaller blocks the lines would be all that one sees
_OUTLINED_TILES = 14, 7, 3  # the same for the tiles of a block, of a warp and of a thread
_MOST_CHANGES = 0.6  # of neighbours in a tiled line that differ; with more, a cell is a thread and needs no outline

_Grouping = Callable[[Ints], Ints]


def draw_gaps(picture: Pixels, grid: PixelGrid) -> None:
    """Part the cells from each other, where they are large enough."""
    if grid.view.scale >= _SPACED_CELL:
        picture[:, grid.x.first_pixels(grid.ratio)] = palette.CLEAR
        picture[grid.y.first_pixels(grid.ratio)] = palette.CLEAR


def draw_block_lines(picture: Pixels, owners: Owners, colors: Pixels, grid: PixelGrid) -> bool:
    """Draw lines between the cells of different blocks, where those are large enough. Returns whether any were."""
    block_of, _, _ = _groupings(owners.block_threads)
    if grid.view.scale < SMALL_CELL or _spacing(owners.ids, block_of, grid) < _OUTLINED_BLOCK:
        return False
    inks = np.where(palette.is_clear(colors), palette.EDGE, palette.OUTLINE)  # a dark page shows through idle cells
    lines = _parted(block_of(owners.ids), grid, 0, grid.ratio)
    np.copyto(picture, grid.enlarged(inks.astype(np.uint8)), where=lines)
    return bool(lines.any())


def have_tiles(owners: Owners) -> bool:
    """Whether neighbours along x, or else along y, often have one thread."""
    along = map(neighbours_in_rows, (owners.ids, owners.ids.T) if owners.may_have_tiles else ())
    return any(np.count_nonzero(each.differ) < _MOST_CHANGES * each.pairs for each in along)


def draw_tile_lines(picture: Pixels, owners: Owners, spared: NDArray[np.bool_], grid: PixelGrid) -> list[LegendKey]:
    """Draw nested lines between the tiles of blocks, warps and threads. Returns a key for each sort.

    A sort is left out if its tiles are too small to see, and no line covers a `spared` cell, such as a faulty one.
    """
    keys, free, groupings = [], ~grid.enlarged(spared), _groupings(owners.block_threads)
    sorts = TILE_LINES["spaced" if grid.view.scale >= _SPACED_CELL else "close"]
    for group, line, least, label in zip(groupings, sorts, _OUTLINED_TILES, phrases.TILE_LINES, strict=True):
        if _spacing(owners.ids, group, grid) < least:
            break
        lines = _parted(group(owners.ids), grid, (line.width - 1) * grid.ratio, grid.ratio) & free
        if lines.any():
            picture[lines] = line.color
            free &= ~lines
            keys.append(LegendKey(label, (palette.CATEGORIES[0],), line=line))
    return keys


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


def _spacing(ids: Ints, group: _Grouping, grid: PixelGrid) -> float:
    """The points from one group of threads to the next, on average, along the axis where that is shortest."""
    distances = [np.inf]
    for rows, step in zip((ids, ids.T), grid.step, strict=True):
        neighbours = neighbours_in_rows(group(sampled_rows(rows)))
        if changes := np.count_nonzero(neighbours.differ):
            distances.append(step * neighbours.pairs / changes)
    return float(min(distances))


def _groupings(block_threads: int) -> tuple[_Grouping, _Grouping, _Grouping]:
    """Functions that give the threads of a block, of a warp and of a thread one number. A negative ID stays so."""
    return (
        lambda ids: ids // block_threads,
        lambda ids: np.where(ids < 0, -1, ids - ids % block_threads % WARP_SIZE),
        lambda ids: ids,
    )


def _parted(groups: Ints, grid: PixelGrid, before: int, after: int) -> NDArray[np.bool_]:
    """The pixels of the lines between groups, which reach so many pixels `before` a border and `after` it."""
    upright = _upright_lines(groups, grid.x, before, after)[grid.y.which]
    level = _upright_lines(groups.T, grid.y, before, after)[grid.x.which].T
    return np.asarray(upright | level)


def _upright_lines(groups: Ints, x: PixelAxis, before: int, after: int) -> NDArray[np.bool_]:
    """For each row of cells, the pixels that have one group a little to their left and another to their right."""
    pixels = np.arange(len(x.which))
    left, right = x.which[np.maximum(pixels - after, 0)], x.which[np.minimum(pixels + before, len(pixels) - 1)]
    near = np.flatnonzero(left != right)
    one, other = groups[:, left[near]], groups[:, right[near]]
    lines = np.zeros((len(groups), len(pixels)), np.bool_)
    lines[:, near] = (one != other) & (one >= 0) & (other >= 0)
    return lines
