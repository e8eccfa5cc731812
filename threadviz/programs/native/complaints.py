"""What the compiler and the linker say, as errors and warnings about the user's lines."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from threadviz.analysis.wording.report import printable
from threadviz.frontends.cuda_c.features import lacking_feature
from threadviz.frontends.cuda_c.refusal import error_at, refusal
from threadviz.frontends.cuda_c.source import Source
from threadviz.model.errors import KernelError, ThreadvizError
from threadviz.model.source import Span

_DIAGNOSTIC = re.compile(
    r"^(?P<file>[^\n:]+):(?P<line>\d+):(?:\d+:)? (?:fatal )?(?P<severity>error|warning): (?P<message>.*)", re.MULTILINE
)
_UNDECLARED = re.compile(
    r"'(\w+)' (?:was not declared|does not name a|has not been declared|in namespace)"
    r"|(?:undeclared identifier|unknown type name|no template named|no member named) '(\w+)'"
)
_NO_HEADER = re.compile(r"(.+): No such file or directory|'(.+)' file not found")
_UNDEFINED = re.compile(
    r"undefined reference to `(.*)'|undefined symbol: (.*)|^  \"_?(.*)\", referenced from", re.MULTILINE
)
_DEFINED_TWICE = re.compile(r"multiple definition of `(.*?)'|duplicate symbol:? '?([^'\n]*)")
_BUILT_IN = ("threadIdx", "blockIdx", "blockDim", "gridDim")
_MOST_LINES, _MOST_NAMES = 24, 4

OUR_COMPLAINT = "threadviz: "
"""Starts words of ours that the compiler is made to say. About a line of the user's, they follow "Line 6"."""

WARNING_FLAGS = ("-Wunused-value", "-Wuninitialized", "-Wreturn-type", "-Wsequence-point")
# Warnings of code that does not do what it seems to, as g++ and clang word them. They see it with its macros expanded,
# so those that a macro may rightly bring about, such as of an empty body, are left out.
_MATTERING = re.compile(
    r"comma operator|^equality comparison|^no return statement|^non-void function does not return a value \["
    r"|\[-W(?:uninitialized|sequence-point|unsequenced|return-(?:local-addr|stack-address)|shift-count-\w+)\]"
)


class Places:
    """Finds the files of a source by the paths that tools give for them, which may be relative to `folder`."""

    def __init__(self, source: Source, folder: Path) -> None:
        self._folder = folder
        self._listings = {self._real(each.file or each.name): each for each in source.files}

    def _real(self, file: str) -> str:
        return os.path.realpath(self._folder / file)

    def span(self, file: str, line: int) -> Span | None:
        listing = self._listings.get(self._real(file))
        return Span(listing, line) if listing and line else None


def _first(found: re.Match[str]) -> str:
    return next(filter(None, found.groups()), "")


def _shortened(said: str) -> str:
    lines = printable(said).rstrip().split("\n")
    rest = [f"... and {len(lines) - _MOST_LINES} more lines."] if len(lines) > _MOST_LINES else []
    return "\n".join(lines[:_MOST_LINES] + rest)


def _in_our_words(message: str, span: Span | None) -> ThreadvizError | None:
    """The error for one of the compiler's, if that is about CUDA or about our own rewriting."""
    if ours := printable(message.partition(OUR_COMPLAINT)[2].rstrip('"')):
        return error_at(KernelError, span, ours) if span else KernelError(ours)
    if span is None:
        return None
    if "call to 'configure" in message and "<<<" in span.listing.line_text(span.line):
        predicate = "must launch with `<<<grid, block>>>`, which the shared bytes and a stream may follow."
        return error_at(KernelError, span, predicate)
    if header := _NO_HEADER.fullmatch(message):
        predicate = f"names the header `{printable(_first(header))}`, which was not found."
        return error_at(KernelError, span, f"{predicate} Give its folder with `-I DIR`, or leave it out.")
    name = _first(undeclared) if (undeclared := _UNDECLARED.search(message)) else ""
    has_wrong_capitals = f"did you mean '{name.lower()}'" in message.lower()
    if name and not has_wrong_capitals and (feature := lacking_feature(name, span.listing.text)):
        return refusal(f"{feature} (`{name}`)", span)
    return None


def compile_error(said: str, places: Places) -> ThreadvizError:
    """A refusal where the code uses a part of CUDA that we lack, and else the compiler's own words."""
    errors = [each for each in _DIAGNOSTIC.finditer(said) if each["severity"] == "error"]
    spans = [places.span(each["file"], int(each["line"])) for each in errors]
    for error, span in zip(errors, spans, strict=True):
        if explained := _in_our_words(error["message"], span):
            return explained
    # What comes before an error in a library's header tells which of the user's lines led there.
    message = _shortened(said[errors[0].start() :] if spans and spans[0] else said)
    first = next(filter(None, spans), None)
    return KernelError(message, line=first.line, file=first.listing.file) if first else KernelError(message)


def link_error(said: str) -> KernelError:
    if names := list(dict.fromkeys(map(_first, _UNDEFINED.finditer(said)))):
        if "main" in names:
            return KernelError("No file has a `main` function, so there is no program to run.")
        if built_in := next((name for name in names if name in _BUILT_IN), None):
            return KernelError(
                f"Host code uses `{built_in}`, which only a kernel has. Is `__global__` or `__device__` left out?"
            )
        listed = printable(", ".join(f"`{name}`" for name in names[:_MOST_NAMES]))
        return KernelError(f"No file of the program defines {listed}. Is a source file, or a library, left out?")
    if twice := _DEFINED_TWICE.search(said):
        return KernelError(
            f"Two files of the program define `{printable(_first(twice))}`. Leave one out, or make it `static`."
        )
    return KernelError(_shortened(said))


def mattering_warnings(said: str, places: Places) -> Iterator[tuple[Span, str]]:
    """The compiler's warnings that become findings, each with its line."""
    for each in _DIAGNOSTIC.finditer(said):
        span = places.span(each["file"], int(each["line"]))
        if span and each["severity"] == "warning" and _MATTERING.search(each["message"]):
            yield span, re.sub(r" \[-W.*", "", each["message"])
