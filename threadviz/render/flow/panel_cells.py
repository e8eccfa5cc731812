"""A panel of a flow as cells, so that it is painted and labelled as a map is."""

from functools import cached_property

import numpy as np

from threadviz.model.launch import WARP_SIZE, Launch
from threadviz.render import coloring, palette
from threadviz.render.cells import Cells, Labels, Shading, subscripted
from threadviz.render.fault_styles import FaultStyle
from threadviz.render.flow.panels import Panel
from threadviz.render.flow.placing import Placed, when
from threadviz.render.palette import Pixels
from threadviz.render.sheet import Ints


class PanelCells(Cells):
    """The cells of a placed panel. A lit one shows its value, its index in a shared array, or its lane."""

    def __init__(self, placed: Placed, styles: tuple[FaultStyle, ...], launch: Launch) -> None:
        self.placed, self.panel, self.sheet = placed, placed.panel, placed.sheet
        self.title, self._launch = placed.panel.stage.array, launch
        if placed.panel.flags.any():
            self.styles, self.flags = styles, placed.sheet.spread(placed.panel.flags)

    @property
    def fault_bits(self) -> int:
        """All the marks, since one that is no fault must stay visible too."""
        return (1 << len(self.styles)) - 1

    def lit_in(self, columns: Ints, rows: Ints) -> Pixels:
        """The colour of some lit cell, or 0, in each patch of a grid whose rising edges are `columns` and `rows`."""
        return _pooled(np.maximum, self._lit, columns, rows)

    def flags_in(self, columns: Ints, rows: Ints) -> Pixels:
        if self.flags is None:
            return super().flags_in(columns, rows)
        return _pooled(np.bitwise_or, self.flags, columns, rows)

    def shade(self, flat: Ints, step: tuple[float, float]) -> Shading:
        return Shading(np.where(flat < 0, palette.CLEAR, palette.EMPTY).astype(np.uint8), ())

    def labels(self, x: Ints, y: Ints) -> Labels:
        panel = self.panel
        return Labels([self._text(at) if at >= 0 and panel.colors[at] else "" for at in self.sheet.flat_at(x, y)], "")

    def describe(self, x: int, y: int) -> list[str]:
        at = self.sheet.flat_of(x, y)
        if at is None:
            return []
        marks = [
            style.remark or style.label for bit, style in enumerate(self.styles) if self.panel.flags[at] >> bit & 1
        ]
        return [*_describe(self.panel, at, self._launch), *(f"{mark[0].upper()}{mark[1:]}" for mark in marks)]

    @cached_property
    def _lit(self) -> Pixels:
        return self.sheet.spread(self.panel.colors)

    def _text(self, at: int) -> str:
        panel = self.panel
        if panel.unset is not None and panel.unset[at]:
            return "?"
        if panel.values is not None:
            return coloring.value_text(panel.values[at])
        if len(panel.shape) > 1:
            return ""
        if panel.stage.role == "lane":
            return str((panel.first + at) % WARP_SIZE)
        return f"[{panel.first + at}]"


def _pooled(join: np.ufunc, plane: Pixels, columns: Ints, rows: Ints) -> Pixels:
    """The bytes of each patch of a plane, joined into one."""
    window = plane[rows[0] : rows[-1], columns[0] : columns[-1]]
    by_column = join.reduceat(window, (columns[:-1] - columns[0]).astype(np.intp), axis=1)
    return np.asarray(join.reduceat(by_column, (rows[:-1] - rows[0]).astype(np.intp), axis=0))


def _describe(panel: Panel, at: int, launch: Launch) -> list[str]:
    """A cell's name, who put its value there, and what a click on it does."""
    stage, index, stop = panel.stage, panel.index_at(at), panel.stops.get(panel.first + at)
    name = subscripted(stage.array, index)
    if stage.role == "lane":
        lines = [f"lane {index[0] % WARP_SIZE}", launch.describe(panel.block * launch.block_threads + index[0])]
        if panel.colors[at]:
            lines.append(f"Gets a value from the shuffle on line {stop.line}" if stop else "Keeps its own value")
        return lines
    who = f"by {launch.describe(stop.thread)}, on line {stop.line}" if stop else ""
    if panel.values is None:
        owner = f", shared in block {launch.block_label(panel.block)}" if stage.role == "shared" else ""
        return [name + owner, f"Stored {who}, {when(stage)}" if stop else "Takes no part here"]
    if stage.role == "input":
        start = "garbage" if panel.unset is not None and panel.unset[at] else str(panel.values[at])
        return [
            f"{name} starts as {start}",
            *([f"Read {who}"] if stop else []),
            "Click: where does it go?",
        ]
    return [f"{name} = {panel.values[at]!s}", *([f"Stored {who}"] if stop else []), "Click: where does it come from?"]
