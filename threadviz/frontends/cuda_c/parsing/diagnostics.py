"""Clang's errors and warnings, as the user reads them."""

import re
from dataclasses import dataclass
from typing import Any

from threadviz.frontends.cuda_c.features import KERNEL_FEATURES, feature_of
from threadviz.frontends.cuda_c.parsing import libclang
from threadviz.frontends.cuda_c.parsing.files import Files, with_own_names
from threadviz.frontends.cuda_c.parsing.libclang import Locator
from threadviz.frontends.cuda_c.parsing.lookups import MissingHeader, missing_headers, refused_header, told_of_missing
from threadviz.frontends.cuda_c.parsing.pasting import paste_hint, wrapping
from threadviz.frontends.cuda_c.refusal import LinkError, error_at, printable, refusal
from threadviz.frontends.cuda_c.source import Source
from threadviz.frontends.cuda_c.text import code_only, respelt
from threadviz.frontends.cuda_c.tree import Extent
from threadviz.frontends.cuda_c.unit import ClangWarning
from threadviz.model.errors import KernelError, LimitError, ThreadvizError, UnsupportedError
from threadviz.model.source import Span

_WARNING, _ERROR, _FATAL = 2, 3, 4  # clang's severities
_MOST_SHOWN = 5  # errors in one message; later ones mostly follow from the first
_MOST_NOTES = 2  # under one error
_WIDEST = 160  # letters of a quoted line
_TAB = 4  # columns
_MOST_SEARCHED = 50  # errors to look through for what came with pasted code; each look scans all the text before it

# Warnings of code that does not do what it seems to. Those of style are left out, and so is what a run shows better.
_MATTERING = re.compile(
    "-W(unused-(value|comparison)|(sometimes-)?uninitialized|(shift-op-|logical-not-)?parentheses|empty-body"
    "|return-(type|stack-address)|unsequenced|shift-count-(overflow|negative)|misleading-indentation|xor-used-as-pow"
    "|tautological-(overlap-|constant-out-of-range-)?compare|sizeof-(array-argument|pointer-div)|literal-conversion"
    "|integer-overflow|for-loop-analysis|format-(insufficient-args|invalid-specifier))"
)

_UNKNOWN = r"(?:undeclared identifier|unknown type name|no (?:template|member|type) named) '"


@dataclass(frozen=True)
class Diagnostic:
    """One of clang's errors, warnings or notes. In our own headers it has no `line` and no `offset`."""

    severity: int
    message: str
    option: str
    """The flag that turns a warning on, such as `-Wformat`."""
    line: int | None
    offset: int | None
    notes: tuple["Diagnostic", ...]

    def within(self, extents: list[Extent]) -> bool:
        """Whether it lies in one of the extents. One in our own headers lies where its notes lead back to."""
        followed = (note for note in self.notes if self.offset is None or note.message.startswith("to match"))
        offsets = [each.offset for each in (self, *followed) if each.offset is not None]
        return any(at.start <= offset <= at.end for at in extents for offset in offsets)


