"""Maps, source and arithmetic that share one selection: the heart of the explorer, and usable alone."""

from collections.abc import Sequence
from typing import Any

from threadviz.api.problem import Problem
from threadviz.api.trace import Trace
from threadviz.export.notebook import Bundle
from threadviz.model.errors import ThreadvizError
from threadviz.widgets.controls.progress_bar import ProgressBar
from threadviz.widgets.controls.save_menu import WithPicture
from threadviz.widgets.lifetime import FreedOnRerun
from threadviz.widgets.map.array_map import ArrayMap, ViewControls
from threadviz.widgets.markup import message
from threadviz.widgets.panel import box, html, style_sheet
from threadviz.widgets.screen import ScreenAgent
from threadviz.widgets.state.explorer_state import State, state_of
from threadviz.widgets.state.saving import OpenTab
from threadviz.widgets.state.selection import as_dict, from_dict
from threadviz.widgets.tabs.map_tabs import ARRAY, THREADS
from threadviz.widgets.tabs.tab_stack import Tab, TabStack
from threadviz.widgets.text.arithmetic_view import ArithmeticView
from threadviz.widgets.text.output import PrintedOutput
from threadviz.widgets.text.source import SourceView


class Workspace(WithPicture, FreedOnRerun):
    """Tabs over one state, with its map and its source. Setting an attribute returns when all is drawn."""

    children: tuple[Any, ...]

    def __init__(self, state: State, css_class: str, tabs: Sequence[Tab]) -> None:
        self._state, self._tabs = state, tabs
        super().__init__(f"tv-workspace {css_class}")

    def _build(self, agent: ScreenAgent) -> Sequence[Any]:
        values = self._state.values
        agent.observe(lambda change: values.hold(on=change.new), "holds_slider")
        with values.held():  # the first picture comes first
            return self._views(agent)

    def _views(self, agent: ScreenAgent) -> Sequence[Any]:
        state = self._state
        side = box("tv-side", *self._beside_source(), ArithmeticView(state), PrintedOutput(state), self._source_view())
        view_controls = ViewControls(state)
        around = box("tv-top", *self._top_row(), agent), *self._around(), ProgressBar(state.worker)
        array_map = box("tv-both", view_controls, ArrayMap(state))  # last, since the first map imports bqplot
        return style_sheet("screen.css"), TabStack(state, self._tabs, {"map": array_map, "source": side}, around)

    def _open_tab(self) -> OpenTab:
        stack = next((child for child in self.children if isinstance(child, TabStack)), None)
        return stack.open_tab() if stack else OpenTab("", lambda: None)  # its views were freed, and are not made yet

    def _top_row(self) -> Sequence[Any]:
        """The widgets before the Enlarge button."""
        return ()

    def _around(self) -> Sequence[Any]:
        """The widgets that are on show whichever tab is open. The style sheet places them."""
        return ()

    def _beside_source(self) -> Sequence[Any]:
        """The widgets above the source, and as wide. Each should take a line or two, as a `Fold` does."""
        return ()

    def _source_view(self) -> Any:
        return SourceView(self._state)

    def _repr_mimebundle_(self, **options: Any) -> Bundle:
        self._note_cell()
        with self._state.values.held():
            return super()._repr_mimebundle_(**options)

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
        super().__init__(state_of(subject), "tv-alone", [tab])

    def _top_row(self) -> Sequence[Any]:
        error = self._state.error
        return [html("tv-headline", message("error", error))] if error else []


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
