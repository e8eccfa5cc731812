"""The output of one pass: a builder, and the place in the user's text that it is at."""

import re
from typing import Any, NoReturn

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import CType
from threadviz.frontends.cuda_c.lowering import values
from threadviz.frontends.cuda_c.lowering.values import Address, CScalar, Value
from threadviz.frontends.cuda_c.refusal import refusal
from threadviz.frontends.cuda_c.source import Source
from threadviz.frontends.text_builder import Builder
from threadviz.model.kernel import Operation
from threadviz.model.source import Span

_LONGEST_MACRO_USE = 200  # bytes to search for the rest of a macro's use


def open_brackets(text: bytes) -> int:
    """How many more round brackets the text opens than it closes."""
    return text.count(b"(") - text.count(b")")


class Emitter:
    """Attributes what is emitted to the user's text, and keeps values in variables of the body."""

    def __init__(self, source: Source, parsed_text: bytes, first_line: int) -> None:
        self.builder = Builder(source.span(first_line), source.span)
        self._source = source
        self._parsed_text = parsed_text
        self._reassigned: set[str] = set()

    def move_to(self, at: tree.Extent | None) -> None:
        """Attribute what follows to this place. Code from our own headers has none, and counts as its caller's."""
        if at:
            self.builder.span = self._source.span(at.line)

    def line_of(self, at: tree.Extent) -> Span:
        """The line on which an extent starts, in the user's own file."""
        return self._source.span(at.line)

    def refuse(self, what: str) -> NoReturn:
        raise refusal(what, self.builder.span)

    def bytes_at(self, at: tree.Extent) -> bytes:
        return self._parsed_text[at.start : at.end]

    def text(self, at: tree.Extent | None) -> str:
        """The user's text to show for an extent, or the current line where there is none.

        Code that starts or ends in a macro's argument is shown as the whole use of the macro.
        """
        if at is None:
            return self.builder.span.listing.line_text(self.builder.span.line).strip()
        text, start, end = self._parsed_text, at.start, at.end
        while open_brackets(text[start:end]) < 0 and start > max(at.start - _LONGEST_MACRO_USE, 0):
            start -= 1
        while start < at.start and re.fullmatch(rb"\w", text[start - 1 : start]):
            start -= 1
        while open_brackets(text[start:end]) > 0 and end < at.end + _LONGEST_MACRO_USE:
            end += 1
        return text[start:end].decode(errors="replace") or self.text(None)

    def site(self, op: Operation, at: tree.Extent | None, **details: Any) -> int:
        """Move to `at`, and declare a site that is shown as the text there."""
        self.move_to(at)
        return self.builder.site(op, self.text(at), **details)

    def new_variable(self, value: CScalar) -> CScalar:
        """A variable that starts with this value, and may be assigned again."""
        variable = CScalar(value.type, self.builder.assign(value.exact))
        self._reassigned.add(variable.code)
        return variable

    def pinned(self, value: CScalar) -> CScalar:
        """The value as it is now, in a form that is cheap to repeat."""
        if value.literal is not None or (value.code.isidentifier() and value.code not in self._reassigned):
            return value
        return CScalar(value.type, self.builder.assign(value.exact))

    def repeatable(self, value: CScalar) -> CScalar:
        """The value in a form that is cheap to repeat, for use before any variable changes."""
        return value if value.code.isidentifier() else self.pinned(value)

    def pinned_address(self, address: Address) -> Address:
        return Address(self.pinned(address.handle), self.pinned(address.offset))

    def pinned_value(self, value: Value, ctype: CType) -> Value:
        return values.from_slots({slot: self.pinned(each) for slot, each in values.slots_of(value).items()}, ctype)
