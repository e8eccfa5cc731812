"""Maps, source and arithmetic that share one selection: the heart of the explorer, and usable alone."""

from collections.abc import Sequence
from typing import Any

from threadviz.api.problem import Problem
from threadviz.api.trace import Trace
from threadviz.model.errors import ThreadvizError
from threadviz.widgets.controls.progress_bar import ProgressBar
from threadviz.widgets.controls.save_menu import WithPicture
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


def tab_stack(state: State, tabs: Sequence[Tab], *tools: Any) -> TabStack:
    """These tabs, with the array's map and the source that they share. `tools` go at the end of the row of tabs."""
    source = box("tv-side", ArithmeticView(state), PrintedOutput(state), SourceView(state))
    array_map = box("tv-both", ViewControls(state), ArrayMap(state))
    return TabStack(state, tabs, {"map": array_map, "source": source}, *tools)


class Workspace(WithPicture, Panel):
    """Tabs over one state, under some controls and a progress bar. Setting an attribute returns when all is drawn."""

    def __init__(self, state: State, css_class: str, controls: Sequence[Any], tabs: TabStack) -> None:
        self._state = state
        super().__init__(css_class, *controls, ProgressBar(state.worker), tabs)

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
        """What is selected: None, `{"array", "index"}`, or `{"block"}` alone, with a `"thread"` or with a `"warp"`.

        The values are given as to `Trace.accesses`. An element of a shared array has a `"block"` too.
        """
        state = self._state
        with state.lock:
            if state.selection is None or state.drawn is None:
                return None
            return as_dict(state.selection, state.drawn, state.shared_block)

    @selection.setter
    def selection(self, selection: Any) -> None:
        state = self._state
        with state.lock:
            if selection is None:
                state.select(None)
            elif state.current:
                state.select(*from_dict(selection, state.current))
            else:
                raise ThreadvizError(f"There is nothing to select, because the launch did not run. {state.error}")


class _SingleTab(Workspace):
    """One tab with no sliders, and above it the error if its launch does not run."""

    def __init__(self, subject: Trace | Problem, tab: Tab) -> None:
        state = state_of(subject)
        failure = html("tv-headline", message("error", state.error) if state.error else "")
        show(failure, when=state.error)
        super().__init__(state, "tv-alone", [failure], tab_stack(state, [tab]))


class ArrayView(_SingleTab):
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


class ThreadView(_SingleTab):
    """An `ArrayView` with a map of the launch beside it. A selection on either map lights up the other.

    >>> import threadviz as tv
    >>> view = ThreadView(tv.examples["border-fill"].trace())
    >>> view.selection = {"block": (0, 1), "warp": 0}
    >>> view.selection
    {'block': Dim3(x=0, y=1, z=0), 'warp': 0}
    >>> view.close()
    """

    def __init__(self, subject: Trace | Problem) -> None:
        super().__init__(subject, THREADS)
