import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.api.problem import problem_of


def scale(out, factor):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = out[i] * factor


def problem(**keywords):
    return tv.Problem(
        scale,
        lambda n, block: -(-n // block.x),
        4,
        lambda n: (np.ones(n, np.float32), 0.1),
        sizes={"n": 10},
        **keywords,
    )


def test_functions_get_what_they_name():
    assert (problem().trace().grid, problem().trace(n=17, block=8).grid) == ((3, 1, 1), (3, 1, 1))
    assert problem().trace(grid=1)["out"].unwritten.sum() == 6


def test_floats_are_compared_within_the_tolerance():
    assert problem(expect=lambda n: {"out": np.full(n, 0.1)}).trace().ok
    assert not problem(expect={"out": 0.1}, tolerance=0).trace().ok
    assert not problem(expect={"out": 0.101}).trace().ok


@pytest.mark.parametrize(
    ("nbytes", "wanted"),
    [
        (40, []),
        (10, [("partial-copy", "warning", 8)]),
        (20, [("partial-copy", "note", 5)]),
        (44, [("copy-overrun", "error", 4)]),
    ],
)
def test_copies(nbytes, wanted):
    assert [(f.kind, f.severity, f.count) for f in problem(copied_bytes={"out": nbytes}).trace().findings] == wanted


def test_wrong_sizes():
    with pytest.raises(tv.KernelError, match="no size 'm'"):
        problem().trace(m=3)
    with pytest.raises(tv.KernelError, match=r"args failed for \{'n': -1\}"):
        problem().trace(grid=1, n=-1)
    with pytest.raises(tv.KernelError, match="takes 'rows'"):
        problem(expect=lambda rows: {}).trace()
    with pytest.raises(tv.LaunchError, match=r"block\.x"):
        problem().trace(block=0)


def test_a_trace_gives_back_its_inputs():
    again = problem_of(problem().trace(n=5)).trace()
    np.testing.assert_allclose(again["out"].values, [0.1] * 5)
