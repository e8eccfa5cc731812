"""The button beside the verdict. It offers a patch or a launch that was run and came out clean, and undoes a patch."""

from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING

from threadviz.api.fixes import Fix
from threadviz.api.progress_bar import in_notebook
from threadviz.model.limits import limits
from threadviz.widgets.controls.patch_view import PatchView
from threadviz.widgets.markup import span
from threadviz.widgets.panel import button, html, show, toggle_class
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.fix_search import LOOKING, BackgroundSearch, FixSearch, Found, label_of
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state_view import StateView

if TYPE_CHECKING:
    from threadviz.patching.patch import Patch

_REST_SECONDS = 0.4  # a slider that has been still for this long is not being dragged
_UNASKED_SECONDS = 20  # after which a search that nobody asked for is given up

_LAUNCH_TIP = "This launch has been run, and had no faults. Click to use it."
_PATCH_TIP = "This change has been run, and had no faults. Click to see it."


class FixButton(StateView):
    """Looks for a fix, and offers it. A click sets a launch at once, and shows a patch in `patch_view`.

    The search runs the kernel several times. So it waits until the sliders rest and the values have been followed, and
    for a large launch or a script, to be asked.
    """

    def __init__(self, state: State, patch_view: PatchView) -> None:
        self._patch_view = patch_view
        self._search: FixSearch | None = None
        self._offer: Fix | Patch | None = None
        self._timer: Future[None] | None = None
        self._background = BackgroundSearch(state.worker, self._found)
        self._was_asked = False
        self._button = button("", "", self._press, "tv-button tv-fix")
        self._undo = button(
            "Undo the patch",
            "Go back to the text before",
            self._act(patch_view.undo, launches=True),
            "tv-button tv-undo",
        )
        self._ask = button("Look for a fix", "Run changed copies", self._act(self._search_asked), "tv-button tv-ask")
        self._stop = button("Stop", "End the search", self._act(self._stop_search), "tv-link tv-stop-search")
        self._remark = html("tv-no-fix")
        super().__init__(state, "tv-fixes", self._button, self._undo, self._ask, self._remark, self._stop)

    def _close_widgets(self) -> None:
        self._give_up()
        super()._close_widgets()

    def _give_up(self) -> None:
        """End the search for the last run's fix, whether it waits or runs."""
        if self._timer:
            self._timer.cancel()
        self._background.stop()
        self._timer = self._search = self._offer = None

    def _refresh(self, event: StateChange) -> None:
        if event == "running":
            self._give_up()
        elif event == "slow":
            self._display()
        elif event in ("ran", "followed"):
            self._give_up()
            self._search = None if self._state.values.is_pending else self._state.fix_search()
            if self._search and self._search.may_run_unasked and in_notebook():
                wait = _REST_SECONDS if event == "ran" else 0
                self._timer = self._state.worker.thread.post(partial(self._start, asked=False), after=wait)
            self._display(asks=self._search and not self._timer)

    def _search_asked(self) -> None:
        self._start(asked=True)
        if not in_notebook():  # a script that presses the button goes on to use the answer
            self._background.finish()

    def _start(self, *, asked: bool) -> None:
        if self._search:
            self._was_asked = asked
            seconds = limits.patch_seconds if asked else min(_UNASKED_SECONDS, limits.patch_seconds)
            self._background.start(self._search, seconds)
            self._display(LOOKING, searches=True)

    def _stop_search(self) -> None:
        self._background.stop()
        self._display(asks=self._search and not self._offer)

    def _found(self, found: Found) -> None:
        self._offer = found.offer
        self._display(found.absence if self._was_asked and not found.offer else "", asks=found.is_unfinished)

    def _display(self, remark: str = "", *, asks: object = False, searches: bool = False) -> None:
        if offer := self._offer:
            is_launch = isinstance(offer, Fix)
            self._button.description, self._button.tooltip = label_of(offer), _LAUNCH_TIP if is_launch else _PATCH_TIP
            toggle_class(self._button, "tv-opens", on=not is_launch)
        self._remark.value = span("tv-hint", remark) if remark else ""
        show(self._button, when=offer)
        show(self._undo, when=self._state.drafts.can_undo_patch)
        show(self._ask, when=asks)
        toggle_class(self, "tv-searching", on=searches)

    def _press(self) -> None:
        self._act(self._take_offer, launches=isinstance(self._offer, Fix))()

    def _take_offer(self) -> None:
        if isinstance(self._offer, Fix):
            self._state.set_run(self._offer.grid, self._offer.block)
        elif self._offer:
            self._patch_view.toggle(self._offer)
