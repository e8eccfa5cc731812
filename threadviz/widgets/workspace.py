"""Maps, source and arithmetic that share one selection: the heart of the explorer, and usable alone."""

from collections.abc import Sequence
from typing import Any

from threadviz.api.problem import Problem
from threadviz.api.trace import Trace
from threadviz.model.errors import ThreadvizError
from threadviz.widgets.controls.progress_bar import ProgressBar
from threadviz.widgets.controls.save_menu import Pictured
from threadviz.widgets.map.array_map import ArrayMap, ViewControls
from threadviz.widgets.markup import message
from threadviz.widgets.panel import Panel, box, html, show
from threadviz.widgets.state.explorer_state import State, state_of
from threadviz.widgets.state.selection import as_dict, from_dict
from threadviz.widgets.tabs.map_tabs import ARRAY, THREADS
from threadviz.widgets.tabs.tab_stack import Tab, TabStack
from threadviz.widgets.text.arithmetic_view import ArithmeticView
from threadviz.widgets.text.output import PrintedOutput
from threadviz.widgets.text.source import SourceView


def staged(state: State, views: Sequence[Tab], *tools: Any) -> TabStack:
    side = box("tv-side", ArithmeticView(state), PrintedOutput(state), SourceView(state))
    return TabStack(state, views, {"map": box("tv-both", ViewControls(state), ArrayMap(state)), "source": side}, *tools)


class Workspace(Pictured, Panel):
    """Setting an attribute returns when all is drawn."""

    def __init__(self, state: State, css_class: str, *children: Any) -> None:
        self._state = state
        super().__init__(css_class, *children[:-1], ProgressBar(state.worker), children[-1])

    @property
    def array(self) -> str | None:
        """The name of the array on the map."""
        return self._state.array

    @array.setter
    def array(self, name: str) -> None:
        self._state.set_array(name)

    @property
    def color(self) -> str:
        """What colours the map: "block", "thread", "warp", "global", "count" or "value"."""
        return self._state.color

    @color.setter
    def color(self, color: str) -> None:
        self._state.set_color(color)

    @property
    def selection(self) -> dict[str, Any] | None:
        """None, an element as `{"array", "index"}`, or `{"block"}` alone, with a `"thread"` or with a `"warp"`.

        The values are given as to `Trace.accesses`. An element of a shared array has a `"block"` too.
        """
        state = self._state
        with state.lock:
            return (
                as_dict(state.selection, state.result, state.shared_block) if state.selection and state.result else None
            )

    @selection.setter
    def selection(self, selection: Any) -> None:
        state = self._state
        with state.lock:
            if selection is None:
                state.select(None)
            elif state.trace and state.result:
                state.select(*from_dict(selection, state.result))
            else:
                raise ThreadvizError(f"There is nothing to select, because the launch did not run. {state.error}")


class _Alone(Workspace):
    def __init__(self, subject: Trace | Problem, view: Tab) -> None:
        state = state_of(subject)
        failure = html("tv-headline", message("error", state.error) if state.error else "")
        show(failure, state.error)
        super().__init__(state, "tv-alone", failure, staged(state, [view]))


class ArrayView(_Alone):
    """An array's map beside the source. Select an element to see who touched it, with the arithmetic filled in.

    `array`, `color` and `selection` can be read and set, as the explorer's can.

    >>> import threadviz as tv
    >>> view = ArrayView(tv.examples["border-fill"])
    >>> view.selection = {"array": "m", "index": 7}
    >>> view.selection
    {'array': 'm', 'index': (7,)}
    >>> view.close()
    """

    def __init__(self, subject: Trace | Problem) -> None:
        super().__init__(subject, ARRAY)


class ThreadView(_Alone):
    """As `ArrayView`, with a map of the launch. A selection on either map lights up the other.

    >>> import threadviz as tv
    >>> view = ThreadView(tv.examples["border-fill"].trace())
    >>> view.selection = {"block": (0, 1), "warp": 0}
    >>> view.selection
    {'block': Dim3(x=0, y=1, z=0), 'warp': 0}
    >>> view.close()
    """

    def __init__(self, subject: Trace | Problem) -> None:
        super().__init__(subject, THREADS)
