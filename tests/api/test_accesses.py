import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.analysis.reruns.touches import touches
from threadviz.api.unwrapping import result_of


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


def past_the_last_row(out):
    out[-1, 9] = 1


def far_before(out):
    out[-6] = 1


def past_the_slice(out):
    out[:2][3] = 1


@pytest.mark.parametrize(
    ("kernel", "shape", "asked", "written", "landed"),
    [(past_the_last_row, (3, 4), (2, 9), (-1, 9), [2, 9]), (far_before, 4, (-6,), (-6,), [-2])],
)
def test_the_list_and_the_columns_find_the_same_stray_access(kernel, shape, asked, written, landed, backend):
    t = tv.trace(kernel, 1, 1, (np.zeros(shape),), backend=backend)
    assert [(a.index, a.in_bounds) for a in t.accesses("out", asked)] == [(written, False)]
    assert touches(result_of(t).recording, range(1), ("out", asked)).by_name["out"].index.tolist() == [landed]


def test_an_access_past_a_slice_is_listed_and_touches_no_element(backend):
    t = tv.trace(past_the_slice, 1, 1, (np.zeros(4),), backend=backend)
    assert [(a.index, a.in_bounds) for a in t.accesses("out", 3)] == [((3,), False)]
    assert touches(result_of(t).recording, range(1), ("out", (3,))).by_name["out"].thread.tolist() == []


def test_an_index_beyond_every_address_has_no_accesses(t):
    assert t.accesses("out", (10**30, 0)) == []
