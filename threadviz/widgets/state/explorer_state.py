"""What an explorer shows, as plain Python. The widgets follow it, and change it only through its methods."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from threadviz.analysis.reruns.footprint import Footprint
from threadviz.analysis.result import ArrayResult, Result
from threadviz.analysis.selected_threads import Scope, Threads
from threadviz.analysis.stories import Story, stories
from threadviz.api.problem import ExerciseProblem, Problem, problem_of
from threadviz.api.trace import Trace
from threadviz.export.subject import ExportedRun, Look
from threadviz.model.errors import ThreadvizError
from threadviz.model.finding import Finding, example_of
from threadviz.model.kernel import Space
from threadviz.model.launch import linear
from threadviz.model.marks import Strays
from threadviz.render.array_cells import ArrayCells, default_show, show_for
from threadviz.render.coloring import COLORS, Color
from threadviz.render.footprint_cells import FootprintCells, outlines
from threadviz.render.highlight import Highlight
from threadviz.render.phrases import Show
from threadviz.render.side_by_side import arrays_to_draw
from threadviz.widgets.state.drafts import Drafts
from threadviz.widgets.state.explanation import Explanation, explain_element, explain_threads
from threadviz.widgets.state.fix_search import FixSearch, are_small, refused_launch_finder, search_after
from threadviz.widgets.state.launcher import Launcher, StateChange
from threadviz.widgets.state.queries import RunQueries
from threadviz.widgets.state.selection import Element, Selection, example_selection

_MOST_THREADS_TO_KEEP_SELECTION = 2**18  # a selection that stays costs more runs at each move of a slider

COUNTS: dict[str, Show] = {"write count": "writes", "read count": "reads"}
"""Names of colours that also say which accesses to count."""


class State(Launcher):
    """A launch, with how it is drawn and what is selected in it."""

    def __init__(self, problems: Sequence[Problem], backend: str = "auto", grid: Any = None, block: Any = None) -> None:
        self.queries: RunQueries | None = None
        """Answers the questions about the `drawn` run that take a second run."""
        self.array: str | None = None
        """The name of the array on the map."""
        self.color: Color = "block"
        self.show: Show | None = None
        """Whether the map shows writes or reads. None leaves it to `default_show`."""
        self.shared_block = 0
        """The block whose copy of a shared array is on show."""
        self.focus: Finding | None = None
        """The finding whose example is on show."""
        self.selection: Selection | None = None
        self.scope: Scope = "thread"
        """What a click on a thread selects."""
        self.drafts = Drafts(self)
        self._widths: dict[str, int] = {}
        self._wants_all_arrays: bool | None = None
        """What the user has chosen in the menu of arrays. None leaves it to the selection."""
        self._is_opening = False
        """Whether the array on show was chosen for the user, from findings to which the values may yet add."""
        super().__init__(problems, backend, grid, block)

    @property
    def width(self) -> int | None:
        """The row width that the user has asked for the array on show, if any."""
        return self._widths.get(self.array or "") or None

    @property
    def shows_all_arrays(self) -> bool:
        """Whether all arrays stand side by side, in place of the map of one. Selecting threads turns to that."""
        if self.drawn is None or len(self.drawn.arrays) <= 1:
            return False
        if self._wants_all_arrays is None:
            return isinstance(self.selection, Threads) and not self.focus
        return self._wants_all_arrays

    def show_all_arrays(self) -> None:
        with self._viewing():
            self._wants_all_arrays = True

    def set_array(self, name: str) -> None:
        with self._viewing():
            names = list(self.drawn.arrays) if self.drawn else []
            if name not in names:
                known = ", ".join(f"`{known}`" for known in names) or "none"
                raise ThreadvizError(f"There is no array called `{name}`. This run has: {known}.")
            self._wants_all_arrays = False
            self._turn_to_array(name)

    def set_color(self, color: str) -> None:
        """Colour by a key of `COLORS`. A user may also give its label in the menu, or a name from `COUNTS`."""
        with self._viewing():
            if isinstance(color, str) and color in COUNTS:
                self.color, self.show = "count", COUNTS[color]
                return
            found = [key for key, label in COLORS.items() if color in (key, label)]
            if not found:
                raise ThreadvizError(f"The colour is one of {', '.join(map(repr, COLORS))}, not {color!r}.")
            self.color = found[0]

    def set_show(self, show: Show) -> None:
        with self._viewing():
            self.show = show

    def set_width(self, width: int) -> None:
        """Wrap the flat array on show. Below 1, it goes back to its own width."""
        with self._viewing():
            self._widths[self.array or ""] = max(width, 0)

    def set_shared_block(self, block: int) -> None:
        with self._viewing():
            self.shared_block = min(max(block, 0), self.drawn.launch.blocks - 1 if self.drawn else 0)

    def set_focus(self, finding: Finding) -> None:
        """Turn to a finding's example, and select it."""
        with self._selecting("focus"):
            self.focus, self.scope, self._wants_all_arrays = finding, "thread", None
            if self.drawn:
                self.selection = example_selection(self.drawn, finding)
                if finding.array in self.drawn.arrays:
                    self._turn_to_finding(self.drawn, finding)

    def select(self, selection: Selection | None, block: int | None = None) -> None:
        """Select something, and turn to it. `block` owns the copy of a shared element."""
        with self._selecting():
            is_first = not isinstance(self.selection, Threads)
            if isinstance(selection, Element) or (is_first and not self._wants_all_arrays):
                self._wants_all_arrays = None
            self.selection, self.focus = selection, None
            if isinstance(selection, Element):
                self._turn_to_array(selection.array)
                self.shared_block = self.shared_block if block is None else block
            elif selection and self.drawn:
                self.scope, self.shared_block = selection.scope, linear(selection.block, self.drawn.launch.grid)

    def set_scope(self, scope: Scope) -> None:
        with self.lock:
            self.scope = scope
            if isinstance(self.selection, Threads):
                self.select(replace(self.selection, scope=scope))

    def cells(self, name: str | None = None) -> ArrayCells | None:
        """The map of the chosen array, or of another, in the `drawn` run."""
        name = name or self.array
        if self.drawn is None or self.queries is None or name is None:
            return None
        array = self.queries.array(name, self.shared_block)
        show = (self.show if name == self.array else None) or default_show(array)
        return ArrayCells(self.queries.result, array, self.color, show, *self._layout(array, show))

    def maps(self) -> list[ArrayCells]:
        """The maps of all arrays, to stand side by side. They show the footprint of the selected threads, if any."""
        if self.drawn is None or self.queries is None:
            return []
        result, footprint, maps = self.queries.result, self.footprint(), list[ArrayCells]()
        for name in arrays_to_draw(result, footprint):
            array = self.queries.array(name, footprint.block if footprint else self.shared_block)
            layout = self._layout(array, default_show(array))
            if footprint:
                maps.append(FootprintCells(result, array, footprint, *layout))
            else:
                maps.append(ArrayCells(result, array, self.color, None, *layout))
        return maps

    def footprint(self) -> Footprint | None:
        """What the selected threads touch. Where that cannot be found, the explanation says why."""
        if isinstance(self.selection, Threads) and self.queries:
            with suppress(ThreadvizError):
                return self.queries.footprint(self.selection)
        return None

    def highlights(self, cells: ArrayCells) -> tuple[Highlight, ...]:
        """Outlines for what the selected threads read and write on the map of one array."""
        footprint = self.footprint()
        return outlines(cells, footprint) if footprint else ()

    def explanation(self) -> Explanation | None:
        """The selection in words. It takes another run of the kernel, so views ask only when told to "explain"."""
        if self.selection is None or self.queries is None or self.trace is None:
            return None
        try:
            if isinstance(self.selection, Element):
                return explain_element(self.queries, self.selection, self.shared_block, self.focus)
            return explain_threads(self.queries, self.selection, self.array, self.focus)
        except ThreadvizError as error:
            return Explanation(f"Its arithmetic cannot be shown. {error}")

    def worst_story(self) -> Story | None:
        """The first fault of the run on the sliders."""
        result = self.current
        return stories(result.findings)[0] if result and not result.ok else None

    def fix_search(self) -> FixSearch | None:
        """Where to look for a fix of the run on the sliders. None if it needs none, or if there can be none."""
        if self.refused:
            finder = refused_launch_finder(self.problem, self.grid, self.block, self.sizes, self.backend)
            return FixSearch([finder], self.drawn is None or are_small(self.drawn))
        result = self.current
        return search_after(result, self.problem if self._takes_patches() else None, self.sizes) if result else None

    @property
    def title(self) -> str | None:
        """What a saved picture or page is called."""
        return self.problem.name

    def framed(self, run: ExportedRun, *, is_on_show: bool = False) -> ExportedRun:
        """A run to be saved, with what a subclass says around it. `is_on_show` is true of the one on the sliders."""
        return run

    def in_words(self) -> str:
        """The verdict, for a notebook's plain text."""
        return self.error or repr(self.trace)

    def _layout(self, array: ArrayResult, show: Show) -> tuple[int | None, Strays | None]:
        """The width that the user has given an array, and where the reads outside it went if they are to be drawn."""
        reads = None
        with suppress(ThreadvizError):  # the legend counts what is not drawn
            reads = self.queries.stray_reads(array, self.selection) if self.queries and show == "reads" else None
        return self._widths.get(array.name) or None, reads

    def _takes_patches(self) -> bool:
        """Whether a patch of the kernel on show may be offered."""
        return not isinstance(self.problem, ExerciseProblem)

    @contextmanager
    def _viewing(self) -> Iterator[None]:
        """Wraps a change in how the run is drawn, and then tells the views."""
        with self.worker.working():
            self._is_opening = False
            yield
            self._tell("view", "explain")

    @contextmanager
    def _selecting(self, *events: StateChange) -> Iterator[None]:
        """Wraps a change of the selection, and then tells the views of it and of any further `events`."""
        with self.worker.working():
            self._is_opening = False
            yield
            if self.queries:
                self.queries.forget_failures()
            self._tell("selection", "view", *events, "explain")

    def _forget_view(self) -> None:
        self._widths = {}
        self.array = self.show = self.selection = self.focus = self.queries = self._wants_all_arrays = None

    def _settle_view(self, result: Result) -> None:
        self.queries = RunQueries(result)
        self.shared_block = min(self.shared_block, result.launch.blocks - 1)
        kept = (
            self.selection
            and self.selection.is_inside(result)
            and result.launch.threads <= _MOST_THREADS_TO_KEEP_SELECTION
        )
        if self.focus or not kept:
            self.selection = self.focus = None
        self._is_opening = self.array not in result.arrays
        if self._is_opening:
            self._turn_to_worst(result)

    def _turn_to_worst(self, result: Result) -> None:
        """Show the array that has the worst fault, or else an output."""
        self.array, self.show, self.shared_block = Look().array_in(result), None, 0
        faults = (found for found in result.findings if found.severity != "note" and found.array == self.array)
        if self.array and (fault := next(faults, None)):
            self._turn_to_finding(result, fault)

    def _take_words(self, result: Result) -> None:
        has_new_worst = self.drawn is not None and _worst_fault(result) not in (None, _worst_fault(self.drawn))
        super()._take_words(result)
        if has_new_worst and self._is_opening:
            self._turn_to_worst(result)
            self._tell("view")
        if self.queries:
            self.queries.result = result

    def _turn_to_array(self, name: str) -> None:
        if name != self.array:
            self.array, self.show = name, None

    def _turn_to_finding(self, result: Result, finding: Finding) -> None:
        array, threads = result.arrays[finding.array or ""], example_of(finding).threads
        self.array, self.show = array.name, show_for(finding, array)
        if threads and array.space == Space.SHARED:
            self.shared_block = threads[0] // result.launch.block_threads


def _worst_fault(result: Result) -> tuple[str, str | None] | None:
    """The kind and the array of a run's first error or warning."""
    return None if result.ok else (result.findings[0].kind, result.findings[0].array)


def state_of(subject: State | Problem | Trace) -> State:
    """The state for a view: an explorer's as it is, or a new one for a view that is used alone."""
    if isinstance(subject, State):
        return subject
    if isinstance(subject, Trace):
        return State([problem_of(subject)], subject.backend)
    if isinstance(subject, Problem):
        return State([subject])
    raise ThreadvizError(f"A view is made from a Trace or a Problem, not from {type(subject).__name__}.")
