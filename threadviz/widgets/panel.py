"""Small pieces to build with: styled boxes and buttons, and a panel that cleans up after itself."""

import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.resources import files
from typing import Any

import ipywidgets as widgets


@cache
def static(name: str) -> str:
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")


@cache
def _prepare_colab() -> None:
    import_module("google.colab.output").enable_custom_widget_manager()


def styled(widget: Any, *classes: str) -> Any:
    for name in classes:
        widget.add_class(name)
    return widget


def box(css_class: str, *children: Any) -> Any:
    return styled(widgets.Box(children), *css_class.split())


def html(css_class: str, value: str = "") -> Any:
    return styled(widgets.HTML(value), *css_class.split())


def show(widget: Any, visible: object) -> None:
    widget.layout.display = None if visible else "none"


def toggle_class(widget: Any, name: str, on: object) -> None:
    (widget.add_class if on else widget.remove_class)(name)


def close_all(widget: Any) -> None:
    """Close a widget and those that it holds. ipywidgets keeps each alive until it is closed, layouts too."""
    held = [getattr(widget, name) for name in widget.keys]
    widgets.Widget.close(widget)
    for value in held:
        for item in (
            value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else [value]
        ):
            if isinstance(item, widgets.Widget) and item.comm is not None:
                item.close() if isinstance(item, Panel) else close_all(item)


class Panel(widgets.Box):  # type: ignore[misc]
    """A box that brings the style sheet along, so that it can be shown on its own."""

    def __init__(self, css_class: str, *children: Any) -> None:
        if "google.colab" in sys.modules:
            _prepare_colab()
        super().__init__([html("tv-style", f"<style>{static('explorer.css')}</style>"), *children])
        styled(self, "tv", css_class)

    def close(self) -> None:
        if getattr(self, "comm", None) is not None:
            close_all(self)

    def __repr__(self) -> str:
        return f"<threadviz {type(self).__name__}: a widget, which needs a running notebook>"


def button(label: str, tooltip: str, action: Callable[[], None], css_class: str = "tv-button") -> Any:
    made = styled(widgets.Button(description=label, tooltip=tooltip), *css_class.split())
    made.on_click(lambda _: action())
    return made


def offer(control: Any, options: list[tuple[str, Any]], value: Any) -> None:
    """Set a selection widget's choices, leaving it alone if they are the same."""
    if list(control.options) != options:
        control.options = options
    control.value = value
