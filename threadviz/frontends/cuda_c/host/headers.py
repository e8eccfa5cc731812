"""A program's own headers.

They are appended to its source, each under a banner. So a program is one text, which a listing can show whole, and the
lines of its main file keep their numbers.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from threadviz.frontends.cuda_c.reading.text import BANNER, code_only
from threadviz.model.errors import KernelError
from threadviz.model.limits import require_within

_INCLUDE = re.compile(r'^[^\S\n]*#[^\S\n]*include[^\S\n]*"([^"\n]{1,200})"', re.MULTILINE)
_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".cu", ".c", ".cpp")


def with_headers(source: str, path: Path, include: Sequence[Path]) -> str:
    """A header that is not there may be one of the toolkit's, so that is no error until a name of its is missed."""
    found = {path.resolve(): ""}
    parts = [(source, path.parent)]
    whole = source
    for text, folder in parts:
        code = code_only(text)
        for directive in _INCLUDE.finditer(text):
            candidates = [(each / directive[1]).resolve() for each in (folder, *include)]
            file = next((each for each in candidates if each.is_file()), candidates[0])
            if "#" not in code[directive.start() : directive.end()] or file.suffix not in _SUFFIXES:
                continue
            name = Path(directive[1]).name
            if file in found or not file.is_file():
                continue
            if name in found.values():
                raise KernelError(f"The program includes two headers that are both named {name!r}. Rename one.")
            found[file] = name
            require_within(
                "source_bytes", len(whole) + file.stat().st_size, "With its headers, the source has {} bytes"
            )
            try:
                header = file.read_text(encoding="utf-8-sig", errors="replace")
            except OSError as error:
                raise KernelError(f"The header {name!r} cannot be read: {error.strerror}.") from None
            parts.append((header, file.parent))
            whole += f"\n{BANNER}{name}\n{header}"
    return whole
