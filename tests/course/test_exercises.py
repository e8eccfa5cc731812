import pytest

import threadviz as tv
from threadviz.api.problem_spec import launch_for
from threadviz.course.builtin import indices, launches
from threadviz.course.solutions import solutions

# What each faulty kernel is there to teach.
FAULTS = {
    "one-too-many": "out-of-bounds",
    "left-neighbour": "negative-index",
    "flat-guard": "race",
    "too-few-threads": "unwritten",
    "wrong-stride": "race",
    "stride-2d": "wrong-value",
    "row-sums": "race",
    "best-score": "race",
    "reverse-blocks": "race",
    "block-totals": "uninitialized-read",
    "two-barriers": "barrier-divergence",
}
CAPPED = {"write-once": "writes of global memory, and the limit is 1", "read-once": "makes 4 reads"}


def starter(name):
    problem = tv.exercises[name].problem
    if name in launches.exercises:
        return lambda **sizes: launch_for(problem, sizes=sizes)
    return indices.index if name in indices.exercises else problem.kernel


def test_there_are_at_least_twenty_and_each_has_a_solution():
    assert len(tv.exercises) >= 20
    assert list(solutions) == list(tv.exercises) == [*launches.exercises, *indices.exercises, *FAULTS, *CAPPED]


@pytest.mark.parametrize("name", tv.exercises)
def test_the_solution_passes(name, backend):
    tv.exercises[name].check(solutions[name], backend=backend).assert_ok()


@pytest.mark.parametrize("name", tv.exercises)
def test_the_starter_fails_for_its_own_reason(name, backend):
    result = tv.exercises[name].check(starter(name), backend=backend)
    assert not result.ok
    if name in FAULTS:
        assert FAULTS[name] in [finding.kind for finding in result.trace.findings if finding.severity != "note"]
    elif name in CAPPED:
        assert result.trace.ok
        assert CAPPED[name] in repr(result)
    elif name == "largest-square":
        assert "at most 1024 threads" in repr(result)
    elif name == "two-each":
        assert "blocks to spare" in repr(result)
    else:
        assert "wrong-value" in [finding.kind for finding in result.trace.findings]


@pytest.mark.parametrize("name", launches.exercises)
def test_the_launch_for_the_pictured_case_is_not_enough(name):
    exercise = tv.exercises[name]
    launch = solutions[name](**exercise.problem.sizes)
    assert exercise.problem.trace(*launch).ok
    assert not exercise.check(launch).ok


@pytest.mark.parametrize("cap", [-1, 1.5, "1"])
def test_a_cap_is_a_whole_number(cap):
    with pytest.raises(tv.KernelError, match="most_reads"):
        tv.Exercise(tv.examples["coalesced-copy"], most_reads=cap)


def test_only_outputs_that_start_with_data_or_zeros_are_set():
    kept = [name for name, exercise in tv.exercises.items() if not exercise.problem.unset]
    assert kept == ["wrong-stride", "stride-2d", "row-sums", "best-score"]
