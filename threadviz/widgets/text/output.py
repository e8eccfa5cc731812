"""What the threads printed, each line beside its thread."""

from html import escape

from threadviz.widgets.markup import span
from threadviz.widgets.panel import html, show, toggle_class
from threadviz.widgets.state.explorer_state import State, StateChange
from threadviz.widgets.state.selection import Threads
from threadviz.widgets.state_view import StateView

_MOST_PRINTS = 300


class PrintedOutput(StateView):
    """With threads selected, only theirs."""

    def __init__(self, state: State) -> None:
        self._heading, self._text = html("tv-title"), html("tv-prints")
        super().__init__(state, "tv-output", self._heading, self._text)

    def _refresh(self, event: StateChange) -> None:
        state = self._state
        if event in ("slow", "ran"):
            toggle_class(self, "tv-busy", event == "slow")
        if event not in ("ran", "selection"):
            return
        prints = state.queries.prints if state.trace and state.queries else []
        show(self, prints)
        if not prints or state.result is None:
            self._text.value = ""
            return
        launch, selected = state.result.launch, state.selection
        heading, remark = "Printed", "Listed by block and thread. A GPU prints them in no fixed order."
        if isinstance(selected, Threads):
            ids = selected.ids(launch)
            prints, heading = [entry for entry in prints if entry[0] in ids], f"Printed by {selected.name(launch)}"
            remark = "Nothing." if not prints else "" if len(ids) == 1 else remark
        if len(prints) > _MOST_PRINTS:
            remark = f"These are the first {_MOST_PRINTS} of {len(prints):,}: select a thread to see its own. {remark}"
        if state.result.recording.prints_truncated:
            remark = "More was printed than `threadviz.limits.log_length` keeps, so some lines are missing."
        rows = "".join(
            f"<tr><td>{launch.block_label(thread // launch.block_threads)}</td><td>{launch.thread_label(thread)}</td>"
            f"<td>{escape(text.removesuffix(chr(10)))}</td></tr>"
            for thread, text in prints[:_MOST_PRINTS]
        )
        self._heading.value = f"<b>{heading}</b> {span('tv-remarks', remark)}"
        self._text.value = rows and f"<table><tr><th>block</th><th>thread</th><th>text</th></tr>{rows}</table>"
