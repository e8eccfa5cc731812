"""Which lines of a kernel's source to mark, and which of them are in the text that can be edited."""

from collections.abc import Mapping

from threadviz.analysis.result import Result
from threadviz.analysis.stories import stories
from threadviz.model.finding import Finding, example_of
from threadviz.model.source import Listing
from threadviz.widgets.state.explanation import Explanation
from threadviz.widgets.state.patched_text import lies_within

Marks = dict[int, str]
"""The CSS classes of a listing's marked lines."""


def marks_of(
    result: Result | None, focus: Finding | None = None, explanation: Explanation | None = None
) -> dict[Listing, Marks]:
    """A run's listings, each with marks on the lines of its faults, their causes and the selection's arithmetic."""
    if result is None:
        return {}
    marked: dict[Listing, Marks] = {listing: {} for listing in result.kernel.listings}
    for story in reversed(stories(result.findings)):
        if story.severity != "note" and story.span and story.span.listing in marked:
            marked[story.span.listing][story.span.line] = f"tv-{story.severity}"
    findings = [finding for finding in reversed(result.findings) if finding.severity != "note"]
    if focus:
        findings.append(focus)
    for finding in findings:  # the last to mark a line wins
        span = example_of(finding).span
        listing, line = (span.listing, span.line) if span else (result.kernel.listings[0], finding.line)
        if line:
            css_class = f"tv-{finding.severity}"
            marked.setdefault(listing, {})[line] = f"{css_class} tv-focus" if finding is focus else css_class
    for thread in explanation.threads if explanation else ():
        if thread.steps:
            span = thread.steps[-1].span
            lines = marked.setdefault(span.listing, {})
            lines[span.line] = f"{lines.get(span.line, '')} tv-focus"
    return marked


def split_marks(marked: Mapping[Listing, Marks], whole: Listing) -> tuple[Marks, dict[Listing, Marks]]:
    """The marks of the listings that lie within `whole`, and the listings from elsewhere with theirs."""
    own: Marks = {}
    others: dict[Listing, Marks] = {}
    for listing, marks in marked.items():
        if lies_within(listing, whole):
            own |= marks
        else:
            others[listing] = marks
    return own, others
