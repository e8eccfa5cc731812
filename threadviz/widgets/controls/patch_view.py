"""A patch, laid over the map: its diff and what was checked, and once it is applied, the maps before and after."""

from typing import TYPE_CHECKING, Any, NamedTuple

from threadviz.analysis.stories import Story
from threadviz.render.array_cells import ArrayCells
from threadviz.widgets.map.map_view import MapView
from threadviz.widgets.markup import message, prose, span
from threadviz.widgets.panel import box, button, close_all, html, show, style_sheet, toggle_class
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state_view import StateView

if TYPE_CHECKING:
    from threadviz.patching.patch import Patch

_ONLY_HERE = "This changes only the explorer's copy."
_YOURS_TO_COPY = "Your own code is unchanged: copy the change to it."
_TYPED_SINCE = "The editor has text that has not run. Run that first."
_APPLY_TIP, _UNDO_TIP = "Put this change in the editor, and run it", "Go back to the text before the patch"


class PatchView(StateView):
    """It is empty until it is given a patch, and again as soon as another launch or text runs.

    Most explorers never show a patch, so its widgets are made each time.
    """

    children: tuple[Any, ...]

    def __init__(self, state: State) -> None:
        self._patch: Patch | None = None
        self._is_applying = False
        super().__init__(state, "tv-patch tv-hidden")

    def toggle(self, patch: "Patch") -> None:
        """Show a patch for the run on the sliders, or hide it if it is on show."""
        if self._patch is patch:
            self._dismiss()
        else:
            self._patch = patch
            self._display(patch, _ONLY_HERE)

    def undo(self) -> None:
        """Go back to the text that was there before the patch."""
        self._state.drafts.undo_patch()

    def _refresh(self, event: StateChange) -> None:
        if event in ("running", "selection") and not self._is_applying:
            self._dismiss()

    def _apply(self) -> None:
        state, patch = self._state, self._patch
        if patch is None:
            return
        if state.drafts.has_text_to_run:
            self._display(patch, _TYPED_SINCE)
            return
        before = _Snapshot.of(state)
        self._patch, self._is_applying = None, True
        try:
            state.drafts.apply_patch(patch)
        finally:
            self._is_applying = False
        self._display(
            patch, _YOURS_TO_COPY, box("tv-patch-sides", before.side("Before"), _Snapshot.of(state).side("After"))
        )

    def _display(self, patch: "Patch", note: str, comparison: Any = None) -> None:
        """With a `comparison`, the patch is shown as applied."""
        from threadviz.export.patch_card import patch_card  # an explorer opens without these
        from threadviz.patching.patch import texts_of, words_of

        words = words_of(patch)
        if comparison:
            action = button("Undo", _UNDO_TIP, self._act(self.undo, launches=True), "tv-button tv-patch-undo")
        else:
            action = button("Apply", _APPLY_TIP, self._act(self._apply, launches=True), "tv-button tv-patch-apply")
        close = button("Close", "Go back to the map", self._act(self._dismiss), "tv-button tv-patch-close")
        body = html("tv-patch-body", patch_card("", words.change, words.checked, texts_of(patch)))
        show(body, when=not (comparison and self._state.drafts.holds_patch))  # the editor then shows the change
        self._fill(
            style_sheet("patch.css"),
            html("tv-patch-title", prose(f"Applied: {words.title}" if comparison else words.title)),
            body,
            *filter(None, [comparison]),
            box("tv-patch-foot", html("tv-patch-note", span("tv-hint", note)), action, close),
        )
        toggle_class(self, "tv-applied", on=comparison)

    def _dismiss(self) -> None:
        self._patch = None
        self._fill()

    def _fill(self, *children: Any) -> None:
        before, self.children = self.children, children
        show(self, when=children)
        for old in before:
            close_all(old)


class _Snapshot(NamedTuple):
    """How the run on the sliders stands."""

    story: Story | None
    error: str | None
    cells: ArrayCells | None

    @classmethod
    def of(cls, state: State) -> "_Snapshot":
        return cls(state.worst_story(), state.error, None if state.error else state.cells())

    def side(self, title: str) -> Any:
        """One half of the comparison: the verdict over the map."""
        if self.error:
            tone, words = "error", self.error
        elif self.story:
            tone, words = self.story.severity, self.story.lead.message
        else:
            tone, words = "ok", "No faults found."
        view = MapView()
        view.display_cells(self.cells)
        verdict = message(tone, f"{title}: {words.splitlines()[0]}")
        return box("tv-patch-side", html("tv-patch-verdict", verdict), view)
