"""One picture of a map: the pixels of the cells in view, with the text, rings and legend that go with them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.render import palette
from threadviz.render.axes import AxisTexts, axes
from threadviz.render.cells import Cells, points_per_run
from threadviz.render.fault_styles import LegendKey, stencil
from threadviz.render.highlight import draw_outline, grown
from threadviz.render.labels import Labelled, place_labels
from threadviz.render.palette import Pixels
from threadviz.render.sheet import Ints
from threadviz.render.viewport import BOTTOM, LEFT, RIGHT, TOP, Viewport

RING_RADIUS = 9

_MOST_RINGS = 12
_SMALL_CELL = 3  # points; smaller faults are enlarged and ringed

# Once glibc has freed a block this large, it keeps a frame's temporaries instead of mapping their pages anew each time.
np.empty(16 << 20, np.uint8)


class Ring(NamedTuple):
    x: float
    y: float
    color: str


@dataclass(frozen=True)
class Frame:
    """All but `pixels` is in points, so it can be drawn as text and shapes at any resolution."""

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


class _PixelAxis(NamedTuple):
    """Along x or y: the pixels that show the sheet, and the cells that they show."""

    pixels: slice
    cells: Ints
    """Distinct and rising. Zoomed out, each stands for all up to the next, and the last for all up to `end`."""
    end: int
    which: Ints
    """For each pixel, its place in `cells`."""
    offset: NDArray[np.float64]
    """For each pixel, how far into its cell it is, from 0 to 1."""
    cut: tuple[bool, bool] = (False, False)
    """Whether the sheet goes on, out of view, before and after."""


def draw(cells: Cells, view: Viewport, ratio: int = 1) -> Frame:
    """Draw what is in view, with `ratio` pixels to the point."""
    bounds = cells.sheet.bounds
    x = _axis(view.left, view.scale_x, LEFT, view.width - RIGHT, bounds.left, bounds.width, ratio)
    y = _axis(view.top, view.scale_y, TOP, view.height - BOTTOM, bounds.top, bounds.height, ratio)
    pixels = np.zeros((view.height * ratio, view.width * ratio), np.uint8)
    if not len(x.cells) or not len(y.cells):
        return Frame(view, pixels, AxisTexts(), AxisTexts(), *axes(cells, view), (), ())

    flat = cells.sheet.flat_at(x.cells[None, :], y.cells[:, None])
    step = max(view.scale_x, 1), max(view.scale_y, 1)
    shading = cells.shade(flat, step)
    inside, colors = flat >= 0, shading.colors.astype(np.uint8)
    colors[~inside] = palette.CLEAR
    flags = cells.flags_in(np.append(x.cells, x.end), np.append(y.cells, y.end))
    rings = _rings(cells, flags, x, y, view) if view.scale < _SMALL_CELL else ()
    if view.scale < _SMALL_CELL - 1 and cells.fault_bits:
        flags |= grown(flags & np.uint8(cells.fault_bits))
    on_top = _fill_signs(cells, flags, colors, tiny=view.scale < _SMALL_CELL)

    lights = [highlight.within(x.cells, y.cells, (x.end, y.end)) for highlight in cells.highlights]
    if view.scale < _SMALL_CELL:  # one lit cell among millions must stay visible
        lights = [grown(light, 3 if view.scale < 2 else 1) for light in lights]
    in_view, line = np.zeros(256, np.bool_), colors.ravel()
    in_view[line[0]] = in_view[line[1:][line[1:] != line[:-1]]] = True
    if lights:
        lit = np.any(lights, axis=0)
        colors[lit & (colors == palette.EMPTY)] = palette.LIT

    behind = np.where(lit, colors, palette.dimmed(colors)) if lights else colors
    labelled = place_labels(cells, view, x.cells, y.cells, behind)
    picture = _enlarged(colors, x, y)
    if cells.signs:
        signs = _enlarged(on_top, x, y)
        if labelled.main.items:
            signs[_plates(labelled, view, x, y)] = -1
        for bit, sign in enumerate(cells.signs):
            ink = stencil(sign.pattern, *pixels.shape, ratio)[y.pixels, x.pixels]
            picture[(signs == bit) & ink] = sign.ink
    if view.scale >= 7:
        picture[:, _starts(x.which, ratio)] = picture[_starts(y.which, ratio)] = palette.CLEAR
    if lights:
        picture = np.where(_enlarged(lit, x, y), picture, palette.dimmed(picture))
    keys = [key for key in shading.keys if not key.colors or in_view[_with_faded(key.colors)].any()]
    keys += [LegendKey(sign.label, sign=sign) for sign in reversed(cells.signs)]
    outlined = shading.groups is not None and view.scale >= _SMALL_CELL and points_per_run(shading.groups, step) >= 10
    if outlined and shading.groups is not None and _outline(picture, shading.groups, colors, x, y, ratio):
        keys.append(LegendKey("Dark lines separate blocks."))
    for highlight, light in zip(cells.highlights, lights, strict=True):
        draw_outline(picture, _enlarged(light, x, y), highlight.outline, ratio)
        keys.append(highlight.key)
    pixels[y.pixels, x.pixels] = picture
    _edge(pixels, _enlarged(inside, x, y), x, y, ratio)

    if labelled.meaning:
        keys.append(LegendKey(f"In each cell: {labelled.meaning}."))
    elif view.scale < 48 and cells.sheet.size:
        keys.append(LegendKey("Zoom in for the numbers in the cells."))
    if view.scale < 1 and cells.fault_bits:
        keys.append(LegendKey("Zoomed out: a spot is marked if any of its cells is."))
    if rings:
        keys.append(LegendKey("Rings point out faults that are too small to see."))
    keys.sort(key=lambda key: not (key.colors or key.sign))
    return Frame(view, pixels, labelled.main, labelled.minor, *axes(cells, view), rings, tuple(keys))


def _with_faded(colors: tuple[int, ...]) -> Pixels:
    plain = np.array(colors, np.uint8)
    return np.append(plain, palette.faded(plain))


def _axis(origin: float, scale: float, first: int, last: int, start: int, extent: int, ratio: int) -> _PixelAxis:
    low, high = (round((edge - origin) * scale * ratio) for edge in (start, start + extent))
    pixels = np.arange(max(low, first * ratio), min(high, last * ratio))
    if not len(pixels):
        return _PixelAxis(slice(0, 0), pixels, 0, pixels, np.empty(0))
    points = (pixels + 0.5) / ratio if scale >= 1 else pixels // ratio
    places = origin + points / scale
    cell = np.floor(places).astype(np.int64).clip(start, start + extent - 1)
    if low >= first * ratio:  # rounding must not lose the outermost cells
        cell[cell == cell[0]] = start
    end = start + extent if high <= last * ratio else min(start + extent, int(cell[-1] + max(1, 1 / scale)))
    cells, which = np.unique(cell, return_inverse=True)
    return _PixelAxis(
        slice(pixels[0], pixels[-1] + 1), cells, end, which, places - cell, (low < first * ratio, high > last * ratio)
    )


def _enlarged(grid: NDArray[Any], x: _PixelAxis, y: _PixelAxis) -> NDArray[Any]:
    if grid.shape == (len(y.which), len(x.which)):  # a pixel each
        return grid.copy()
    return np.asarray(grid.take(x.which, axis=1).take(y.which, axis=0))


def _fill_signs(cells: Cells, flags: NDArray[np.uint8], colors: Pixels, *, tiny: bool) -> NDArray[np.int8]:
    """Give marked cells their sign's colour, and tell whose pattern each is to get, or -1."""
    on_top = np.full(flags.shape, -1, np.int8)
    for bit, sign in enumerate(cells.signs):
        where = flags & np.uint8(1 << bit) != 0
        np.copyto(on_top, bit, where=where)
        np.copyto(colors, sign.fill(colors), where=where)
        if tiny and sign.severity != "note":  # a small patch could fall between a pattern's strokes
            near = grown(~where)
            near[[0, -1]] = near[:, [0, -1]] = True
            rim = where & near
            colors[rim], on_top[rim] = palette.STRONG[sign.severity], -1
    return on_top


