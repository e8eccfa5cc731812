"""The one wording for all that cannot be traced."""

from threadviz.model.errors import UnsupportedError

_WIDEST = 160


def printable(text: str) -> str:
    """The user's text without the control characters that would restyle a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def refusal(what: str, line: int | None, source: str) -> UnsupportedError:
    lines = source.split("\n")
    if line is None or line > len(lines):
        return UnsupportedError(f"The kernel uses {what}, which threadviz cannot trace.")
    quoted = printable(lines[line - 1].strip()[:_WIDEST])
    return UnsupportedError(f"Line {line} uses {what}, which threadviz cannot trace.\n  {line} | {quoted}", line=line)
