"""Measures a program's pace from the reports of its launches, and decides what to say and when."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

from threadviz.backends.progress import Running, Stage
from threadviz.programs.progress import advice
from threadviz.programs.progress.sizes import ProgramSizes, Repetition

# All in seconds.
_MEASURED = 2.0  # before a rate is trusted
_LONG = 10.0  # work that ends sooner needs no advice
_UNFORESEEN = 5.0  # before advice is given on work whose end cannot be foretold

_MANY_LAUNCHES = 10  # fewer are no reason to shorten a loop
_DOING = {
    Stage.PREPARING: "Launch {number:,}, `{kernel}`",
    Stage.COMPILING: "Compiling `{kernel}`",
    Stage.RUNNING: "Launch {number:,}, `{kernel}`",
    Stage.ANALYSING: "Checking launch {number:,}, `{kernel}`",
    Stage.DONE: "Host code, after launch {number:,}",
}


class Display(Protocol):
    def say(self, text: str) -> None:
        """Show a line that stays."""

    def status(self, text: str, fraction: float | None, seconds: float) -> None:
        """Show what is going on after `seconds` of work, and how much of it is done if that is known."""


class _ProgressPoint(NamedTuple):
    time: float
    fraction: float


@dataclass
class _BlockPass:
    """One run through a launch's blocks.

    A block is reported when it ends, or when it starts if it has barriers. So the rate is taken between changes.
    """

    began: float
    first: _ProgressPoint | None = None
    fraction: float = 0.0
    changed: float = 0.0

    def add(self, now: float, fraction: float) -> None:
        if self.first is None:
            self.first = _ProgressPoint(now, fraction)
        if fraction != self.fraction:
            self.fraction, self.changed = fraction, now

    def total(self, now: float) -> float | None:
        """How long the whole pass takes, or None if no rate is known or the pass has outlasted it."""
        if self.first is None or self.fraction <= self.first.fraction:
            return None
        total = (self.changed - self.first.time) / (self.fraction - self.first.fraction)
        return total if total > now - self.began else None


@dataclass
class _LaunchSeries:
    """The launches of one kernel. They are timed from the second, since the first round pays for much set-up."""

    count: int = 0
    first_timed: int = 2
    since: float = 0.0
    repetition: Repetition | None = None

    def restart(self) -> None:
        """Time them from the next one."""
        self.first_timed = self.count + 1


class _Stopwatch:
    """A clock that can be paused, as it is at first."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock, self._seconds = clock, 0.0
        self._last_read: float | None = None

    def read(self) -> float:
        """The seconds so far. This also ends a pause."""
        now = self._clock()
        if self._last_read is not None:
            self._seconds += now - self._last_read
        self._last_read = now
        return self._seconds

    def pause(self) -> None:
        """Leave out the time between the last `read` and the next."""
        self._last_read = None


class Watch:
    """Times a program, and shows its progress and advice. Compiling is not timed: no size changes it.

    `staged` and `report` take what `backends.progress` tells.
    """

    def __init__(self, read_sizes: Callable[[], ProgramSizes], display: Display, clock: Callable[[], float]) -> None:
        self._read_sizes, self._display, self._stopwatch = read_sizes, display, _Stopwatch(clock)
        self._running: Running | None = None
        self._stage, self._pass, self._launches = Stage.DONE, _BlockPass(0.0), 0
        self._series: dict[str, _LaunchSeries] = {}
        self._advised: set[str | Repetition] = set()
        self._loop_end: float | None = None
        """When the loop that makes the launches is expected to end."""

    @cached_property
    def _sizes(self) -> ProgramSizes:
        return self._read_sizes()

    def staged(self, stage: Stage, running: Running) -> None:
        now, was_slow = self._stopwatch.read(), self._pass.first is not None
        self._stage, self._running, self._pass = stage, running, _BlockPass(now)
        if stage == Stage.PREPARING:
            self._launches += 1
            self._count(running, now)
        elif stage == Stage.COMPILING:
            self._series[running.kernel.name].restart()  # the launches so far were interpreted
            self._stopwatch.pause()
        if was_slow or stage not in (Stage.ANALYSING, Stage.DONE):
            self._show(running, now)

    def report(self, fraction: float) -> None:
        now, running = self._stopwatch.read(), self._running
        if running is None:
            self._display.status(f"Host code: {advice.duration(now)} so far", None, now)
            return
        if fraction < self._pass.fraction:  # the analysis may run the launch several times
            self._pass = _BlockPass(now)
        self._pass.add(now, fraction)
        if self._stage == Stage.RUNNING:
            self._advise_on_launch(running, now)
        self._show(running, now)

    def _advise_on_launch(self, running: Running, now: float) -> None:
        elapsed, total = now - self._pass.began, self._pass.total(now)
        if total is None:
            is_due = now - max(self._pass.began, self._pass.changed) >= _UNFORESEEN
        else:
            is_due = elapsed >= _MEASURED and total >= _LONG
        if is_due and running.kernel.name not in self._advised:
            self._advised.add(running.kernel.name)
            self._display.say(advice.on_long_launch(running, elapsed, total, self._sizes.of_launch(running)))

    def _count(self, running: Running, now: float) -> None:
        """Take note of a launch, and give advice once its kernel's launches prove to be many."""
        series = self._series.setdefault(running.kernel.name, _LaunchSeries())
        series.count += 1
        self._loop_end = None
        if series.count <= series.first_timed:
            series.since = now
        if now - series.since < _MEASURED:
            return
        repetition = series.repetition = series.repetition or self._sizes.of_repeats(running)
        each = (now - series.since) / (series.count - series.first_timed)
        if repetition.launches and repetition.launches >= series.count:
            self._loop_end = now + (repetition.launches - series.count + 1) * each
            is_due = self._loop_end - now >= _LONG
        else:  # the text does not tell how many there will be, or was misread
            repetition = replace(repetition, launches=None)
            is_due = now - series.since >= _UNFORESEEN and series.count >= _MANY_LAUNCHES
        loop = replace(repetition, launches=None)
        if is_due and loop not in self._advised:
            self._advised.add(loop)
            self._display.say(advice.on_many_launches(running, series.count, each, repetition))

    def _show(self, running: Running, now: float) -> None:
        text = _DOING[self._stage].format(number=self._launches, kernel=running.kernel.name)
        began, total = self._pass.began, self._pass.total(now)
        if self._loop_end is not None and self._loop_end > now:
            text += f": up to {advice.duration(self._loop_end - now)} left in its loop"
            self._display.status(text, now / self._loop_end, now)
        elif total is not None:
            text += f": {(now - began) / total:.0%}, about {advice.duration(began + total - now)} left"
            self._display.status(text, (now - began) / total, now)
        else:
            self._display.status(f"{text}: {advice.duration(now)} so far", None, now)
