"""What the run found, in sentences, or why there was no run."""

from functools import partial
from typing import Any

from threadviz.model.finding import Finding, example_of
from threadviz.widgets.controls.fix_button import FixButton
from threadviz.widgets.markup import message
from threadviz.widgets.panel import box, button, html, show, toggle_class
from threadviz.widgets.state.explorer_state import State, StateChange
from threadviz.widgets.state_view import StateView

_FIRST_ROWS = 3


class VerdictView(StateView):
    def __init__(self, state: State) -> None:
        self._headline, self._list = html("tv-headline"), box("tv-findings")
        self._rows: list[Any] = []  # kept and refilled, so that a slider makes no widgets
        self._all = False
        self._more = button("", "", self._act(self._toggle), "tv-link")
        footer = box("tv-row tv-footer", FixButton(state), self._more)
        super().__init__(state, "tv-verdict", self._headline, self._list, footer)

    def _findings(self) -> tuple[Finding, ...]:
        return self._state.result.findings if self._state.result and self._state.trace else ()

    def _toggle(self) -> None:
        with self._state.lock:
            self._all = not self._all
            self._follow("ran")

    def _focus(self, row: int) -> None:
        with self._state.lock:
            if row < len(self._findings()):
                self._state.set_focus(self._findings()[row])

    def _refresh(self, event: StateChange) -> None:
        if event in ("slow", "ran"):
            toggle_class(self, "tv-busy", event == "slow")
        if event not in ("ran", "focus"):
            return
        findings, self._headline.value = self._findings(), self._summary()
        shown = findings if self._all or len(findings) <= _FIRST_ROWS else findings[:_FIRST_ROWS]
        while len(self._rows) < max(len(shown), _FIRST_ROWS):
            action = button("Show", "Go to an example", self._act(partial(self._focus, len(self._rows))))
            self._rows.append(box("tv-finding", html("tv-sentence"), action))
        self._list.children = self._rows
        for at, row in enumerate(self._rows):
            row.children[0].value = self._row(shown, at) if at < len(shown) else ""
        if len(findings) > 1:
            self._more.description = "Read less" if self._all else f"Read all findings ({len(findings)})"
        show(self._more, len(findings) > 1)

    def _summary(self) -> str:
        state = self._state
        if state.error is not None:
            return message("error", state.error, state.error_hint)
        return message("ok", state.result.verdict) if state.result and state.result.ok else ""

    def _row(self, findings: tuple[Finding, ...], at: int) -> str:
        """The style sheet shows a row and its button by these classes, so that a row takes one message."""
        # Later findings take one line each, so that the sliders and the map fit on a screen together.
        brief = at > 0 and not self._all and findings[at] is not self._state.focus
        classes = "tv-said" + " tv-brief" * brief + " tv-showable" * self._can_show(findings[at])
        return f'<div class="{classes}">{self._sentence(findings, at)}</div>'

    def _sentence(self, findings: tuple[Finding, ...], at: int) -> str:
        """Findings with one cause have one hint, which is given once."""
        finding = findings[at]
        given = any(earlier.hint == finding.hint for earlier in findings[:at])
        return message(finding.severity, finding.message, "" if given else finding.hint)

    def _can_show(self, finding: Finding) -> bool:
        arrays = self._state.result.arrays if self._state.result else {}
        return finding.array in arrays or bool(finding.line or example_of(finding).span)
