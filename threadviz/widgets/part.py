"""A widget that follows a `State`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from threadviz.widgets.panel import Panel
from threadviz.widgets.state import Event, State


class Part(Panel):
    """A view of a `State`. Subclasses make their widgets, call `__init__`, and bring them up to date in `_refresh`."""

    def __init__(self, state: State, css_class: str, *children: Any) -> None:
        super().__init__(css_class, *children)
        self._state = state
        self._refreshing, self._following = False, True
        with state.lock:
            state.subscribe(self._follow)
            self._follow("ran")

    def close(self) -> None:
        if hasattr(self, "_state"):
            self._state.unsubscribe(self._follow)
        super().close()

    def _refresh(self, event: Event) -> None:
        raise NotImplementedError

    def _follow(self, event: Event) -> None:
        if self._following:
            with self._quietly():
                self._refresh(event)

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        before, self._refreshing = self._refreshing, True
        try:
            yield
        finally:
            self._refreshing = before

    def _on_change(self, control: Any, action: Callable[[Any], None]) -> Any:
        """Call `action` with the value that the user gives a control, but not with one that `_refresh` gives it."""

        def changed(change: Any) -> None:
            with self._state.lock:
                if not self._refreshing:
                    action(change.new)

        control.observe(changed, "value")
        return control


def set_following(widget: Any, on: bool) -> None:
    """Let the parts in a widget rest while it is hidden, or have them catch up."""
    if isinstance(widget, Part) and widget._following != on:
        widget._following = on
        widget._follow("ran")
    for child in getattr(widget, "children", ()):
        set_following(child, on)
