"""One HTML file with its viewer and its data inside."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from threadviz.export import templates
from threadviz.export.payload import Payload, colors, packed
from threadviz.export.subject import ExportedRun, Look, Slider
from threadviz.model.marks import Mark
from threadviz.render import viewport
from threadviz.render.coloring import COLORS

# In the order that they need each other. They share one scope, which no other script on the page sees.
_SCRIPTS = (
    "text.js",
    "planes.js",
    "sheet.js",
    "coloring.js",
    "cells.js",
    "frame.js",
    "legend.js",
    "map.js",
    "viewer.js",
)


def to_html(
    outcomes: Iterable[ExportedRun], sliders: Sequence[Slider], look: Look, name: str | None, *, fragment: bool = False
) -> bytes:
    """A whole page, or a `fragment` to put inside another."""
    payload = Payload(look)
    for outcome in outcomes:
        payload.add(outcome)
    start = 0
    for slider in sliders:
        start = start * len(slider.values) + slider.start
    first = payload.launches[start]
    data = {
        "name": name,
        "look": {"array": look.array, "color": look.color, "show": look.show},
        "sliders": [{**slider._asdict(), "values": [_label(value) for value in slider.values]} for slider in sliders],
        "launches": payload.launches,
        "listings": payload.listings,
        "tiles": payload.tiles,
        "palette": colors(),
        "colorings": COLORS,
        "marks": {mark.name: mark.value for mark in Mark},
        "margins": [viewport.LEFT, viewport.TOP, viewport.RIGHT, viewport.BOTTOM],
    }
    return templates.render(
        "fragment.html" if fragment else "page.html",
        title=name or first.get("code", "threadviz"),
        sentences=first["sentences"],
        parts=[packed(json.dumps(data, separators=(",", ":"), default=int).encode()), *payload.planes],
        **_viewer(),
    ).encode()


def _label(value: Any) -> str:
    return " \N{MULTIPLICATION SIGN} ".join(map(str, value)) if isinstance(value, tuple) else str(value)


@cache
def _viewer() -> dict[str, str]:
    """`build` keeps a viewer off the exports of another version on the same page."""
    lines = (line.strip() for name in _SCRIPTS for line in templates.static(name).splitlines())
    script = "\n".join(line for line in lines if line and not line.startswith("//"))
    return {
        "script": script,
        "style": templates.static("viewer.css"),
        "build": hashlib.sha256(script.encode()).hexdigest()[:8],
    }
