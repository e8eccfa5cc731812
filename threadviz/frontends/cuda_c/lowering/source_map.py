"""Turns extents, which count bytes through all that clang read, into the user's own files, lines and columns."""

import itertools
import re
from bisect import bisect_right
from typing import NamedTuple

from threadviz.frontends.cuda_c.source import Source
from threadviz.frontends.cuda_c.text import code_only
from threadviz.frontends.cuda_c.tree import Extent
from threadviz.model.source import Columns, Span

_LONGEST_MACRO_USE = 200  # bytes to search for the rest of a macro's use
_MACRO_NAME = re.compile(r"[A-Za-z_]\w*\(?", re.ASCII)  # with the bracket before its arguments, if it has any


class _Position(NamedTuple):
    line: int
    """Counted through the whole source, from 1."""
    column: int


class SourceMap:
    """Finds the user's file, line and columns for a place in what clang read.

    `parsed_text` has the lines of `source.text`, though `constants` may have changed some of them.
    """

    def __init__(self, source: Source, parsed_text: bytes) -> None:
        self.source = source
        self._text = parsed_text
        self._code = code_only(parsed_text.decode("latin-1"))  # one letter a byte, so that offsets hold
        self._lines = parsed_text.split(b"\n")
        self._line_starts = [0, *itertools.accumulate(len(line) + 1 for line in self._lines)]
        self._users_lines = source.text.encode().split(b"\n")
        self._spans: dict[Extent, Span] = {}

    def between(self, start: int, end: int) -> str:
        """The text between two byte offsets."""
        return self._text[start:end].decode(errors="replace")

    def is_torn(self, at: Extent) -> bool:
        """Whether the extent starts or ends in a macro's argument, and so is not the text of any one expression."""
        return self._open_brackets(at.start, at.end) != 0

    def text(self, at: Extent) -> str:
        """The text to show for an extent. For a torn one, that is the whole use of the macro."""
        whole = self._mended(at)
        return self.between(whole.start, whole.end)

    def span(self, at: Extent) -> Span:
        """Where the extent's text stands. It has no columns where clang read another line than the user wrote."""
        if at not in self._spans:
            line = self.source.span(at.line)
            self._spans[at] = Span(line.listing, line.line, self._columns(self._mended(self._with_last_macro(at))))
        return self._spans[at]

    def _open_brackets(self, start: int, end: int) -> int:
        return self._code.count("(", start, end) - self._code.count(")", start, end)

    def _with_last_macro(self, at: Extent) -> Extent:
        """Inside one macro's argument, clang ends code that ends in another macro just before that one's name."""
        follows_statement = at.end > at.start and self._code[at.end - 1] in ";}"
        name = None if follows_statement else _MACRO_NAME.match(self._code, at.end)
        return Extent(at.line, at.start, name.end()) if name else at

    def _mended(self, at: Extent) -> Extent:
        """The extent, grown until its brackets match."""
        start, end = at.start, at.end
        while self._open_brackets(start, end) < 0 and start > max(at.start - _LONGEST_MACRO_USE, 0):
            start -= 1
        while 0 < start < at.start and re.fullmatch(r"\w", self._code[start - 1], re.ASCII):  # the macro's name
            start -= 1
        while self._open_brackets(start, end) > 0 and end < min(at.end + _LONGEST_MACRO_USE, len(self._code)):
            end += 1
        return Extent(at.line, start, end)

    def _columns(self, at: Extent) -> Columns | None:
        first, last = self._position(at.start), self._position(at.end)
        if first is None or last is None or first.line != at.line:
            return None
        if self.source.file_at(first.line) != self.source.file_at(last.line):
            return None
        return Columns(first.column, self.source.span(last.line).line, last.column)

    def _position(self, offset: int) -> _Position | None:
        """The place of a byte in the user's text, or None if its line is not as the user wrote it."""
        line = bisect_right(self._line_starts, offset)
        if self._lines[line - 1 : line] != self._users_lines[line - 1 : line]:
            return None
        return _Position(line, len(self.between(self._line_starts[line - 1], offset)))
