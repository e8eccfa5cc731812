"""Bounds the time of a search, and lets whoever watches runs stop it."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from threadviz.backends.progress import launch_watcher, watcher, watching, watching_launches

_LONGEST_SHARE = 0.5  # of the budget, for one run: an edit may have made a loop endless

_Answer = TypeVar("_Answer")


class OutOfTimeError(Exception):
    """A run was broken off, or not begun."""


class _Unwinding(BaseException):
    """Carries an exception out of a run, past the handlers of the user's script and of whatever runs it."""

    def __init__(self, error: Exception) -> None:
        self.error = error


class Budget:
    """The time that is left for one search."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._end = seconds, time.monotonic() + seconds
        self._has_broken_off = False

    @property
    def fell_short(self) -> bool:
        """Whether a search with more time might have tried more."""
        return self._has_broken_off or self.is_spent

    @property
    def is_spent(self) -> bool:
        return time.monotonic() >= self._end

    def spend(self, run: Callable[[], _Answer]) -> _Answer:
        """What `run` gives. This raises `OutOfTimeError`, or whatever a watcher raises to stop the search."""
        end = min(self._end, time.monotonic() + self._seconds * _LONGEST_SHARE)

        def also_timed(outer: Callable[..., None] | None) -> Callable[..., None]:
            def watch(*news: Any) -> None:
                try:
                    if outer:
                        outer(*news)
                except Exception as error:
                    raise _Unwinding(error) from None
                if time.monotonic() >= end:
                    self._has_broken_off = True
                    raise _Unwinding(OutOfTimeError())

            return watch

        on_progress = also_timed(watcher())
        try:
            on_progress(0.0)
            with watching(on_progress), watching_launches(also_timed(launch_watcher())):
                return run()
        except _Unwinding as unwinding:
            raise unwinding.error from None