class Diagnostics:
    """All that clang said in one parse. Making it raises if the source has asked for a header that is refused."""

    def __init__(self, unit: Any, locator: Locator, text: bytes, source: Source, files: Files) -> None:
        self._locator, self._text, self.source = locator, text, source
        self._lines = respelt(source.text).split("\n")
        self.all = [self._read(each) for each in unit.diagnostics if each.severity >= _WARNING]
        self.errors = [each for each in self.all if each.severity >= _ERROR]
        for each in self.all:
            if each.line and (refused := refused_header(source, each.message, each.line)):
                raise refused
        self._missing = missing_headers(files, libclang.inclusions(unit, locator))
        self._code = code = code_only(source.unit_text)
        self._unbalanced = code.count("{") != code.count("}")

    def _read(self, raw: Any) -> Diagnostic:
        line, offset = self._locator.position(raw.location) or (None, None)
        notes = tuple(
            self._read(note) for note in raw.children if not note.spelling.startswith("in file included from")
        )
        return Diagnostic(raw.severity, with_own_names(raw.spelling, self.source), raw.option, line, offset, notes)

    def _source_line(self, error: Diagnostic) -> str:
        return self._lines[error.line - 1] if error.line and error.line <= len(self._lines) else ""

    def _span(self, error: Diagnostic) -> Span | None:
        return self.source.span(error.line) if error.line and self._source_line(error) else None

    def _spoils_all(self, error: Diagnostic) -> bool:
        """Whether the error counts wherever it is.

        After a stray `}`, say, the kernel would seem to be complete, and be only its first half.
        """
        return (
            error.severity == _FATAL
            or self._source_line(error).lstrip().startswith("#")
            or (self._unbalanced and "extraneous closing brace" in error.message)
            or error.message.startswith(("unterminated /*", "#include nested too deeply"))
        )

    def errors_in(self, extents: list[Extent]) -> list[Diagnostic]:
        return [error for error in self.errors if error.within(extents) or self._spoils_all(error)]

    def warnings_in(self, extents: list[Extent]) -> tuple[ClangWarning, ...]:
        def matters(warning: Diagnostic) -> bool:
            if warning.option == "-Wformat":  # only where an integer is taken for a float, or the reverse
                wanted, _, given = warning.message.partition(" but ")
                return bool(re.search("float|double", wanted)) != bool(re.search("float|double", given))
            return bool(_MATTERING.fullmatch(warning.option))

        found = (each for each in self.all if each.severity == _WARNING and each.within(extents) and matters(each))
        return tuple(sorted({ClangWarning(each.line, each.message, each.option) for each in found if each.line}))

    def constants_may_cure(self, errors: list[Diagnostic]) -> bool:
        """Whether the first of the errors may be for want of a macro, which `constants` can set."""
        return bool(_lacking_macro(errors)) or self._is_error_directive(errors[0])

    def _is_error_directive(self, error: Diagnostic) -> bool:
        return bool(re.match(r"\s*#\s*error", self._source_line(error)))

    def stray_errors(self) -> list[Diagnostic]:
        """The errors that best explain why clang did not see a kernel."""
        pasted = [error for error in self.errors if paste_hint(self._source_line(error)) or self._spoils_all(error)]
        return pasted or self.errors

    def pasted_wrapping(self) -> KernelError | None:
        """The error about a cell magic, a Markdown fence or line numbers, which is the cause of any others."""
        for error in self.errors[:_MOST_SEARCHED]:
            if error.line and self._source_line(error) and (predicate := wrapping(self._lines, error.line)):
                return error_at(KernelError, self.source.span(error.line), predicate)
        return None

    def explain(self, errors: list[Diagnostic]) -> ThreadvizError:
        """The error to raise for these of clang's: a refusal where one fits, and else their own words with hints."""
        if pasted := self.pasted_wrapping():
            return pasted
        if missing := self.missing_headers_for(errors):
            span = self.source.span(missing[0].line)
            told = error_at(KernelError, span, told_of_missing(missing, reads_headers=self.source.reads_headers))
            return KernelError(f"{told}\n{self._in_clangs_words(errors)}", line=told.line, file=told.file)
        for error in errors:
            if re.search("nesting level exceeded|exceeded maximum depth", error.message):
                return self._error(LimitError, self._render(error, "error"), [error])
            if what := self.feature(error):  # one in our own headers has a note that leads back to the user's line
                return refusal(what, next(filter(None, map(self._span, (error, *error.notes))), None))
        return self._error(KernelError, self._in_clangs_words(errors), errors)

    def missing_headers_for(self, errors: list[Diagnostic]) -> list[MissingHeader]:
        """The headers that were not found, if the errors may follow from that: one of them is an unknown name.

        What no header can cure comes first: damage from pasting, and a first error about something that is refused.
        """
        if self.feature(errors[0]) or any(paste_hint(self._source_line(each)) for each in errors[:_MOST_SHOWN]):
            return []
        if not any(re.search(_UNKNOWN, each.message) and not self.feature(each) for each in errors):
            return []
        return [each for each in self._missing if self.source.reads_headers or not each.angled]

    def _in_clangs_words(self, errors: list[Diagnostic]) -> str:
        paragraphs, hints = [], []
        for error in errors[:_MOST_SHOWN]:
            paragraphs.append(self._render(error, "error"))
            paragraphs += [self._render(note, "note") for note in error.notes[:_MOST_NOTES] if self._source_line(note)]
            hints += [paste_hint(self._source_line(error)), _host_variable_hint(error)]
        if len(errors) > _MOST_SHOWN:
            paragraphs.append(f"... and {len(errors) - _MOST_SHOWN} more errors.")
        if not any(hints) and (macro := _lacking_macro(errors)):
            hints.append(self._macro_hint(macro))
        elif self.source.reads_headers and self._is_error_directive(errors[0]):
            hints.append("If that asks for a macro, give it as `-D NAME=...` or in `define={...}`.")
        return "\n".join([*paragraphs, *dict.fromkeys(filter(None, hints))])

    def stands_in_for_errors(self, error: ThreadvizError) -> bool:
        """Whether the tree's reader has stopped at what clang puts in the place of broken code."""
        return "<dependent type>" in str(error) and bool(self.errors)

    def explain_reader_error(self, error: ThreadvizError) -> ThreadvizError:
        """The error to raise for one that the tree's reader has raised."""
        if isinstance(error, LinkError):
            return error
        if self.stands_in_for_errors(error):
            return self.explain(self.errors)
        span = self.source.span(error.line) if error.line else None  # the reader counts lines in the whole source
        if isinstance(error, UnsupportedError):
            return refusal(with_own_names(str(error), self.source), span)
        return error_at(type(error), span, f"cannot be read: {error}") if span else error

    def _error(self, kind: type[ThreadvizError], message: str, errors: list[Diagnostic]) -> ThreadvizError:
        span = next(filter(None, map(self._span, errors)), None)
        return kind(message, line=span.line, file=span.listing.file) if span else kind(message)

    def _macro_hint(self, macro: str) -> str:
        if self.source.reads_headers:  # a whole program, which takes no `constants`
            return f"If `{macro}` is a macro that your build sets, give it as `-D {macro}=...` or in `define={{...}}`."
        return f'If `{macro}` is a macro, define it, or pass `constants={{"{macro}": ...}}`.'

    def feature(self, error: Diagnostic) -> str | None:
        """What to refuse, if the error comes of something that threadviz does not trace."""
        code = code_only(self._source_line(error))
        if "<<<" in code:
            return "a launch inside a kernel (dynamic parallelism)"
        if re.search(r"\b(?:asm|__asm__)\b", code):
            return "inline PTX (`asm`)"
        if ours := re.search("^static assertion failed.*: threadviz cannot trace (.*)", error.message):
            return ours[1]
        if "__cluster_dims__" in code:  # clang takes it for the function's name
            return "clusters (`__cluster_dims__`)"
        return self.named_feature(error, KERNEL_FEATURES)

    def named_feature(self, error: Diagnostic, features: dict[str, str]) -> str | None:
        """What to refuse, if the error is about a name that one of the features has."""
        if not (found := re.search(_UNKNOWN + r"(\w+)'(?: in (?:namespace )?'(?:const )?([\w:]+))?", error.message)):
            return None
        feature = feature_of(found[1], features, self._code, scope=found[2] or "")
        return feature and f"{feature} (`{found[1]}`)"

    def _render(self, diagnostic: Diagnostic, label: str) -> str:
        """A diagnostic as clang prints it, with its line and a caret."""
        message = printable(diagnostic.message)[: 2 * _WIDEST]
        span = self._span(diagnostic)
        if diagnostic.offset is None or span is None:
            return f"{printable(self.source.unit_name(0))}: {label}: {message}"
        start = self._text.rfind(b"\n", 0, diagnostic.offset) + 1
        before = self._text[start : diagnostic.offset].decode(errors="replace")
        line = self._text[start:].partition(b"\n")[0].decode(errors="replace")
        caret = len(before.expandtabs(_TAB))
        skipped = max(caret - _WIDEST // 2, 0) if len(line) > _WIDEST else 0
        return (
            f"{printable(span.listing.name)}:{span.line}:{len(before) + 1}: {label}: {message}\n"
            f"{span.line:5} | {printable(line.expandtabs(_TAB)[skipped : skipped + _WIDEST])}\n"
            f"      | {' ' * (caret - skipped)}^"
        )


def _host_variable_hint(error: Diagnostic) -> str | None:
    if found := re.match(r"reference to __host__ variable '(\w+)'", error.message):
        return (
            f"`{found[1]}` is in the host's memory. Declare it `__constant__` if kernels only read it, or `__device__` "
            "if they change it; or pass it as an argument."
        )
    return None


def _lacking_macro(errors: list[Diagnostic]) -> str | None:
    """The name in the first error, if it looks like a macro that a build would pass with `-D`."""
    found = re.search(_UNKNOWN + r"([A-Z][A-Z\d_]*)'", errors[0].message)
    return found[1] if found else None
