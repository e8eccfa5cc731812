"""The table of `tv.compare` for two runs in an explorer. It is worked out in the background, once the sliders rest."""

from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

from threadviz.analysis.comparing.agreement import Agreement, agreement
from threadviz.analysis.comparing.table import Counted, Table, counted, table
from threadviz.analysis.comparing.versions import Version
from threadviz.analysis.result import Result
from threadviz.backends.progress import watching
from threadviz.backends.recording import Recording
from threadviz.export import comparison_picture as picture
from threadviz.export.parts import Part
from threadviz.export.spans import INK, MUTED
from threadviz.export.svg import to_svg
from threadviz.model.errors import ThreadvizError
from threadviz.widgets import markup
from threadviz.widgets.panel import Panel, html
from threadviz.widgets.state.widget_thread import print_failure
from threadviz.widgets.state.worker import StoppedError, Worker

_REST_SECONDS = 0.3  # longer than lies between two taps on an arrow key
_PATIENT_SECONDS = 0.5  # after which the agreement is shown without the totals
_WIDTH = 504
_WORKING = "Comparing\N{HORIZONTAL ELLIPSIS}"
_COUNTING = "Still counting\N{HORIZONTAL ELLIPSIS} A large launch is compiled again first."
_THEMED = {
    INK: "var(--tv-ink)",
    MUTED: "var(--tv-muted)",
    picture.BAR: "var(--tv-bar)",
    picture.DOUBTFUL_BAR: "var(--tv-rule)",
    picture.TRACK: "var(--tv-wash)",
    picture.RULE: "var(--tv-rule)",
}

Runs = Mapping[str, Result]
"""The runs to compare, by label."""


class ComparisonPanel(Panel):
    """Until a new table is ready, the last one is dimmed. Call its methods on the worker's widget thread.

    The work is done without the state's lock, so that a slider never waits for it, and newer runs end it. Only one
    comparison is under way at a time, since it may wait for a compiler, which nothing can stop.
    """

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._wanted: Runs | None = None
        self._timer: Future[None] | None = None
        self._is_working = False
        self._costs: dict[Recording, Counted] = {}  # a run whose values were followed is a new `Result`
        self._page = html("tv-comparison-table")
        super().__init__("tv-comparison", html("tv-working", _WORKING), self._page)

    def compare(self, runs: Runs) -> None:
        """Show the comparison of these runs, in a while."""
        if runs != self._wanted:
            self.mark_stale()
            self._wanted = runs
            self._timer = self._worker.thread.post(self._begin, after=_REST_SECONDS)

    def mark_stale(self) -> None:
        """Dim the table, and give up the work on it."""
        self._wanted = None
        if self._timer:
            self._timer.cancel()
        self.add_class("tv-busy")

    def say(self, message: str = "") -> None:
        """Show some HTML in place of a table."""
        self.mark_stale()
        self._page.value, self._costs = message, {}
        self.remove_class("tv-busy")

    def close(self) -> None:
        self._wanted = None
        super().close()

    def _begin(self) -> None:
        if self._wanted and not self._is_working:
            self._is_working = True
            done = self._worker.begin(partial(self._work, self._wanted))
            done.add_done_callback(partial(self._ended, self._wanted))

    def _ended(self, runs: Runs, done: Future[None]) -> None:
        """Go on to any runs that have waited for these."""

        def go_on() -> None:
            self._is_working = False
            if self._wanted is not runs:
                self._begin()

        print_failure(done)
        self._worker.thread.post(go_on)

    def _work(self, runs: Runs) -> None:
        """Compare the runs, on a thread of the worker's pool."""

        def give_way(_: float) -> None:
            if self._wanted is not runs or not self._worker.has_views:
                raise StoppedError("The comparison is no longer wanted.")

        versions = [Version(label, result) for label, result in runs.items()]
        agreed, post = agreement(versions), self._worker.thread.post
        interim = post(partial(self._show, runs, agreed, dict.fromkeys(versions, _COUNTING)), after=_PATIENT_SECONDS)
        self._costs = known = {run.recording: self._costs.get(run.recording, "") for run in runs.values()}
        try:
            with watching(give_way):
                for run in runs.values():
                    known[run.recording] = known[run.recording] or counted(run)
        except ThreadvizError as error:  # if it was stopped, nothing is shown
            known = {recording: cost or str(error) for recording, cost in known.items()}
        finally:
            interim.cancel()
        post(partial(self._show, runs, agreed, {version: known[version.result.recording] for version in versions}))

    def _show(self, runs: Runs, agreed: Agreement, costs: Mapping[Version, Counted]) -> None:
        if self._wanted is runs:
            self._page.value = _markup(table(agreed, costs))
            self.remove_class("tv-busy")


def comparison_parts(runs: Runs) -> list[Part]:
    """The same comparison for a picture. It is worked out at once."""
    versions = [Version(label, result) for label, result in runs.items()]
    return picture.comparison_parts(table(agreement(versions), {each: counted(each.result) for each in versions}))


def _markup(shown: Table) -> str:
    """The statements as the explorer's own messages, and the rest as the picture has it, in the theme's colours."""
    drawing = picture.comparison_picture(replace(shown, statements=[]), (), 1, _WIDTH)
    drawing.boxes = [box._replace(fill=_THEMED.get(box.fill or "", box.fill)) for box in drawing.boxes]
    drawing.lines = [
        line._replace(spans=tuple(span._replace(color=_THEMED.get(span.color, span.color)) for span in line.spans))
        for line in drawing.lines
    ]
    return "".join(markup.message(*statement) for statement in shown.statements) + to_svg(drawing).decode()
