from dataclasses import replace

import numpy as np
import pytest
from numba import cuda, int32

import threadviz as tv
from threadviz.course.solutions import solutions

TRIPLE = tv.exercises["one-too-many"].problem


@pytest.mark.parametrize("asks", ["kernel", "launch"])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"expect": lambda n: {"result": 0}}, "expect names 'result', and the kernel's arrays are: out, a"),
        ({"expect": {"out": 0, "Out": 0}}, "expect names 'Out'"),
        ({"expect": {"n": 0}}, "expect names 'n'"),
        ({"expect": {"i": 0}}, "expect names 'i'"),
        ({"expect": lambda n: {"out" if n < 20 else "big": 0}}, r"for \{'n': 23\}: expect names 'big'"),
        ({"expect": {}}, "needs an `expect`"),
        ({"expect": lambda n: {"out": 0} if n > 4 else {}}, r"for \{'n': 4\}: expect must give a dict"),
        ({"expect": np.arange(3)}, "expect must give a dict"),
        ({"expect": {"out": np.arange(10)}}, r"has the shape \(10,\), and `out` has \(4,\)"),
        ({"allow": [("race", "result")]}, "allow names 'result'"),
        ({"allow": "races"}, "allow holds kinds"),
        ({"widths": {"result": 2}}, "widths names 'result'"),
        ({"copied_bytes": {"result": 4}}, "copied_bytes names 'result'"),
        ({"tolerance": -1}, "tolerance must be"),
    ],
)
def test_options_that_fit_no_array_are_refused_when_the_exercise_is_made(changes, message, asks):
    with pytest.raises(tv.KernelError, match=message):
        tv.Exercise(replace(TRIPLE, **changes), asks=asks)


def test_a_starter_that_does_not_compile_still_has_its_arrays():
    def unfinished(out, a, n):
        tile = cuda.shared.array(4, int32)
        out[cuda.your_index_here] = tile[0]

    problem = replace(TRIPLE, kernel=unfinished, allow=("race", "tile"), widths={"tile": 2})
    assert tv.Exercise(problem).check(solutions["one-too-many"]).ok
    with pytest.raises(tv.KernelError, match="expect names 'tile'"):
        tv.Exercise(replace(problem, expect={"tile": 0}))


def test_an_array_in_a_tuple_is_compared_under_the_answers_name_for_it():
    def starter(pair):
        pass

    def ones(both):
        both[0][cuda.grid(1)] = 1

    problem = tv.Problem(starter, 1, lambda n: n, lambda n: ((np.zeros(n, int),),), sizes={"n": 4})
    assert tv.Exercise(replace(problem, expect={"pair[0]": 1})).check(ones).ok
    wrong = tv.Exercise(replace(problem, expect={"pair[0]": 2})).check(ones)
    assert (wrong.trace.findings[0].kind, wrong.trace.findings[0].array) == ("wrong-value", "both[0]")


def test_an_answer_without_the_expected_device_variable_fails():
    pytest.importorskip("clang")
    starter = tv.cuda_c("__device__ int total; __global__ void count(int *out) {}")["count"]
    problem = tv.Problem(starter, 1, 1, lambda n: (np.zeros(n, np.int32),), sizes={"n": 4}, expect={"total": 1})
    result = tv.Exercise(problem).check("__global__ void count(int *out) { out[0] = 1; }")
    assert not result.ok
    assert "expect names 'total'" in repr(result)
