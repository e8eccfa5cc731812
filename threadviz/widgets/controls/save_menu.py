"""Gets what an explorer shows out of it: as a download, and as the picture that a saved notebook keeps."""

from collections.abc import Callable
from typing import Any

import anywidget

from threadviz.export.notebook import Bundle, static_mode
from threadviz.export.parts import View
from threadviz.model.errors import ThreadvizError
from threadviz.widgets.panel import look_keywords, static
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state.saving import OpenTab, download, notebook_output
from threadviz.widgets.state_view import StateView


def widget_output(model_id: str) -> dict[str, Any]:
    """The entry of a cell's output that makes a notebook show this widget."""
    return {"application/vnd.jupyter.widget-view+json": {"version_major": 2, "version_minor": 0, "model_id": model_id}}


class WithPicture:
    """A mixin for a widget with a `_state`: its output holds a picture too, and in the static mode nothing else."""

    _state: State
    _stands_alone = True
    model_id: Any
    is_showable: Any
    saved_view: Callable[[], View | None]
    _ipython_display_ = None  # ipywidgets 7 has one, which IPython would prefer

    def _open_tab(self) -> OpenTab:
        return OpenTab(type(self).__name__.removesuffix("View"), self.saved_view)

    def _repr_mimebundle_(self, **_: Any) -> Bundle:
        with self._state.lock:
            if static_mode():  # the picture is all that there will be
                self._state.complete_trace()
            data, metadata = notebook_output(self._state, self._open_tab())
            data["text/plain"] = self._state.in_words()
        if not static_mode() and self.is_showable:
            data |= widget_output(self.model_id)
        return data, metadata


class _Menu(anywidget.AnyWidget):
    """The menu in the browser. It asks for a file and gets it in messages, since a saved notebook keeps traits."""

    _esm = static("saving.js")
    _css = static("saving.css")


class SaveMenu(StateView):
    """A menu that downloads what is on show, through the browser, so that it works on a remote server too."""

    def __init__(self, state: State, open_tab: Callable[[], OpenTab]) -> None:
        self._menu, self._open_tab = _Menu(**look_keywords("")), open_tab
        self._has_remark = False
        """Whether the menu says something of the last save."""
        self._menu.on_msg(lambda _, request, __: self._act(self._answer)(request))
        super().__init__(state, "tv-save", self._menu)

    def _refresh(self, event: StateChange) -> None:
        if event == "ran" and self._has_remark:
            self._has_remark = False
            self._menu.send({"forget": True})

    def _answer(self, request: dict[str, str]) -> None:
        buffers: list[bytes] = []
        try:
            name, content, notice = download(self._state, request["kind"], self._open_tab())
        except Exception as error:  # a callback has no cell to fail in
            reason = str(error) if isinstance(error, ThreadvizError) else f"{type(error).__name__}: {error}"
            answer = {"error": f"Not saved. {reason}"}
        except KeyboardInterrupt:
            answer = {"error": "Not saved. It was stopped."}
        else:
            answer, buffers = {"name": name, "notice": notice}, [content]
        self._has_remark = bool(answer.get("error") or answer.get("notice"))
        self._menu.send(request | answer, buffers)
