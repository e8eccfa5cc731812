"""The strip of views, and the stage on which the chosen one is shown."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from threadviz.widgets.panel import box, button, show, toggle_class
from threadviz.widgets.state.explorer_state import State, StateChange
from threadviz.widgets.state_view import StateView, set_following


@dataclass(frozen=True)
class Tab:
    """One tab. Its part is built when it is first opened, and follows the state only while it is open."""

    label: str
    tooltip: str
    build: Callable[[State], Any] | None
    keeps: tuple[Literal["map", "source"], ...] = ()
    """What stays on the stage beside the part."""
    offered: Callable[[State], object] = lambda _: True
    """Whether it has anything to show. This is asked after every run, so it must be quick."""


class TabStack(StateView):
    """`fixtures` are the parts that views share, by the names in `Tab.keeps`. `tools` go at the end of the strip."""

    def __init__(self, state: State, views: Sequence[Tab], fixtures: dict[str, Any], *tools: Any) -> None:
        self._views, self._fixtures = views, fixtures
        self._wanted = self.opened = views[0]
        self._offered = list(views)
        self._built: dict[Tab, Any] = {}
        self._tabs = [
            button(
                view.label, view.tooltip, self._act(partial(self.turn_to, view)), f"tv-tab tv-tab-{view.label.lower()}"
            )
            for view in views
        ]
        self._floor = box("tv-stage", *fixtures.values())
        strip = box("tv-strip", box("tv-tabs", *self._tabs), box("tv-tools", *tools))
        show(strip, when=len(views) > 1)
        super().__init__(state, "tv-views", strip, self._floor)

    def turn_to(self, view: Tab) -> None:
        with self._state.lock:
            self._wanted = view
            self._arrange()

    def _refresh(self, event: StateChange) -> None:
        if event == "focus" and "map" not in self._wanted.keeps:  # Show must be seen to do something
            self._wanted = self._views[0]
        if event in ("ran", "focus"):
            self._arrange()

    def _arrange(self) -> None:
        state = self._state
        # A launch that fails for a moment, in the middle of a drag, must not close a view or move the tabs.
        if state.trace or state.drawn is None:
            self._offered = [view for view in self._views if view.offered(state)] or [self._views[0]]
        offered = self._offered
        self.opened = self._wanted if self._wanted in offered else offered[0]
        for view, tab in zip(self._views, self._tabs, strict=True):
            show(tab, when=view in offered)
            toggle_class(tab, "tv-open", on=view is self.opened)
            toggle_class(self._floor, f"tv-on-{view.label.lower()}", on=view is self.opened)
        if self.opened.build and self.opened not in self._built:
            self._built[self.opened] = self.opened.build(state)
            self._floor.children = (*self._floor.children, self._built[self.opened])
        wanted = [self._built.get(self.opened), *(self._fixtures[name] for name in self.opened.keeps)]
        for part in self._floor.children:
            toggle_class(part, "tv-away", on=part not in wanted)
            set_following(part, part in wanted)
