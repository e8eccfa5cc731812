"""A view goes on running the inputs that it was given, whatever the user does to them afterwards."""

import numpy as np
import pytest
from numba import cuda
from widget_tree import find, text

import threadviz as tv

TABLE = np.zeros(4, np.int32)


def scatter(places, out):
    i = cuda.grid(1)
    if i < places.size:
        out[places[i]] = TABLE[i]


class Inputs:
    def __init__(self):
        self.places, self.expected, self.table = (np.arange(4, dtype=np.int32) for _ in range(3))
        self.args = self.places, np.zeros(4, np.int32)
        self.options = {"expect": {"out": self.expected}, "constants": {"TABLE": self.table}}
        self.problem = tv.Problem(scatter, 1, 4, self.args, **self.options)

    def spoil(self):
        self.places[:], self.expected[:], self.table[:] = 0, 7, 9


@pytest.fixture
def given():
    return Inputs()


@pytest.mark.parametrize("how", ["kernel", "problem", "variant", "set later", "trace"])
def test_a_slider_runs_the_inputs_that_were_given(explore, given, how):
    if how == "kernel":
        explorer = explore(scatter, 1, 4, given.args, **given.options)
    elif how == "problem":
        explorer = explore(given.problem)
    elif how == "variant":
        explorer = explore(tv.Problem(scatter, 1, 1, given.args, variants={"fixed": given.problem}))
        given.spoil()
        explorer.problem = given.problem
    elif how == "set later":
        explorer = explore()
        explorer.problem = given.problem
    else:
        trace = given.problem.trace()
        given.spoil()
        explorer = explore(trace)
    given.spoil()
    find(explorer, "tv-grid-x").value = 2
    assert (explorer.trace.grid.x, explorer.trace.ok) == (2, True)
    assert not given.problem.trace().ok


def test_the_users_own_problem_is_known(explore, given):
    explorer = explore([tv.examples["index-1d"], given.problem])
    explorer.problem = given.problem
    assert explorer.problem is given.problem
    assert len(explorer._state.problems) == 2


def test_a_view_alone_runs_the_inputs_that_were_given(explore, given):
    from threadviz.widgets import EditView

    view = EditView(given.problem)
    given.spoil()
    view.text += "\n# the same kernel"
    assert view.trace.ok
    view.close()


def test_a_case_of_a_sweep_opens_with_the_inputs_that_were_swept(explore, given):
    from threadviz.api.sweep import run_sweep
    from threadviz.widgets.sweep_explorer import SweepMap

    view = SweepMap(run_sweep(given.problem, "cpu", {"grid": [1, 2]}))
    given.spoil()
    view._clicked(0, 0)
    assert "No faults" in text(find(view, "tv-verdict"), "tv-headline")
    view.close()


def test_arguments_that_overlap_still_do(explore):
    def shift(source, target):
        target[cuda.grid(1)] = source[cuda.grid(1)]

    data = np.arange(5)
    explorer = explore(shift, 1, 1, (data[:-1], data[1:]))
    explorer.block = 4
    assert "race" in [finding.kind for finding in explorer.trace.findings]
