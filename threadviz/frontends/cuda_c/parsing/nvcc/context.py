"""A cursor together with what surrounds it, and the questions about declarations that several rules ask."""

import re
from dataclasses import dataclass
from typing import Literal

from threadviz.frontends.cuda_c.parsing import libclang
from threadviz.frontends.cuda_c.parsing.libclang import Cursor, Kind, Locator, kind

Side = Literal["host", "device", "both"]


@dataclass(frozen=True)
class Occurrence:
    """A cursor as the walk through a function meets it."""

    cursor: Cursor
    parent: "Occurrence | None"
    side: Side
    """Where the function around it may run."""
    in_declaration: bool = False
    """Whether it is in an initializer or where a constant is needed. There nvcc works out more values."""
    folded: bool = False
    """Whether it leaves no code behind, being part of a constant or of an operand that is never evaluated."""


class SourceText:
    """The user's text, as opposed to that of our own headers."""

    def __init__(self, locator: Locator, text: bytes) -> None:
        self._locator, self._text = locator, text

    def line(self, cursor: Cursor) -> int | None:
        """The cursor's line, or None if it is in our own headers."""
        position = self._locator.position(cursor.location)
        return position.line if position else None

    def of(self, cursor: Cursor) -> str:
        """The cursor's code on one line. For code inside a macro, that is the use of the macro."""
        at = self._locator.extent(cursor)
        return " ".join(self._text[at.start : at.end].decode(errors="replace").split()) if at else ""


def is_constant(cursor: Cursor) -> bool:
    return libclang.evaluate(cursor) is not None


def is_constexpr(declaration: Cursor) -> bool:
    return bool(re.match(r"[^{=]*\bconstexpr\b", libclang.printed(libclang.template_of(declaration) or declaration)))


def is_in_std(declaration: Cursor) -> bool:
    scope = declaration.semantic_parent
    while scope is not None and kind(scope) != Kind.NAMESPACE:
        scope = scope.semantic_parent
    return scope is not None and scope.spelling == "std"


def is_lambda(function: Cursor) -> bool:
    return bool(function.semantic_parent.type.spelling.startswith("(lambda"))


def side_of(function: Cursor) -> Side:
    """Where nvcc lets a function run. Unlike clang, it goes only by what is written."""
    attributes = libclang.child_kinds(function)
    if not attributes & {Kind.DEVICE_ATTRIBUTE, Kind.GLOBAL_ATTRIBUTE}:
        return "host"
    return "both" if Kind.HOST_ATTRIBUTE in attributes else "device"
