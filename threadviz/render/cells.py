"""What a map needs to know of the thing it draws: an array, or anything else with a cell per item."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from threadviz.render.fault_styles import FaultStyle, LegendKey
from threadviz.render.highlight import Highlight
from threadviz.render.palette import Pixels
from threadviz.render.sheet import Ints, Sheet
from threadviz.render.viewport import Viewport


@dataclass(frozen=True)
class Shading:
    """The colours of the cells in view, before any sign is drawn on them."""

    colors: Pixels
    keys: tuple[LegendKey, ...]
    groups: Ints | None = None
    """A line is drawn between cells of different groups."""


@dataclass(frozen=True)
class Labels:
    """The text in each of some cells, or "" for none, and what the legend says of it."""

    main: list[str]
    meaning: str
    minor: list[str] | None = None
    """A smaller line above, for cells that have the room."""
    prefix: str = ""
    """Goes before each `main` text, if there is room for that too."""


class Cells(ABC):
    """Cells on a sheet. Only those in view are ever asked about."""

    title: str
    """Code in it is in backticks."""
    sheet: Sheet
    signs: tuple[FaultStyle, ...] = ()
    """At most eight. Later ones are drawn on top."""
    flags: NDArray[np.uint8] | None = None
    """A plane from `Sheet.spread`, whose bit `i` says that `signs[i]` applies to the cell."""
    highlights: tuple[Highlight, ...] = ()

    @abstractmethod
    def shade(self, flat: Ints, step: tuple[float, float]) -> Shading:
        """Colour a grid of C-order indices, -1 for none. Its neighbours lie `step` points apart along x and y."""

    @abstractmethod
    def labels(self, x: Ints, y: Ints) -> Labels:
        """The text in these cells."""

    @abstractmethod
    def describe(self, x: int, y: int) -> list[str]:
        """Lines of plain text about one cell, its name first. No lines where nothing is drawn."""

    def axis_titles(self) -> tuple[str, str]:
        if len(self.sheet.shape) > 1:
            return "column", "row"
        return ("index", "") if self.sheet.bounds.height == 1 else ("+ place in the row", "index")

    def tick(self, axis: int, at: int) -> str:
        """What stands beside a column (axis 0) or a row (axis 1)."""
        return str(at * self.sheet.columns if axis and len(self.sheet.shape) < 2 else at)

    def slice_title(self, index: tuple[int, ...]) -> str:
        return f"[{', '.join(map(str, index))}, :, :]"

    @property
    def fault_bits(self) -> int:
        return sum(1 << bit for bit, sign in enumerate(self.signs) if sign.severity != "note")

    def flags_in(self, columns: Ints, rows: Ints) -> NDArray[np.uint8]:
        """The signs of a grid of patches, given by their rising edges: each one's first cell's, and all its faults."""
        if self.flags is None:
            return np.zeros((len(rows) - 1, len(columns) - 1), np.uint8)
        left, top, *_ = self.sheet.bounds
        window = self.flags[rows[0] - top : rows[-1] - top, columns[0] - left : columns[-1] - left]
        rows, columns = rows - rows[0], columns - columns[0]
        pooled = _joined(_joined(window, rows).T.copy(), columns).T
        return np.asarray(window[rows[:-1]].take(columns[:-1], axis=1) | pooled & np.uint8(self.fault_bits))

    def pick(self, view: Viewport, page_x: float, page_y: float) -> tuple[int, int]:
        """The cell that a pointer means. Where cells are too small to aim at, it is a fault close by, if any."""
        x, y = (int(np.floor(place)) for place in view.to_sheet(page_x, page_y))
        if not self.fault_bits or view.scale >= 3:
            return x, y
        bounds = self.sheet.bounds
        reach_x, reach_y = int(5 / view.scale_x), int(5 / view.scale_y)
        left, right = max(x - reach_x, bounds.left), min(x + reach_x + 1, bounds.left + bounds.width)
        top, bottom = max(y - reach_y, bounds.top), min(y + reach_y + 1, bounds.top + bounds.height)
        if left >= right or top >= bottom:
            return x, y
        window = self.flags_in(np.arange(left, right + 1), np.arange(top, bottom + 1))
        rows, columns = np.nonzero(window & self.fault_bits)
        if not len(rows):
            return x, y
        nearest = np.argmin((rows + top - y) ** 2 + (columns + left - x) ** 2)
        return int(columns[nearest]) + left, int(rows[nearest]) + top


def _joined(bits: NDArray[np.uint8], edges: Ints) -> NDArray[np.uint8]:
    """`np.bitwise_or.reduceat` of the rows, but several times as fast for many short bands."""
    joined = bits[edges[:-1]]
    for step in range(1, int(np.diff(edges).max())):
        joined |= bits[np.minimum(edges[:-1] + step, edges[1:] - 1)]
    return joined


def points_per_run(groups: Ints, step: tuple[float, float]) -> float:
    """How far it is, on average, from one change of group to the next, along the axis where that is shortest.

    Negative groups do not count.
    """
    runs = []
    for grid, length in ((groups, step[0]), (groups.T, step[1])):
        lines = grid[:: max(1, len(grid) // 16)]
        both = (lines[:, 1:] >= 0) & (lines[:, :-1] >= 0)
        changes = np.count_nonzero(both & (lines[:, 1:] != lines[:, :-1]))
        runs.append(length * np.count_nonzero(both) / changes if changes else np.inf)
    return float(min(runs))
