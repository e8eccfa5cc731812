"""Where each element of an array lies on a plane of cells. Element 0 is the cell (0, 0), and y runs down."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]


class Bounds(NamedTuple):
    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True)
class Sheet:
    """A flat array wrapped into rows, a matrix as it is, or the 2D slices of a larger array side by side."""

    shape: tuple[int, ...]
    rows: int
    columns: int
    """Of one slice. Both are at least 1."""
    panels: int
    """Slices that have room, which may be more than the array has."""
    margins: tuple[int, int, int, int] = (0, 0, 0, 0)
    """Room to the left of, above, to the right of and below each slice, for places outside the array."""
    to_scale: bool = True
    """False where some of those places are drawn closer than they are."""

    @classmethod
    def of(cls, shape: tuple[int, ...], width: int | None = None) -> "Sheet":
        """`width` is where a flat array wraps."""
        if len(shape) > 1:
            return cls(shape, max(shape[-2], 1), max(shape[-1], 1), max(math.prod(shape[:-2]), 1))
        size = max(math.prod(shape), 1)
        columns = min(width or default_width(size), size)
        return cls(shape, -(-size // columns), columns, 1)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def gap(self) -> int:
        return 0 if self.panels == 1 else max(1, math.ceil(max(self.rows, self.columns) / 5))

    @property
    def pitch(self) -> tuple[int, int]:
        """From one slice to the next, along x and y."""
        left, top, right, bottom = self.margins
        return left + self.columns + right + self.gap, top + self.rows + bottom + self.gap

    @property
    def across(self) -> int:
        """Slices in a row of slices."""
        if len(self.shape) > 3 and 1 < self.shape[-3] <= 8 and self.panels <= 8 * self.shape[-3]:
            return self.shape[-3]
        pitch_x, pitch_y = self.pitch
        down = max(1, round(math.sqrt(self.panels * pitch_x / pitch_y / 1.4)))
        return -(-self.panels // down)

    @property
    def bounds(self) -> Bounds:
        (pitch_x, pitch_y), down = self.pitch, -(-self.panels // self.across)
        return Bounds(-self.margins[0], -self.margins[1], self.across * pitch_x - self.gap, down * pitch_y - self.gap)

    def flat_at(self, x: Ints, y: Ints) -> Ints:
        """The C-order index of the element in each cell, or -1. `x` and `y` are broadcast."""
        by_x, by_y = (np.where(offsets < 0, self.size, offsets) for offsets in self.offsets(x, y))
        flat = np.asarray(by_x + by_y)
        if by_x.max(initial=0) + by_y.max(initial=0) >= self.size:
            flat[flat >= self.size] = -1
        return flat

    def offsets(self, x: Ints, y: Ints) -> tuple[Ints, Ints]:
        """What each `x` and each `y` adds to that index, or -1 for one that has no elements."""
        across, column = np.divmod(x, self.pitch[0])
        down, row = np.divmod(y, self.pitch[1])
        panel = self.rows * self.columns
        return (
            np.where((x >= 0) & (across < self.across) & (column < self.columns), across * panel + column, -1),
            np.where((y >= 0) & (row < self.rows), down * self.across * panel + row * self.columns, -1),
        )

    def origin(self, panel: Ints) -> tuple[Ints, Ints]:
        """The first cell of each slice."""
        down, across = np.divmod(panel, self.across)
        return across * self.pitch[0], down * self.pitch[1]

    def cell_of(self, flat: Ints) -> tuple[Ints, Ints]:
        panel, rest = np.divmod(flat, self.rows * self.columns)
        x, y = self.origin(panel)
        return x + rest % self.columns, y + rest // self.columns

    def ahead(self, x: int, y: int, right: int, down: int) -> Iterator[tuple[int, int]]:
        """The cells that an arrow key passes over, up to the sheet's edge. A wrapped row carries on in the next."""
        bounds = self.bounds
        while True:
            x, y = x + right, y + down
            if len(self.shape) < 2 and self.rows > 1 and not 0 <= x < self.columns:
                x, y = x % self.columns, y + right
            if not (0 <= x - bounds.left < bounds.width and 0 <= y - bounds.top < bounds.height):
                return
            yield x, y

    def spread(self, flags: NDArray[np.uint8] | None) -> NDArray[np.uint8]:
        """A byte per element, as a plane that starts at the top left of `bounds`. The other cells are 0."""
        bounds, (pitch_x, pitch_y) = self.bounds, self.pitch
        plane = np.zeros((bounds.height + self.gap, bounds.width + self.gap), np.uint8)
        if flags is not None and self.size:
            room = plane.reshape(-1, pitch_y, self.across, pitch_x).transpose(0, 2, 1, 3)
            room = room[:, :, -bounds.top : self.rows - bounds.top, -bounds.left : self.columns - bounds.left]
            padded = np.zeros(room.size, np.uint8)
            padded[: self.size] = flags.ravel()
            room[...] = padded.reshape(room.shape)
        return plane[: bounds.height, : bounds.width]

    def with_outside(self, index: Ints) -> tuple["Sheet", Ints, Ints, NDArray[np.bool_]]:
        """Make room for subscripts outside the array. Gives the new sheet, their x and y, and which are far.

        A far place is drawn a little beyond the others, on its own side, so that the array keeps its size.
        """
        panel, lost = self._panel_of(index)
        longest = max(self.rows, self.columns)
        reach, beyond = max(longest, 16 if self.panels == 1 else 4), max(2, longest // 16)
        if len(self.shape) > 1:
            row, column = index[:, -2], index[:, -1]
        else:
            row, column = np.divmod(index[:, 0], self.columns)
            if self.rows == 1 and not ((index[:, 0] >= self.columns + reach) & (row <= reach)).any():
                row, column = np.zeros_like(row), index[:, 0]  # a short overrun of a single row carries on along it
        far = lost | (row < -reach) | (row >= self.rows + reach) | (column < -reach) | (column >= self.columns + reach)
        near_rows, near_columns = (
            np.append(row[~far], [0, self.rows - 1]),
            np.append(column[~far], [0, self.columns - 1]),
        )
        row = np.where(lost, near_rows.max() + beyond, row.clip(near_rows.min() - beyond, near_rows.max() + beyond))
        column = column.clip(near_columns.min() - beyond, near_columns.max() + beyond)
        margins = (
            -int(column.min(initial=0)),
            -int(row.min(initial=0)),
            int(column.max(initial=self.columns - 1)) + 1 - self.columns,
            int(row.max(initial=self.rows - 1)) + 1 - self.rows,
        )
        panels = max(self.panels, int(panel.max(initial=0)) + 1)
        sheet = replace(self, panels=panels, margins=margins, to_scale=not far.any())
        x, y = sheet.origin(panel)
        return sheet, x + column, y + row, far

    def _panel_of(self, index: Ints) -> tuple[Ints, NDArray[np.bool_]]:
        """The slice of each subscript, or the nearest one, and where there is no such slice to draw."""
        panel, lost = np.zeros(len(index), np.int64), np.zeros(len(index), np.bool_)
        for axis, extent in enumerate(self.shape[:-2]):
            along = index[:, axis]
            lost |= (along < 0) | (along >= (2 * extent + 2 if axis == 0 else extent))
            panel = panel * extent + np.where(lost, along.clip(0, max(extent - 1, 0)), along)
        return panel, lost


def default_width(size: int) -> int:
    """One row for a few elements, else a power of two, as blocks are, that gives a landscape picture."""
    return max(size, 1) if size <= 32 else max(32, 1 << round(math.log2(size * 1.5) / 2))
