"""One picture of a map: the pixels of the cells in view, with the text, rings and legend that go with them.

export/static/frame.js takes the same steps in the browser, and a test holds the two to the same pixels.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from threadviz.render import palette, phrases
from threadviz.render.axes import AxisTexts, axes
from threadviz.render.cells import Cells
from threadviz.render.fault_painting import (
    Ring,
    draw_patterns,
    faulty_cells,
    fill_faults,
    find_rings,
    outline_hollow_faults,
)
from threadviz.render.fault_styles import LegendKey
from threadviz.render.highlight import Lighting, dim_lines_around_fills, fill_edges, paint_fills
from threadviz.render.labels import place_labels
from threadviz.render.legend import in_order
from threadviz.render.lines import draw_array_edge, draw_block_lines, draw_gaps, draw_tile_lines, have_tiles
from threadviz.render.palette import Pixels
from threadviz.render.pixel_grid import PixelGrid
from threadviz.render.splits import PlacedSplits, place_splits
from threadviz.render.viewport import Viewport
from threadviz.render.windows import draw_panes, text_windows, window_colors

_ROOMY_CELL = 48  # points; if a cell this large has no text, it is not for want of zooming in
_LARGE_BLOCK = 16 << 20  # bytes: more than any temporary of a frame, and less than glibc's limit of 32 MiB


class Arrow(NamedTuple):
    """A curve on the page, with a head at its end."""

    points: tuple[float, ...]
    """The x and y of a cubic Bézier curve's four points."""
    color: str
    width: float
    head: float
    """The head's length. With 0 there is none."""
    is_dashed: bool = False


@dataclass(frozen=True)
class Frame:
    """A map as it is seen. All but `pixels` is in points, so it can be drawn as text and shapes at any resolution."""

    view: Viewport
    pixels: Pixels
    """Indices into the palette, for the whole viewport."""
    labels: AxisTexts
    minor_labels: AxisTexts
    top_axis: AxisTexts
    left_axis: AxisTexts
    rings: tuple[Ring, ...]
    legend: tuple[LegendKey, ...]
    split_labels: tuple[AxisTexts, ...] = ()
    """The texts in the cells that are split between several threads."""
    other_texts: tuple[AxisTexts, ...] = ()
    """The texts of a picture that has several arrays, and so no axes of its own."""
    arrows: tuple[Arrow, ...] = ()

    @property
    def texts(self) -> tuple[AxisTexts, ...]:
        return self.labels, self.minor_labels, *self.split_labels, *self.other_texts, self.top_axis, self.left_axis


def draw(cells: Cells, view: Viewport, ratio: int = 1) -> Frame:
    """Draw what is in view, with `ratio` pixels to the point."""
    _have_malloc_keep_pages()
    pixels = np.zeros((view.height * ratio, view.width * ratio), np.uint8)
    top_axis, left_axis = axes(cells, view)
    grid = PixelGrid.of(cells.sheet.bounds, view, ratio)
    if grid.is_empty:
        return Frame(view, pixels, AxisTexts(), AxisTexts(), top_axis, left_axis, rings=(), legend=())

    # A colour for each cell in view.
    flat = cells.sheet.flat_at(grid.x.cells[None, :], grid.y.cells[:, None])
    inside = flat >= 0
    shading = cells.shade(flat, grid.step)
    colors = shading.colors.astype(np.uint8)
    colors[~inside] = palette.CLEAR
    fill_keys = paint_fills(colors, cells.fills, grid)
    flags = cells.flags_in(grid.x.edges, grid.y.edges)
    patterns = fill_faults(colors, cells, flags, grid)
    lighting = Lighting(cells.highlights, grid, dims=not cells.fills)
    lighting.fill_empty_cells(colors)

    # What is written and drawn over the pixels, at any resolution.
    splits = place_splits(cells, patterns, lighting.pale, grid)
    grounds = window_colors(colors, cells.styles, patterns)
    labels = place_labels(cells, grid, lighting.dimmed_cells(grounds), splits.where)
    rings = find_rings(cells, flags, grid)

    # The pixels, each layer on top of those before it.
    picture = grid.enlarged(colors)
    draw_patterns(picture, cells, patterns, grid)
    draw_panes(picture, text_windows(labels, grounds, cells.styles, patterns, grid) + splits.panes, grid)
    draw_gaps(picture, grid)
    outline_hollow_faults(picture, cells, patterns, grid)
    owners = shading.owners
    if splits.panes and owners:  # a split cell is no one thread's
        owners = owners._replace(ids=np.where(splits.where, -1, owners.ids))
    tile_keys = []
    if owners and have_tiles(owners):
        spared = faulty_cells(cells, flags, grid) | fill_edges(colors, cells.fills, grid)
        tile_keys = draw_tile_lines(picture, owners, spared, grid)
        dim_lines_around_fills(picture, colors, cells.fills, grid)
    picture = lighting.dimmed_picture(picture)
    has_block_lines = owners and not tile_keys and draw_block_lines(picture, owners, colors, grid)
    lighting.draw_outlines(picture)
    pixels[grid.y.pixels, grid.x.pixels] = picture
    draw_array_edge(pixels, inside, grid)

    keys = [LegendKey(style.label, style=style) for style in reversed(cells.styles)]
    keys += fill_keys + _keys_in_view(shading.keys, colors, splits)
    keys += [highlight.key for highlight in cells.highlights] + tile_keys
    keys += _zoom_remarks(cells, view, labels.meaning or splits.meaning, rings)
    if has_block_lines:
        keys.append(LegendKey(phrases.BLOCK_LINES, optional=True))
    return Frame(view, pixels, labels.main, labels.minor, top_axis, left_axis, rings, in_order(keys), splits.texts)


@cache
def _have_malloc_keep_pages() -> None:
    """Allocate and free one large block, after which glibc reuses the pages of smaller ones (see mallopt(3)).

    Until then it maps a frame's temporaries anew each time, and the page faults double the time of a frame. A run on
    the CPU has the same effect, so this is for a process whose records lie on a GPU.
    """
    np.empty(_LARGE_BLOCK, np.uint8)


def _keys_in_view(keys: tuple[LegendKey, ...], colors: Pixels, splits: PlacedSplits) -> list[LegendKey]:
    """The remarks among `keys`, and those with a colour that some cell or part has, in full or faded."""
    in_a_row = colors.ravel()
    used = np.zeros(256, np.bool_)
    used[in_a_row[0]] = True
    used[in_a_row[1:][in_a_row[1:] != in_a_row[:-1]]] = True  # only where the colour changes, which is much quicker
    used[[pane.color for pane in splits.panes]] = True

    def is_in_view(key: LegendKey) -> bool:
        full = np.array(key.colors, np.uint8)
        return bool(used[full].any() or used[palette.faded(full)].any())

    return [key for key in keys if not key.colors or is_in_view(key)]


def _zoom_remarks(cells: Cells, view: Viewport, meaning: str, rings: tuple[Ring, ...]) -> list[LegendKey]:
    """The remarks that depend on how large the cells are. `meaning` is that of the texts in them."""
    remarks = []
    if meaning:
        remarks.append(LegendKey(phrases.IN_EACH_CELL.format(meaning=meaning), optional=True))
    if view.scale < 1 and cells.fault_bits:
        remarks.append(LegendKey(phrases.ZOOMED_OUT, optional=True))
    if rings:
        remarks.append(LegendKey(phrases.RINGS, optional=True))
    if not meaning and view.scale < _ROOMY_CELL and cells.sheet.size:
        remarks.append(LegendKey(phrases.ZOOM_IN, on_paper="", optional=True))
    return remarks
