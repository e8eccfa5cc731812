"""The user's own text for a node of a kernel's tree."""

from functools import lru_cache

from threadviz.model.kernel import Kernel
from threadviz.model.source import Listing, Span


def columns_of(kernel: Kernel, span: Span) -> tuple[int, int] | None:
    """Where an expression that stands on one line starts and ends in its listing's own line."""
    if not span.columns or span.columns.end_line != span.line:
        return None
    indent = _lost_indent(kernel, span.listing) if kernel.language == "python" else 0
    return None if indent is None else (span.columns.start - indent, span.columns.end - indent)


def code_at(kernel: Kernel, span: Span) -> str | None:
    """The text of an expression that stands on one line."""
    columns = columns_of(kernel, span)
    return span.listing.line_text(span.line)[columns[0] : columns[1]] if columns else None


@lru_cache(maxsize=32)
def _lost_indent(kernel: Kernel, listing: Listing) -> int | None:
    """How much further right a nested function stands in its file than in its listing, if one of its sites shows it."""
    for site in sorted(kernel.sites, key=lambda site: site.op not in ("read", "write")):  # these are quoted as written
        line, columns = listing.line_text(site.span.line), site.span.columns
        is_whole = columns is not None and columns.end - columns.start == len(site.text)
        if columns and is_whole and site.span.listing == listing and line.count(site.text) == 1:
            return columns.start - line.index(site.text)
    return None
