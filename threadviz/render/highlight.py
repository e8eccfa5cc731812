"""Lights up some cells of a map: they get an outline, and all others grow pale."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.render import palette
from threadviz.render.fault_styles import LegendKey, Outline, stencil
from threadviz.render.palette import Pixels
from threadviz.render.sheet import Ints


@dataclass(frozen=True, eq=False)
class Highlight:
    label: str
    outline: Outline
    x: Ints
    y: Ints

    @property
    def key(self) -> LegendKey:
        """With no cells, the label is a remark."""
        return LegendKey(self.label, (palette.LIT,), outline=self.outline) if len(self.x) else LegendKey(self.label)

    def within(self, columns: Ints, rows: Ints, ends: tuple[int, int]) -> NDArray[np.bool_]:
        """Which places of a grid hold a lit cell. Each place stands for all cells up to the next, or up to `ends`."""
        seen = (self.x >= columns[0]) & (self.x < ends[0]) & (self.y >= rows[0]) & (self.y < ends[1])
        lit = np.zeros((len(rows), len(columns)), np.bool_)
        lit[np.searchsorted(rows, self.y[seen], "right") - 1, np.searchsorted(columns, self.x[seen], "right") - 1] = 1
        return lit


def grown(grid: NDArray[Any], times: int = 1) -> NDArray[Any]:
    """Each cell's bits, given to its eight neighbours too."""
    for _ in range(times):
        wide = grid.copy()
        wide[:, 1:] |= grid[:, :-1]
        wide[:, :-1] |= grid[:, 1:]
        grid = wide.copy()
        grid[1:] |= wide[:-1]
        grid[:-1] |= wide[1:]
    return grid


def draw_outline(picture: Pixels, lit: NDArray[np.bool_], outline: Outline, ratio: int) -> None:
    """A line just inside the edge of the `lit` pixels."""
    near = grown(np.pad(~lit, 1, constant_values=True), 2 * ratio)
    rim, lined = (lit & reach[1:-1, 1:-1] for reach in (near, grown(near, ratio)))
    if (lit & ~lined).any():  # or a small patch would be all outline
        picture[lined & ~rim] = palette.HALO
    picture[rim & stencil("checked", len(picture), picture.shape[1], ratio) if outline == "dashed" else rim] = (
        palette.ACCENT
    )
