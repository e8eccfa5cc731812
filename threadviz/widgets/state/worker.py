"""Does what a control asks for, in such a way that a long run leaves the notebook free to hear Stop."""

import asyncio
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from threading import Condition, Event, RLock

from threadviz.backends import progress
from threadviz.model.errors import ThreadvizError

_LONG_SECONDS = 0.3  # after which a run shows its progress, and its caller stops waiting


class StoppedError(ThreadvizError):
    """The user stopped a run."""


class Worker:
    """Does a state's work, one action at a time.

    A quick action is over when `act` returns, so that a slider's moves are merged. A long one goes on in the
    background, and can be stopped.
    """

    def __init__(self) -> None:
        self.lock = RLock()
        self.on_progress: Callable[[float | None], None] = lambda _: None
        """Called with the share of a long run that is done, and with None when the run is over."""
        self._pool = ThreadPoolExecutor(1, "threadviz-explorer")
        self._stop: Event | None = None  # of the work that is under way
        self._launches: list[object] = []  # asked for, and not yet begun
        self._waiting: dict[Event, float] = {}  # what releases each caller of `act`, and when it began to wait

    @property
    def superseded(self) -> bool:
        """Whether another launch has been asked for since this one began."""
        return bool(self._launches)

    def stop(self) -> None:
        if stop := self._stop:
            stop.set()

    def act(self, action: Callable[[], None], *, launches: bool = False) -> None:
        """Do `action` under the lock. One that `launches` ends the run that is under way, and others wait for it."""
        if not self._may_detach():
            with self.working():
                action()
            return
        released = Event()

        def work() -> None:
            with self.lock:
                if launches:
                    self._launches.pop()
                with self.working():
                    action()

        def finished(done: Future[None]) -> None:
            if error := done.exception():
                traceback.print_exception(error)  # as ipywidgets does with a callback's
            released.set()

        if launches:
            self._launches.append(action)
        self._waiting[released] = time.monotonic()
        try:
            self._pool.submit(copy_context().run, work).add_done_callback(finished)
            released.wait()
        finally:
            del self._waiting[released]

    @contextmanager
    def working(self) -> Iterator[None]:
        """Hold the lock, and let the runs inside show their progress and be stopped."""
        with self.lock:
            if self._stop:
                yield
                return
            stop = self._stop = Event()
            begun = time.monotonic()

            def report(fraction: float) -> None:
                if stop.is_set() or self.superseded:
                    raise StoppedError("The run was stopped.")
                now = time.monotonic()
                if now - begun > _LONG_SECONDS:
                    self.on_progress(fraction)
                for released, since in self._waiting.copy().items():
                    if now - since > _LONG_SECONDS:
                        released.set()

            try:
                with progress.watching(report):
                    yield
            finally:
                self._stop = None
                self.on_progress(None)

    def _may_detach(self) -> bool:
        """Whether an action may go to the background thread.

        Only under an event loop can a click follow, and a caller that holds the lock would wait for itself.
        """
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            return False
        try:
            Condition(self.lock).notify()
        except RuntimeError:  # which says that this thread does not hold it
            return True
        return False
