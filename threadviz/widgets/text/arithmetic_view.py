"""The selection in words, and its threads' arithmetic with the real numbers."""

from threadviz.analysis.selected_threads import Threads
from threadviz.widgets.markup import prose, span
from threadviz.widgets.panel import box, button, html, show, toggle_class
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state.selection import Element
from threadviz.widgets.state_view import StateView
from threadviz.widgets.text.arithmetic_table import worked_out


class ArithmeticView(StateView):
    """Names the selection at once, and fills in its explanation when that has been worked out."""

    def __init__(self, state: State) -> None:
        self._name, self._body = html("tv-title"), html("tv-explanation")
        self._waiting = html("tv-waiting", span("tv-hint", "Working out its arithmetic\N{HORIZONTAL ELLIPSIS}"))
        self._clear = button("Clear", "Select nothing (Esc)", self._act(lambda: state.select(None)), "tv-link tv-clear")
        row = box("tv-row", self._name, self._waiting, self._clear)
        super().__init__(state, "tv-arithmetic", row, self._body)

    def _refresh(self, event: StateChange) -> None:
        state = self._state
        selected = state.selection if state.trace else None
        if event == "slow":
            toggle_class(self, "tv-busy", on=state.selection)
        elif event in ("ran", "selection"):
            if isinstance(selected, Element) and state.drawn:
                self._name.value = prose(f"`{selected.name_in(state.drawn)}`")
            elif isinstance(selected, Threads) and state.drawn:
                self._name.value = f"<b>{selected.name(state.drawn.launch).capitalize()}</b>"
            else:
                self._name.value = span("tv-hint", "Click a cell to see its arithmetic." if state.trace else "")
            show(self._clear, when=selected)
            toggle_class(self, "tv-selected", on=selected)
            toggle_class(self, "tv-busy", on=selected)
        elif event == "explain":
            self._body.value = self._explained()
            self.remove_class("tv-busy")

    def _explained(self) -> str:
        state, explanation = self._state, self._state.explanation()
        if explanation is None:
            return ""
        selected = state.selection
        named = len(explanation.threads) > 1 or isinstance(selected, Element) or state.scope != "thread"
        table = worked_out(explanation.threads, named=named)
        return f'<div role="status">{prose(explanation.summary)}</div>{table}'
