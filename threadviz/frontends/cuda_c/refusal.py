"""Errors about one line of the user's text, and the one wording for all that cannot be traced."""

from typing import TypeVar

from threadviz.model.errors import ThreadvizError, UnsupportedError
from threadviz.model.source import Span

E = TypeVar("E", bound=ThreadvizError)

_WIDEST = 160  # letters of a quoted line


def printable(text: str) -> str:
    """The user's text without the control characters that would restyle a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def error_at(kind: type[E], span: Span, predicate: str) -> E:
    """An error that says "Line 6" and then `predicate`, and quotes the line."""
    quoted = printable(span.listing.line_text(span.line).strip()[:_WIDEST])
    message = f"Line {printable(span.place)} {predicate}\n  {span.line} | {quoted}"
    return kind(message, line=span.line, file=span.listing.file)


def refusal(what: str, span: Span | None) -> UnsupportedError:
    """The error for code that uses `what`, such as "a wide string"."""
    if span is None or not span.listing.line_text(span.line):
        return UnsupportedError(f"The kernel uses {what}, which threadviz cannot trace.")
    return error_at(UnsupportedError, span, f"uses {what}, which threadviz cannot trace.")
