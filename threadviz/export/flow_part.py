"""The way of one value, as a part of a picture."""

from dataclasses import dataclass
from typing import ClassVar

from threadviz.export.drawing import Drawing
from threadviz.export.map_parts import add_frame, map_room
from threadviz.export.parts import Part
from threadviz.render.flow.board import Board, FlowScene
from threadviz.render.flow.painting import draw_board
from threadviz.render.legend import Legend

_LOWEST, _HIGHEST = 160, 400


@dataclass(frozen=True)
class Flow(Part):
    """A flow's whole picture."""

    stretches: ClassVar[bool] = True
    is_wide: ClassVar[bool] = True
    scene: FlowScene

    def add_to(self, page: Drawing, height: int) -> Legend:
        board = Board(self.scene, *map_room(page, min(max(height, _LOWEST), _HIGHEST)))
        return add_frame(page, draw_board(board, board.whole, page.map_ratio), board.chosen)
