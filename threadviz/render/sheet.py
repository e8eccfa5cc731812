"""Where each element of an array lies on a plane of cells. Element 0 is the cell (0, 0), and y runs down."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]

_LONGEST_SINGLE_ROW = 32  # elements of a flat array; also the narrowest row that a longer one is wrapped into
_WRAPPED_ASPECT, _SLICES_ASPECT = 1.5, 1.4  # width to height, since screens are landscape
_SLICE_TO_GAP = 5
_MOST_ALIGNED_SLICES = 8  # each way, up to which a row of slices is one run of the third axis from the end
# How far outside a slice a place is still drawn to scale, if the slice's own length is less.
_LONE_SLICE_REACH, _SLICE_REACH = 16, 4
_SLICE_TO_FAR_GAP = 16


class Bounds(NamedTuple):
    """A rectangle of cells."""

    left: int
    top: int
    width: int
    height: int

    @property
    def right(self) -> int:
        """The first column beyond the rectangle."""
        return self.left + self.width

    @property
    def bottom(self) -> int:
        """The first row beyond the rectangle."""
        return self.top + self.height


class Margins(NamedTuple):
    """Room around each slice, in cells, for places outside the array."""

    left: int = 0
    top: int = 0
    right: int = 0
    bottom: int = 0


class Pitch(NamedTuple):
    """The cells from one slice to the next."""

    x: int
    y: int


class WidenedSheet(NamedTuple):
    """A sheet with room for some places outside its array, and the cell of each."""

    sheet: "Sheet"
    x: Ints
    y: Ints
    far: NDArray[np.bool_]
    """Whether the place lies further out than it is drawn."""


_NO_MARGINS = Margins()


@dataclass(frozen=True)
class Sheet:
    """A flat array wrapped into rows, a matrix as it is, or the 2D slices of a larger array side by side."""

    shape: tuple[int, ...]
    rows: int
    columns: int
    """Of one slice. Both are at least 1."""
    panels: int
    """Slices that have room, which may be more than the array has."""
    margins: Margins = _NO_MARGINS
    to_scale: bool = True
    """False where some places outside the array are drawn closer than they are."""

    @classmethod
    def of(cls, shape: tuple[int, ...], width: int | None = None) -> "Sheet":
        """The sheet of an array of this shape. `width` is where a flat array wraps."""
        if len(shape) > 1:
            return cls(shape, max(shape[-2], 1), max(shape[-1], 1), max(math.prod(shape[:-2]), 1))
        size = max(math.prod(shape), 1)
        columns = min(width or default_width(size), size)
        return cls(shape, -(-size // columns), columns, 1)

    @cached_property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def gap(self) -> int:
        """The empty cells between two slices."""
        return 0 if self.panels == 1 else max(1, math.ceil(max(self.rows, self.columns) / _SLICE_TO_GAP))

    @cached_property
    def pitch(self) -> Pitch:
        left, top, right, bottom = self.margins
        return Pitch(left + self.columns + right + self.gap, top + self.rows + bottom + self.gap)

    @cached_property
    def across(self) -> int:
        """How many slices lie side by side."""
        if len(self.shape) > 3:
            depth = self.shape[-3]
            if 1 < depth <= _MOST_ALIGNED_SLICES and self.panels <= _MOST_ALIGNED_SLICES * depth:
                return depth
        pitch_x, pitch_y = self.pitch
        down = max(1, round(math.sqrt(self.panels * pitch_x / pitch_y / _SLICES_ASPECT)))
        return -(-self.panels // down)

    @cached_property
    def bounds(self) -> Bounds:
        pitch, down = self.pitch, -(-self.panels // self.across)
        width, height = self.across * pitch.x - self.gap, down * pitch.y - self.gap
        return Bounds(-self.margins.left, -self.margins.top, width, height)

    def flat_at(self, x: Ints, y: Ints) -> Ints:
        """The C-order index of the element in each cell, or -1. `x` and `y` are broadcast."""
        by_x, by_y = (np.where(offsets < 0, self.size, offsets) for offsets in self.offsets(x, y))
        flat = np.asarray(by_x + by_y)
        if by_x.max(initial=0) + by_y.max(initial=0) >= self.size:
            flat[flat >= self.size] = -1
        return flat

    def flat_of(self, x: int, y: int) -> int | None:
        """The C-order index of the element in one cell, if there is any."""
        flat = int(self.flat_at(np.array([x]), np.array([y]))[0])
        return None if flat < 0 else flat

    def offsets(self, x: Ints, y: Ints) -> tuple[Ints, Ints]:
        """What each `x` and each `y` adds to a C-order index, or -1 for one that has no elements."""
        across, column = np.divmod(x, self.pitch.x)
        down, row = np.divmod(y, self.pitch.y)
        panel = self.rows * self.columns
        return (
            np.where((x >= 0) & (across < self.across) & (column < self.columns), across * panel + column, -1),
            np.where((y >= 0) & (row < self.rows), down * self.across * panel + row * self.columns, -1),
        )

    def origin(self, panel: Ints) -> tuple[Ints, Ints]:
        """The first cell of each slice."""
        down, across = np.divmod(panel, self.across)
        return across * self.pitch.x, down * self.pitch.y

    def cell_of(self, flat: Ints) -> tuple[Ints, Ints]:
        """The x and y of the elements with these C-order indices."""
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

    def with_outside(self, index: Ints) -> WidenedSheet:
        """Make room for places outside the array, with a row of subscripts each in `index`.

        A far place is drawn a little beyond the others, on its own side, so that the array keeps its size.
        """
        panel, lost = self._panel_of(index)
        longest = max(self.rows, self.columns)
        reach = max(longest, _LONE_SLICE_REACH if self.panels == 1 else _SLICE_REACH)
        beyond = max(2, longest // _SLICE_TO_FAR_GAP)
        if len(self.shape) > 1:
            row, column = index[:, -2], index[:, -1]
        else:
            row, column = np.divmod(index[:, 0], self.columns)
            if self.rows == 1 and not ((index[:, 0] >= self.columns + reach) & (row <= reach)).any():
                row, column = np.zeros_like(row), index[:, 0]  # a short overrun of a single row carries on along it
        far = lost | (row < -reach) | (row >= self.rows + reach) | (column < -reach) | (column >= self.columns + reach)
        near_rows = np.append(row[~far], [0, self.rows - 1])
        near_columns = np.append(column[~far], [0, self.columns - 1])
        row = np.where(lost, near_rows.max() + beyond, row.clip(near_rows.min() - beyond, near_rows.max() + beyond))
        column = column.clip(near_columns.min() - beyond, near_columns.max() + beyond)
        margins = Margins(
            left=-int(column.min(initial=0)),
            top=-int(row.min(initial=0)),
            right=int(column.max(initial=self.columns - 1)) + 1 - self.columns,
            bottom=int(row.max(initial=self.rows - 1)) + 1 - self.rows,
        )
        panels = max(self.panels, int(panel.max(initial=0)) + 1)
        sheet = replace(self, panels=panels, margins=margins, to_scale=not far.any())
        x, y = sheet.origin(panel)
        return WidenedSheet(sheet, x + column, y + row, far)

    def _panel_of(self, index: Ints) -> tuple[Ints, NDArray[np.bool_]]:
        """The slice of each subscript, or the nearest one, and where there is no such slice to draw."""
        panel, lost = np.zeros(len(index), np.int64), np.zeros(len(index), np.bool_)
        for axis, extent in enumerate(self.shape[:-2]):
            along = index[:, axis]
            drawn = 2 * extent + 2 if axis == 0 else extent  # slices can be added only after the last one
            lost |= (along < 0) | (along >= drawn)
            panel = panel * extent + np.where(lost, along.clip(0, max(extent - 1, 0)), along)
        return panel, lost


def default_width(size: int) -> int:
    """Where to wrap a flat array: nowhere if it is short, else at a power of two, as blocks are."""
    if size <= _LONGEST_SINGLE_ROW:
        return max(size, 1)
    return max(_LONGEST_SINGLE_ROW, 1 << round(math.log2(size * _WRAPPED_ASPECT) / 2))
