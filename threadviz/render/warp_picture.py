"""One request of one warp as shapes: its 32 lanes, each joined to the sector or the bank that it touches.

Only numbers are drawn, so no text of the user's gets into its SVG. A style sheet gives each kind of shape its colours.
Lengths are in the SVG's own units.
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
LEFT, _PITCH, _BOX_WIDTH = 84, 28, 24
_SPAN = WARP_SIZE * _PITCH
WIDTH = LEFT + _SPAN + 2
_TITLE_END = LEFT - 8

LANE_HEIGHT, _LANE_BASELINE = 22, 16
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


class Rectangle(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    kind: str

    @property
    def svg(self) -> str:
        size = f'width="{self.width:.1f}" height="{self.height:.1f}"'
        return f'<rect class="tv-w-{self.kind}" x="{self.x:.1f}" y="{self.y:.1f}" {size}/>'


class Label(NamedTuple):
    """A text whose baseline is at `y`."""

    x: float
    y: float
    text: str
    kind: str = "number"
    room: tuple[float, float] | None = None
    """The width and the height of the cell that it is written in, in a smaller font."""

    @property
    def svg(self) -> str:
        classes = f"tv-w-{self.kind} tv-w-small" if self.room else f"tv-w-{self.kind}"
        return f'<text class="{classes}" x="{self.x:.1f}" y="{self.y:.1f}">{self.text}</text>'


class Wire(NamedTuple):
    """A curve from a lane down to `x`, at the top of the memory."""

    lane: int
    x: float

    @property
    def points(self) -> tuple[tuple[float, float], ...]:
        """Those of a cubic Bézier curve."""
        start, bend = _middle_of(self.lane), (LANE_HEIGHT + _MEMORY_TOP) / 2
        return (start, LANE_HEIGHT), (start, bend), (self.x, bend), (self.x, _MEMORY_TOP)

    @property
    def svg(self) -> str:
        start, *others = (f"{x:.1f} {y:.1f}" for x, y in self.points)
        return f'<path class="tv-w-wire" d="M{start}C{" ".join(others)}"/>'


Shape = Rectangle | Label | Wire


@dataclass(frozen=True)
class WarpPicture:
    shapes: list[Shape]
    height: int
    description: str
    units: int
    """Sectors or wavefronts."""
    used_bytes: int
    has_gaps: bool
    """Whether a dash stands for sectors that are left out."""

    @property
    def svg(self) -> str:
        shapes = "".join(shape.svg for shape in self.shapes)
        return f'<svg viewBox="0 0 {WIDTH} {self.height}" role="img" aria-label="{self.description}">{shapes}</svg>'


class _MemoryDrawing(NamedTuple):
    """All that lies below the lanes."""

    shapes: list[Shape]
    units: int
    bottom: int
    has_gaps: bool = False


def warp_picture(request: WarpRequest, threads: int) -> WarpPicture:
    """Draw a request. `threads` is how many lanes have a thread: the last warp of a block may be short."""
    offsets = {lane: int(request.offsets[lane]) for lane in np.flatnonzero(request.lanes).tolist()}
    shared = request.array is not None and request.array.space == Space.SHARED
    memory = _banks(offsets, request.size, request.together) if shared else _sectors(offsets, request.size)
    shapes: list[Shape] = [*memory.shapes, _row_title(_LANE_BASELINE, "lane")]
    for lane in range(WARP_SIZE):
        kind = "on" if lane in offsets else "idle" if lane < threads else "absent"
        shapes.append(_box(lane, 1, LANE_HEIGHT - 1, kind))
        shapes.append(Label(_middle_of(lane), _LANE_BASELINE, str(lane), f"{kind}-text"))
    label = f"{len(offsets)} active lanes, {memory.units} {'wavefronts' if shared else 'sectors'}"
    used_bytes = len(set(offsets.values())) * request.size
    return WarpPicture(shapes, memory.bottom, label, memory.units, used_bytes, memory.has_gaps)


def _pieces(offset: int, size: int, piece_size: int) -> range:
    """The numbers of the sectors, or of the words, that `size` bytes at `offset` lie in."""
    return range(offset // piece_size, (offset + size - 1) // piece_size + 1)


def _sectors(offsets: dict[int, int], size: int) -> _MemoryDrawing:
    """The sectors of global memory that the lanes touch, side by side, each with the bytes that are used."""
    sectors = sorted({sector for offset in offsets.values() for sector in _pieces(offset, size, SECTOR_BYTES)})
    after_gaps = {after for before, after in pairwise(sectors) if after > before + 1}
    places = np.cumsum([0, *(1 + _GAP if sector in after_gaps else 1 for sector in sectors[1:])])
    width = min(_WIDEST_SECTOR, _SPAN / (float(places[-1]) + 1))
    lefts = {sector: LEFT + float(place) * width for sector, place in zip(sectors, places, strict=False)}
    byte_width = width / SECTOR_BYTES

    shapes: list[Shape] = [_row_title(_MEMORY_BASELINE, "memory"), _row_title(_SECTOR_BASELINE, "sector")]
    for lane, offset in offsets.items():
        left = lefts[offset // SECTOR_BYTES] + offset % SECTOR_BYTES * byte_width
        shapes.append(Wire(lane, left + size * byte_width / 2))
        shapes.append(Rectangle(left, _MEMORY_TOP, size * byte_width, _SECTOR_HEIGHT, "used"))
    all_numbered = width >= _DIGIT_WIDTH * len(str(max(sectors, default=0)))
    for at, (sector, left) in enumerate(lefts.items()):
        shapes.append(Rectangle(left, _MEMORY_TOP, width, _SECTOR_HEIGHT, "sector"))
        if all_numbered or at % _SPARSE_NUMBERING == 0:
            shapes.append(Label(left + width / 2, _SECTOR_BASELINE, str(sector)))
        if sector in after_gaps:  # a dash in the middle half of the gap
            top = _MEMORY_TOP + (_SECTOR_HEIGHT - _DASH_HEIGHT) / 2
            shapes.append(Rectangle(left - _GAP * width * 0.75, top, _GAP * width / 2, _DASH_HEIGHT, "gap"))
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

    shapes: list[Shape] = [Wire(lane, _middle_of(offset // BANK_BYTES % BANKS)) for lane, offset in offsets.items()]
    shapes.append(_row_title(_BANK_BASELINE, "bank"))
    for row in range(wavefronts):
        if row_height == _TALL_ROW or row == 0 or (row + 1) % _SPARSE_NUMBERING == 0:
            shapes.append(_row_title(middle_of_row(row) + _TITLE_DROP, f"wavefront {row + 1}"))
    for bank in range(BANKS):
        x = _middle_of(bank)
        shapes += [Label(x, _BANK_BASELINE, str(bank)), _box(bank, _BANKS_TOP, height, "bank")]
    for row, turn in enumerate(turns):
        for bank, (lowest, *others) in turn.items():
            served = f"{lowest}+" if others else str(lowest)
            shapes.append(_box(bank, _BANKS_TOP + row * row_height, row_height, "used"))
            baseline = middle_of_row(row) + _SMALL_TEXT_DROP
            shapes.append(Label(_middle_of(bank), baseline, served, "on-text", (_BOX_WIDTH, row_height)))
    return _MemoryDrawing(shapes, wavefronts, _BANKS_TOP + height + _BELOW_BANKS)


def _middle_of(column: int) -> float:
    return LEFT + (column + 0.5) * _PITCH


def _box(column: int, top: float, height: float, kind: str) -> Rectangle:
    return Rectangle(_middle_of(column) - _BOX_WIDTH / 2, top, _BOX_WIDTH, height, kind)


def _row_title(baseline: float, text: str) -> Label:
    return Label(_TITLE_END, baseline, text, "axis")
