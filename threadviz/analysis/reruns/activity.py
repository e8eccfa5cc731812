"""What each thread of a launch did, from a second run."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.result import Result
from threadviz.backends.jobs import uploaded
from threadviz.backends.plan import Buffer
from threadviz.backends.runner import Probe
from threadviz.instrument import layout
from threadviz.model.kernel import Space
from threadviz.model.marks import Deed, Mark, has


@dataclass(frozen=True)
class Activity:
    """Arrays by thread ID. Reads and writes are those of global memory, within bounds; an atomic is a write."""

    reads: NDArray[np.uint32]
    writes: NDArray[np.uint32]
    deeds: NDArray[np.uint8]
    """`Deed` bits."""

    @property
    def idle(self) -> NDArray[np.bool_]:
        """The threads that touched neither global nor shared memory, and did nothing wrong."""
        return np.asarray((self.reads | self.writes | self.deeds) == 0)


@dataclass(frozen=True)
class ThreadStats:
    """Reads and writes of global memory, by thread ID. An atomic is a write."""

    reads: NDArray[np.int64]
    writes: NDArray[np.int64]


def thread_activity(result: Result) -> Activity:
    runner, threads = result.recording.runner, result.launch.threads
    device, nbytes = runner.device, threads * layout.ACTIVITY_BYTES
    device.require_room(nbytes + runner.plan.nbytes)
    raced: dict[Buffer, NDArray[np.uint8]] = {}
    for array in result.arrays.values():
        view = array.records.view
        if array.space == Space.GLOBAL and array.count(Mark.RACE_ERROR | Mark.RACE_WARNING):
            deeds = raced.setdefault(view.buffer, np.zeros(view.buffer.units, np.uint8))
            strides = [stride // view.itemsize for stride in view.strides]
            in_shape = np.ndarray(view.shape, np.uint8, deeds, view.offset // view.itemsize, strides)
            in_shape[has(array.marks, Mark.RACE_WARNING)] = Deed.RACE_WARNED
            in_shape[has(array.marks, Mark.RACE_ERROR)] = Deed.RACED
    on_device = {buffer: uploaded(device, deeds) for buffer, deeds in raced.items()}
    activity = device.allocate(nbytes)
    runner.run(probe=Probe({}, range(0), activity=activity, raced=on_device))
    data = device.download(activity, 0, nbytes).reshape(threads, layout.ACTIVITY_BYTES)
    counts = data.view(np.uint32)
    return Activity(counts[:, layout.THREAD_READS // 4], counts[:, layout.THREAD_WRITES // 4], data[:, layout.DEEDS])
