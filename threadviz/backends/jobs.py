"""Runs a jitable function of instrument/reductions.py or instrument/search.py on a backend."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.device import Device, Memory, Reduction
from threadviz.instrument import layout


def uploaded(device: Device, data: NDArray[Any]) -> Memory:
    """A copy of `data`, in C order, in new memory on the backend."""
    memory = device.allocate(data.nbytes, zeroed=False)
    device.upload(memory, np.ascontiguousarray(data).ravel())
    return memory


def run_job(device: Device, reduction: Reduction, size: int, fields: Mapping[int, int]) -> Memory:
    """Start `reduction` on `size` items. Keep the job, and all it points to, until a download has waited for it."""
    words = np.zeros(max(fields) // layout.WORD + 1, np.int64)
    words[np.fromiter(fields, np.int64) // layout.WORD] = list(fields.values())
    job = uploaded(device, words)
    device.reduce(reduction, job, size)
    return job
