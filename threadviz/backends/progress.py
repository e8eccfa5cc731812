"""Lets a caller watch a long run, and stop it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum, auto

from threadviz.model.kernel import Kernel
from threadviz.model.launch import Launch

INTERVAL = 0.1  # seconds between two reports


class Stage(Enum):
    """The stages of a trace, in order. Any other may be broken off by `COMPILING`, and is not announced again."""

    PREPARING = auto()
    """The arrays are copied, and a small launch of a new kernel is interpreted, in which case it skips `RUNNING`."""
    COMPILING = auto()
    RUNNING = auto()
    ANALYSING = auto()
    """The findings are drawn, which may run the launch again."""
    DONE = auto()


@dataclass(frozen=True)
class Running:
    """The launch that is being traced, with its integer arguments and the shapes of its arrays, by name."""

    kernel: Kernel
    launch: Launch
    integers: Mapping[str, int]
    shapes: Mapping[str, tuple[int, ...]]


LaunchWatcher = Callable[[Stage, Running], None]

_watcher: ContextVar[Callable[[float], None] | None] = ContextVar("watcher", default=None)
_launch_watcher: ContextVar[LaunchWatcher | None] = ContextVar("launch_watcher", default=None)
_under_way: ContextVar[Running | None] = ContextVar("under_way", default=None)


@contextmanager
def watching(callback: Callable[[float], None]) -> Iterator[None]:
    """Call `callback(fraction_done)` during long runs. An exception from it stops the run, as Ctrl-C does."""
    token = _watcher.set(callback)
    try:
        yield
    finally:
        _watcher.reset(token)


def report(fraction: float) -> None:
    """Tell whoever is `watching` how much of the run is done."""
    if callback := _watcher.get():
        callback(fraction)


def watcher() -> Callable[[float], None] | None:
    """The callback that is `watching`, if any. Work of several runs reports to it on a scale of its own."""
    return _watcher.get()


@contextmanager
def watching_launches(callback: LaunchWatcher) -> Iterator[None]:
    """Call `callback(stage, running)` as each stage of a trace begins, however short the trace is."""
    token = _launch_watcher.set(callback)
    try:
        yield
    finally:
        _launch_watcher.reset(token)


def launch_watcher() -> LaunchWatcher | None:
    """The callback that is `watching_launches`, if any."""
    return _launch_watcher.get()


def announce(stage: Stage, running: Running) -> None:
    """Tell whoever is `watching_launches` that a stage begins."""
    if callback := _launch_watcher.get():
        _under_way.set(None if stage == Stage.DONE else running)
        callback(stage, running)


def announce_compiling() -> None:
    """Announce that the launch which is being traced, if there is one, waits for a compiler."""
    if running := _under_way.get():
        announce(Stage.COMPILING, running)
