"""What each thread of a launch did, from a second run."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.result import Result
from threadviz.backends.replay import Activity
from threadviz.model.marks import Mark


@dataclass(frozen=True)
class ThreadStats:
    """Reads and writes of global memory, by thread ID. An atomic is a write."""

    reads: NDArray[np.int64]
    writes: NDArray[np.int64]


def thread_activity(result: Result) -> Activity:
    """Each thread's counts and deeds. Which of its writes were part of a race is known from the first run."""
    raced = (array for array in result.global_arrays if array.count(Mark.RACE_ERROR | Mark.RACE_WARNING))
    return result.recording.replay.activity({array.view: array.marks for array in raced})


def thread_stats(result: Result) -> ThreadStats:
    """Each thread's counts, in a type in which a user's arithmetic does not wrap round."""
    activity = thread_activity(result)
    return ThreadStats(activity.reads.astype(np.int64), activity.writes.astype(np.int64))
