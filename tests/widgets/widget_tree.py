"""Finds the parts of a widget by their CSS classes."""

import html
import re


def everything(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from everything(child)


def find(widget, css_class):
    return next(part for part in everything(widget) if css_class in part._dom_classes)


def text(widget, css_class):
    return html.unescape(re.sub("<[^>]*>", "", find(widget, css_class).value))


def press_in_editor(editor, action, typed=None):
    """Do as the browser does on "run" or "swap", after typing a text if one is given."""
    if typed is not None:
        editor.draft = {**editor.draft, "text": typed}
    editor._handle_custom_msg({"action": action, **editor.draft}, [])
