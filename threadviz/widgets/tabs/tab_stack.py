"""The row of tabs, and the stage on which the open one is shown."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from threadviz.export.map_parts import Tiles
from threadviz.export.parts import View
from threadviz.widgets.panel import box, button, show, toggle_class
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state.saving import OpenTab
from threadviz.widgets.state_view import StateView, state_views


@dataclass(frozen=True)
class Tab:
    """One tab. Its view is built when it is first opened, and follows the state only while it is open."""

    label: str
    tooltip: str
    build: Callable[[State], Any] | None
    """Makes the tab's own view. None where it shows only what it `keeps`."""
    keeps: tuple[Literal["map", "source"], ...] = ()
    """The shared views that stay on the stage beside its own."""
    offered: Callable[[State], object] = lambda _: True
    """Whether the tab has anything to show. This is asked after every run, so it must be quick."""
    opens_first: Callable[[State], bool] = lambda _: False
    """Whether the problem that has just been chosen is to open on this tab."""
    shows_focus: Callable[[State], bool] = lambda _: False
    """Whether this tab, and not a map, is where to see the finding whose Show button was pressed."""


class TabStack(StateView):
    """Tabs, of which one is open. `shared` has the views that `Tab.keeps` names.

    It is also the grid in which the style sheet lays out all of a workspace, with the widgets that are `around` it.
    """

    def __init__(self, state: State, tabs: Sequence[Tab], shared: dict[str, Any], around: Sequence[Any]) -> None:
        self._tabs, self._shared = tabs, shared
        self._wanted = self.opened = tabs[0]
        self._offered = list(tabs)
        self._problem_name: str | None = None
        self._is_own_choice = True
        """Whether the open tab is the user's choice, which outlasts a change of problem, and not the problem's."""
        self._built: dict[Tab, Any] = {}
        self._buttons = [
            button(tab.label, tab.tooltip, self._act(partial(self.turn_to, tab)), f"tv-tab tv-tab-{tab.label.lower()}")
            for tab in tabs
        ]
        self._stage = box("tv-stage", *shared.values())
        row = box("tv-tabs", *self._buttons)
        show(row, when=len(tabs) > 1)
        super().__init__(state, "tv-screen", *around, row, self._stage)

    def turn_to(self, tab: Tab) -> None:
        with self._state.lock:
            self._wanted, self._is_own_choice = tab, True
            self._arrange()

    def open_tab(self) -> OpenTab:
        """The open tab, to be saved."""
        return OpenTab(self.opened.label if self.opened.build else "", self._open_view)

    def _open_view(self) -> View | None:
        """The open tab's own view, beside the map if it keeps that."""
        own = [self._built[self.opened]] if self.opened.build else []
        kept = state_views(self._shared["map"]) if "map" in self.opened.keeps else ()
        views = [view for each in (*own, *kept) if (view := each.saved_view())]
        if len(views) > 1:
            return View([Tiles([part for view in views for part in view.parts])])
        return views[0] if views else None

    def _refresh(self, event: StateChange) -> None:
        if event == "focus":
            self._want_focus()
        elif event == "ran" and self._problem_name != self._state.entry.name:
            self._want_opening()
        if event in ("ran", "focus"):
            self._arrange()

    def _want_focus(self) -> None:
        """Turn to a tab on which a finding's Show button is seen to do something."""
        if tab := next((tab for tab in self._offered if tab.shows_focus(self._state)), None):
            self._wanted, self._is_own_choice = tab, False
        elif "map" not in self._wanted.keeps:
            self._wanted = self._tabs[0]

    def _want_opening(self) -> None:
        """Turn to the tab on which a new problem opens."""
        self._problem_name = self._state.entry.name
        if tab := next((tab for tab in self._tabs if tab.opens_first(self._state)), None):
            self._wanted, self._is_own_choice = tab, False
        elif not self._is_own_choice:
            self._wanted = self._tabs[0]

    def _arrange(self) -> None:
        state = self._state
        # A launch that fails for a moment, in the middle of a drag, must not close a view or move the tabs.
        if state.trace or state.drawn is None:
            self._offered = [tab for tab in self._tabs if tab.offered(state)] or [self._tabs[0]]
        self.opened = self._wanted if self._wanted in self._offered else self._offered[0]
        for tab, its_button in zip(self._tabs, self._buttons, strict=True):
            show(its_button, when=tab in self._offered)
            toggle_class(its_button, "tv-open", on=tab is self.opened)
            toggle_class(self, f"tv-on-{tab.label.lower()}", on=tab is self.opened)
        if self.opened.build and self.opened not in self._built:
            self._built[self.opened] = self.opened.build(state)
            self._stage.children = (*self._stage.children, self._built[self.opened])
        on_show = [self._built.get(self.opened), *(self._shared[name] for name in self.opened.keeps)]
        for child in self._stage.children:
            toggle_class(child, "tv-away", on=child not in on_show)
            for view in state_views(child):
                view.set_following(on=child in on_show)
