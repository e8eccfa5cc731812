"""The offer of a patch for a program that made no launch, and so has no explorer and no editor."""

from functools import partial

from threadviz.api.fixes import Fix
from threadviz.model.limits import limits
from threadviz.widgets.markup import span
from threadviz.widgets.panel import Panel, box, button, html, show
from threadviz.widgets.state.fix_search import LOOKING, BackgroundSearch, FixSearch, Found
from threadviz.widgets.state.worker import Worker


class ProgramPatch(Panel):
    """A button that looks for a patch, and then its diff. The search runs only on a click."""

    def __init__(self, search: FixSearch) -> None:
        self._search, self._worker = search, Worker()
        self._background = BackgroundSearch(self._worker, self._found)
        self._ask = button("Look for a fix", "Run changed copies", self._start, "tv-button tv-ask")
        self._stop = button("Stop", "End the search", self._give_up, "tv-button tv-stop-search tv-hidden")
        self._answer = html("tv-program-patch")
        super().__init__("tv-offer", box("tv-row", self._ask, self._stop), self._answer)

    def close(self) -> None:
        if self._worker.has_views:
            self._background.stop()
            self._worker.detach()
        super().close()

    def _start(self) -> None:
        if not self._worker.has_views:
            self._worker.attach()
        self._display(span("tv-hint", LOOKING), searches=True)
        self._worker.call(partial(self._background.start, self._search, limits.patch_seconds))

    def _give_up(self) -> None:
        self._worker.call(self._background.stop)
        self._display("", asks=True)

    def _found(self, found: Found) -> None:
        if found.offer is None or isinstance(found.offer, Fix):
            self._display(span("tv-hint", found.absence), asks=found.is_unfinished)
        else:
            self._display(found.offer._repr_html_())

    def _display(self, answer: str, *, asks: bool = False, searches: bool = False) -> None:
        self._answer.value = answer
        show(self._ask, when=asks)
        show(self._stop, when=searches)
