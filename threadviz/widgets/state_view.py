"""A widget that follows a `State`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import get_ident
from typing import Any

from threadviz.widgets.panel import Panel
from threadviz.widgets.state.explorer_state import State, StateChange


class StateView(Panel):
    """A view of a `State`. Subclasses make their widgets, call `__init__`, and bring them up to date in `_refresh`."""

    _refreshing: int | None = None  # the thread that is at it
    _leads = False
    """Whether it hears first. What takes long to draw should, so that all messages then reach the browser together."""

    def __init__(self, state: State, css_class: str, *children: Any) -> None:
        super().__init__(css_class, *children)
        self._state = state
        self._following = True
        with state.lock:
            state.subscribe(self._follow, first=self._leads)
            self._catch_up()

    def close(self) -> None:
        if hasattr(self, "_state"):
            self._state.unsubscribe(self._follow)
        super().close()

    def _refresh(self, event: StateChange) -> None:
        raise NotImplementedError

    def _follow(self, event: StateChange) -> None:
        if self._following:
            with self._quietly():
                self._refresh(event)

    def _catch_up(self) -> None:
        self._follow("ran")
        self._follow("explain")

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        before, self._refreshing = self._refreshing, get_ident()
        try:
            yield
        finally:
            self._refreshing = before

    def _act(self, action: Callable[..., None], *, launches: bool = False) -> Callable[..., None]:
        """`action` as a callback that leaves Stop working. One that `launches` ends any run that is under way."""
        return lambda *args: self._state.worker.act(partial(action, *args), launches=launches)

    def _on_change(self, control: Any, action: Callable[[Any], None], *, launches: bool = False) -> Any:
        """Call `action` with the value that the user gives a control, but not with one that `_refresh` gives it."""

        def changed(change: Any) -> None:
            if self._refreshing != get_ident():
                self._act(action, launches=launches)(change.new)

        control.observe(changed, "value")
        return control


def set_following(widget: Any, on: bool) -> None:
    """Let the parts in a widget rest while it is hidden, or have them catch up."""
    if isinstance(widget, StateView) and widget._following != on:
        widget._following = on
        widget._catch_up()
    for child in getattr(widget, "children", ()):
        set_following(child, on)
