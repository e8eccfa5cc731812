"""Small pieces to build with: styled boxes and buttons, and a panel that cleans up after itself."""

import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.resources import files
from typing import Any

import ipywidgets as widgets

_shared: dict[type, Any] = {}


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


def _plain(kind: type) -> Any:
    """The one layout or style of a kind. The style sheet does their work, and each would be a widget to send."""
    if kind not in _shared or _shared[kind].comm is None:
        _shared[kind] = kind()
    return _shared[kind]


def _looks(css_class: str) -> dict[str, Any]:
    """As keywords, since `add_class` takes a message for each."""
    return {"layout": _plain(widgets.Layout), "_dom_classes": css_class.split()}


def box(css_class: str, *children: Any) -> Any:
    return widgets.Box(children, **_looks(css_class))


def html(css_class: str, value: str = "") -> Any:
    return widgets.HTML(value, style=_plain(widgets.HTML.style.klass), **_looks(css_class))


def style_sheet(name: str) -> Any:
    return html("tv-style", f"<style>{static(name)}</style>")


def show(widget: Any, visible: object) -> None:
    toggle_class(widget, "tv-hidden", not visible)


def toggle_class(widget: Any, name: str, on: object) -> None:
    if bool(on) != (name in widget._dom_classes):
        (widget.add_class if on else widget.remove_class)(name)


def close_all(widget: Any) -> None:
    """Close a widget and those that it holds. ipywidgets keeps each alive until it is closed, layouts too."""
    held = [getattr(widget, name) for name in widget.keys]
    widgets.Widget.close(widget)
    for value in held:
        for item in (
            value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else [value]
        ):
            if isinstance(item, widgets.Widget) and item.comm is not None and item not in _shared.values():
                item.close() if isinstance(item, Panel) else close_all(item)


class Panel(widgets.Box):  # type: ignore[misc]
    """A box that closes all that it holds."""

    _stands_alone = False
    """Whether a user may get it. It then brings the style sheet along, and has a layout of its own."""

    def __init__(self, css_class: str, *children: Any) -> None:
        if "google.colab" in sys.modules:
            _prepare_colab()
        looks = _looks(f"tv {css_class}")
        if self._stands_alone:
            children = style_sheet("explorer.css"), *children
            del looks["layout"]
        super().__init__(children, **looks)

    def close(self) -> None:
        if getattr(self, "comm", None) is not None:
            close_all(self)

    def __repr__(self) -> str:
        return f"<threadviz {type(self).__name__}: a widget, which needs a running notebook>"


def button(label: str, tooltip: str, action: Callable[[], None], css_class: str = "tv-button") -> Any:
    made = widgets.Button(description=label, tooltip=tooltip, style=_plain(widgets.ButtonStyle), **_looks(css_class))
    made.on_click(lambda _: action())
    return made


def offer(control: Any, options: list[tuple[str, Any]], value: Any) -> None:
    """Set a selection widget's choices, leaving it alone if they are the same."""
    if list(control.options) != options:
        control.options = options
    control.value = value
