"""One request of one warp as SVG: its 32 lanes, each joined to the sector or the bank that it touches.

Only numbers are drawn, so no text of the user's gets into it. Its colours come from a style sheet.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from threadviz.analysis.costs import WarpRequest
from threadviz.instrument.requests import BANK_BYTES, BANKS, SECTOR_BYTES
from threadviz.model.kernel import Space
from threadviz.model.launch import WARP_SIZE

_LEFT, _PITCH, _LANE_HEIGHT, _MEMORY_TOP = 84, 28, 22, 92
_SPAN = WARP_SIZE * _PITCH
_WIDEST_SECTOR = 8 * _PITCH  # so that lanes which take adjacent words drop straight down
_GAP = 0.3  # of a sector's width, for any number of sectors that are left out


@dataclass(frozen=True)
class WarpPicture:
    svg: str
    units: int
    """Sectors or wavefronts."""
    used_bytes: int
    has_gaps: bool


def warp_picture(request: WarpRequest, threads: int) -> WarpPicture:
    """`threads` is how many lanes have a thread: the last warp of a block may be short."""
    offsets = {lane: int(request.offsets[lane]) for lane in np.flatnonzero(request.lanes).tolist()}
    shared = request.array is not None and request.array.space == Space.SHARED
    shapes, units, height = (_banks if shared else _sectors)(offsets, request.size)
    shapes.append(_text(_LEFT - 8, 16, "lane", "tv-w-axis"))
    for lane in range(WARP_SIZE):
        kind = "tv-w-on" if lane in offsets else "tv-w-idle" if lane < threads else "tv-w-absent"
        shapes.append(_rect(_column(lane) - 12, 1, 24, _LANE_HEIGHT - 1, kind))
        shapes.append(_text(_column(lane), 16, str(lane), f"{kind}-text"))
    label = f"{len(offsets)} active lanes, {units} {'wavefronts' if shared else 'sectors'}"
    svg = f'<svg viewBox="0 0 {_LEFT + _SPAN + 2} {height}" role="img" aria-label="{label}">{"".join(shapes)}</svg>'
    return WarpPicture(svg, units, len(set(offsets.values())) * request.size, "tv-w-gap" in svg)


def _pieces(offset: int, size: int, piece: int) -> range:
    return range(offset // piece, (offset + size - 1) // piece + 1)


def _sectors(offsets: dict[int, int], size: int) -> tuple[list[str], int, int]:
    sectors = sorted({sector for offset in offsets.values() for sector in _pieces(offset, size, SECTOR_BYTES)})
    places = np.cumsum([0, *(1 + _GAP * (after > before + 1) for before, after in pairwise(sectors))])
    width = min(_WIDEST_SECTOR, _SPAN / (float(places[-1]) + 1))
    lefts = {sector: _LEFT + float(place) * width for sector, place in zip(sectors, places, strict=False)}
    top, byte = _MEMORY_TOP, width / SECTOR_BYTES
    shapes = [_text(_LEFT - 8, top + 19, "memory", "tv-w-axis"), _text(_LEFT - 8, top + 44, "sector", "tv-w-axis")]
    for lane, offset in offsets.items():
        left = lefts[offset // SECTOR_BYTES] + offset % SECTOR_BYTES * byte
        shapes += [_wire(lane, left + size * byte / 2, top), _rect(left, top, size * byte, 30, "tv-w-used")]
    numbered = width >= 6.2 * len(str(max(sectors, default=0)))
    for at, (sector, left) in enumerate(lefts.items()):
        shapes.append(_rect(left, top, width, 30, "tv-w-sector"))
        if numbered or at % 4 == 0:
            shapes.append(_text(left + width / 2, top + 44, str(sector)))
        if at and sector - 1 not in lefts:
            shapes.append(_rect(left - _GAP * width * 0.75, top + 14, _GAP * width / 2, 2, "tv-w-gap"))
    return shapes, len(sectors), top + 50


def _banks(offsets: dict[int, int], size: int) -> tuple[list[str], int, int]:
    """A bank serves one word in a wavefront, so its words are stacked, a row for each."""
    banks: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for lane, offset in offsets.items():
        for word in _pieces(offset, size, BANK_BYTES):
            banks[word % BANKS][word].append(lane)
    rows, top = max(map(len, banks.values()), default=0), _MEMORY_TOP + 18
    tall = 20 if rows <= 8 else 10
    shapes = [_wire(lane, _column(offset // BANK_BYTES % BANKS), _MEMORY_TOP) for lane, offset in offsets.items()]
    shapes.append(_text(_LEFT - 8, top - 5, "bank", "tv-w-axis"))
    for row in range(rows):
        if tall == 20 or row == 0 or row % 4 == 3:
            shapes.append(_text(_LEFT - 8, top + (row + 0.5) * tall + 4, f"wavefront {row + 1}", "tv-w-axis"))
    for bank in range(BANKS):
        middle = _column(bank)
        shapes += [_text(middle, top - 5, str(bank)), _rect(middle - 12, top, 24, max(rows, 1) * tall, "tv-w-bank")]
        for row, lanes in enumerate(banks[bank].values()):
            served = str(lanes[0]) + "+" * (len(lanes) > 1)
            shapes.append(_rect(middle - 12, top + row * tall, 24, tall, "tv-w-used"))
            shapes.append(_text(middle, top + (row + 0.5) * tall + 3.2, served, "tv-w-on-text tv-w-small"))
    return shapes, rows, top + max(rows, 1) * tall + 4


def _column(at: int) -> float:
    return _LEFT + (at + 0.5) * _PITCH


def _wire(lane: int, x: float, y: float) -> str:
    start, middle = _column(lane), (_LANE_HEIGHT + y) / 2
    return f'<path class="tv-w-wire" d="M{start} {_LANE_HEIGHT}C{start} {middle} {x:.1f} {middle} {x:.1f} {y}"/>'


def _rect(x: float, y: float, width: float, height: float, css_class: str) -> str:
    return f'<rect class="{css_class}" x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"/>'


def _text(x: float, y: float, text: str, css_class: str = "") -> str:
    return f'<text class="{css_class}" x="{x:.1f}" y="{y:.1f}">{text}</text>'
