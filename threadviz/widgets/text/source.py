"""The kernel's source, with the lines of its faults marked."""

from threadviz.api.running import read_kernel
from threadviz.model.errors import ThreadvizError
from threadviz.model.finding import example_of
from threadviz.model.source import Listing, need_titles
from threadviz.widgets import markup
from threadviz.widgets.panel import html, show
from threadviz.widgets.state.explanation import Explanation
from threadviz.widgets.state.explorer_state import State, StateChange
from threadviz.widgets.state_view import StateView


class SourceView(StateView):
    def __init__(self, state: State) -> None:
        self._text = html("tv-code")
        super().__init__(state, "tv-source", self._text)

    def _refresh(self, event: StateChange) -> None:
        state = self._state
        waits = event == "ran" and state.selection  # or its lines would lose their marks for a moment
        if (event in ("ran", "focus", "explain") and not waits) or (event == "running" and state.drawn is None):
            self._text.value = self._listings(state.explanation() if event == "explain" else None)
            show(self, self._text.value)

    def _listings(self, explanation: Explanation | None) -> str:
        state, result = self._state, self._state.result
        if result is None or state.trace is None:
            try:
                source = read_kernel(state.problem.kernel)
            except ThreadvizError:  # the verdict says why there is none
                return ""
            line = state.error_line_in(source.listing.file)
            return markup.listings({source.listing: {line: "tv-error"} if line else {}}, source.language)
        marked: dict[Listing, dict[int, str]] = {listing: {} for listing in result.kernel.listings}
        for finding in (*reversed(result.findings), *filter(None, [state.focus])):  # the last to mark a line wins
            span = example_of(finding).span
            listing, line = (span.listing, span.line) if span else (result.kernel.listings[0], finding.line)
            if line and (finding.severity != "note" or finding is state.focus):
                marked.setdefault(listing, {})[line] = f"tv-{finding.severity}" + " tv-focus" * (finding is state.focus)
        for account in explanation.accounts if explanation else ():
            for step in account.steps[-1:]:
                lines = marked.setdefault(step.span.listing, {})
                lines[step.span.line] = f"{lines.get(step.span.line, '')} tv-focus"
        if need_titles(marked):  # a whole file with no mark must not push the marks in the next out of sight
            marked = dict(sorted(marked.items(), key=lambda item: not item[1]))
        return markup.listings(marked, result.kernel.language)
