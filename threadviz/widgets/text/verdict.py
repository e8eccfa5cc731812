"""What the run found, in sentences, or why there was no run."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from threadviz.model.finding import Finding, example_of
from threadviz.widgets.controls.fix_button import FixButton
from threadviz.widgets.markup import message
from threadviz.widgets.panel import box, button, html, show, toggle_class
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state_view import StateView

# The style sheet cuts a finding off after a few lines. So many characters fit anywhere, and across a whole laptop.
_SURELY_SHOWN, _SHOWN_AT_FULL_WIDTH = 220, 360

_SO_FAR = "No faults found so far. The values are followed once the sliders rest."


class VerdictView(StateView):
    """The first finding, or on a click all, each with a button that goes to its example; and the offer of a fix."""

    def __init__(self, state: State) -> None:
        self._headline, self._list = html("tv-headline"), box("tv-findings")
        self._rows: list[Any] = []  # kept and refilled, so that a slider makes no widgets
        self._expanded = False
        self._more = button("", "", self._act(self._toggle), "tv-button tv-more")
        sentences = box("tv-sentences", self._headline, self._list)
        super().__init__(state, "tv-verdict", sentences, self._more, box("tv-offers", FixButton(state)))

    def _findings(self) -> tuple[Finding, ...]:
        return result.findings if (result := self._state.current) else ()

    def _toggle(self) -> None:
        with self._state.lock:
            self._expanded = not self._expanded
            self._follow("ran")

    def _focus(self, row: int) -> None:
        with self._state.lock:
            if row < len(self._findings()):
                self._state.set_focus(self._findings()[row])

    def _refresh(self, event: StateChange) -> None:
        self._dim_while_slow(event)
        if event not in ("ran", "followed"):
            return
        toggle_class(self, "tv-unfollowed", on=self._state.values.is_pending)
        findings, self._headline.value = self._findings(), self._summary()
        shown = findings if self._expanded else findings[:1]
        while len(self._rows) < max(len(shown), 1):
            action = button("Show", "Go to an example", self._act(partial(self._focus, len(self._rows))))
            self._rows.append(box("tv-finding", html("tv-sentence"), action))
        self._list.children = self._rows
        for at, row in enumerate(self._rows):
            sentence, _ = row.children
            sentence.value = self._row(shown, at) if at < len(shown) else ""
        self._offer_more(findings)

    def _offer_more(self, findings: tuple[Finding, ...]) -> None:
        """Show the button for the other findings, or for the end of a first that may be cut off."""
        others = len(findings[1:])
        length = len(str(findings[0])) if findings else 0
        is_long = length > _SURELY_SHOWN
        if others or is_long:
            more = f"{others} more" if others else "Read all"
            self._more.description = "Less" if self._expanded else more
        show(self._more, when=others or is_long)
        toggle_class(self._more, "tv-if-narrow", on=not others and length <= _SHOWN_AT_FULL_WIDTH)
        toggle_class(self, "tv-expanded", on=self._expanded)
        toggle_class(self, "tv-headed", on=self._headline.value)

    def _summary(self) -> str:
        """The line above the findings: why nothing ran, or that all is well. Otherwise there is none."""
        state = self._state
        if state.error is not None:
            return message("error", state.error, state.error_hint)
        if not (state.drawn and state.drawn.ok):
            return ""
        return message("note", _SO_FAR) if state.values.is_pending else message("ok", state.drawn.verdict)

    def _row(self, findings: tuple[Finding, ...], at: int) -> str:
        """One finding as HTML. The style sheet shows the row and its button by its classes, so it takes one message."""
        finding = findings[at]
        css_class = "tv-said tv-showable" if self._can_show(finding) else "tv-said"
        return f'<div class="{css_class}">{self._sentence(finding, findings[:at])}</div>'

    def _sentence(self, finding: Finding, earlier: Sequence[Finding]) -> str:
        """A finding's message and hint. Findings with one cause have one hint, which only the first of them gives."""
        given = any(other.hint == finding.hint for other in earlier)
        return message(finding.severity, finding.message, "" if given else finding.hint)

    def _can_show(self, finding: Finding) -> bool:
        arrays = self._state.drawn.arrays if self._state.drawn else {}
        return finding.array in arrays or bool(finding.line or example_of(finding).span)
