"""Closes a widget once the cells that showed it have been run again, and opens it anew if it is wanted after all.

ipywidgets keeps every widget alive until it is closed, and IPython keeps a cell's last value in `Out`. So each run of
an explorer's cell would leave its widgets and its arrays behind.
"""

import gc
from collections.abc import Sequence
from threading import Event, RLock
from typing import Any
from weakref import WeakSet

import ipywidgets as widgets
from IPython.core.getipython import get_ipython

from threadviz.widgets.panel import Panel, style_sheet
from threadviz.widgets.screen import ScreenAgent

_shown: "WeakSet[FreedOnRerun]" = WeakSet()
_lock = RLock()  # the browser's reports can arrive on one thread while a cell runs on another
_has_garbage = Event()


class FreedOnRerun(Panel):
    """A cell's whole output. A subclass makes its children in `_build`, which may be called more than once."""

    _stands_alone = True

    def __init__(self, css_class: str) -> None:
        self._cells: set[str] = set()
        """The IDs of the cells that have shown it, and have not been run since."""
        self._is_unwanted = self._is_freed = False
        super().__init__(css_class, *self._new_children())

    def _build(self, agent: ScreenAgent) -> Sequence[Any]:
        """The children, which have `agent` somewhere among them."""
        raise NotImplementedError

    @property
    def model_id(self) -> str:
        """The widget's name in the browser. Whoever asks is about to show it, alone or inside another widget."""
        with _lock:
            self._is_unwanted = False
            if self._is_freed:
                self._reopen()
            return str(super().model_id)

    @property
    def is_showable(self) -> bool:
        return self._is_freed or super().is_showable

    def close(self) -> None:
        self._is_freed = False  # the user's own closing is for good
        _shown.discard(self)
        super().close()

    def _note_cell(self) -> None:
        """Remember the cell that is showing the widget, if the notebook tells cells apart."""
        shell: Any = get_ipython()
        running = shell.displayhook.exec_result if shell else None
        if running and running.info.cell_id:
            with _lock:
                self._cells.add(running.info.cell_id)
                _shown.add(self)
            shell.events.register("pre_run_cell", _before_cell)  # IPython keeps each of these only once
            shell.events.register("post_run_cell", _after_cell)

    def forget_cell(self, cell: str) -> None:
        """Take note that a cell's output is gone."""
        if cell in self._cells:
            self._cells.remove(cell)
            self._is_unwanted = not self._cells
            self._free_if_unseen()

    def _new_children(self) -> Sequence[Any]:
        self._agent = ScreenAgent()
        self._agent.observe(lambda _: self._free_if_unseen(), "copies")
        return self._build(self._agent)

    def _free_if_unseen(self) -> None:
        with _lock:
            if self._is_unwanted and not self._agent.copies:
                self.close()
                self.children, self._is_freed = (), True
                del self._repr_mimebundle_  # ipywidgets has hidden the method
                _drop_from_history(self)
                _has_garbage.set()

    def _reopen(self) -> None:
        self._is_freed, self._model_id = False, None
        self.layout = widgets.Layout()
        self.children = style_sheet("explorer.css"), *self._new_children()
        self.open()


def _before_cell(cell: Any) -> None:
    with _lock:
        for widget in list(_shown):
            widget.forget_cell(cell.cell_id)


def _after_cell(_: Any) -> None:
    """Collect what was freed. Widgets hold each other in circles, which Python alone would leave for dozens of runs."""
    if _has_garbage.is_set():
        _has_garbage.clear()
        gc.collect()


def _drop_from_history(widget: Any) -> None:
    """Take a widget out of `Out`, and the variables in which IPython keeps results: `_`, `__`, `_1` and so on."""
    shell: Any = get_ipython()
    history = shell.user_ns.get("_oh", {})
    numbers = [number for number, value in history.items() if value is widget]
    for number in numbers:
        del history[number]
    for names in (shell.user_ns, shell.user_ns_hidden, vars(shell.displayhook)):
        for name in ("_", "__", "___", *(f"_{number}" for number in numbers)):
            if names.get(name) is widget:
                names[name] = ""  # as IPython has them at its start
