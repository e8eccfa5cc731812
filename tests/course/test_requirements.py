import numpy as np
import pytest
from numba import cuda, int32

import threadviz as tv
from threadviz.course.solutions import solutions

TOTALS = tv.exercises["read-once"].problem


def declares(out, a):
    tile = cuda.shared.array(4, int32)
    tile[cuda.threadIdx.x] = a[cuda.grid(1)]
    cuda.syncthreads()
    total = 0
    for k in range(4):
        total += a[4 * cuda.blockIdx.x + k]
    tile[cuda.threadIdx.x] = total
    out[cuda.grid(1)] = tile[cuda.threadIdx.x]


def shares_a_zero(out, a):
    start = cuda.shared.array(1, int32)
    if cuda.threadIdx.x == 0:
        start[0] = 0
    cuda.syncthreads()
    total = start[0]
    for k in range(4):
        total += a[4 * cuda.blockIdx.x + k]
    out[cuda.grid(1)] = total


@pytest.mark.parametrize(
    ("answer", "objection"),
    [
        (TOTALS.kernel, "no shared memory is used"),
        (declares, "no thread reads from shared memory what another has stored"),
        (shares_a_zero, "without passing through shared memory"),
    ],
)
def test_shared_memory_must_carry_the_data(answer, objection):
    exercise = tv.Exercise(TOTALS, sizes={"blocks": [1]}, require=["shared"])
    result = exercise.check(answer)
    assert objection in repr(result)
    assert (result.ok, result.passed) == (False, 0)
    assert exercise.check(solutions["read-once"]).ok


def test_a_histogram_uses_shared_memory_though_no_input_flows_into_it():
    def count(bins, a):
        own = cuda.shared.array(2, int32)
        if cuda.threadIdx.x < 2:
            own[cuda.threadIdx.x] = 0
        cuda.syncthreads()
        cuda.atomic.add(own, a[cuda.grid(1)] % 2, 1)
        cuda.syncthreads()
        if cuda.threadIdx.x < 2:
            cuda.atomic.add(bins, cuda.threadIdx.x, own[cuda.threadIdx.x])

    problem = tv.Problem(
        count,
        lambda n: n // 4,
        4,
        lambda n: (np.zeros(2, np.int32), np.arange(n)),
        sizes={"n": 8},
        expect=lambda n: {"bins": n // 2},
    )
    tv.Exercise(problem, sizes={"n": [4]}, require="shared").check(count).assert_ok()


def along_rows(out, a):
    out[cuda.blockIdx.x, cuda.threadIdx.x] = a[cuda.blockIdx.x, cuda.threadIdx.x]


def down_columns(out, a):
    i = cuda.grid(1)
    out[i % len(a), i // len(a)] = a[i % len(a), i // len(a)]


def copying(rows):
    return tv.Problem(
        along_rows,
        lambda rows: rows,
        32,
        lambda rows: (np.zeros((rows, 32), np.int32), np.ones((rows, 32), np.int32)),
        sizes={"rows": rows},
        expect={"out": 1},
    )


def test_coalescing_is_judged_on_the_largest_case():
    exercise = tv.Exercise(copying(16), sizes={"rows": [1]}, require=["coalescing"])
    assert exercise.check(along_rows).ok
    assert "is not coalesced: on average, a request touches 16 sectors, where 4" in repr(exercise.check(down_columns))


def test_no_launch_is_too_small_to_fail():
    @cuda.jit
    def alone(out, a):
        out[cuda.blockIdx.y, cuda.blockIdx.x] = 1

    def launch(out, a):
        alone[(32, len(a)), 1](out, a)

    exercise = tv.Exercise(copying(8), sizes={"rows": [1]}, require=["coalescing"])
    assert "too small to judge" in repr(exercise.check(launch))
    with pytest.raises(tv.KernelError, match="Coalescing cannot be judged"):
        tv.Exercise(copying(2), sizes={"rows": [1]}, require=["coalescing"])


def test_a_cap_may_follow_the_sizes():
    exercise = tv.Exercise(TOTALS, sizes={"blocks": [1, 5]}, most_reads=lambda blocks, block: blocks + block.x - 3)
    assert "at most 4 reads of global memory for blocks = 3" in exercise.problem.story
    result = exercise.check(TOTALS.kernel)
    assert [(case.sizes["blocks"], case.ok) for case in result.cases] == [(1, False), (3, True), (5, True)]
    assert "the limit is 2" in result.cases[0].reason


def test_many_launches_do_not_get_round_a_cap():
    @cuda.jit
    def add_one_term(out, a, k):
        i = cuda.grid(1)
        out[i] = (out[i] if k else 0) + a[i - i % 4 + k]

    def launch(out, a, blocks):
        for k in range(4):
            add_one_term[blocks, 4](out, a, k)

    assert "the 4 launches make 28 reads" in repr(tv.Exercise(TOTALS, most_reads=2).check(launch))


def test_a_requirement_must_be_known():
    with pytest.raises(tv.KernelError, match="require holds any of 'shared'"):
        tv.Exercise(TOTALS, require=["tiles"])
