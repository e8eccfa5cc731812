"""Lets a caller watch a long run, and stop it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

INTERVAL = 0.1  # seconds between two reports

_watcher: ContextVar[Callable[[float], None] | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(callback: Callable[[float], None]) -> Iterator[None]:
    """Call `callback(fraction_done)` during long runs. An exception from it stops the run, as Ctrl-C does."""
    token = _watcher.set(callback)
    try:
        yield
    finally:
        _watcher.reset(token)


def report(fraction: float) -> None:
    if callback := _watcher.get():
        callback(fraction)


def watcher() -> Callable[[float], None] | None:
    """For work of several runs, which reports to the same callback on a scale of its own."""
    return _watcher.get()
