"""Stand-ins for streams and events. Every launch and copy is over when its call returns, so nothing waits."""

import asyncio
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from threadviz.programs.emulate.exceptions import invalid_event


class Stream:
    def __init__(self, handle: int | None = None) -> None:
        """A new stream, or with a `handle`, a default or an external one."""
        self.handle = id(self) if handle is None else handle

    def __int__(self) -> int:
        return self.handle

    def __repr__(self) -> str:
        return "<emulated CUDA stream>"

    def synchronize(self) -> None:
        pass

    @contextmanager
    def auto_synchronize(self) -> Iterator["Stream"]:
        yield self

    def add_callback(self, callback: Callable[["Stream", int, Any], object], arg: Any = None) -> None:
        callback(self, 0, arg)

    def async_done(self) -> "asyncio.Future[Stream]":
        done = asyncio.get_running_loop().create_future()
        done.set_result(self)
        return done


class Event:
    def __init__(self, timing: bool = True) -> None:  # noqa: FBT001, FBT002 - Numba's signature
        self._timing = timing
        self.recorded_at: float | None = None
        """Seconds on the host's clock."""

    def record(self, stream: Any = 0) -> None:
        self.recorded_at = time.perf_counter() if self._timing else None

    def query(self) -> bool:
        return True

    def synchronize(self) -> None:
        pass

    def wait(self, stream: Any = 0) -> None:
        pass

    def elapsed_time(self, evtend: "Event") -> float:
        """The milliseconds between two events. Programs divide by this, so it cannot be 0 or missing."""
        if self.recorded_at is None or evtend.recorded_at is None:
            raise invalid_event("Both events must be made with timing=True, and recorded, before they are compared.")
        warnings.warn("Under tv.emulate() this is the time spent tracing. It says nothing about a GPU.", stacklevel=1)
        return 1000 * (evtend.recorded_at - self.recorded_at)


def event_elapsed_time(evtstart: Event, evtend: Event) -> float:
    return evtstart.elapsed_time(evtend)
