"""Paints what is in view of a flow's board, with the same brushes as a map."""

from collections import defaultdict
from dataclasses import replace
from typing import Literal

import numpy as np

from threadviz.render import palette
from threadviz.render.axes import AxisText, AxisTexts
from threadviz.render.fault_painting import (
    RING_RADIUS,
    Ring,
    draw_patterns,
    fill_faults,
    find_rings,
    outline_hollow_faults,
)
from threadviz.render.fault_styles import LegendKey
from threadviz.render.flow.board import Board, on_page
from threadviz.render.flow.panel_cells import PanelCells
from threadviz.render.frame import Arrow, Frame
from threadviz.render.labels import place_labels
from threadviz.render.legend import in_order
from threadviz.render.lines import draw_array_edge, draw_gaps
from threadviz.render.palette import Pixels
from threadviz.render.pixel_grid import PixelGrid
from threadviz.render.viewport import BOTTOM, LEFT, RIGHT, SMALL_CELL, TINY_CELL, TOP, Viewport
from threadviz.render.windows import draw_panes, text_windows, window_colors

_RINGED_CELL = 5  # points; a smaller lit cell that is alone is easily missed
_RINGED = LegendKey("Rings show cells that are too small to see.", optional=True)


def draw_board(board: Board, view: Viewport, ratio: int = 1) -> Frame:
    """Draw what is in view, with `ratio` pixels to the point."""
    # A map's brushes keep a margin free for its axes, so they paint on a larger page, which is then cut down.
    page = np.zeros(((view.height + TOP + BOTTOM) * ratio, (view.width + LEFT + RIGHT) * ratio), np.uint8)
    texts, rings = _captions(board, view), []
    for cells in board.cells:
        grid = PixelGrid.of(cells.sheet.bounds, _view_of_panel(cells, view), ratio)
        if not grid.is_empty:
            labels, its_rings = _draw_panel(page, cells, grid, has_chosen=cells.panel.stage == board.scene.chosen_stage)
            moved = tuple(item._replace(x=item.x - LEFT, y=item.y - TOP) for item in labels.items)
            texts.append(replace(labels, items=moved))
            rings += [ring._replace(x=ring.x - LEFT, y=ring.y - TOP) for ring in its_rings]
    pixels = page[TOP * ratio : -BOTTOM * ratio, LEFT * ratio : -RIGHT * ratio].copy()
    arrows = tuple(_seen(arrow, view) for arrow in board.arrows)
    legend, none = in_order([*board.keys, *([_RINGED] if rings else [])]), AxisTexts()
    return Frame(view, pixels, none, none, none, none, tuple(rings), legend, other_texts=tuple(texts), arrows=arrows)


def _view_of_panel(cells: PanelCells, view: Viewport) -> Viewport:
    """The viewport on a panel's own sheet that puts it in its place on the larger page."""
    placed, box = cells.placed, on_page(cells.placed.box, view)
    scale_x, scale_y = placed.cell_width * view.scale_x, placed.cell_height * view.scale_y
    left, top = -(box.left + LEFT) / scale_x, -(box.top + TOP) / scale_y
    return Viewport(left, top, scale_x, scale_y, view.width + LEFT + RIGHT, view.height + TOP + BOTTOM)


def _draw_panel(
    page: Pixels, cells: PanelCells, grid: PixelGrid, *, has_chosen: bool
) -> tuple[AxisTexts, tuple[Ring, ...]]:
    """Paint a panel's cells on the page. Returns their texts, and the rings around any that are too small.

    The chosen element has a ring of its own.
    """
    flat = cells.sheet.flat_at(grid.x.cells[None, :], grid.y.cells[:, None])
    lit = cells.lit_in(grid.x.edges, grid.y.edges)
    seen = _spread(lit) if grid.view.scale < TINY_CELL else lit
    colors = np.where(seen != 0, seen, cells.shade(flat, grid.step).colors)
    flags = cells.flags_in(grid.x.edges, grid.y.edges)
    patterns = fill_faults(colors, cells, flags, grid)
    grounds = window_colors(colors, cells.styles, patterns)
    labels = place_labels(cells, grid, grounds, np.zeros(flat.shape, np.bool_))

    picture = grid.enlarged(colors)
    draw_patterns(picture, cells, patterns, grid)
    draw_panes(picture, text_windows(labels, grounds, cells.styles, patterns, grid), grid)
    draw_gaps(picture, grid)
    outline_hollow_faults(picture, cells, patterns, grid)
    page[grid.y.pixels, grid.x.pixels] = picture
    draw_array_edge(page, flat >= 0, grid)
    if cells.panel.stage.is_between or cells.sheet.bounds.height == 1:  # a single row is high enough to be seen
        return labels.main, ()
    fault_rings = find_rings(cells, flags, grid) if grid.view.scale < SMALL_CELL else ()
    return labels.main, (*([] if has_chosen else _ring_around(lit, grid)), *fault_rings)


def _spread(lit: Pixels) -> Pixels:
    """The colours of lit cells, given to their unlit neighbours too."""
    padded, (height, width) = np.pad(lit, 1), lit.shape
    near = np.max([padded[down : down + height, across : across + width] for down, across in np.ndindex(3, 3)], axis=0)
    return np.where(lit != 0, lit, near)


def _ring_around(lit: Pixels, grid: PixelGrid) -> list[Ring]:
    """A ring around the lit cells, if they are small and all fit in one."""
    if grid.view.scale >= _RINGED_CELL or not lit.any():
        return []
    columns, rows = grid.x.cells[lit.any(axis=0)], grid.y.cells[lit.any(axis=1)]
    left, top = grid.view.to_page(columns[0], rows[0])
    right, bottom = grid.view.to_page(columns[-1] + 1, rows[-1] + 1)
    if right - left > RING_RADIUS or bottom - top > 2 * RING_RADIUS:
        return []
    return [Ring(float(left + right) / 2, float(top + bottom) / 2, palette.css(palette.ACCENT))]


def _captions(board: Board, view: Viewport) -> list[AxisTexts]:
    alike: dict[tuple[float, Literal["start", "middle", "end"]], list[AxisText]] = defaultdict(list)
    for caption in board.layout.captions:
        (x, y), (right, down) = view.to_page(caption.x, caption.y), caption.beside
        alike[caption.size, caption.align].append(AxisText(x + right, y + down, caption.text, caption.color))
    return [AxisTexts(tuple(items), size, align) for (size, align), items in alike.items()]


def _seen(arrow: Arrow, view: Viewport) -> Arrow:
    places = map(view.to_page, arrow.points[::2], arrow.points[1::2])
    return arrow._replace(points=tuple(round(float(along), 1) for place in places for along in place))
