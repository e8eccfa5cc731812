"""The one thread on which an explorer's widgets are changed, and the lock that can be lent to it.

Jupyter runs cells on one thread, and may deliver the browser's messages on another. Both hand their work to this one.
"""

import sys
import time
import traceback
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from threading import Condition, Thread, current_thread, get_ident, local
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

_here = local()


class _Task(NamedTuple):
    work: Callable[[], Any]
    outcome: Future[Any]
    due: float

    def run(self) -> None:
        if self.outcome.set_running_or_notify_cancel():
            try:
                self.outcome.set_result(self.work())
            except BaseException as error:  # whoever waits for the outcome raises it
                self.outcome.set_exception(error)


class WidgetThread:
    """Does long tasks one after another, and short ones as soon as it can: also whenever a long one waits.

    Before `start` and after `close` there are no widgets to protect, so `call` does its work where it is.
    """

    def __init__(self) -> None:
        self._changed = Condition()
        self._thread: Thread | None = None
        self._short: list[_Task] = []
        self._long: deque[_Task] = deque()

    @property
    def is_current(self) -> bool:
        return current_thread() is self._thread

    @property
    def is_elsewhere(self) -> bool:
        """Whether the thread is running, and is not the caller's."""
        thread = self._thread
        return thread is not None and thread is not current_thread() and thread.is_alive() and not sys.is_finalizing()

    def start(self) -> None:
        if self._thread is None and current_widget_thread() is not self:  # a task that outlasts `close` starts none
            self._thread = Thread(target=self._serve, name="threadviz-widgets", daemon=True)
            self._thread.start()

    def close(self, *, wait: bool) -> None:
        """Drop the long tasks and the timers, and let the thread end. With `wait`, return only when it has."""
        thread, elsewhere = self._thread, self.is_elsewhere
        with self._changed:
            self._thread = None
            for task in (*self._long, *(task for task in self._short if task.due)):
                task.outcome.cancel()
            self._long.clear()
            self._changed.notify_all()
        if thread and elsewhere and wait:
            thread.join()

    def call(self, work: Callable[[], T], on_interrupt: Callable[[], None] = lambda: None) -> T:
        """Do a short task on the thread, and give its result."""
        with self._changed:
            outcome = self._add(work, self._short) if self.is_elsewhere else None
        if outcome is None:
            return work()
        self.wait_through_interrupt(outcome.done, on_interrupt)
        result: T = outcome.result()
        return result

    def post(self, work: Callable[[], None], after: float = 0) -> Future[None]:
        """Have a short task done, at once or `after` some seconds, without waiting. The future can cancel it."""
        outcome = self._add(work, self._short, time.monotonic() + after if after else 0)
        outcome.add_done_callback(print_failure)
        return outcome

    def enqueue(self, work: Callable[[], None]) -> Future[None]:
        """Have a long task done, after those that are waiting."""
        return self._add(work, self._long)

    def catch_up(self) -> None:
        """On the thread itself, do the short tasks that are due."""
        while self.is_current and self._run_next(lambda: self._due() is None):
            pass

    def wait_until(self, ready: Callable[[], object]) -> None:
        """Wait until `ready()`, which each `wake` asks again. The thread itself does short tasks meanwhile."""
        while self._run_next(ready):
            pass

    def wait_through_interrupt(self, ready: Callable[[], object], on_interrupt: Callable[[], None]) -> None:
        """Wait for another thread's work. Ctrl-C cannot reach that, so it calls `on_interrupt` and waits on."""
        try:
            self.wait_until(ready)
        except KeyboardInterrupt:
            on_interrupt()
            self.wait_until(ready)
            raise

    def wake(self, _: object = None) -> None:
        with self._changed:
            self._changed.notify_all()

    def _add(self, work: Callable[[], T], queue: list[_Task] | deque[_Task], due: float = 0) -> Future[T]:
        outcome: Future[T] = Future()
        outcome.add_done_callback(self.wake)
        with self._changed:
            if self._thread is None:
                outcome.cancel()
            else:
                queue.append(_Task(partial(copy_context().run, work), outcome, due))
                self._changed.notify_all()
        return outcome

    def _serve(self) -> None:
        _here.thread = self
        while self._run_next(lambda: not self.is_current and self._due() is None, long_too=True):
            pass

    def _run_next(self, ready: Callable[[], object], *, long_too: bool = False) -> bool:
        """Wait for a task that the caller may do, and do it. False if `ready()` came first."""
        serves = current_widget_thread() is self
        with self._changed:
            while True:
                if ready():
                    return False
                if serves and (task := self._due()):
                    self._short.remove(task)
                    break
                if long_too and self._long:
                    task = self._long.popleft()
                    break
                timers = [each.due - time.monotonic() for each in self._short] if serves else []
                self._changed.wait(min(timers, default=None))
        task.run()
        return True

    def _due(self) -> _Task | None:
        self._short[:] = [task for task in self._short if not task.outcome.cancelled()]
        now = time.monotonic()
        return next((task for task in self._short if task.due <= now), None)


class LendableLock:
    """A re-entrant lock, which its holder lends to the widget thread while it waits for that."""

    def __init__(self, thread: WidgetThread) -> None:
        self._thread = thread
        self._holders: list[int] = []  # the IDs of threads, one for each time that the lock was taken or lent

    @property
    def is_held(self) -> bool:
        """Whether the caller's thread holds it."""
        return get_ident() in self._holders

    def __enter__(self) -> None:
        self._thread.wait_until(self._take_if_free)

    def __exit__(self, *_: object) -> None:
        self._holders.remove(get_ident())
        self._thread.wake()

    def borrowing(self, work: Callable[[], T]) -> T:
        """Do `work` with the lock of a thread that is waiting for it."""
        self._holders.append(get_ident())
        try:
            return work()
        finally:
            self.__exit__()

    def _take_if_free(self) -> bool:
        free = self._holders[-1:] in ([], [get_ident()])
        if free:
            self._holders.append(get_ident())
        return free


def current_widget_thread() -> WidgetThread | None:
    """The widget thread that the caller is on, if any."""
    return getattr(_here, "thread", None)


def print_failure(outcome: Future[Any]) -> None:
    """Print the exception of work that nobody waits for, as ipywidgets does with a callback's."""
    if not outcome.cancelled() and (error := outcome.exception()):
        traceback.print_exception(error)
