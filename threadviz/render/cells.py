"""What a map needs to know of the thing it draws: an array, or anything else with a cell per item."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from threadviz.render.highlight import Highlight
from threadviz.render.palette import Pixels
from threadviz.render.sheet import Ints, Sheet
from threadviz.render.signs import Key, Sign
from threadviz.render.viewport import Viewport


@dataclass(frozen=True)
class Shading:
    """The colours of the cells in view, before any sign is drawn on them."""

    colors: Pixels
    keys: tuple[Key, ...]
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
    signs: tuple[Sign, ...] = ()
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

    def pick(self, view: Viewport, page_x: float, page_y: float) -> tuple[int, int]:
        """The cell that a pointer means. Where cells are too small to aim at, it is a fault close by, if any."""
        x, y = (int(np.floor(place)) for place in view.to_sheet(page_x, page_y))
        if self.flags is None or view.scale >= 3:
            return x, y
        bounds = self.sheet.bounds
        reach_x, reach_y = int(5 / view.scale_x), int(5 / view.scale_y)
        at_x, at_y = x - bounds.left, y - bounds.top
        left, top = max(at_x - reach_x, 0), max(at_y - reach_y, 0)
        window = self.flags[top : max(at_y + reach_y + 1, 0), left : max(at_x + reach_x + 1, 0)]
        rows, columns = np.nonzero(window & self.fault_bits)
        if not len(rows):
            return x, y
        nearest = np.argmin((rows + top - at_y) ** 2 + (columns + left - at_x) ** 2)
        return int(columns[nearest]) + left + bounds.left, int(rows[nearest]) + top + bounds.top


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
