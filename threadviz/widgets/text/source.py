"""The kernel's source beside the map, with the lines of its faults marked. It is edited in place."""

from threadviz.model.errors import ThreadvizError
from threadviz.widgets.panel import show
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state_view import StateView
from threadviz.widgets.text.editor import SourceEditor
from threadviz.widgets.text.source_marks import marks_of


class SourceView(StateView):
    """The source, with marks on the lines of faults, of an error, and of the selection's arithmetic."""

    def __init__(self, state: State) -> None:
        self._editor = SourceEditor(state, self._act)
        super().__init__(state, "tv-source tv-editable", self._editor)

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
        try:
            draft = state.drafts.current
        except ThreadvizError:  # the verdict says why there is no source
            draft = None
        show(self, when=draft)
        if draft:
            explanation = state.explanation() if event == "explain" else None
            self._editor.show(draft, marks_of(state.current, state.focus, explanation))
