"""What the threads printed, each line beside its thread."""

from html import escape

from threadviz.analysis.selected_threads import Threads
from threadviz.backends.logs import Printed
from threadviz.model.launch import Launch
from threadviz.widgets.markup import span
from threadviz.widgets.panel import html, show
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state_view import StateView

_MOST_PRINTS = 300  # rows, which are sent at every move of a slider


class PrintedOutput(StateView):
    """A table of what the kernel printed. With threads selected, it has only their lines."""

    def __init__(self, state: State) -> None:
        self._heading, self._text = html("tv-title"), html("tv-prints")
        super().__init__(state, "tv-output", self._heading, self._text)

    def _refresh(self, event: StateChange) -> None:
        state = self._state
        self._dim_while_slow(event)
        if event not in ("ran", "selection"):
            return
        prints = state.queries.prints if state.trace and state.queries else []
        show(self, when=prints)
        if not prints or state.drawn is None:
            self._text.value = ""
            return
        launch, selected = state.drawn.launch, state.selection
        heading, remark = "Printed", "Listed by block and thread. A GPU prints them in no fixed order."
        if isinstance(selected, Threads):
            ids = selected.ids(launch)
            prints = [printed for printed in prints if printed.thread in ids]
            heading = f"Printed by {selected.name(launch)}"
            if not prints:
                remark = "Nothing."
            elif len(ids) == 1:
                remark = ""
        if len(prints) > _MOST_PRINTS:
            remark = f"These are the first {_MOST_PRINTS} of {len(prints):,}: select a thread to see its own. {remark}"
        if state.drawn.recording.prints_truncated:
            remark = "More was printed than `threadviz.limits.log_length` keeps, so some lines are missing."
        rows = "".join(_row(launch, printed) for printed in prints[:_MOST_PRINTS])
        self._heading.value = f"<b>{heading}</b> {span('tv-remarks', remark)}"
        self._text.value = f"<table><tr><th>block</th><th>thread</th><th>text</th></tr>{rows}</table>" if rows else ""


def _row(launch: Launch, printed: Printed) -> str:
    block, thread = launch.block_label(printed.thread // launch.block_threads), launch.thread_label(printed.thread)
    text = escape(printed.text.removesuffix("\n"))
    return f"<tr><td>{block}</td><td>{thread}</td><td>{text}</td></tr>"
