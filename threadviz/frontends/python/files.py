"""Reads a Python file as Python does, and says why where it is not Python."""

import importlib.util
import linecache
import re
from pathlib import Path

from threadviz.model.errors import KernelError
from threadviz.model.source import Listing, Span

_FENCE = re.compile("```")
_NUMBERED = re.compile(r"\s*\d+([.:|)]|\s|$)")
_FOR_A_NOTEBOOK = re.compile(r"\s*(%%?|!)[\w./]")
_PROMPT = re.compile(r"\s*(>>>|In \[\d*\]:)")


def require_decodable(path: Path) -> None:
    """Python reads a file as UTF-8, or as its coding line says."""
    try:
        importlib.util.decode_source(path.read_bytes())
    except (SyntaxError, UnicodeDecodeError, LookupError) as error:
        raise KernelError(
            f"{path.name} is not UTF-8, nor in an encoding that a coding line names, so Python cannot read it "
            f"({error}). Save it as UTF-8, or name its encoding in its first line, as in `# coding: latin-1`."
        ) from None


def explained(error: SyntaxError) -> str:
    """Python's message and the line, or else what was pasted into the file along with the code."""
    text = "".join(linecache.getlines(error.filename or ""))
    listing, number = Listing("", text), error.lineno or 1
    line, lines = listing.line_text(number), [each for each in text.split("\n") if each.strip()]
    if not line.strip():
        return error.msg
    if _FOR_A_NOTEBOOK.match(line):
        cause = f"`{line.split()[0]}` is a notebook's command, and not Python. Delete the line."
    elif _PROMPT.match(line):
        cause = "The line starts with Python's prompt. Copy the code without the prompts."
    elif sum(bool(_NUMBERED.match(each)) for each in lines) * 2 > len(lines):
        cause = "The lines start with line numbers, which are not Python. Copy the code without them."
    elif any(map(_FENCE.match, lines)):
        cause = "The file has a Markdown fence (```), which is not Python. Keep only what is between the fences."
    else:
        cause = error.msg
    return f"{cause}\n{Span(listing, number).quote()}"
