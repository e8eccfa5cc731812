"""A flow's whole picture, fitted to a page: its panels, texts and arrows, and what lies at each place."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.flow.element_flow import ElementFlow
from threadviz.analysis.result import Result
from threadviz.backends.placed_array import Index
from threadviz.render import palette
from threadviz.render.flow.arrows import arrows_between_arrays, arrows_of
from threadviz.render.flow.columns import lay_out_in_columns
from threadviz.render.flow.panel_cells import PanelCells
from threadviz.render.flow.panels import Flag, Panels
from threadviz.render.flow.placing import Box, Placed
from threadviz.render.flow.route import Route, Stage, input_stage, result_stage, route_of
from threadviz.render.flow.rows import lay_out_in_rows
from threadviz.render.viewport import Viewport

_LARGEST_CELL = 48  # points, which the smallest cell may be zoomed to
_LEAST_ZOOM_LIMIT = 2


@dataclass(frozen=True, eq=False)
class FlowScene:
    """All that a flow's picture shows, whatever its size."""

    result: Result
    flow: ElementFlow
    starting: Mapping[str, NDArray[Any]]
    """The global arrays as they were before the run."""
    missing: Sequence[ElementFlow] = ()
    """The destinations of some inputs that never arrive, to show where those are dropped."""
    unset_shared: Mapping[tuple[str, int], NDArray[np.bool_]] = field(default_factory=dict)
    """By a shared array's name and a block: the cells that were read before they were written."""
    is_answered: bool = True
    """False where the flow only names the element, whose value has not been followed."""

    @property
    def chosen_stage(self) -> Stage:
        """The stage of the element that was asked about."""
        return (result_stage if self.flow.direction == "origins" else input_stage)(self.flow.array)

    @cached_property
    def route(self) -> Route:
        return route_of(self.flow, self.missing, self.result.launch.block_threads)

    @cached_property
    def panels(self) -> Panels:
        return Panels(
            self.result, self.flow, self.route, self.starting, self.unset_shared, is_answered=self.is_answered
        )


class Pointed(NamedTuple):
    """A cell of a board."""

    cells: PanelCells
    x: int
    y: int
    position: int
    """Which of its panel's cells it is."""

    @property
    def box(self) -> Box:
        return self.cells.placed.cell_box(self.position)


class Board:
    """A scene on a page of so many points. A viewport on it has the unzoomed page as its sheet, a point to a cell."""

    def __init__(self, scene: FlowScene, width: int, height: int) -> None:
        self.scene, self.width, self.height = scene, width, height
        panels, launch = scene.panels, scene.result.launch
        if panels.in_columns:
            self.layout = lay_out_in_columns(panels, scene.route, launch, width, height)
        else:
            self.layout = lay_out_in_rows(panels, scene.route, launch, width, height)
        self.cells = [PanelCells(placed, panels.styles, launch) for placed in self.layout.placed]
        self.keys = panels.keys
        if scene.flow.has_all_stops:
            lost_color = palette.css(palette.STRONG[panels.styles[Flag.LOST].severity])
            self.arrows = arrows_of(scene.route, self.layout, self.chosen, lost_color, in_columns=panels.in_columns)
        else:
            self.arrows = arrows_between_arrays(self.layout, in_columns=panels.in_columns)

    @property
    def whole(self) -> Viewport:
        return Viewport(0, 0, 1, 1, self.width, self.height)

    @cached_property
    def chosen(self) -> Box | None:
        """The cell of the element that was asked about, in its close-up if it has one."""
        return self._with_chosen[0].box_of(self.scene.flow.index)

    def neighbour(self, right: int, down: int) -> Index | None:
        """The element that lies next to the chosen one in a direction, if any does."""
        panel, sheet = self._with_chosen[-1].panel, self._with_chosen[-1].sheet
        x, y = sheet.cell_of(np.array(panel.position_of(self.scene.flow.index)))
        ahead = (sheet.flat_of(*cell) for cell in sheet.ahead(int(x), int(y), right, down))
        return next((panel.index_at(position) for position in ahead if position is not None), None)

    @property
    def _with_chosen(self) -> list[Placed]:
        """The panels of the chosen element's stage: any close-up, and then the whole array."""
        found = [placed for placed in self.layout.placed if placed.panel.stage == self.scene.chosen_stage]
        return sorted(found, key=lambda placed: placed.panel.size)

    def pointed(self, view: Viewport, page_x: float, page_y: float) -> Pointed | None:
        """The cell at a place on the page, if there is one."""
        x, y = view.to_sheet(page_x, page_y)
        for cells in self.cells:
            placed = cells.placed
            column = math.floor((x - placed.left) / placed.cell_width)
            row = math.floor((y - placed.top) / placed.cell_height)
            if (position := cells.sheet.flat_of(column, row)) is not None:
                return Pointed(cells, column, row, position)
        return None

    def zoomed(self, view: Viewport, factor: float, x: float, y: float) -> Viewport:
        """A view that is `factor` times as close, as far as that is allowed, with this place in its middle."""
        scale = self._allowed_scale(view.scale_x * factor)
        return self._filled(scale, x - self.width / 2 / scale, y - self.height / 2 / scale)

    def toward(self, view: Viewport, wanted: Viewport) -> Viewport:
        """The view as far on the way to `wanted` as is allowed."""
        scale = self._allowed_scale(wanted.scale_x)
        if scale != wanted.scale_x and math.isclose(scale, view.scale_x):
            return view
        return self._filled(scale, wanted.left, wanted.top)

    def _allowed_scale(self, scale: float) -> float:
        smallest = min((placed.cell_width for placed in self.layout.placed), default=_LARGEST_CELL)
        return min(max(scale, 1), max(_LARGEST_CELL / smallest, _LEAST_ZOOM_LIMIT))

    def _filled(self, scale: float, left: float, top: float) -> Viewport:
        """The nearest view that does not leave the picture. Single rows are only stretched, so all stay in view."""
        scale_y = scale if any(placed.sheet.bounds.height > 1 for placed in self.layout.placed) else 1
        left, top = min(left, self.width * (1 - 1 / scale)), min(top, self.height * (1 - 1 / scale_y))
        return replace(self.whole, left=max(left, 0), top=max(top, 0), scale_x=scale, scale_y=scale_y)


def on_page(box: Box, view: Viewport) -> Box:
    """Where a box of the board is seen."""
    return Box(*view.to_page(box.left, box.top), box.width * view.scale_x, box.height * view.scale_y)
