import numpy as np
import pytest
from numba import cuda

import threadviz as tv


def reverse(out, source):
    tile = cuda.shared.array(4, np.float32)
    t = cuda.threadIdx.x + 2 * cuda.threadIdx.y
    tile[t] = source[cuda.blockIdx.x, t]
    cuda.syncthreads()
    out[cuda.blockIdx.x, t + 1] = tile[3 - t]


@pytest.fixture
def t(backend):
    source = np.arange(8, dtype=np.float32).reshape(2, 4)
    traced = tv.trace(reverse, 2, (2, 2), (np.zeros((2, 4), np.float32), source), backend=backend)
    source[:] = -1  # the second run must not see this
    return traced


def test_one_thread(t):
    first = reverse.__code__.co_firstlineno
    assert [(a.array, a.index, a.op, a.value, a.line - first, a.phase) for a in t.accesses(thread=5)] == [
        ("source", (1, 1), "read", 5.0, 3, 0),
        ("tile", (1,), "write", 5.0, 3, 0),
        ("tile", (2,), "read", 6.0, 5, 1),
        ("out", (1, 2), "write", 6.0, 5, 1),
    ]
    assert t.accesses(thread=5) == t.accesses(thread=(1, 0), block=(1,)) == t.accesses(thread=1, block=1)
    assert {a.block for a in t.accesses(thread=(0, 1))} == {(0, 0, 0), (1, 0, 0)}


def test_one_element(t):
    assert [(a.thread, a.op) for a in t.accesses("tile", 0, block=1)] == [((0, 0, 0), "write"), ((1, 1, 0), "read")]
    assert t.accesses("out", 6) == t.accesses("out", (1, 2)) != []
    assert (len(t.accesses()), t.accesses().truncated) == (32, False)


def test_an_overrun_is_not_an_access_to_the_element_at_its_offset(t):
    assert t.accesses("out", (1, 0)) == []
    assert [(a.index, a.in_bounds) for a in t.accesses("out", (0, 4))] == [((0, 4), False)]


@pytest.mark.parametrize(
    "filters", [{"array": "nope"}, {"index": 0}, {"thread": 8}, {"block": (0, 1)}, {"array": "out", "index": (1,)}]
)
def test_wrong_filters(t, filters):
    with pytest.raises(tv.KernelError):
        t.accesses(**filters)
