from dataclasses import replace

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.course.solutions import solutions

ROUND_UP = tv.exercises["round-up"]


def rounded_down(n):
    return n // 8, 8


def test_a_wrong_answer_gets_its_smallest_failing_case():
    exercise = tv.Exercise(ROUND_UP.problem, asks="launch", sizes={"n": [100, 16, 17, 8]})
    result = exercise.check(rounded_down)
    assert (result.ok, bool(result), result.sizes) == (False, False, {"n": 17})
    assert result.trace["out"].unwritten.nonzero()[0].tolist() == [16]
    with pytest.raises(AssertionError, match=r"passes 2 smaller cases, and fails for n = 17(.|\n)*should be 2"):
        result.assert_ok()


def test_a_right_answer_is_true_and_shows_the_pictured_case():
    result = ROUND_UP.check(solutions["round-up"])
    assert result
    assert result.sizes == {"n": 20}
    assert repr(result) == "Right, in all 7 cases."


def test_an_example_with_a_fix_is_an_exercise_as_it_stands():
    example = tv.examples["missing-guard"]
    exercise = tv.Exercise(example)
    assert exercise.problem.variants == {}
    assert not exercise.check(example.kernel)
    assert exercise.check(example.variants["fixed"].kernel)


def test_default_sizes_stay_within_the_ranges():
    problem = replace(ROUND_UP.problem, ranges={"n": [16, 20, 24]})
    assert tv.Exercise(problem, asks="launch").check((1, 8)).sizes == {"n": 16}


def test_hints_come_one_at_a_time():
    exercise = tv.Exercise(ROUND_UP.problem, hints=["first", "second"])
    both = "Hint 1 of 2: first\nHint 2 of 2: second"
    assert [repr(exercise.hint()) for _ in range(3)] == ["Hint 1 of 2: first", both, both]
    assert "no hints" in repr(tv.Exercise(ROUND_UP.problem).hint())


def test_a_backend_that_does_not_work_is_not_blamed_on_the_answer(monkeypatch):
    monkeypatch.setattr("threadviz.backends.choice._gpu", lambda: (None, "no driver"))
    with pytest.raises(tv.BackendError):
        ROUND_UP.check(rounded_down, backend="cuda")


def test_nor_is_a_fault_of_the_exercise():
    exercise = tv.Exercise(replace(ROUND_UP.problem, expect=lambda n: {"out": 1 // 0}), asks="launch")
    with pytest.raises(tv.KernelError, match="expect"):
        exercise.check(rounded_down)


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        (rounded_down, {}, "from a Problem"),
        (replace(ROUND_UP.problem, expect=None), {}, "needs an `expect`"),
        (ROUND_UP.problem, {"asks": "grid"}, "asks must be"),
        (ROUND_UP.problem, {"asks": "index"}, "must call a function `index`"),
        (ROUND_UP.problem, {"sizes": {"m": [1]}}, "no size 'm'"),
        (ROUND_UP.problem, {"sizes": {"n": 8}}, "list of whole numbers"),
        (ROUND_UP.problem, {"sizes": {"n": [1.5]}}, "list of whole numbers"),
        (ROUND_UP.problem, {"sizes": {"n": [20]}}, "hard-coded"),
        (ROUND_UP.problem, {"sizes": [8]}, "must be a dict"),
        (ROUND_UP.problem, {"sizes": {"n": range(10**12)}}, "at most 1,000 cases"),
    ],
)
def test_a_badly_made_exercise_is_refused(problem, options, message):
    with pytest.raises(tv.ThreadvizError, match=message):
        tv.Exercise(problem, **options)


def test_each_case_has_its_outcome():
    result = tv.Exercise(ROUND_UP.problem, asks="launch", sizes={"n": [8, 9, 16]}).check(rounded_down)
    assert [(case.sizes["n"], case.ok) for case in result.cases] == [(8, True), (9, False), (16, True), (20, False)]
    assert "4 of the 20 elements" in result.cases[-1].reason
    assert (result.passed, result.sizes) == (2, {"n": 9})
    assert [case.ok for case in ROUND_UP.check(None).cases] == [False] * 7


def test_a_lost_input_fails_where_it_is_a_zero():
    def drops_the_first(out, a):
        total = cuda.shared.array(8, np.int64)
        t = cuda.threadIdx.x
        total[t] = a[cuda.grid(1)]
        cuda.syncthreads()
        if t == 0:
            out[cuda.blockIdx.x] = 0
            for k in range(1, 8):
                out[cuda.blockIdx.x] += total[k]

    def args(n):
        return np.zeros(n, np.int64), np.tile(np.arange(8), n)

    problem = tv.Problem(drops_the_first, lambda n: n, 8, args, sizes={"n": 2}, expect={"out": 28})
    assert tv.Exercise(problem).check(drops_the_first).trace.findings[0].kind == "lost-value"


def test_an_unset_output_starts_as_junk():
    def adds(out):
        out[cuda.grid(1)] += 0

    def idles(out):
        cuda.atomic.add(out, 0, 0)

    problem = tv.Problem(adds, 1, lambda n: n, lambda n: (np.zeros(n),), sizes={"n": 2}, expect={"out": 0})
    assert tv.Exercise(problem).check(adds).ok
    exercise = tv.Exercise(problem, unset=["out"])
    assert exercise.check(adds).trace.findings[0].kind == "uninitialized-read"
    assert "wrong-value" in [finding.kind for finding in exercise.check(idles).trace.findings]
