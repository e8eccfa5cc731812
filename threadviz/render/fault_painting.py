"""Paints the cells that have a fault style, so that one fault among millions of cells stays visible."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.render import palette
from threadviz.render.cells import Cells
from threadviz.render.fault_styles import stencil
from threadviz.render.palette import Pixels
from threadviz.render.pixel_grid import PixelGrid, grown
from threadviz.render.sheet import Ints
from threadviz.render.viewport import SMALL_CELL, TINY_CELL

RING_RADIUS = 9

_MOST_RINGS = 12  # of one style; more would hide the map
_MOST_RINGED_CELLS = 8 * _MOST_RINGS  # with more, the faults show without rings
_NO_PATTERN = -1
_PLAIN_CELL = 11  # points; in a smaller cell one fault is easily missed, and its pattern may have no stroke there
_LONE_REACH, _LONE_CELLS = 2, 2  # a fault is lone if no more than so many cells within this reach have it


class Ring(NamedTuple):
    """A circle around faults that are too small to see. Its centre is in points."""

    x: float
    y: float
    color: str


def find_rings(cells: Cells, flags: NDArray[np.uint8], grid: PixelGrid) -> tuple[Ring, ...]:
    """Rings around the faults of each style, if they are small, few and far between."""
    if grid.view.scale >= _PLAIN_CELL:
        return ()
    rings = []
    for bit, style in enumerate(cells.styles):
        marked = flags & np.uint8(1 << bit)
        if not style.is_fault or np.count_nonzero(marked) > _MOST_RINGED_CELLS:
            continue
        places = np.argwhere(marked)
        found: list[Ring] = []
        for row, column in places if grid.view.scale < SMALL_CELL else _lone(places):
            x, y = grid.view.to_page(grid.x.cells[column] + 0.5, grid.y.cells[row] + 0.5)
            if all(np.hypot(ring.x - x, ring.y - y) > RING_RADIUS for ring in found):
                found.append(Ring(float(x), float(y), palette.css(palette.STRONG[style.severity])))
        if len(found) <= _MOST_RINGS:
            rings += found
    return tuple(rings)


def fill_faults(colors: Pixels, cells: Cells, flags: NDArray[np.uint8], grid: PixelGrid) -> NDArray[np.int8]:
    """Give each marked cell in `colors` its style's fill. Returns the bit of the pattern that each cell is to get."""
    flags = _as_painted(cells, flags, grid)
    patterns = np.full(flags.shape, _NO_PATTERN, np.int8)
    for bit, style in enumerate(cells.styles):
        marked = flags & np.uint8(1 << bit) != 0
        np.copyto(patterns, bit, where=marked)
        np.copyto(colors, style.fill(colors), where=marked)
        if grid.view.scale < SMALL_CELL and style.is_fault:  # a small patch could fall between a pattern's strokes
            rim = _rim(marked)
            colors[rim], patterns[rim] = palette.STRONG[style.severity], _NO_PATTERN
    return patterns


def faulty_cells(cells: Cells, flags: NDArray[np.uint8], grid: PixelGrid) -> NDArray[np.bool_]:
    """The cells that are painted as faults."""
    return np.asarray(_as_painted(cells, flags, grid) & np.uint8(cells.fault_bits) != 0)


def draw_patterns(picture: Pixels, cells: Cells, patterns: NDArray[np.int8], grid: PixelGrid) -> None:
    """Hatch the marked cells of `picture`."""
    if not cells.styles:
        return
    pattern_of_pixel = grid.enlarged(patterns)
    height, width = grid.view.height * grid.ratio, grid.view.width * grid.ratio
    for bit, style in enumerate(cells.styles):
        inked = stencil(style.pattern, height, width, grid.ratio)[grid.y.pixels, grid.x.pixels]
        picture[(pattern_of_pixel == bit) & inked] = style.ink


def outline_hollow_faults(picture: Pixels, cells: Cells, patterns: NDArray[np.int8], grid: PixelGrid) -> None:
    """Draw a line just inside each patch of small cells whose fault has no strong fill."""
    if not SMALL_CELL <= grid.view.scale < _PLAIN_CELL:
        return
    for bit, style in enumerate(cells.styles):
        if style.is_fault and style.body != "solid":
            marked = grid.enlarged(patterns == bit)
            near_edge = grown(np.pad(~marked, 1, constant_values=True), grid.ratio)[1:-1, 1:-1]
            picture[marked & near_edge] = style.ink


def _as_painted(cells: Cells, flags: NDArray[np.uint8], grid: PixelGrid) -> NDArray[np.uint8]:
    """The flags, with the faults of tiny cells spread to their neighbours."""
    is_spread = grid.view.scale < TINY_CELL and cells.fault_bits
    return flags | grown(flags & np.uint8(cells.fault_bits)) if is_spread else flags


def _lone(places: Ints) -> Ints:
    """Those rows and columns that have few of the others near them. A line or a patch shows without a ring."""
    near = np.abs(places[:, None] - places).max(axis=2, initial=0) <= _LONE_REACH
    return np.asarray(places[near.sum(axis=1) <= _LONE_CELLS])


def _rim(marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The marked cells that touch an unmarked one, or the grid's border."""
    exposed = grown(~marked)
    exposed[[0, -1]] = exposed[:, [0, -1]] = True
    return np.asarray(marked & exposed)
