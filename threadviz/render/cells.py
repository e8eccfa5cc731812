"""What a map needs to know of the thing it draws: an array, or anything else with a cell per item."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.render.fault_styles import FaultStyle, LegendKey
from threadviz.render.highlight import Fill, Highlight
from threadviz.render.palette import Pixels
from threadviz.render.sheet import Ints, Sheet
from threadviz.render.viewport import SMALL_CELL, Viewport

_POINTER_REACH = 5  # points from a pointer to a small fault that it may mean
_SAMPLED_ROWS = 16  # of a picture, to judge how often its blocks change


class Owners(NamedTuple):
    """The thread of each cell in view, or a negative number. Lines are drawn between blocks."""

    ids: Ints
    block_threads: int
    may_have_tiles: bool = False
    """Whether neighbours of one thread are its tile. Lines are then drawn between warps and threads too."""


@dataclass(frozen=True)
class Shading:
    """The colours of the cells in view, before any fault is marked on them."""

    colors: Pixels
    keys: tuple[LegendKey, ...]
    owners: Owners | None = None


@dataclass(frozen=True)
class Labels:
    """The text in each of some cells, or "" for none, and what the legend says of it."""

    main: list[str]
    meaning: str
    minor: list[str] | None = None
    """A smaller line above, for cells that have the room."""
    prefix: str = ""
    """Goes before each `main` text, if there is room for that too."""


class Part(NamedTuple):
    """One thread's share of a split cell, or that of all the other threads."""

    color: int
    texts: tuple[str, ...]
    """Ways to name it, the longest first. All parts have equally many."""


class Splits(NamedTuple):
    """Those of some cells that are divided between the threads that met in them."""

    parts: dict[int, tuple[Part, ...]]
    """By the cell's place among those that were asked about."""
    meaning: str = ""
    """What the legend says of the texts."""


class Cells(ABC):
    """Cells on a sheet. Only those in view are ever asked about."""

    title: str
    """Code in it is in backticks."""
    sheet: Sheet
    styles: tuple[FaultStyle, ...] = ()
    """At most eight. Later ones are drawn on top."""
    flags: NDArray[np.uint8] | None = None
    """A plane from `Sheet.spread`, whose bit `i` says that `styles[i]` applies to the cell."""
    highlights: tuple[Highlight, ...] = ()
    fills: tuple[Fill, ...] = ()
    """Drawn over the shading, and under the faults. A map that has any does not grow pale around its highlights."""

    @abstractmethod
    def shade(self, flat: Ints, step: tuple[float, float]) -> Shading:
        """Colour a grid of C-order indices, -1 for none. Its neighbours lie `step` points apart along x and y."""

    @abstractmethod
    def labels(self, x: Ints, y: Ints) -> Labels:
        """The text in these cells."""

    @abstractmethod
    def describe(self, x: int, y: int) -> list[str]:
        """Lines of plain text about one cell, its name first. No lines where nothing is drawn."""

    def splits(self, x: Ints, y: Ints) -> Splits:
        """Those of some marked cells that are split. It is asked only where cells are large."""
        return Splits({})

    def axis_titles(self) -> tuple[str, str]:
        """The titles of x and y. Without one, y has no ticks either."""
        if len(self.sheet.shape) > 1:
            return "column", "row"
        return ("index", "") if self.sheet.bounds.height == 1 else ("+ place in the row", "index")

    def tick(self, axis: int, at: int) -> str:
        """What stands beside a column (axis 0) or a row (axis 1)."""
        return str(at * self.sheet.columns if axis and len(self.sheet.shape) < 2 else at)

    def slice_title(self, index: tuple[int, ...]) -> str:
        """The caption of the 2D slice with these leading subscripts."""
        return f"[{', '.join(map(str, index))}, :, :]"

    @property
    def fault_bits(self) -> int:
        """The bits of the flags that mean a fault, which must stay visible at any zoom."""
        return sum(1 << bit for bit, style in enumerate(self.styles) if style.is_fault)

    def flags_in(self, columns: Ints, rows: Ints) -> NDArray[np.uint8]:
        """The flags of a grid of patches of cells, whose rising edges are `columns` and `rows`.

        A patch has all the flags of its first cell, and the faults of its other cells.
        """
        if self.flags is None:
            return np.zeros((len(rows) - 1, len(columns) - 1), np.uint8)
        left, top = self.sheet.bounds.left, self.sheet.bounds.top
        window = self.flags[rows[0] - top : rows[-1] - top, columns[0] - left : columns[-1] - left]
        rows, columns = rows - rows[0], columns - columns[0]
        of_first_cell = window[rows[:-1]].take(columns[:-1], axis=1)
        of_any_cell = _joined_rows(_joined_rows(window, rows).T.copy(), columns).T
        return np.asarray(of_first_cell | of_any_cell & np.uint8(self.fault_bits))

    def pick(self, view: Viewport, page_x: float, page_y: float) -> tuple[int, int]:
        """The cell that a pointer means. Where cells are too small to aim at, it is a fault close by, if any."""
        x, y = (int(np.floor(place)) for place in view.to_sheet(page_x, page_y))
        if not self.fault_bits or view.scale >= SMALL_CELL:
            return x, y
        bounds = self.sheet.bounds
        reach_x, reach_y = int(_POINTER_REACH / view.scale_x), int(_POINTER_REACH / view.scale_y)
        left, right = max(x - reach_x, bounds.left), min(x + reach_x + 1, bounds.right)
        top, bottom = max(y - reach_y, bounds.top), min(y + reach_y + 1, bounds.bottom)
        if left >= right or top >= bottom:
            return x, y
        window = self.flags_in(np.arange(left, right + 1), np.arange(top, bottom + 1))
        rows, columns = np.nonzero(window & self.fault_bits)
        if not len(rows):
            return x, y
        nearest = np.argmin((rows + top - y) ** 2 + (columns + left - x) ** 2)
        return int(columns[nearest]) + left, int(rows[nearest]) + top


def _joined_rows(bits: NDArray[np.uint8], edges: Ints) -> NDArray[np.uint8]:
    """`np.bitwise_or.reduceat` of the rows, but several times as fast for many short bands."""
    joined = bits[edges[:-1]]
    for step in range(1, int(np.diff(edges).max())):
        joined |= bits[np.minimum(edges[:-1] + step, edges[1:] - 1)]
    return joined


def subscripted(name: str, index: Iterable[object]) -> str:
    """An element or a slice as it is written in Python: `m[1, 2]`, or `total[()]`."""
    return f"{name}[{', '.join(map(str, index)) or '()'}]"


class Neighbours(NamedTuple):
    """Pairs of cells that lie side by side, with the block of each."""

    left: Ints
    right: Ints
    pairs: int
    """How many have a block on both sides."""
    differ: NDArray[np.bool_]
    """Which of those have two different blocks."""


def sampled_rows(grid: Ints) -> Ints:
    """A few evenly spread rows of a grid."""
    return grid[:: max(1, len(grid) // _SAMPLED_ROWS)]


def neighbours_in_rows(blocks: Ints) -> Neighbours:
    """The neighbours in a few evenly spread rows of a grid. A negative number is no block."""
    rows = sampled_rows(blocks)
    left, right = rows[:, :-1], rows[:, 1:]
    both = (left >= 0) & (right >= 0)
    return Neighbours(left, right, int(np.count_nonzero(both)), both & (left != right))
