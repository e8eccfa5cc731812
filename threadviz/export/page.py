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
# Up to a line's first quote or slash there is no string, regular expression or comment.
_QUOTE_OR_SLASH = re.compile(r"""["'`/]""")
_SPACED_PUNCTUATION = re.compile(r" *([=,:;?|&*<>(){}]) *")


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
    data = {**payload.data(name, sliders), "style": templates.static("viewer.css")}  # which is smaller packed
    script = viewer_script()
    return templates.render(
        "fragment.html" if fragment else "page.html",
        title=name or first.get("code", "threadviz"),
        sentences=first["sentences"],
        packed_texts=[packed(json.dumps(data, separators=(",", ":"), default=int).encode()), *payload.planes.texts],
        script=script,
        build=hashlib.sha256(script.encode()).hexdigest()[:8],  # keeps a viewer off another version's exports
    ).encode()


@cache
def viewer_script() -> str:
    """The viewer's modules as one script, with fewer comments and spaces, since it is most of a page's size.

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
    lines = (_squeezed(line) for source in sources.values() for line in source.splitlines())
    return "\n".join(filter(None, lines))


def _squeezed(line: str) -> str:
    """A line of JavaScript, which must not lie inside a string, without what is surely only there for a reader.

    >>> _squeezed("  const size = { x: 1 }; // points"), _squeezed('if (a > 0) say("x = 1, // y");')
    ('const size={x:1};', 'if(a>0)say("x = 1, // y");')
    """
    code, *_ = _QUOTE_OR_SLASH.split(line, maxsplit=1)
    rest = line.removeprefix(code)
    code = _SPACED_PUNCTUATION.sub(r"\1", code)
    return (code if rest.startswith("//") else code + rest).strip()
