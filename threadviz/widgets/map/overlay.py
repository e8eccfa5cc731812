"""The layer over a map in the browser, which reports the pointer and draws the text."""

import json
from typing import NamedTuple

import anywidget
import traitlets

from threadviz.render import palette
from threadviz.render.fault_painting import RING_RADIUS
from threadviz.render.frame import Frame
from threadviz.widgets.panel import static


class Room(NamedTuple):
    """The room that the browser has for a map."""

    width: int
    height: int
    """In points. The height is 0 for a map that sets its own."""
    pixels_per_point: int


class MapOverlay(anywidget.AnyWidget):
    """Tells Python what bqplot does not: the size of the map and where the pointer is. It also shows the text.

    These are traits and not messages, because a busy kernel gets only the last value of a trait. Clicks and keys,
    of which none may be lost, are messages.
    """

    _esm = static("ink.js") + static("probe.js")
    room = traitlets.List(traitlets.Int()).tag(sync=True)
    """The fields of a `Room`, or nothing until the map is on a page."""
    fills = traitlets.Bool(default_value=False).tag(sync=True)
    """Whether the page gives the map its height."""
    pointer = traitlets.List(traitlets.Float()).tag(sync=True)
    """The pointer's x and y in points, or nothing while it is elsewhere."""
    ink = traitlets.Unicode("null").tag(sync=True)
    """The picture's size, and the arrows, texts and rings to draw on it, as JSON."""
    tip = traitlets.Dict(default_value={}).tag(sync=True)
    """The tooltip's `lines`, and the rectangles of the `cell` under the pointer and of the ringed `spot`."""
    frames = traitlets.Int(0).tag(sync=True)
    """The number of frames drawn. A held key repeats only after the next one."""

    def write(self, frame: Frame) -> None:
        """Draw a frame's arrows, texts and rings on a canvas. Hundreds of bqplot's labels take longer than the rest."""
        texts = [
            [
                each.size,
                each.align,
                [[round(float(x), 1), round(float(y), 1), text, color] for x, y, text, color in each.items],
            ]
            for each in frame.texts
        ]
        rings = {"radius": RING_RADIUS, "halo": palette.css(palette.OUTLINE), "rings": frame.rings}
        size = {"width": frame.view.width, "height": frame.view.height}
        self.ink = json.dumps({**size, "texts": texts, "arrows": frame.arrows, **rings})
