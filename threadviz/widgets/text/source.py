"""The kernel's source, with the lines of its faults marked."""

from threadviz.analysis.result import Result
from threadviz.api.running import read_kernel
from threadviz.model.errors import ThreadvizError
from threadviz.model.finding import Finding, example_of
from threadviz.model.source import Listing, need_titles
from threadviz.widgets import markup
from threadviz.widgets.panel import html, show
from threadviz.widgets.state.explanation import Explanation
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state_view import StateView


class SourceView(StateView):
    """The source, with marks on the lines of faults, of an error, and of the selection's arithmetic."""

    def __init__(self, state: State) -> None:
        self._text = html("tv-code")
        super().__init__(state, "tv-source", self._text)

    def _refresh(self, event: StateChange) -> None:
        state = self._state
        if event == "running":
            due = state.drawn is None  # another kernel's source is on show
        elif event == "ran":
            due = state.selection is None  # a selection waits for "explain", or its marks would vanish for a moment
        else:
            due = event in ("focus", "explain")
        if not due:
            return
        if result := state.current:
            explanation = state.explanation() if event == "explain" else None
            self._text.value = markup.listings(_marks(result, state.focus, explanation), result.kernel.language)
        else:
            self._text.value = _source_without_run(state)
        show(self, when=self._text.value)


def _source_without_run(state: State) -> str:
    """The kernel's own listing as HTML, with the line of any error marked."""
    try:
        source = read_kernel(state.problem.kernel)
    except ThreadvizError:  # the verdict says why there is none
        return ""
    line = state.error_line_in(source.listing.file)
    return markup.listings({source.listing: {line: "tv-error"} if line else {}}, source.language)


def _marks(result: Result, focus: Finding | None, explanation: Explanation | None) -> dict[Listing, dict[int, str]]:
    """The listings in the order to show them, each with the CSS classes of its marked lines."""
    marked: dict[Listing, dict[int, str]] = {listing: {} for listing in result.kernel.listings}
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
    if need_titles(marked):  # a whole file with no mark must not push the marks in the next out of sight
        return {listing: marked[listing] for listing in sorted(marked, key=lambda listing: not marked[listing])}
    return marked
