"""A wide editor, which compares the edited kernel with the original, as `tv.compare` does."""

from dataclasses import replace

import ipywidgets as widgets

from threadviz.analysis.comparing.table import verdict
from threadviz.analysis.result import Result
from threadviz.api.problem_spec import run_problem
from threadviz.api.trace import Trace
from threadviz.export.map_parts import Tiles
from threadviz.export.parts import Paragraph, Part, Table, View, source
from threadviz.model.errors import ThreadvizError
from threadviz.model.source import Listing
from threadviz.render.array_cells import ArrayCells
from threadviz.widgets import markup
from threadviz.widgets.map.array_map import RUNNING, STALE, ViewControls
from threadviz.widgets.map.map_view import MapView
from threadviz.widgets.panel import box, html, make_control, show, styled, toggle_class
from threadviz.widgets.state.explorer_state import State, state_of
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.tabs.rerun_view import RerunView, Subject
from threadviz.widgets.text.comparison_panel import ComparisonPanel, comparison_parts
from threadviz.widgets.text.editor import SourceEditor
from threadviz.widgets.text.source_marks import marks_of, split_marks

_PAGES = ("totals", "maps", "sources")  # of a comparison; a laptop's screen holds one at a time


class EditView(RerunView):
    """The kernel's source to edit, in Python or CUDA C, beside its map. Setting `text` runs it.

    >>> import threadviz as tv
    >>> view = EditView(tv.examples["histogram"])
    >>> view.text = view.text.replace("counts[values[i]] += 1", "cuda.atomic.add(counts, values[i], 1)")
    >>> view.trace.ok
    True
    >>> view.close()
    """

    def __init__(self, subject: Subject) -> None:
        state, self._alone = state_of(subject), not isinstance(subject, State)
        self._before: tuple[object, Result | str] = None, ""
        self._editor = SourceEditor(state, self._act)
        self._compare = make_control(
            widgets.Checkbox, "tv-compare", description="Compare before and after", indent=False
        )
        self._page = make_control(widgets.ToggleButtons, "tv-switch tv-compared", options=_PAGES)
        for control in (self._compare, self._page):
            self._on_change(control, lambda _: self._follow("view"))
        self._original = html("tv-code")
        self._verdict, self._comparison = html("tv-verdict-after"), ComparisonPanel(state.worker)
        self._maps = styled(MapView(), "tv-map-before"), styled(MapView(), "tv-map-after")
        self._grid = box(
            "tv-edit-grid",
            html("tv-head-before", "<b>Before</b> the edit"),
            html("tv-head-after", "<b>After</b> the edit, with the same launch"),
            box("tv-listed tv-text-before", self._original),
            self._editor,
            self._verdict,
            self._comparison,
            *self._maps,
        )
        top = box("tv-row tv-edit-top", ViewControls(state), box("tv-tools", self._page, self._compare))
        self._failure = html("tv-notes")
        super().__init__(state, "tv-edit", top, self._grid, self._failure, alone=self._alone)

    @property
    def text(self) -> str:
        """The text in the editor."""
        return self._state.drafts.current.text

    @text.setter
    def text(self, text: str) -> None:
        if not isinstance(text, str):
            raise ThreadvizError(f"`text` takes a kernel's source as a string, not a {type(text).__name__}.")
        self._state.drafts.run(text)

    @property
    def trace(self) -> Trace | None:
        """The run of the text that last ran, or None if it failed."""
        return self._state.complete_trace()

    def saved_view(self) -> View:
        state, draft = self._state, self._state.drafts.current
        page = self._page.value if self._compare.value else None
        typed = "What has been typed since the last run is left out." if draft.text != draft.ran else ""
        parts: list[Part] = [Paragraph(typed, is_remark=True)]
        after = _source(draft.listing, state.current)
        if page is None:
            return View([*parts, Tiles([after, *self._maps[1].saved()])])
        before = self._run_original()
        if isinstance(before, str) or state.current is None:
            raise ThreadvizError(f"The original does not run with this launch. {before}")
        if page == "totals":
            return View([*parts, *comparison_parts({"before": before, "after": state.current})], is_of_launch=False)
        if page == "maps":
            return View([*parts, Tiles([*self._maps[0].saved("Before: "), *self._maps[1].saved("After: ")])])
        sources = _source(draft.source.listing, before, "Before"), _source(draft.listing, state.current, "After")
        return View([*parts, Tiles(sources)])

    def _refresh(self, event: StateChange) -> None:
        state = self._state
        if event == "slow":
            self._maps[1].mark_stale(RUNNING, busy=True)
        if event == "running" and self._compare.value and self._page.value == "totals":
            self._comparison.mark_stale()
        if event not in ("ran", "followed", "view"):
            return
        try:
            draft, self._failure.value = self._state.drafts.current, ""
        except ThreadvizError as error:
            draft, self._failure.value = None, markup.message("note", f"There is no source to edit. {error}")
        show(self._grid, when=draft)
        if draft is None:
            return
        self._editor.show(draft, marks_of(state.current))
        comparing = self._compare.value
        page = self._page.value if comparing else None
        show(self._page, when=comparing)
        for each in _PAGES:
            toggle_class(self._grid, f"tv-on-{each}", on=each == page)
        self._verdict.value = _verdict(_outcome(state)) if self._alone and not comparing else ""
        # Only the page on show is drawn, since a slider waits for that.
        before = self._run_original() if comparing else ""
        original = before if isinstance(before, Result) else None
        self._show_map(self._maps[0], original if page == "maps" else None)
        self._show_map(self._maps[1], state.drawn if page in (None, "maps") else None)
        self._maps[1].mark_stale(STALE if self._maps[1].cells and state.error else "")
        if page == "totals":
            self._show_comparison(before, _outcome(state))
        else:
            self._comparison.say()
        if page == "sources":
            marks, _ = split_marks(marks_of(original), draft.source.listing)
            self._original.value = markup.listing(draft.source.listing, draft.source.language, marks)
        if not comparing:
            self._before = None, ""

    def _show_comparison(self, before: Result | str, after: Result | str) -> None:
        if isinstance(after, str):
            self._comparison.say(markup.message("error", after))
        elif isinstance(before, str):
            self._comparison.say(markup.message("error", f"The original does not run with this launch. {before}"))
        else:
            self._comparison.compare({"before": before, "after": after})

    def _run_original(self) -> Result | str:
        state = self._state
        if state.problem is state.original:
            return _outcome(state)
        sizes = {name: size for name, size in state.sizes.items() if name in (state.original.sizes or {})}
        launch = state.original, state.grid, state.block, sizes
        if self._before[0] != launch:
            try:
                self._before = launch, run_problem(state.original, state.grid, state.block, state.backend, sizes)
            except ThreadvizError as error:
                self._before = None, str(error)
        return self._before[1]

    def _show_map(self, view: MapView, result: Result | None) -> None:
        state, name = self._state, self._state.array
        if result is None or not result.arrays:
            view.display_cells(
                None, "This kernel has no arrays to draw." if result else "Nothing ran, so there is no map."
            )
            return
        if name is not None and name not in result.arrays:
            view.display_cells(None, f"This kernel has no array `{name}`.")
            return
        try:
            if result is state.drawn:
                view.display_cells(state.cells())
                return
            block = min(state.shared_block, result.launch.blocks - 1)
            array = result.array_in_block(name or next(iter(result.arrays)), block)
            view.display_cells(ArrayCells(result, array, state.color, state.show, state.width))
        except ThreadvizError as error:  # shared memory and stray stores take a second run
            view.display_cells(None, f"The map could not be drawn. {error}")


def _source(listing: Listing, result: Result | None, title: str = "") -> Table:
    """A text for a picture, with the lines of a run's faults tinted."""
    marks, _ = split_marks(marks_of(result), listing)
    tones = {line: css_class.removeprefix("tv-") for line, css_class in marks.items()}
    return replace(source(listing, tones), title=title)


def _outcome(state: State) -> Result | str:
    """The run of the launch on the sliders, or why there is none."""
    return state.current or state.error or ""


def _verdict(run: Result | str) -> str:
    return markup.message("error", run) if isinstance(run, str) else markup.message(*verdict(run))
