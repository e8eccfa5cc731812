"""Small pieces to build with: styled boxes and buttons, and a panel that cleans up after itself."""

import sys
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from importlib.resources import files
from typing import Any

import ipywidgets as widgets

_shared: dict[type, Any] = {}  # the layout and the styles that `_shared_widget` has made, by their classes


@cache
def static(name: str) -> str:
    """The text of a script or a style sheet in the folder `static`."""
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")


@cache
def _prepare_colab() -> None:
    """Let Colab show widgets other than ipywidgets' own, which it does only when asked."""
    import_module("google.colab.output").enable_custom_widget_manager()


def styled(widget: Any, *classes: str) -> Any:
    """The widget, with these CSS classes added."""
    for name in classes:
        widget.add_class(name)
    return widget


def _shared_widget(kind: type) -> Any:
    """The one layout or style of a class. CSS does their work, and each copy would be one more widget to send."""
    if kind not in _shared or _shared[kind].comm is None:
        _shared[kind] = kind()
    return _shared[kind]


def look_keywords(css_class: str) -> dict[str, Any]:
    """A constructor's keywords for these CSS classes. `add_class` would send a message for each."""
    return {"layout": _shared_widget(widgets.Layout), "_dom_classes": css_class.split()}


def box(css_class: str, *children: Any) -> Any:
    return widgets.Box(children, **look_keywords(css_class))


def make_control(kind: Any, css_class: str, **traits: Any) -> Any:
    """One of ipywidgets' controls, such as a `Dropdown`, with these CSS classes. It costs a single message."""
    return kind(style=_shared_widget(kind.style.klass), **look_keywords(css_class), **traits)


def html(css_class: str, value: str = "") -> Any:
    return make_control(widgets.HTML, css_class, value=value)


def style_sheet(name: str) -> Any:
    """An invisible widget that puts a style sheet from the folder `static` on the page."""
    return html("tv-style", f"<style>{static(name)}</style>")


def show(widget: Any, *, when: object = True) -> None:
    """Show a widget if `when` is true, and otherwise hide it."""
    toggle_class(widget, "tv-hidden", on=not when)


def hide(widget: Any) -> None:
    show(widget, when=False)


def toggle_class(widget: Any, name: str, *, on: object) -> None:
    """Give a widget a CSS class if `on` is true, and otherwise take it away."""
    if on:
        widget.add_class(name)
    else:
        widget.remove_class(name)


def close_all(widget: Any) -> None:
    """Close a widget and those that it holds. ipywidgets keeps each alive until it is closed, layouts too."""
    held = [item for name in widget.keys for item in _items(getattr(widget, name))]
    widgets.Widget.close(widget)
    for item in held:
        if not isinstance(item, widgets.Widget) or item.comm is None or item in _shared.values():
            continue
        if isinstance(item, Panel):
            item.close()
        else:
            close_all(item)


def _items(value: Any) -> Iterable[Any]:
    """The contents of a trait's value if that is a container, or else the value itself."""
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list | tuple) else [value]


class Panel(widgets.Box):  # type: ignore[misc]
    """A box that closes all that it holds."""

    _stands_alone = False
    """Whether the panel can be a cell's whole output. It then brings the style sheet, and has a layout of its own."""

    def __init__(self, css_class: str, *children: Any) -> None:
        if "google.colab" in sys.modules:
            _prepare_colab()
        looks = look_keywords(f"tv tv-root {css_class}" if self._stands_alone else f"tv {css_class}")
        if self._stands_alone:
            children = style_sheet("explorer.css"), *children
            del looks["layout"]
        super().__init__(children, **looks)

    @property
    def is_showable(self) -> bool:
        """Whether it has not been closed for good."""
        return getattr(self, "comm", None) is not None

    def close(self) -> None:
        if getattr(self, "comm", None) is not None:
            close_all(self)

    def __repr__(self) -> str:
        return f"<threadviz {type(self).__name__}: a widget, which needs a running notebook>"


def button(label: str, tooltip: str, action: Callable[[], None], css_class: str = "tv-button") -> Any:
    made = make_control(widgets.Button, css_class, description=label, tooltip=tooltip)
    made.on_click(lambda _: action())
    return made


def replace_child(holder: Any, child: Any) -> None:
    """Make `child` the only widget in a box, and close what was there."""
    before, holder.children = holder.children, (child,)
    for old in before:
        close_all(old)


class Fold(Panel):
    """One line that stands for some widgets. A click on it shows them, and another hides them."""

    def __init__(self, css_class: str, label: str, on_click: Callable[[], None], *children: Any) -> None:
        """`label` names the widgets, at the line's end. `on_click` is to call `toggle`, on its view's widget thread."""
        self.line = html("tv-fold-line")
        """What is always on show. Give it HTML."""
        self._body = box("tv-fold-body", *children)
        toggle = button(label, f"Show or hide: {label}", on_click, "tv-fold-button")
        super().__init__(f"tv-fold {css_class}", box("tv-fold-head", self.line, toggle), self._body)

    @property
    def is_open(self) -> bool:
        return "tv-open" in self._dom_classes

    def toggle(self) -> None:
        toggle_class(self, "tv-open", on=not self.is_open)


def offer(control: Any, options: list[tuple[str, Any]], value: Any) -> None:
    """Set a selection widget's choices, leaving it alone if they are the same."""
    if list(control.options) != options:
        control.options = options
    control.value = value
