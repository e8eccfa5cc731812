"""A flat array that is drawn in parts, each at its own width: the regions of dynamic shared memory."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.render.sheet import Bounds, Ints, Sheet, WidenedSheet

_ASPECT = 1.6  # width to height, since screens are landscape
_PART_TO_GAP = 5


class SheetPart(NamedTuple):
    """The elements from `start` on, with a sheet of their own. The first of them is the cell at `x` and `y`."""

    name: str
    start: int
    sheet: Sheet
    element_cells: int = 1
    """How many cells one of its own elements takes, where the array's are narrower."""
    x: int = 0
    y: int = 0

    @property
    def bounds(self) -> Bounds:
        own = self.sheet.bounds
        return own._replace(left=own.left + self.x, top=own.top + self.y)

    @property
    def captions(self) -> tuple[str, str]:
        """Ways to name it, the longest first."""
        sheet, cells = self.sheet, self.element_cells
        rows, columns, size = sheet.rows, sheet.columns // cells, sheet.size // cells
        is_matrix = rows > 1 and rows * columns == size
        shape = f"{rows:,} \N{MULTIPLICATION SIGN} {columns:,}" if is_matrix else f"{size:,}"
        return f"{self.name}: {shape}", self.name


@dataclass(frozen=True)
class PartedSheet(Sheet):
    """Parts that follow one another in memory, laid out as words are. Its `rows` and `columns` span them all."""

    parts: tuple[SheetPart, ...] = ()

    @classmethod
    def of_parts(cls, parts: Sequence[SheetPart]) -> "PartedSheet":
        size = sum(part.sheet.size for part in parts)
        forms = (_in_rows(parts, across) for across in range(len(parts), 0, -1))
        sheets = (cls((size,), rows, columns, 1, parts=placed) for placed, columns, rows in forms)
        return min(sheets, key=lambda sheet: max(sheet.columns / _ASPECT, sheet.rows))

    @cached_property
    def gap(self) -> int:
        return _gap(self.parts)

    @cached_property
    def bounds(self) -> Bounds:
        return Bounds(0, 0, self.columns, self.rows)

    def flat_at(self, x: Ints, y: Ints) -> Ints:
        flat = np.full(np.broadcast_shapes(np.shape(x), np.shape(y)), -1, np.int64)
        for part in self.parts:
            own = part.sheet.flat_at(x - part.x, y - part.y)
            flat = np.where(own < 0, flat, own + part.start)
        return flat

    def cell_of(self, flat: Ints) -> tuple[Ints, Ints]:
        table = np.array([(part.start, part.sheet.columns, part.x, part.y) for part in self.parts], np.int64)
        start, columns, x, y = table[np.searchsorted(table[:, 0], flat, "right") - 1].T
        return x + (flat - start) % columns, y + (flat - start) // columns

    def ahead(self, x: int, y: int, right: int, down: int) -> Iterator[tuple[int, int]]:
        """Left and right follow the order in memory, from one part into the next."""
        flat = self.flat_of(x, y)
        if flat is None or not right:
            yield from super().ahead(x, y, right, down)
        elif 0 <= flat + right < self.size:
            (next_x,), (next_y,) = self.cell_of(np.array([flat + right]))
            yield int(next_x), int(next_y)

    def spread(self, flags: NDArray[np.uint8] | None) -> NDArray[np.uint8]:
        plane = np.zeros((self.rows, self.columns), np.uint8)
        if flags is not None:
            x, y = self.cell_of(np.arange(self.size))
            plane[y, x] = flags
        return plane

    def with_outside(self, index: Ints) -> WidenedSheet:
        """Places before the array lie beside its first part, and those after it beside its last."""
        parts, owners = list(self.parts), np.where(index[:, 0] < 0, 0, len(self.parts) - 1)
        x, y, far = np.zeros(len(index), np.int64), np.zeros(len(index), np.int64), np.zeros(len(index), np.bool_)
        for at in np.unique(owners).tolist():
            own = owners == at
            sheet, x[own], y[own], far[own] = parts[at].sheet.with_outside(index[own] - parts[at].start)
            parts[at] = parts[at]._replace(sheet=sheet)
        widened = replace(PartedSheet.of_parts(parts), to_scale=not far.any())
        origins = np.array([(part.x, part.y) for part in widened.parts], np.int64)[owners]
        return WidenedSheet(widened, x + origins[:, 0], y + origins[:, 1], far)


def _gap(parts: Sequence[SheetPart]) -> int:
    """The empty cells between two parts, which have room for a caption."""
    return math.ceil(max(max(part.sheet.rows, part.sheet.columns) for part in parts) / _PART_TO_GAP)


def _in_rows(parts: Sequence[SheetPart], across: int) -> tuple[tuple[SheetPart, ...], int, int]:
    """The parts in their places, so many to a row; and the width and the height that they take."""
    gap, placed, top = _gap(parts), list[SheetPart](), 0
    for first in range(0, len(parts), across):
        left = 0
        for part in parts[first : first + across]:
            own = part.sheet.bounds
            placed.append(part._replace(x=left - own.left, y=top - own.top))
            left += own.width + gap
        top = max(part.bounds.bottom for part in placed) + gap
    return tuple(placed), max(part.bounds.right for part in placed), top - gap
