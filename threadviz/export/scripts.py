"""Joins JavaScript modules into one script, since a page on disk or in a sandbox may not import any."""

import posixpath
import re
from functools import cache

from threadviz.export.templates import package_text

_IMPORT = re.compile(r'^import \{[^}]*\} from "(?P<module>[\w./]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (default .*)?", re.MULTILINE)
# Up to a line's first quote or slash there is no string, regular expression or comment.
_QUOTE_OR_SLASH = re.compile(r"""["'`/]""")
_SPACED_PUNCTUATION = re.compile(r" *([=,:;?|&*<>(){}]) *")


@cache
def bundled(first_module: str) -> str:
    """A module, by its path in the package, and all that it imports, with fewer comments and spaces.

    The modules share one scope: no two may define the same name.
    """
    sources: dict[str, str] = {}

    def add_after_its_imports(module: str) -> None:
        source = package_text(module)
        for relative in _IMPORT.findall(source):
            imported = posixpath.normpath(posixpath.join(posixpath.dirname(module), relative))
            if imported not in sources:
                add_after_its_imports(imported)
        sources[module] = _EXPORT.sub("", _IMPORT.sub("", source))

    add_after_its_imports(first_module)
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
