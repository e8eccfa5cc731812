"""The map of the launch."""

import numpy as np

from threadviz.analysis.selected_threads import Threads
from threadviz.model.errors import ThreadvizError
from threadviz.render.highlight import Highlight
from threadviz.render.launch_cells import LaunchCells
from threadviz.widgets.map.array_map import RunMap
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.queries import RunQueries
from threadviz.widgets.state.selection import Element


class LaunchMap(RunMap):
    """A map with a cell for each thread. A click or an arrow key selects a thread, its warp or its block."""

    def __init__(self, state: State) -> None:
        self._cells: LaunchCells | None = None
        super().__init__(state, "tv-launch-map")

    def _display(self) -> None:
        state = self._state
        self._cells = cells = self._launch_cells(state.queries) if state.drawn and state.queries else None
        if cells and state.queries:
            cells.highlights = self._highlights(cells, state.queries)
        selected = state.selection
        alone = isinstance(selected, Threads) and selected.scope == "thread"
        self.map.display_cells(cells, "Nothing ran, so there is no map.", self._anchor() if alone else None)

    def _go_to_focus(self) -> None:
        if spot := self._anchor():
            self.map.go_to(*spot)

    def _launch_cells(self, queries: RunQueries) -> LaunchCells:
        try:
            activity, remark = queries.activity(), ""
        except ThreadvizError as error:
            activity, remark = None, f"Idle and faulty threads are not marked. {error}"
        printers = (printed.thread for printed in queries.prints)
        return LaunchCells(queries.result, activity, self._state.color, printers, remark)

    def _highlights(self, cells: LaunchCells, queries: RunQueries) -> tuple[Highlight, ...]:
        """Outlines for the selected warp or block, or for the threads that touch the selected element."""
        selected = self._state.selection
        if isinstance(selected, Threads) and selected.scope != "thread":
            ids = np.array(selected.ids(cells.launch))
            return (Highlight(selected.name(cells.launch), "solid", *cells.cells_of(ids)),)
        if not isinstance(selected, Element):
            return ()
        try:
            by_name, complete = queries.touches(selected, self._state.shared_block)
        except ThreadvizError:  # the explanation says why
            return ()
        found, what = (
            by_name[selected.array],
            f"`{selected.name_in(queries.result)}`" + ("" if complete else " (not all were kept)"),
        )
        readers, writers = (cells.cells_of(found.thread[rows]) for rows in (found.op == "read", found.op != "read"))
        both = Highlight(f"reads {what}", "dashed", *readers), Highlight(f"writes {what}", "solid", *writers)
        lit = tuple(highlight for highlight in both if len(highlight.x))
        return lit or (Highlight(f"No thread touches {what}.", "solid", *readers),)

    def _anchor(self) -> tuple[int, int] | None:
        """The x and y of the cell of the thread that was pointed at."""
        cells, selected = self._cells, self._state.selection
        if cells is None or not isinstance(selected, Threads):
            return None
        x, y = cells.cells_of(np.array([selected.anchor(cells.launch)]))
        return int(x[0]), int(y[0])

    def _clicked(self, x: int, y: int) -> None:
        cells, state = self._cells, self._state
        if cells and state.trace:
            thread = cells.thread_at(x, y)
            state.select(None if thread is None else Threads(*cells.launch.locate(thread), state.scope))

    def _moved(self, right: int, down: int) -> None:
        """Go to the first thread in that direction which is not selected yet."""
        cells, selected, spot = self._cells, self._state.selection, self._anchor()
        if cells is None or spot is None or not isinstance(selected, Threads):
            self._clicked(0, 0)
            return
        for cell in cells.sheet.ahead(*spot, right, down):
            thread = cells.thread_at(*cell)
            if thread is not None and thread not in selected.ids(cells.launch):
                self._clicked(*cell)
                return
