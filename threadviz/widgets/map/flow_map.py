"""The picture of an element's flow, to zoom, pan and point at."""

from collections.abc import Callable, Sequence
from typing import Any

from threadviz.backends.placed_array import Index
from threadviz.render.flow.board import Board, FlowScene, on_page
from threadviz.render.flow.painting import draw_board
from threadviz.render.flow.route import Stage
from threadviz.render.frame import Frame
from threadviz.render.viewport import Viewport
from threadviz.widgets import markup
from threadviz.widgets.map.plot_view import PlotView, on_its_thread
from threadviz.widgets.panel import html, show


class FlowMap(PlotView):
    """A flow's picture under two lines of text. It fills the room that it is given.

    `on_pick` gets the stage and the index of an input or a result that is clicked, or that an arrow key leads to.
    `controls` stand beside the first line.
    """

    children: tuple[Any, ...]
    _legend_lines = 1

    def __init__(
        self, on_pick: Callable[[Stage, Index], None], on_escape: Callable[[], None], controls: Sequence[Any]
    ) -> None:
        self._on_pick = on_pick
        self.scene: FlowScene | None = None
        self.board: Board | None = None
        super().__init__(None, on_arrow=self._step, on_escape=on_escape)
        self._second_line = html("tv-formula")
        head, *others = self.children
        head.children = self._title, *controls, self._tools
        self.children = head, self._second_line, *others
        self.display(None, "")

    @on_its_thread
    def display(self, scene: FlowScene | None, headline: str, second_line: str = "") -> None:
        """Draw a scene, whole. Code in the two texts is in backticks."""
        self.scene, self.board, self._zoomed = scene, None, None
        self._title.value, self._second_line.value = markup.prose(headline), markup.prose(second_line)
        for widget in (self._tools, self._window, self._legend):
            show(widget, when=scene)
        self._draw()

    @on_its_thread
    def zoom(self, factor: float) -> None:
        """Zoom in by `factor`, from the whole picture toward the chosen element. A factor below 1 zooms out."""
        if self.board and self.frame:
            board, view = self.board, self.frame.view
            middle = view.to_sheet(view.width / 2, view.height / 2)
            is_led = board.chosen and factor > 1 and _is_seen(board.chosen.middle, view)
            self._move(board.zoomed(view, factor, *(board.chosen.middle if is_led and board.chosen else middle)))

    def close(self) -> None:
        self.scene = self.board = None
        super().close()

    def _new_frame(self, ratio: int) -> Frame | None:
        if self.scene is None:
            return None
        size = self._width(), self._height()
        if self.board is None or (self.board.width, self.board.height) != size:
            self.board, self._zoomed = Board(self.scene, *size), None
        return draw_board(self.board, self._zoomed or self.board.whole, ratio)

    def _allowed(self, view: Viewport, wanted: Viewport) -> Viewport:
        return self.board.toward(view, wanted) if self.board else view

    def _tip(self, view: Viewport, pointer: list[float]) -> dict[str, Any]:
        tip: dict[str, Any] = {}
        if self.board and pointer and (found := self.board.pointed(view, *pointer)):
            tip.update(lines=found.cells.describe(found.x, found.y), cell=list(on_page(found.box, view)))
        if self.board and self.board.chosen:
            tip.update(spot=list(on_page(self.board.chosen, view)))
        return tip

    def _clicked(self, view: Viewport, x: float, y: float) -> None:
        found = self.board.pointed(view, x, y) if self.board else None
        if found and not (panel := found.cells.panel).stage.is_between:
            self._on_pick(panel.stage, panel.index_at(found.position))

    def _step(self, right: int, down: int) -> None:
        """Pick the element beside the chosen one."""
        board = self.board
        if board and (index := board.neighbour(right, down)) is not None:
            self._on_pick(board.scene.chosen_stage, index)


def _is_seen(place: tuple[float, float], view: Viewport) -> bool:
    x, y = view.to_page(*place)
    return 0 <= x < view.width and 0 <= y < view.height
