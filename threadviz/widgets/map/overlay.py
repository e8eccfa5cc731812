"""What lies over a map in the browser."""

import json

import anywidget
import traitlets

from threadviz.render import palette
from threadviz.render.frame import RING_RADIUS, Frame
from threadviz.widgets.panel import static


class MapOverlay(anywidget.AnyWidget):
    """Tells Python what bqplot does not: the size of the map and where the pointer is. It also shows the text.

    These are traits and not messages, because a busy kernel gets only the last value of a trait. Clicks and keys,
    of which none may be lost, are messages.
    """

    _esm = static("ink.js") + static("probe.js")
    room = traitlets.List(traitlets.Int()).tag(sync=True)
    """The width in points, and pixels to the point."""
    pointer = traitlets.List(traitlets.Float()).tag(sync=True)
    ink = traitlets.Unicode("null").tag(sync=True)
    """The picture's size, and the texts and rings to draw on it, as JSON."""
    tip = traitlets.Dict(default_value={}).tag(sync=True)
    frames = traitlets.Int(0).tag(sync=True)

    def write(self, frame: Frame) -> None:
        """On a canvas: a few hundred of bqplot's labels take the browser longer than all the rest of a frame."""
        texts = [
            [
                each.size,
                each.align,
                [[round(float(x), 1), round(float(y), 1), text, color] for x, y, text, color in each.items],
            ]
            for each in frame.texts
        ]
        rings = {"radius": RING_RADIUS, "halo": palette.css(palette.OUTLINE), "rings": frame.rings}
        self.ink = json.dumps({"width": frame.view.width, "height": frame.view.height, "texts": texts, **rings})
