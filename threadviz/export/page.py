"""One HTML file with its viewer and its data inside."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from functools import cache

from threadviz.export import templates
from threadviz.export.payload import Payload
from threadviz.export.planes import packed
from threadviz.export.subject import ExportedRun, Look, Slider

_FIRST_MODULE = "viewer.js"
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(?P<module>[\w.]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


def to_html(
    runs: Iterable[ExportedRun], sliders: Sequence[Slider], look: Look, name: str | None, *, fragment: bool = False
) -> bytes:
    """A whole page, or a `fragment` to put inside another."""
    payload = Payload(look)
    for run in runs:
        payload.add(run)
    start = 0
    for slider in sliders:
        start = start * len(slider.values) + slider.start
    first = payload.launches[start]
    data = json.dumps(payload.data(name, sliders), separators=(",", ":"), default=int)
    script = viewer_script()
    return templates.render(
        "fragment.html" if fragment else "page.html",
        title=name or first.get("code", "threadviz"),
        sentences=first["sentences"],
        packed_texts=[packed(data.encode()), *payload.planes.texts],
        script=script,
        style=templates.static("viewer.css"),
        build=hashlib.sha256(script.encode()).hexdigest()[:8],  # keeps a viewer off another version's exports
    ).encode()


@cache
def viewer_script() -> str:
    """The viewer's modules as one script, without their comments and indentation.

    A page on disk may not import modules, so they share one scope: no two may define the same name.
    """
    sources: dict[str, str] = {}

    def add_after_its_imports(module: str) -> None:
        source = templates.static(module)
        for imported in _IMPORT.findall(source):
            if imported not in sources:
                add_after_its_imports(imported)
        sources[module] = _EXPORT.sub("", _IMPORT.sub("", source))

    add_after_its_imports(_FIRST_MODULE)
    lines = (line.strip() for source in sources.values() for line in source.splitlines())
    return "\n".join(line for line in lines if line and not line.startswith("//"))
