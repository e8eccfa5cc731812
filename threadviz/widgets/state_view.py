"""A widget that follows a `State`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import get_ident
from typing import Any

from threadviz.export.parts import View
from threadviz.widgets.panel import Panel, toggle_class
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import StateChange


class StateView(Panel):
    """A view of a `State`. Subclasses make their widgets, call `__init__`, and bring them up to date in `_refresh`.

    From then on the widgets are changed only on the state's widget thread. `_refresh` runs there, and so does whatever
    is given to `_act` or to `_on_change`.
    """

    _is_attached = False
    _quiet_thread: int | None = None
    """The ID of the Python thread that is inside `_quietly`, if one is."""
    _refreshes_first = False
    """Whether the view is told of a change before the others are.

    A view that is slow to draw should be, so that the messages of all views then reach the browser together.
    """

    def __init__(self, state: State, css_class: str, *children: Any) -> None:
        super().__init__(css_class, *children)
        self._state = state
        self._following = True
        self._is_attached = True
        state.worker.attach()
        with state.worker.working():
            state.subscribe(self._follow, first=self._refreshes_first)
            state.worker.call(self._catch_up)
            state.values.schedule()

    def close(self) -> None:
        if self._is_attached:
            self._is_attached = False
            self._state.worker.call(self._close_widgets)
            self._state.worker.detach()
        else:
            super().close()

    def set_following(self, *, on: bool) -> None:
        """Let the view rest while it is hidden, or have it catch up with the state and follow it again."""
        if self._following != on:
            self._following = on
            self._catch_up()

    def saved_view(self) -> View | None:
        """What a picture is to show of this view as it is now, or None if it has no place in one.

        A `ThreadvizError` says why there is nothing to show yet.
        """
        return None

    def _close_widgets(self) -> None:
        self._state.unsubscribe(self._follow)
        super().close()

    def _refresh(self, event: StateChange) -> None:
        """Bring the widgets up to date. This is called for every kind of change, so ignore those that do not matter."""
        raise NotImplementedError

    def _dim_while_slow(self, event: StateChange) -> None:
        """Mark the view as out of date from the moment that a run turns out to be slow, until it ends."""
        if event in ("slow", "ran"):
            toggle_class(self, "tv-busy", on=event == "slow")

    def _follow(self, event: StateChange) -> None:
        """Refresh the view, unless it is resting."""

        def refresh() -> None:
            with self._quietly():
                self._refresh(event)

        if self._following:
            self._state.worker.call(refresh)

    def _catch_up(self) -> None:
        self._follow("ran")
        self._follow("explain")

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        """Inside this, a value that is given to a control is not taken for the user's."""
        before, self._quiet_thread = self._quiet_thread, get_ident()
        try:
            yield
        finally:
            self._quiet_thread = before

    def _act(self, action: Callable[..., None], *, launches: bool = False) -> Callable[..., None]:
        """A callback that does `action` and leaves Stop working. One that `launches` ends any run that is under way."""
        return lambda *args: self._state.worker.act(partial(action, *args), launches=launches)

    def _on_change(self, control: Any, action: Callable[[Any], None], *, launches: bool = False) -> Any:
        """Call `action` with the value that the user gives a control, but not with one that `_refresh` gives it."""

        def changed(change: Any) -> None:
            if self._quiet_thread != get_ident():
                self._act(action, launches=launches)(change.new)

        control.observe(changed, "value")
        return control


def state_views(widget: Any) -> Iterator[StateView]:
    """The state views among a widget and all that it holds, outermost first."""
    if isinstance(widget, StateView):
        yield widget
    for child in getattr(widget, "children", ()):
        yield from state_views(child)
