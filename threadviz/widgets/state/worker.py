"""Does what a control asks for, in such a way that a long run leaves the notebook free to hear Stop."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from threading import Event
from typing import TypeVar

from threadviz.backends import progress
from threadviz.backends.cpu.background import Patron
from threadviz.frontends.cuda_c.children import end_spares
from threadviz.model.errors import ThreadvizError
from threadviz.widgets.state.widget_thread import LendableLock, WidgetThread, print_failure

T = TypeVar("T")

_LONG_SECONDS = 0.3  # after which a run shows its progress, and its caller stops waiting
_MOST_COMPUTATIONS = 5  # at once: a launch, its values, a comparison, a search for a fix, and one that is giving way


class StoppedError(ThreadvizError):
    """The user stopped a run."""


class Worker:
    """Does a state's work, one action at a time: on its widget thread, but for what is only computed.

    A quick action is over when `act` returns, so that a slider's moves are merged. A long one goes on in the
    background, and can be stopped. The worker has threads only while a view is attached.
    """

    def __init__(self) -> None:
        self.thread = WidgetThread()
        self.lock = LendableLock(self.thread)
        self.on_progress: Callable[[float | None], None] = lambda _: None
        """Called on the widget thread with the share of a long run that is done, and with None when it is over."""
        self.patron = Patron()
        """Has the kernels that are interpreted compiled meanwhile."""
        self._pool = _new_pool()
        self._views = 0
        self._stop: Event | None = None  # of the work that is under way
        self._launches: list[object] = []  # asked for, and not yet begun
        self._reported = 0.0  # when the work under way last said that it goes on

    @property
    def superseded(self) -> bool:
        """Whether another launch has been asked for since this one began."""
        return bool(self._launches)

    @property
    def has_views(self) -> bool:
        return self._views > 0

    def attach(self) -> None:
        """Take note of one more view."""
        self._views += 1
        self.thread.start()

    def detach(self) -> None:
        """Take note that a view is closed. After the last, stop all work and wait until the threads have ended."""
        self._views -= 1
        if self._views:
            return
        wait = self.thread.is_elsewhere and not self.lock.is_held  # or they might be waiting for the caller
        self.stop()
        self.thread.close(wait=wait)
        pool, self._pool = self._pool, _new_pool()
        pool.shutdown(wait)
        self.patron.leave(wait=wait)
        end_spares()
        self._launches.clear()

    def stop(self) -> None:
        if stop := self._stop:
            stop.set()

    def call(self, work: Callable[[], T]) -> T:
        """Do `work` on the widget thread, and give its result. If the caller holds the lock, so does `work`."""
        return self.thread.call(partial(self.lock.borrowing, work) if self.lock.is_held else work, self.stop)

    def act(self, action: Callable[[], None], *, launches: bool = False) -> None:
        """Do `action` under the lock. One that `launches` ends the run that is under way, and others wait for it."""
        if self.lock.is_held or not self.thread.is_elsewhere:
            with self.working():
                self.call(action)
            return

        def work() -> None:
            with self.working():
                if launches and self._launches:
                    self._launches.pop()
                action()

        if launches:
            self._launches.append(action)
        done = self.thread.enqueue(work)
        patience = time.monotonic() + _LONG_SECONDS if _has_event_loop() else float("inf")
        self.thread.wait_through_interrupt(lambda: done.done() or self._reported > patience, self.stop)
        if not done.done():
            done.add_done_callback(print_failure)
        elif not done.cancelled():
            done.result()

    def compute(self, work: Callable[[], T]) -> T:
        """The result of `work`, which touches no widget. The widget thread stays free for the pointer meanwhile."""
        if not self.thread.is_current:
            return work()
        done = self.begin(work)
        self.thread.wait_until(done.done)
        return done.result()

    def begin(self, work: Callable[[], T]) -> Future[T]:
        """Begin `work`, which touches no widget, on a thread of its own."""
        done = self._pool.submit(copy_context().run, work)
        done.add_done_callback(self.thread.wake)
        return done

    @contextmanager
    def working(self) -> Iterator[None]:
        """Hold the lock, and let the runs inside show their progress and be stopped."""
        with self.lock:
            if self._stop:
                yield
                return
            stop = self._stop = Event()
            long_from = time.monotonic() + _LONG_SECONDS

            def report(fraction: float) -> None:
                self._reported = time.monotonic()
                self.thread.wake()
                if stop.is_set() or self.superseded:
                    raise StoppedError("The run was stopped.")
                if self._reported > long_from:
                    self.thread.post(partial(self.on_progress, fraction))
                self.thread.catch_up()

            try:
                with progress.watching(report), self.patron.asking():
                    yield
            finally:
                self._stop = None
                if self._reported > long_from:
                    self.thread.catch_up()
                    self.call(partial(self.on_progress, None))


def _new_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MOST_COMPUTATIONS, "threadviz-runs")


def _has_event_loop() -> bool:
    """Whether the caller is under an event loop. Only there can a click on Stop follow, so only there may it leave."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
