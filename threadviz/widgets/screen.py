"""The part of a workspace that acts in the browser: Enlarge, the keys, and the count of its copies on the page."""

import anywidget
import traitlets

from threadviz.widgets.panel import look_keywords, static


class ScreenAgent(anywidget.AnyWidget):
    """Shows the Enlarge button, and brings a workspace that has just been run into view."""

    _esm = static("screen.js")
    copies = traitlets.Int(0).tag(sync=True)
    """How many times the workspace is on the page. A copy inside another widget may return, so it counts for good."""
    holds_slider = traitlets.Bool(default_value=False).tag(sync=True)
    """Whether the pointer has been pressed on one of the workspace's sliders, and not yet let go."""

    def __init__(self) -> None:
        super().__init__(**look_keywords("tv-agent"))
