"""A button for the best launch that was run in place of a faulty one, and came out clean."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from threading import Timer

from IPython.core.getipython import get_ipython

from threadviz.analysis.result import Result
from threadviz.api.fixes import Fix, find_fixes, fixes_for_refused
from threadviz.backends.progress import watching
from threadviz.export.subject import element_count
from threadviz.model.errors import ThreadvizError
from threadviz.widgets.markup import span
from threadviz.widgets.panel import box, button, hide, html, show
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import StateChange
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
        self._timer: Timer | None = None
        tip = "This launch has been run, and had no faults. Click to use it."
        self._button = button("", tip, self._act(self._apply, launches=True), "tv-button tv-fix")
        self._ask = button(
            "Look for a launch that works", "Run some other launches", self._act(self._search), "tv-link tv-ask"
        )
        self._remark = html("tv-no-fix")
        super().__init__(state, "tv-fixes", box("tv-row", self._button, self._ask, self._remark))

    def close(self) -> None:
        self._find = None
        if timer := getattr(self, "_timer", None):
            timer.cancel()
        super().close()

    def _refresh(self, event: StateChange) -> None:
        if event == "slow":
            self._offer(())
        if event not in ("running", "ran"):
            return
        if self._timer:
            self._timer.cancel()
        self._timer = self._find = self._fix = None
        if event == "running":
            return
        self._offer(())
        state, unasked = self._state, False
        if state.refused:
            self._find = partial(fixes_for_refused, state.problem, state.grid, state.block, state.sizes, state.backend)
            unasked = state.drawn is None or _is_small(state.drawn)
        elif (result := state.current) and not result.ok and result.complete:
            self._find, unasked = partial(find_fixes, result), _is_small(result)
        in_notebook = hasattr(get_ipython(), "kernel")
        if unasked and in_notebook:
            self._timer = Timer(_REST_SECONDS, self._search_unasked, [self._find])
            self._timer.daemon = True
            self._timer.start()
        else:
            show(self._ask, when=self._find)

    def _search(self) -> None:
        if self._find:
            self._offer((), "Running other launches\N{HORIZONTAL ELLIPSIS}")
            try:
                fixes = self._find()
            except ThreadvizError as error:
                self._offer((), str(error))
                show(self._ask)
            else:
                self._offer(fixes, "" if fixes else "None of the launches that were tried is free of faults.")

    def _search_unasked(self, find: Callable[[], Sequence[Fix]]) -> None:
        """Search on the timer's thread, and without the lock, so that a slider never waits for it."""
        begun = time.monotonic()

        def give_way(_: float) -> None:
            if self._find is not find or time.monotonic() - begun > _UNASKED_SECONDS:
                raise StoppedError("The search was given up.")

        try:
            with watching(give_way):
                fixes = find()
        except ThreadvizError:  # asking will run it to the end, or say what is wrong
            fixes = None
        with self._state.lock:
            if self._find is find:
                self._offer(fixes or ())
                show(self._ask, when=fixes is None)

    def _offer(self, fixes: Sequence[Fix], remark: str = "") -> None:
        self._fix = fixes[0] if fixes else None
        self._button.description = self._fix.description.rstrip(".") if self._fix else ""
        show(self._button, when=self._fix)
        self._remark.value = span("tv-hint", remark)
        hide(self._ask)

    def _apply(self) -> None:
        if self._fix:
            self._state.set_run(self._fix.grid, self._fix.block)


def _is_small(result: Result) -> bool:
    return result.launch.threads + element_count(result) <= _MOST_UNASKED
