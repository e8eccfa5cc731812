"""Gets what an explorer shows out of it: as a download, and as the picture that a saved notebook keeps."""

import re
from functools import partial
from typing import Any

import anywidget

from threadviz.api.launch_set import LaunchSet
from threadviz.api.saving import exported_set
from threadviz.export.notebook import Bundle, bundle, static_mode
from threadviz.export.saving import exported
from threadviz.export.subject import ExportedRun, Look, exported_run
from threadviz.model.errors import ThreadvizError
from threadviz.widgets.panel import Panel, look_keywords, static
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import kernel_name

_LONGEST_NAME = 60  # characters of a file's name
_SUFFIXES = {"png": ".png", "svg": ".svg", "html": ".html", "sliders": ".html", "json": ".json"}


def widget_output(model_id: str) -> dict[str, Any]:
    """The entry of a cell's output that makes a notebook show this widget."""
    return {"application/vnd.jupyter.widget-view+json": {"version_major": 2, "version_minor": 0, "model_id": model_id}}


class WithPicture:
    """A mixin for a widget with a `_state`: its output holds a picture too, and in the static mode nothing else."""

    _state: State
    _stands_alone = True
    model_id: Any
    is_showable: Any
    _ipython_display_ = None  # ipywidgets 7 has one, which IPython would prefer

    def _repr_mimebundle_(self, **_: Any) -> Bundle:
        with self._state.lock:
            if static_mode():  # the picture is all that there will be
                self._state.complete_trace()
            data, metadata = bundle(_exported_run(self._state), _look(self._state), self._state.problem.name)
            data["text/plain"] = self._state.error or repr(self._state.trace)
        if not static_mode() and self.is_showable:
            data |= widget_output(self.model_id)
        return data, metadata


class _Menu(anywidget.AnyWidget):
    """The menu in the browser. It asks for a file and gets it in messages, since a saved notebook keeps traits."""

    _esm = static("saving.js")
    _css = static("saving.css")


class SaveMenu(Panel):
    """A menu that downloads the launch on show, through the browser, so that it works on a remote server too."""

    def __init__(self, state: State) -> None:
        self._state, self._menu = state, _Menu(**look_keywords(""))
        self._menu.on_msg(lambda _, request, __: state.worker.act(partial(self._answer, request)))
        super().__init__("tv-save", self._menu)

    def _answer(self, request: dict[str, str]) -> None:
        try:
            name, content = download(self._state, request["kind"])
        except Exception as error:  # a callback has no cell to fail in
            reason = str(error) if isinstance(error, ThreadvizError) else f"{type(error).__name__}: {error}"
            self._menu.send({**request, "error": f"Not saved. {reason}"})
        except KeyboardInterrupt:
            self._menu.send({**request, "error": "Not saved. It was stopped."})
        else:
            self._menu.send({**request, "name": name}, [content])


def download(state: State, kind: str) -> tuple[str, bytes]:
    """A file's name and content. `kind` is a format, or "sliders" for a page with the launches around this one."""
    with state.lock:
        if state.complete_trace() is None:
            raise ThreadvizError("This launch did not run.")
        problem, suffix = state.problem, _SUFFIXES[kind]
        name = (
            re.sub(r"\W+", "-", problem.name or kernel_name(problem)).strip("-").lower()[:_LONGEST_NAME] or "threadviz"
        )
        if kind != "sliders":
            return name + suffix, exported(_exported_run(state), suffix, _look(state), problem.name)
        # An edited kernel stands alone: the variants are those of the text that it replaced.
        entry, variant = (state.entry, state.variant) if problem is state.original else (problem, None)
        launches = LaunchSet.around(entry, _changes(state), variant)
        return name + suffix, exported_set(launches, suffix, _look(state), state.backend)


def _changes(state: State) -> dict[str, Any]:
    """The sizes and the launch that the user has set. What was left alone goes on following the problem's rule."""
    sizes = {name: size for name, size in state.sizes.items() if size != (state.problem.sizes or {})[name]}
    return sizes | state.pinned


def _exported_run(state: State) -> ExportedRun:
    facts: dict[str, Any] = {"story": state.problem.story, "variant": state.variant, "sizes": state.sizes}
    if state.current is None:
        return ExportedRun(None, state.error or "", **facts)
    if not state.shows_all_arrays:
        return exported_run(state.current, {state.array or "": state.shared_block}, **facts)
    footprint = state.footprint()
    block = footprint.block if footprint else state.shared_block
    return exported_run(state.current, dict.fromkeys(state.current.arrays, block), **facts)


def _look(state: State) -> Look:
    return Look(state.array, state.color, state.show, state.width, state.footprint(), state.shows_all_arrays)
