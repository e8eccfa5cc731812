"""Follows the values of an explorer's run in the background, once its sliders rest."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from threadviz.backends.progress import watching
from threadviz.widgets.state.outcome import Outcome, followed
from threadviz.widgets.state.widget_thread import print_failure
from threadviz.widgets.state.worker import StoppedError, Worker

_REST_SECONDS = 0.3  # longer than lies between two taps on an arrow key
_PAINT_SECONDS = 0.05  # for the browser to show the run first


class _SecondRun(NamedTuple):
    outcome: Outcome
    complete: Future[Outcome]
    """The same with its values followed, or a stopped one."""


class ValueFollower:
    """Holds the outcome whose values are yet to be followed, and gives the complete one to `deliver`.

    The second run is made without the state's lock, so that a slider never waits for it, and a new launch ends it.
    Only one is under way at a time, since it may wait for a compiler, which nothing can stop.
    `deliver` is called on the widget thread, with the lock.
    """

    def __init__(self, worker: Worker, deliver: Callable[[Outcome], None]) -> None:
        self._worker, self._deliver = worker, deliver
        self._pending: Outcome | None = None
        self._delay = _REST_SECONDS
        self._is_held = False
        self._timer: Future[None] | None = None
        self._under_way: _SecondRun | None = None

    @property
    def is_pending(self) -> bool:
        """Whether the run on the sliders is waiting for its values to be followed."""
        return self._pending is not None

    def expect(self, outcome: Outcome, *, after_rest: bool) -> None:
        """Take note of an outcome to follow. `after_rest` is whether a slider may be about to move again."""
        self._pending, self._delay = outcome, _REST_SECONDS if after_rest else _PAINT_SECONDS

    def forget(self) -> None:
        """Give up the pending outcome, as another launch takes its place."""
        self._pending = None

    def hold(self, *, on: bool) -> None:
        """Begin no second run while `on` is true, as it is while a hand is on a slider."""
        self._is_held = on
        self.schedule()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Begin no second run during some work that is more urgent."""
        was_held = self._is_held
        self.hold(on=True)
        try:
            yield
        finally:
            self.hold(on=was_held)

    def schedule(self) -> None:
        """Start the wait afresh, after which the pending outcome is followed. It takes a view to have a timer."""
        if self._timer:
            self._timer.cancel()
        if self._pending and not self._is_held:
            self._timer = self._worker.thread.post(self._begin, after=self._delay)

    def finish(self) -> None:
        """Follow the pending outcome now, and return when it is shown. The caller holds the lock."""
        outcome = self._pending
        if outcome is None:
            return
        worker = self._worker
        with self.held():
            run = worker.call(lambda: self._under_way)
            if run and run.outcome is outcome:
                worker.thread.wait_until(run.complete.done)
                worker.call(partial(self._end, run))
            if self._pending:
                complete = worker.compute(partial(followed, outcome))
                worker.call(partial(self._hand_over, outcome, complete))

    def _begin(self) -> None:
        outcome, run = self._pending, self._under_way
        if outcome is None or self._is_held or (run and not run.complete.done()):
            return
        if run is None or run.outcome is not outcome:
            run = self._under_way = _SecondRun(outcome, self._worker.begin(partial(self._follow, outcome)))
        end = partial(self._end, run)
        run.complete.add_done_callback(lambda _: self._worker.thread.enqueue(end).add_done_callback(print_failure))

    def _follow(self, outcome: Outcome) -> Outcome:
        def give_way(_: float) -> None:
            if self._pending is not outcome or not self._worker.has_views:
                raise StoppedError("The values are no longer wanted.")

        with watching(give_way):
            return followed(outcome)

    def _end(self, run: _SecondRun) -> None:
        """Show what a second run has found, and go on to any outcome that has waited for it."""
        with self._worker.working():
            if self._under_way is run:
                self._under_way = None
            if not run.complete.result().stopped:
                self._hand_over(run.outcome, run.complete.result())
            self.schedule()

    def _hand_over(self, outcome: Outcome, complete: Outcome) -> None:
        if self._pending is outcome:
            self._pending = None
            self._deliver(complete)
