"""One HTML file with its viewer and its data inside."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace

from threadviz.export import templates
from threadviz.export.payload import Payload
from threadviz.export.planes import packed
from threadviz.export.scripts import bundled
from threadviz.export.stories import without_directions
from threadviz.export.subject import ExportedRun, Look, Slider


def to_html(
    runs: Iterable[ExportedRun], sliders: Sequence[Slider], look: Look, name: str | None, *, fragment: bool = False
) -> bytes:
    """A whole page, or a `fragment` to put inside another."""
    payload, has_sliders = Payload(look), any(slider.group != "variant" for slider in sliders)
    for run in runs:
        payload.add(replace(run, story=without_directions(run.story or "", has_sliders=has_sliders)))
    start = 0
    for slider in sliders:
        start = start * len(slider.values) + slider.start
    first = payload.launches[start]
    data = {**payload.data(name, sliders), "style": templates.static("viewer.css")}  # which is smaller packed
    script = bundled("export/static/viewer.js")
    return templates.render(
        "fragment.html" if fragment else "page.html",
        title=name or first.get("code", "threadviz"),
        sentences=first["sentences"],
        packed_texts=[packed(json.dumps(data, separators=(",", ":"), default=int).encode()), *payload.planes.texts],
        script=script,
        build=hashlib.sha256(script.encode()).hexdigest()[:8],  # keeps a viewer off another version's exports
    ).encode()
