"""The places outside an array that were accessed, as they lie on its sheet."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from threadviz.model.marks import Strays
from threadviz.render.sheet import Ints


@dataclass(frozen=True, eq=False)
class DrawnStrays:
    """Where the `places` outside an array are drawn. Each field has a row for each place."""

    places: Strays
    x: Ints
    y: Ints
    far: NDArray[np.bool_]
    """Whether it lies further out than it is drawn."""

    def row_at(self, x: int, y: int) -> int | None:
        """The row of the place that is drawn in a cell, if any is."""
        return self._rows.get((x, y))

    @cached_property
    def _rows(self) -> dict[tuple[int, int], int]:
        return {cell: row for row, cell in enumerate(zip(self.x.tolist(), self.y.tolist(), strict=True))}
