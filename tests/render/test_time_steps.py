import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.api.unwrapping import result_of
from threadviz.model.kernel import Space
from threadviz.render.time_steps import TimeSteps, Trust

TREE = tv.examples["tree-reduction"]


def time_steps_of(traced, by, block):
    result = result_of(traced)
    arrays = {
        name: traced.shared(name, block)._array if array.space == Space.SHARED else array
        for name, array in result.arrays.items()
    }
    return TimeSteps(result, arrays, by, block)


def state_of(time_steps, name, step, elements):
    """Each element's value and trust after a step, or None where it is untouched."""
    visits = time_steps.visits[name]
    rows, _ = visits.latest(np.array(elements), step)
    return [None if row < 0 else (visits.value[row].item(), Trust(visits.trust[row])) for row in rows]


def test_a_reduction_folds_in_half_at_each_barrier(backend):
    time_steps = time_steps_of(TREE.variants["fixed"].trace(backend=backend), "phase", 1)
    assert [time_steps.step(n).threads for n in range(len(time_steps))] == [16, 8, 4, 2, 1, 1]
    folded = np.arange(16, 32)
    for step, half in enumerate((8, 4, 2, 1), 1):
        folded[:half] += folded[half : 2 * half]
        assert state_of(time_steps, "partial", step, range(16)) == [(value, Trust.SURE) for value in folded]
    assert state_of(time_steps, "sums", 4, [1]) == [None]
    assert state_of(time_steps, "sums", 5, [0, 1]) == [None, (376, Trust.SURE)]


def test_a_race_opens_its_own_phase_and_casts_doubt_on_what_follows(backend):
    time_steps = time_steps_of(TREE.trace(backend=backend), "trip", 0)
    last = len(time_steps) - 1
    assert state_of(time_steps, "partial", 0, [4]) == [(4, Trust.SURE)]
    assert state_of(time_steps, "partial", 1, [4])[0][1] == Trust.OPEN
    assert state_of(time_steps, "partial", last, [12]) == [(12, Trust.SURE)]
    assert state_of(time_steps, "sums", last, [0])[0][1] == Trust.DOUBTFUL
    assert [time_steps.step(n).looping for n in range(last + 1)] == [False, True, True, True, True, False]


def test_a_grid_stride_loop_sweeps_one_grid_a_trip(backend):
    time_steps = time_steps_of(tv.examples["grid-stride"].trace(backend=backend), "trip", None)
    assert [time_steps.step(n).trip for n in range(len(time_steps))] == [1, 2, 3, 4, 5]
    rows, now = time_steps.visits["out"].latest(np.arange(72), 2)
    assert np.flatnonzero(now).tolist() == list(range(32, 48))
    assert np.flatnonzero(rows >= 0).tolist() == list(range(48))


def test_an_atomics_operand_is_never_taken_for_its_result(backend):
    traced = tv.examples["histogram"].variants["fixed"].trace(backend=backend)
    assert state_of(time_steps_of(traced, "block", 0), "counts", 0, [0])[0][1] == Trust.UNKNOWN
    together = state_of(time_steps_of(traced, "phase", None), "counts", 0, range(8))
    assert together == [(value, Trust.SURE) for value in traced["counts"].values]


def test_accesses_outside_an_array_are_counted_apart():
    step = time_steps_of(tv.examples["border-fill"].trace(), "phase", None).step(0)
    assert (step.outside, step.writes) == ({"m": 251}, {"m": 261})


def test_a_cut_log_gives_no_values(monkeypatch):
    traced = tv.examples["grid-stride"].trace()
    monkeypatch.setattr(tv.limits, "log_length", 20)
    time_steps = time_steps_of(traced, "trip", 0)
    assert not time_steps.whole
    assert time_steps.visits["source"].trusts(len(time_steps)) == [Trust.UNKNOWN]


@pytest.mark.parametrize("by", ["phase", "trip", "block"])
def test_a_block_that_touches_nothing_has_no_steps(by):
    assert len(time_steps_of(tv.examples["grid-stride"].trace(n=8), by, 1)) == 0


def test_shared_memory_that_nothing_wrote_has_no_value(backend):
    def copy_out(out):
        tile = cuda.shared.array(2, np.int32)
        tile[0] = 5
        out[0] = tile[1]

    time_steps = time_steps_of(tv.trace(copy_out, 1, 1, (np.zeros(1, np.int32),), backend=backend), "phase", 0)
    assert state_of(time_steps, "tile", 0, [1])[0][1] == Trust.OPEN
    assert state_of(time_steps, "out", 0, [0])[0][1] == Trust.DOUBTFUL
