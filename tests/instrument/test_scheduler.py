import numpy as np
import pytest
from numba import cuda

import threadviz as tv

FULL = 0xFFFFFFFF


def kinds(t):
    return [(f.kind, f.severity) for f in t.findings if f.kind not in ("unwritten", "unused-array")]


def waiting(out, case):  # noqa: C901 - one kernel for all the cases is compiled once
    t = cuda.threadIdx.x
    tile = cuda.shared.array(64, np.int32)
    if case == 0:  # different barriers
        if t < 5:
            cuda.syncthreads()
        else:
            cuda.syncthreads()
    elif case == 1:  # some threads have left
        if t >= 40:
            return
        cuda.syncthreads()
    elif case == 2:  # the mask names lanes that wait at a barrier
        if t < 16:
            cuda.syncwarp()
        cuda.syncthreads()
    elif case == 3:  # a partial mask may or may not order
        tile[t] = t
        cuda.syncwarp(0xFFFF << (t & 16))
        t = tile[t ^ 1] ^ 1
    elif case == 4:  # a full mask orders a warp
        tile[t] = t
        cuda.syncwarp()
        t = tile[t ^ 1] ^ 1
    elif case == 5:  # but not two warps
        tile[t] = t
        cuda.syncwarp()
        t += 0 * tile[t ^ 32]
    elif case == 6:
        tile[1_000_000] = t
    elif case == 7:
        while True:
            cuda.syncthreads()
    never = False
    if never:  # Numba prunes this, which a generator must survive
        never = out[0] > 0
    if case < 0:
        cuda.syncthreads()
    out[t] = 1 + never


@pytest.mark.parametrize(
    ("case", "wanted", "finished"),
    [
        (0, [("barrier-divergence", "error")], 64),
        (1, [("barrier-skipped", "note")], 40),
        (2, [("barrier-divergence", "error")], 64),
        (3, [("race", "warning")], 64),
        (4, [], 64),
        (5, [("race", "error")], 64),
        (6, [("out-of-bounds", "error")], 64),
        (7, [("runaway-loop", "error")], 0),
    ],
)
def test_barriers(case, wanted, finished, backend, monkeypatch):
    monkeypatch.setattr(tv.limits, "barrier_waits", 2000)
    t = tv.trace(waiting, 1, 64, (np.zeros(64, np.int32), case), backend=backend)
    assert kinds(t) == wanted
    assert t["out"].values.sum() == finished


def test_divergence_names_both_lines(backend):
    finding = tv.trace(waiting, 3, 64, (np.zeros(64, np.int32), 0), backend=backend).findings[0]
    line = waiting.__code__.co_firstlineno + 5
    assert (finding.line, finding.count) == (line, 3)
    assert f"thread 0 of block 0 on line {line}, and thread 5 of block 0 on line {line + 2}" in finding.message


def locking(lock, total, case):
    if case == 2:  # threads take turns, last first
        while cuda.atomic.add(lock, 0, 0) != cuda.blockDim.x - 1 - cuda.threadIdx.x:
            pass
        cuda.atomic.add(total, 0, 1)
        cuda.atomic.add(lock, 0, 1)
        return
    while cuda.atomic.cas(lock, 0, 0, 1) != 0:
        pass
    cuda.threadfence()
    total[0] += 1
    cuda.threadfence()
    if case == 0:
        cuda.atomic.exch(lock, 0, 0)


def run_lock(case, grid, backend):
    return tv.trace(locking, grid, 40, (np.zeros(1, np.int32), np.zeros(1, np.int32), case), backend=backend)


def test_a_lock_is_a_warning_that_says_so(backend):
    t = run_lock(0, 3, backend)
    assert t["total"].values[0] == 120
    assert kinds(t) == [("race", "warning")]
    assert "cannot tell" in t.findings[0].message


def test_a_lock_that_is_never_freed_ends_and_the_backend_lives(backend, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(tv.limits, "loop_steps", 1000 if backend == "python" else 100_000)
        t = run_lock(1, 3, backend)
    assert (t.complete, t.findings[0].kind) == (False, "runaway-loop")
    assert t.findings[0].line == locking.__code__.co_firstlineno + 7
    assert run_lock(0, 1, backend)["total"].values[0] == 40


def test_a_thread_may_spin_on_a_later_one(backend):
    t = run_lock(2, 1, backend)
    assert t.ok
    assert t["total"].values[0] == 40


def exchanging(out):
    t = cuda.threadIdx.x
    out[0, t] = cuda.shfl_sync(FULL, t, 3)
    out[1, t] = cuda.shfl_up_sync(FULL, t, 2)
    out[2, t] = cuda.shfl_down_sync(FULL, t + 0.5, 2)
    out[3, t] = cuda.shfl_xor_sync(FULL, t, 5)
    out[4, t] = cuda.ballot_sync(FULL, t % 3 == 0) & FULL
    out[5, t] = cuda.all_sync(FULL, t < 40) + 2 * cuda.any_sync(FULL, t == 40) + 4 * cuda.eq_sync(FULL, t > 50)
    out[6, t] = cuda.syncthreads_count(t < 37) + 100 * cuda.syncthreads_and(t < 63) + 1000 * cuda.syncthreads_or(t == 9)
    out[7, t] = cuda.activemask() if t % 2 else 0


def test_values_exchanged_between_threads(backend):
    t = np.arange(64)
    lane, ballots = t % 32, [sum(1 << n for n in range(32) if (n + first) % 3 == 0) for first in (0, 32)]
    wanted = [
        t - lane + 3,
        np.where(lane >= 2, t - 2, t),
        np.where(lane < 30, t + 2, t) + 0.5,
        t ^ 5,
        np.repeat(ballots, 32),
        np.repeat([5, 2], 32),
        np.full(64, 1037),
        t % 2 * 0xAAAAAAAA,
    ]
    traced = tv.trace(exchanging, 1, 64, (np.zeros((8, 64)),), backend=backend)
    traced.assert_ok()
    np.testing.assert_array_equal(traced["out"].values, wanted)
