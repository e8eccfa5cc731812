"""A button for the best launch that was run in place of a faulty one, and came out clean."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial

from threadviz.analysis.result import Result
from threadviz.api.fixes import Fix, find_fixes, fixes_for_refused
from threadviz.api.progress_bar import in_notebook
from threadviz.backends.progress import watching, watching_launches
from threadviz.export.subject import element_count
from threadviz.model.errors import ThreadvizError
from threadviz.widgets.markup import span
from threadviz.widgets.panel import box, button, html, show
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state.widget_thread import print_failure
from threadviz.widgets.state.worker import StoppedError
from threadviz.widgets.state_view import StateView

_REST_SECONDS = 0.4  # a slider that has been still for this long is not being dragged
_UNASKED_SECONDS = 4  # after which a search that nobody asked for is given up
_MOST_UNASKED = 2**21  # threads and elements; a larger launch is searched only on a click


class FixButton(StateView):
    """Looks for a launch with no faults, and offers it.

    The search runs the kernel several times. So it waits until the sliders rest, and for a large launch, to be asked.
    """

    def __init__(self, state: State) -> None:
        self._fix: Fix | None = None
        self._find: Callable[[], Sequence[Fix]] | None = None
        self._timer: Future[None] | None = None
        tip = "This launch has been run, and had no faults. Click to use it."
        self._button = button("", tip, self._act(self._apply, launches=True), "tv-button tv-fix")
        self._ask = button(
            "Look for a launch that works", "Run some other launches", self._act(self._search), "tv-link tv-ask"
        )
        self._remark = html("tv-no-fix")
        super().__init__(state, "tv-fixes", box("tv-row", self._button, self._ask, self._remark))

    def _close_widgets(self) -> None:
        self._give_up()
        super()._close_widgets()

    def _give_up(self) -> None:
        """End the search for the last launch's fix, whether it waits or runs."""
        if self._timer:
            self._timer.cancel()
        self._timer = self._find = self._fix = None

    def _refresh(self, event: StateChange) -> None:
        if event == "slow":
            self._offer(())
        if event not in ("running", "ran"):
            return
        self._give_up()
        if event == "running":
            return
        state, unasked = self._state, False
        if state.refused:
            self._find = partial(fixes_for_refused, state.problem, state.grid, state.block, state.sizes, state.backend)
            unasked = state.drawn is None or _is_small(state.drawn)
        elif (result := state.current) and not result.ok and result.complete:
            self._find, unasked = partial(find_fixes, result), _is_small(result)
        if self._find and unasked and in_notebook():
            self._timer = state.worker.thread.post(partial(self._begin_unasked, self._find), after=_REST_SECONDS)
        self._offer((), ask=self._find and not self._timer)

    def _search(self) -> None:
        if self._find:
            self._offer((), "Running other launches\N{HORIZONTAL ELLIPSIS}")
            try:
                fixes = self._state.worker.compute(self._find)
            except ThreadvizError as error:
                self._offer((), str(error), ask=True)
            else:
                self._offer(fixes, "" if fixes else "None of the launches that were tried is free of faults.")

    def _begin_unasked(self, find: Callable[[], Sequence[Fix]]) -> None:
        self._state.worker.begin(partial(self._search_unasked, find)).add_done_callback(print_failure)

    def _search_unasked(self, find: Callable[[], Sequence[Fix]]) -> None:
        """Search away from the widget thread, and without the lock, so that a slider never waits for it."""
        begun = time.monotonic()

        def give_way(*_: object) -> None:
            if self._find is not find or time.monotonic() - begun > _UNASKED_SECONDS:
                raise StoppedError("The search was given up.")

        def offer() -> None:
            if self._find is find:
                self._offer(fixes or (), ask=fixes is None)

        try:
            with watching(give_way), watching_launches(give_way):
                fixes = find()
        except ThreadvizError:  # asking will run it to the end, or say what is wrong
            fixes = None
        self._state.worker.thread.post(offer)

    def _offer(self, fixes: Sequence[Fix], remark: str = "", *, ask: object = False) -> None:
        self._fix = fixes[0] if fixes else None
        self._button.description = self._fix.description.rstrip(".") if self._fix else ""
        show(self._button, when=self._fix)
        self._remark.value = span("tv-hint", remark)
        show(self._ask, when=ask)

    def _apply(self) -> None:
        if self._fix:
            self._state.set_run(self._fix.grid, self._fix.block)


def _is_small(result: Result) -> bool:
    return result.launch.threads + element_count(result) <= _MOST_UNASKED
