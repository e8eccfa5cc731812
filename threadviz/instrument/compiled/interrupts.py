"""Makes Ctrl-C safe during a compilation.

LLVM calls back into Python as it emits code. A `KeyboardInterrupt` raised there is printed and dropped, and the code is
lost with it. So the signal is held back, and delivered between two of Numba's passes or when the compilation ends.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from numba.core import event


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


class _HeldInterrupt(event.Listener):  # type: ignore[misc]  # Numba ships no types
    """Takes note of Ctrl-C, and passes it on to the real `handler` when one of Numba's passes starts."""

    def __init__(self, handler: Callable[[int, FrameType | None], Any]) -> None:
        self._handler = handler
        self._waiting = False

    def hold(self, _signal: int, _frame: FrameType | None) -> None:
        self._waiting = True

    def deliver(self) -> None:
        if self._waiting and _on_main_thread():  # Numba also tells of the passes that other threads run
            self._waiting = False
            self._handler(signal.SIGINT, None)

    def on_start(self, _event: Any) -> None:
        self.deliver()

    def on_end(self, _event: Any) -> None:
        """Numba asks for both ends of a pass, and one is enough."""


@contextmanager
def interruptible_compilation() -> Iterator[None]:
    """A context for whatever makes Numba compile, in which Ctrl-C waits for a safe moment."""
    handler = signal.getsignal(signal.SIGINT)
    if not (_on_main_thread() and callable(handler)):  # Python runs no handler here
        yield
        return
    interrupt = _HeldInterrupt(handler)
    signal.signal(signal.SIGINT, interrupt.hold)
    try:
        with event.install_listener("numba:run_pass", interrupt):
            yield
    finally:
        signal.signal(signal.SIGINT, handler)
        interrupt.deliver()
