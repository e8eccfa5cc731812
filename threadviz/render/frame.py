"""One picture of a map: the pixels of the cells in view, with the text, rings and legend that go with them.

export/static/frame.js takes the same steps in the browser, and a test holds the two to the same pixels.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from threadviz.render import palette, phrases
from threadviz.render.axes import AxisTexts, axes
from threadviz.render.cells import Cells
from threadviz.render.fault_painting import Ring, draw_patterns, fill_faults, find_rings
from threadviz.render.fault_styles import LegendKey
from threadviz.render.highlight import Lighting
from threadviz.render.labels import PlacedLabels, place_labels
from threadviz.render.lines import draw_array_edge, draw_block_lines, draw_gaps
from threadviz.render.palette import Pixels
from threadviz.render.pixel_grid import PixelGrid
from threadviz.render.viewport import Viewport

_ROOMY_CELL = 48  # points; if a cell this large has no text, it is not for want of zooming in
_LARGE_BLOCK = 16 << 20  # bytes: more than any temporary of a frame, and less than glibc's limit of 32 MiB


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

    @property
    def texts(self) -> tuple[AxisTexts, ...]:
        return self.labels, self.minor_labels, self.top_axis, self.left_axis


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
    flags = cells.flags_in(grid.x.edges, grid.y.edges)
    patterns = fill_faults(colors, cells, flags, grid)
    keys = _keys_in_view(shading.keys, colors)
    lighting = Lighting(cells.highlights, grid)
    lighting.fill_empty_cells(colors)

    # What is written and drawn over the pixels, at any resolution.
    labels = place_labels(cells, view, grid.x.cells, grid.y.cells, lighting.dimmed_cells(colors))
    rings = find_rings(cells, flags, grid)

    # The pixels, each layer on top of those before it.
    picture = grid.enlarged(colors)
    draw_patterns(picture, cells, patterns, labels, grid)
    draw_gaps(picture, grid)
    picture = lighting.dimmed_picture(picture)
    has_block_lines = draw_block_lines(picture, shading.blocks, colors, grid)
    lighting.draw_outlines(picture)
    pixels[grid.y.pixels, grid.x.pixels] = picture
    draw_array_edge(pixels, inside, grid)

    keys += [LegendKey(style.label, style=style) for style in reversed(cells.styles)]
    if has_block_lines:
        keys.append(LegendKey(phrases.BLOCK_LINES))
    keys += [highlight.key for highlight in cells.highlights]
    keys += _zoom_remarks(cells, view, labels, rings)
    keys.sort(key=lambda key: key.is_remark)
    return Frame(view, pixels, labels.main, labels.minor, top_axis, left_axis, rings, tuple(keys))


@cache
def _have_malloc_keep_pages() -> None:
    """Allocate and free one large block, after which glibc reuses the pages of smaller ones (see mallopt(3)).

    Until then it maps a frame's temporaries anew each time, and the page faults double the time of a frame. A run on
    the CPU has the same effect, so this is for a process whose records lie on a GPU.
    """
    np.empty(_LARGE_BLOCK, np.uint8)


def _keys_in_view(keys: tuple[LegendKey, ...], colors: Pixels) -> list[LegendKey]:
    """The remarks among `keys`, and those with a colour that some cell has, in full or faded."""
    in_order = colors.ravel()
    used = np.zeros(256, np.bool_)
    used[in_order[0]] = True
    used[in_order[1:][in_order[1:] != in_order[:-1]]] = True  # only where the colour changes, which is much quicker

    def is_in_view(key: LegendKey) -> bool:
        full = np.array(key.colors, np.uint8)
        return bool(used[full].any() or used[palette.faded(full)].any())

    return [key for key in keys if not key.colors or is_in_view(key)]


def _zoom_remarks(cells: Cells, view: Viewport, labels: PlacedLabels, rings: tuple[Ring, ...]) -> list[LegendKey]:
    """The remarks that depend on how large the cells are."""
    remarks = []
    if labels.meaning:
        remarks.append(LegendKey(phrases.IN_EACH_CELL.format(meaning=labels.meaning)))
    elif view.scale < _ROOMY_CELL and cells.sheet.size:
        remarks.append(LegendKey(phrases.ZOOM_IN, on_paper=""))
    if view.scale < 1 and cells.fault_bits:
        remarks.append(LegendKey(phrases.ZOOMED_OUT))
    if rings:
        remarks.append(LegendKey(phrases.RINGS))
    return remarks
