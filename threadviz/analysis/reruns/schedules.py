"""What a kernel computes under other legal orders of its threads. These always run on the CPU."""

from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from threadviz.backends.cpu.device import Cpu
from threadviz.backends.cpu.schedules import InterleavingCpu
from threadviz.backends.recording import Recording
from threadviz.backends.records import ArrayRecords
from threadviz.backends.runner import Probe, Runner
from threadviz.model.kernel import Space

_LONG_TURN = 1000  # accesses; not endless, since a warp may be spinning on another
_RANDOM_TURN = 3


@dataclass(frozen=True)
class ScheduleOutcome:
    title: str
    description: str
    values: dict[str, NDArray[Any]]
    """The global arrays that the kernel may store to, after the run."""
    complete: bool


def _outcome(title: str, description: str, runner: Runner) -> ScheduleOutcome:
    recording = Recording(runner, runner.run(shown_block=-1, probe=Probe({}, range(0))))
    views = [view for view in recording.views.values() if view.array.space == Space.GLOBAL and view.buffer.stored]
    values = {view.array.name: ArrayRecords(recording, view).values() for view in views}
    return ScheduleOutcome(title, description, values, recording.complete)


def other_schedules(recording: Recording, seed: int = 0) -> list[ScheduleOutcome]:
    """The same seed gives the same outcomes. The first call for a kernel compiles."""
    interleaved = recording.runner.rebuilt(InterleavingCpu(), "interleaved")
    schedules = [
        ("Warp by warp", "A warp's 32 threads go in step, and the next warp waits.", InterleavingCpu(_LONG_TURN)),
        ("Last warp first", "The same, from the last thread to the first.", InterleavingCpu(_LONG_TURN, True)),
        ("All in lock step", "Every thread makes one access, then every thread its next.", InterleavingCpu(1)),
        (
            f"At random (seed {seed})",
            "Warps take turns of random length.",
            InterleavingCpu(_RANDOM_TURN, seed=2 * (seed % 2**61) + 1),
        ),
    ]
    one_by_one = recording.runner if recording.backend == "cpu" else recording.runner.rebuilt(Cpu(), "plain")
    return [
        _outcome("One thread at a time", "Each thread runs until it ends or meets a barrier.", one_by_one),
        *(_outcome(title, text, replace(interleaved, device=device)) for title, text, device in schedules),
    ]
