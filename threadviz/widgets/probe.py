"""What lies over a map in the browser."""

import anywidget
import traitlets

from threadviz.widgets.panel import static


class Probe(anywidget.AnyWidget):
    """Tells Python what bqplot does not: the size of the map and where the pointer is. It also shows the tooltip.

    These are traits and not messages, because a busy kernel gets only the last value of a trait. Clicks and keys,
    of which none may be lost, are messages.
    """

    _esm = static("probe.js")
    room = traitlets.List(traitlets.Int()).tag(sync=True)
    """The width in points, and pixels to the point."""
    pointer = traitlets.List(traitlets.Float()).tag(sync=True)
    tip = traitlets.Dict(default_value={}).tag(sync=True)
    frames = traitlets.Int(0).tag(sync=True)
