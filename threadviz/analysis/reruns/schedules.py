"""What a kernel computes under other legal orders of its threads. These always run on the CPU."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from threadviz.backends.orders import Interleaving
from threadviz.backends.recording import Recording

_LONG_TURN = 1000  # accesses; not endless, since a warp may be spinning on another
_RANDOM_TURN = 3


@dataclass(frozen=True)
class ScheduleOutcome:
    """One order of threads, in words, and what the kernel computed under it."""

    title: str
    description: str
    values: dict[str, NDArray[Any]]
    """The global arrays that the kernel may store to, after the run."""
    complete: bool


def other_schedules(recording: Recording, seed: int = 0) -> list[ScheduleOutcome]:
    """Run the launch under five orders. The same seed gives the same outcomes. The first call for a kernel compiles."""
    nonzero_seed = 2 * (seed % 2**61) + 1  # within 64 bits
    orders = {
        ("Warp by warp", "A warp's 32 threads go in step, and the next warp waits."): Interleaving(_LONG_TURN),
        ("Last warp first", "The same, from the last thread to the first."): Interleaving(_LONG_TURN, backwards=True),
        ("All in lock step", "Every thread makes one access, then every thread its next."): Interleaving(1),
        (f"At random (seed {seed})", "Warps take turns of random length."): Interleaving(
            _RANDOM_TURN, seed=nonzero_seed
        ),
    }
    captions = [("One thread at a time", "Each thread runs until it ends or meets a barrier."), *orders]
    finals = [recording.replay.one_thread_at_a_time(), *recording.replay.interleaved(orders.values())]
    return [
        ScheduleOutcome(title, description, final.values, final.complete)
        for (title, description), final in zip(captions, finals, strict=True)
    ]
