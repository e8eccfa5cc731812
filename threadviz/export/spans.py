"""A text as spans, each in one face and one colour."""

import re
from typing import Literal, NamedTuple

from threadviz.analysis.wording.report import printable

INK, MUTED = "#1f2430", "#5d6472"

Face = Literal["plain", "bold", "code", "bold-code"]


class TextSpan(NamedTuple):
    """Some text in one face and one colour."""

    text: str
    face: Face = "plain"
    color: str = INK


def prose(text: str, color: str = INK, *, bold: bool = False) -> tuple[TextSpan, ...]:
    """The spans of a text in which code is in backticks."""
    faces: tuple[Face, Face] = ("bold", "bold-code") if bold else ("plain", "code")
    pieces = re.split("`([^`]*)`", printable(text).expandtabs(4))  # prose and code by turns
    return tuple(TextSpan(piece, faces[at % 2], color) for at, piece in enumerate(pieces) if piece)