def _rings(cells: Cells, flags: NDArray[np.uint8], x: _PixelAxis, y: _PixelAxis, view: Viewport) -> tuple[Ring, ...]:
    """Rings around the faults of each kind, if they are few and far between."""
    rings = []
    for bit, sign in enumerate(cells.signs):
        where = flags & np.uint8(1 << bit)
        if sign.severity == "note" or np.count_nonzero(where) > 8 * _MOST_RINGS:
            continue
        found: list[Ring] = []
        for row, column in np.argwhere(where):
            at_x, at_y = view.to_page(x.cells[column] + 0.5, y.cells[row] + 0.5)
            if all(np.hypot(ring.x - at_x, ring.y - at_y) > RING_RADIUS for ring in found):
                found.append(Ring(float(at_x), float(at_y), palette.css(palette.STRONG[sign.severity])))
        rings += found if len(found) <= _MOST_RINGS else []
    return tuple(rings)


def _plates(labelled: Labelled, view: Viewport, x: _PixelAxis, y: _PixelAxis) -> NDArray[np.bool_]:
    """The pixels behind the labels, which patterns leave free."""
    wide = np.abs(x.offset - 0.5) * 2 * view.scale_x < labelled.widths[:, x.which]
    return np.asarray(wide[y.which] & (np.abs(y.offset - 0.5) * 2 * view.scale_y < labelled.height)[:, None])


def _starts(which: Ints, thickness: int) -> Ints:
    """The first pixels of each cell after the first."""
    return np.flatnonzero(which[thickness:] != which[:-thickness]) + thickness


def _outline(picture: Pixels, groups: Ints, colors: Pixels, x: _PixelAxis, y: _PixelAxis, ratio: int) -> bool:
    """Draw lines between groups, and tell whether there were any."""
    drawn = False
    ink = np.where(palette.is_clear(colors), palette.EDGE, palette.OUTLINE)  # a dark page shows through idle cells
    for lines, grid, inks, along, other in ((picture, groups, ink, x, y), (picture.T, groups.T, ink.T, y, x)):
        starts = _starts(along.which, ratio)
        before, after = grid[:, along.which[starts - ratio]], grid[:, along.which[starts]]
        parted = ((before != after) & (before >= 0) & (after >= 0))[other.which]
        lines[:, starts] = np.where(parted, inks[:, along.which[starts]][other.which], lines[:, starts])
        drawn |= bool(parted.any())
    return drawn


def _edge(pixels: Pixels, inside: NDArray[np.bool_], x: _PixelAxis, y: _PixelAxis, ratio: int) -> None:
    """A line around the array, so that what lies outside it is seen to."""
    padded = np.zeros(np.add(inside.shape, 2 * ratio), np.bool_)
    padded[ratio:-ratio, ratio:-ratio] = inside
    around = pixels[y.pixels.start - ratio : y.pixels.stop + ratio, x.pixels.start - ratio : x.pixels.stop + ratio]
    line = grown(padded, ratio) & ~padded
    for lines, (before, after) in ((line, y.cut), (line.T, x.cut)):  # the viewport's edge is not the array's
        lines[:ratio] &= not before
        lines[-ratio:] &= not after
    around[line] = palette.EDGE
