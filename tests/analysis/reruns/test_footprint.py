"""What a thread, a warp or a block touches, from a log and from the run that takes its place."""

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.analysis.reruns.footprint import footprint
from threadviz.api.accesses import selected_threads
from threadviz.api.unwrapping import result_of


def rows(out, a):
    tile, i, t = cuda.shared.array(40, np.float32), cuda.grid(1), cuda.threadIdx.x
    tile[t] = a[i, 0] + a[i, 2]
    cuda.syncthreads()
    out[i + 1] = tile[39 - t]


@pytest.mark.parametrize("log_length", [100_000, 3])
def test_a_footprint_is_whole_however_short_the_log_is(backend, monkeypatch, log_length):
    a = np.zeros((3, 80), np.float32).T[::-1]
    result = result_of(tv.trace(rows, 2, 40, (np.zeros(80, np.float32), a), backend=backend))
    monkeypatch.setattr(tv.limits, "log_length", log_length)
    found = footprint(result, selected_threads(result.launch, warp=1, block=1))
    assert (found.who, found.block) == ("warp 1 of block 1", 1)
    touched = {name: (each.reads.tolist(), each.writes.tolist()) for name, each in found.by_name.items()}
    assert touched == {
        "out": ([], [*range(73, 80)]),
        "a": ([3 * row + column for row in range(72, 80) for column in (0, 2)], []),
        "tile": ([*range(8)], [*range(32, 40)]),
    }
    assert found.by_name["out"].missed_writes.tolist() == ([[80]] if log_length > 3 else [])
