"""One request of one warp as SVG: its 32 lanes, each joined to the sector or the bank that it touches.

Only numbers are drawn, so no text of the user's gets into it. Its colours come from a style sheet. Lengths are in the
SVG's own units.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby, pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from threadviz.backends.profiling import WarpRequest
from threadviz.model.kernel import Space
from threadviz.model.launch import BANK_BYTES, BANKS, SECTOR_BYTES, WARP_SIZE

# The columns, of which each lane and each bank has one. The titles of the rows end to their left.
_LEFT, _PITCH, _BOX_WIDTH = 84, 28, 24
_SPAN = WARP_SIZE * _PITCH
_TITLE_END = _LEFT - 8

_LANE_HEIGHT, _LANE_BASELINE = 22, 16
_MEMORY_TOP = 92

_SECTOR_HEIGHT = 30
_MEMORY_BASELINE, _SECTOR_BASELINE, _SECTORS_BOTTOM = _MEMORY_TOP + 19, _MEMORY_TOP + 44, _MEMORY_TOP + 50
_WIDEST_SECTOR = 8 * _PITCH  # so that lanes which take adjacent words drop straight down
_GAP = 0.3  # of a sector's width, for any number of sectors that are left out
_DASH_HEIGHT = 2
_DIGIT_WIDTH = 6.2

_BANK_BASELINE, _BANKS_TOP = _MEMORY_TOP + 13, _MEMORY_TOP + 18
_TALL_ROW, _LOW_ROW, _MOST_TALL_ROWS = 20, 10, 8
_TITLE_DROP, _SMALL_TEXT_DROP = 4, 3.2  # from the middle of a row to a baseline
_BELOW_BANKS = 4

_SPARSE_NUMBERING = 4  # where there is no room to number every sector or wavefront


@dataclass(frozen=True)
class WarpPicture:
    svg: str
    units: int
    """Sectors or wavefronts."""
    used_bytes: int
    has_gaps: bool
    """Whether a dash stands for sectors that are left out."""


class _MemoryDrawing(NamedTuple):
    """All that lies below the lanes."""

    shapes: list[str]
    units: int
    bottom: int
    has_gaps: bool = False


def warp_picture(request: WarpRequest, threads: int) -> WarpPicture:
    """Draw a request. `threads` is how many lanes have a thread: the last warp of a block may be short."""
    offsets = {lane: int(request.offsets[lane]) for lane in np.flatnonzero(request.lanes).tolist()}
    shared = request.array is not None and request.array.space == Space.SHARED
    memory = _banks(offsets, request.size, request.together) if shared else _sectors(offsets, request.size)
    shapes = [*memory.shapes, _row_title(_LANE_BASELINE, "lane")]
    for lane in range(WARP_SIZE):
        kind = "tv-w-on" if lane in offsets else "tv-w-idle" if lane < threads else "tv-w-absent"
        shapes.append(_box(lane, 1, _LANE_HEIGHT - 1, kind))
        shapes.append(_text(_middle_of(lane), _LANE_BASELINE, str(lane), f"{kind}-text"))
    label = f"{len(offsets)} active lanes, {memory.units} {'wavefronts' if shared else 'sectors'}"
    view_box = f"0 0 {_LEFT + _SPAN + 2} {memory.bottom}"
    svg = f'<svg viewBox="{view_box}" role="img" aria-label="{label}">{"".join(shapes)}</svg>'
    return WarpPicture(svg, memory.units, len(set(offsets.values())) * request.size, memory.has_gaps)


def _pieces(offset: int, size: int, piece_size: int) -> range:
    """The numbers of the sectors, or of the words, that `size` bytes at `offset` lie in."""
    return range(offset // piece_size, (offset + size - 1) // piece_size + 1)


def _sectors(offsets: dict[int, int], size: int) -> _MemoryDrawing:
    """The sectors of global memory that the lanes touch, side by side, each with the bytes that are used."""
    sectors = sorted({sector for offset in offsets.values() for sector in _pieces(offset, size, SECTOR_BYTES)})
    after_gaps = {after for before, after in pairwise(sectors) if after > before + 1}
    places = np.cumsum([0, *(1 + _GAP if sector in after_gaps else 1 for sector in sectors[1:])])
    width = min(_WIDEST_SECTOR, _SPAN / (float(places[-1]) + 1))
    lefts = {sector: _LEFT + float(place) * width for sector, place in zip(sectors, places, strict=False)}
    byte_width = width / SECTOR_BYTES

    shapes = [_row_title(_MEMORY_BASELINE, "memory"), _row_title(_SECTOR_BASELINE, "sector")]
    for lane, offset in offsets.items():
        left = lefts[offset // SECTOR_BYTES] + offset % SECTOR_BYTES * byte_width
        shapes.append(_wire(lane, left + size * byte_width / 2))
        shapes.append(_rect(left, _MEMORY_TOP, size * byte_width, _SECTOR_HEIGHT, "tv-w-used"))
    all_numbered = width >= _DIGIT_WIDTH * len(str(max(sectors, default=0)))
    for at, (sector, left) in enumerate(lefts.items()):
        shapes.append(_rect(left, _MEMORY_TOP, width, _SECTOR_HEIGHT, "tv-w-sector"))
        if all_numbered or at % _SPARSE_NUMBERING == 0:
            shapes.append(_text(left + width / 2, _SECTOR_BASELINE, str(sector)))
        if sector in after_gaps:  # a dash in the middle half of the gap
            top = _MEMORY_TOP + (_SECTOR_HEIGHT - _DASH_HEIGHT) / 2
            shapes.append(_rect(left - _GAP * width * 0.75, top, _GAP * width / 2, _DASH_HEIGHT, "tv-w-gap"))
    return _MemoryDrawing(shapes, len(sectors), _SECTORS_BOTTOM, has_gaps=bool(after_gaps))


def _wavefronts(offsets: dict[int, int], size: int, together: int) -> list[dict[int, list[int]]]:
    """For each wavefront, the lanes that each bank serves in it. Groups of `together` lanes take their turns apart."""
    wavefronts: list[dict[int, list[int]]] = []
    for _, group in groupby(offsets, key=lambda lane: lane // together):
        lanes_by_word: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for lane in group:
            for word in _pieces(offsets[lane], size, BANK_BYTES):
                lanes_by_word[word % BANKS][word].append(lane)
        for turn in zip_longest(*(words.values() for words in lanes_by_word.values())):
            wavefronts.append({bank: lanes for bank, lanes in zip(lanes_by_word, turn, strict=True) if lanes})
    return wavefronts


def _banks(offsets: dict[int, int], size: int, together: int) -> _MemoryDrawing:
    """The banks of shared memory. A bank serves one word in a wavefront, so its words are stacked, a row for each."""
    turns = _wavefronts(offsets, size, together)
    wavefronts = len(turns)
    row_height = _TALL_ROW if wavefronts <= _MOST_TALL_ROWS else _LOW_ROW
    height = max(wavefronts, 1) * row_height

    def middle_of_row(row: int) -> float:
        return _BANKS_TOP + (row + 0.5) * row_height

    shapes = [_wire(lane, _middle_of(offset // BANK_BYTES % BANKS)) for lane, offset in offsets.items()]
    shapes.append(_row_title(_BANK_BASELINE, "bank"))
    for row in range(wavefronts):
        if row_height == _TALL_ROW or row == 0 or (row + 1) % _SPARSE_NUMBERING == 0:
            shapes.append(_row_title(middle_of_row(row) + _TITLE_DROP, f"wavefront {row + 1}"))
    for bank in range(BANKS):
        x = _middle_of(bank)
        shapes += [_text(x, _BANK_BASELINE, str(bank)), _box(bank, _BANKS_TOP, height, "tv-w-bank")]
    for row, turn in enumerate(turns):
        for bank, (lowest, *others) in turn.items():
            served = f"{lowest}+" if others else str(lowest)
            shapes.append(_box(bank, _BANKS_TOP + row * row_height, row_height, "tv-w-used"))
            baseline = middle_of_row(row) + _SMALL_TEXT_DROP
            shapes.append(_text(_middle_of(bank), baseline, served, "tv-w-on-text tv-w-small"))
    return _MemoryDrawing(shapes, wavefronts, _BANKS_TOP + height + _BELOW_BANKS)


def _middle_of(column: int) -> float:
    return _LEFT + (column + 0.5) * _PITCH


def _wire(lane: int, x: float) -> str:
    """A curve from a lane down to `x`, at the top of the memory."""
    start, bend = _middle_of(lane), (_LANE_HEIGHT + _MEMORY_TOP) / 2
    return f'<path class="tv-w-wire" d="M{start} {_LANE_HEIGHT}C{start} {bend} {x:.1f} {bend} {x:.1f} {_MEMORY_TOP}"/>'


def _box(column: int, top: float, height: float, css_class: str) -> str:
    return _rect(_middle_of(column) - _BOX_WIDTH / 2, top, _BOX_WIDTH, height, css_class)


def _rect(x: float, y: float, width: float, height: float, css_class: str) -> str:
    return f'<rect class="{css_class}" x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"/>'


def _row_title(baseline: float, text: str) -> str:
    return _text(_TITLE_END, baseline, text, "tv-w-axis")


def _text(x: float, y: float, text: str, css_class: str = "") -> str:
    return f'<text class="{css_class}" x="{x:.1f}" y="{y:.1f}">{text}</text>'
