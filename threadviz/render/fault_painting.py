"""Paints the cells that have a fault style, so that one fault among millions of cells stays visible."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.render import palette
from threadviz.render.cells import Cells
from threadviz.render.fault_styles import stencil
from threadviz.render.labels import PlacedLabels
from threadviz.render.palette import Pixels
from threadviz.render.pixel_grid import PixelGrid, grown
from threadviz.render.viewport import SMALL_CELL, TINY_CELL

RING_RADIUS = 9

_MOST_RINGS = 12  # of one style; more would hide the map
_MOST_RINGED_CELLS = 8 * _MOST_RINGS  # with more, the faults show without rings
_NO_PATTERN = -1


class Ring(NamedTuple):
    """A circle around faults that are too small to see. Its centre is in points."""

    x: float
    y: float
    color: str


def find_rings(cells: Cells, flags: NDArray[np.uint8], grid: PixelGrid) -> tuple[Ring, ...]:
    """Rings around the faults of each style, if they are small, few and far between."""
    if grid.view.scale >= SMALL_CELL:
        return ()
    rings = []
    for bit, style in enumerate(cells.styles):
        marked = flags & np.uint8(1 << bit)
        if not style.is_fault or np.count_nonzero(marked) > _MOST_RINGED_CELLS:
            continue
        found: list[Ring] = []
        for row, column in np.argwhere(marked):
            x, y = grid.view.to_page(grid.x.cells[column] + 0.5, grid.y.cells[row] + 0.5)
            if all(np.hypot(ring.x - x, ring.y - y) > RING_RADIUS for ring in found):
                found.append(Ring(float(x), float(y), palette.css(palette.STRONG[style.severity])))
        if len(found) <= _MOST_RINGS:
            rings += found
    return tuple(rings)


def fill_faults(colors: Pixels, cells: Cells, flags: NDArray[np.uint8], grid: PixelGrid) -> NDArray[np.int8]:
    """Give each marked cell in `colors` its style's fill. Returns the bit of the pattern that each cell is to get."""
    if grid.view.scale < TINY_CELL and cells.fault_bits:
        flags = flags | grown(flags & np.uint8(cells.fault_bits))
    patterns = np.full(flags.shape, _NO_PATTERN, np.int8)
    for bit, style in enumerate(cells.styles):
        marked = flags & np.uint8(1 << bit) != 0
        np.copyto(patterns, bit, where=marked)
        np.copyto(colors, style.fill(colors), where=marked)
        if grid.view.scale < SMALL_CELL and style.is_fault:  # a small patch could fall between a pattern's strokes
            rim = _rim(marked)
            colors[rim], patterns[rim] = palette.STRONG[style.severity], _NO_PATTERN
    return patterns


def draw_patterns(
    picture: Pixels, cells: Cells, patterns: NDArray[np.int8], labels: PlacedLabels, grid: PixelGrid
) -> None:
    """Hatch the marked cells of `picture`, except behind their labels."""
    if not cells.styles:
        return
    pattern_of_pixel = grid.enlarged(patterns)
    if labels.main.items:
        pattern_of_pixel[_behind_labels(labels, grid)] = _NO_PATTERN
    height, width = grid.view.height * grid.ratio, grid.view.width * grid.ratio
    for bit, style in enumerate(cells.styles):
        inked = stencil(style.pattern, height, width, grid.ratio)[grid.y.pixels, grid.x.pixels]
        picture[(pattern_of_pixel == bit) & inked] = style.ink


def _rim(marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The marked cells that touch an unmarked one, or the grid's border."""
    exposed = grown(~marked)
    exposed[[0, -1]] = exposed[:, [0, -1]] = True
    return np.asarray(marked & exposed)


def _behind_labels(labels: PlacedLabels, grid: PixelGrid) -> NDArray[np.bool_]:
    """The pixels in the rectangle that each cell's text takes."""
    x, y, view = grid.x, grid.y, grid.view
    within_width = np.abs(x.offset - 0.5) * 2 * view.scale_x < labels.widths[:, x.which]
    within_height = np.abs(y.offset - 0.5) * 2 * view.scale_y < labels.height
    return np.asarray(within_width[y.which] & within_height[:, None])
