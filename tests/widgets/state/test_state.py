from dataclasses import replace

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.widgets.state.explorer_state import State


def state_of(slug):
    return State([tv.examples[slug]])


def test_the_grid_follows_sizes_and_block_until_it_is_set():
    state = state_of("index-1d")
    state.set_sizes({"n": 100})
    assert state.grid == (13, 1, 1)
    state.set_launch("block", 50)
    assert state.grid == (2, 1, 1)
    state.set_launch("grid", 1)
    state.set_sizes({"n": 200})
    assert (state.trace.grid, state.trace.block) == ((1, 1, 1), (50, 1, 1))
    state.set_launch("grid", None)
    assert state.grid == (4, 1, 1)
    state.reset()
    assert (state.sizes, state.grid, state.block, state.changed) == ({"n": 20}, (3, 1, 1), (8, 1, 1), False)


@pytest.mark.parametrize(
    ("part", "value", "cause"),
    [
        ("block", (33, 33), "1024 threads"),
        ("block", 0, "block.x must be at least 1"),
        ("block", "wide", "whole number"),
        ("grid", -1, "grid.x must be at least 1"),
        ("grid", 2.5, "whole number"),
        ("grid", (1, 1, 1, 1), "1 to 3"),
        ("grid", (2**31 - 1, 65535), "limit"),
    ],
)
def test_an_impossible_launch_is_reported_and_the_next_recovers(part, value, cause):
    state = state_of("index-1d")
    state.set_launch(part, value)
    assert state.trace is None
    assert cause in state.error
    assert state.drawn is not None
    state.set_launch(part, 4)
    assert (state.error, getattr(state.trace, part)) == (None, (4, 1, 1))


def test_a_failure_in_the_problems_own_function_is_reported():
    state = State([replace(tv.examples["index-1d"], args=lambda n: (np.zeros(100 // (n - 1), np.int32),))])
    state.set_sizes({"n": 1})
    assert state.trace is None
    assert "by zero" in state.error


def test_one_size_drives_the_constant_the_block_and_the_shared_array():
    state = state_of("tree-reduction")
    state.set_launch("block", 4)
    state.set_sizes({"tile": 8})
    assert (state.block, state.trace["partial"].values.shape) == ((8, 1, 1), (8,))


def test_a_shared_array_is_shown_by_block():
    state = State([tv.examples["tree-reduction"].variants["fixed"]])
    state.set_array("partial")
    state.set_shared_block(2)
    assert state.cells().describe(0, 0)[0] == f"partial[0] = {sum(range(32, 48))}"
    state.set_sizes({"n": 16})
    assert state.shared_block == 0


def test_a_variant_keeps_the_sizes_and_brings_its_own_launch():
    state = state_of("comma-dim3")
    state.set_sizes({"n": 12})
    state.set_launch("block", 3)
    state.choose_variant("fixed")
    assert (state.block, state.trace.ok) == ((1, 12, 1), True)


def along_rows(m):
    i, j = cuda.grid(2)
    if i < m.shape[0] and j < m.shape[1]:
        m[i, j] = 1


def along_columns(m):
    j, i = cuda.grid(2)
    if i < m.shape[0] and j < m.shape[1]:
        m[i, j] = 1


@pytest.mark.parametrize(("kernel", "grid"), [(along_rows, (3, 8, 1)), (along_columns, (8, 3, 1))])
def test_fitting_finds_which_way_the_kernel_runs(kernel, grid):
    state = State([tv.Problem(kernel, 1, (4, 4), (np.zeros((10, 30)),))])
    state.fit_grid()
    assert (state.grid, state.trace.ok) == (grid, True)


def test_fitting_covers_the_input_of_a_reduction():
    state = State([tv.examples["tree-reduction"].variants["fixed"]])
    state.set_launch("grid", 1)
    state.fit_grid()
    assert state.grid == (4, 1, 1)


def test_listeners_hear_of_a_run_before_and_after():
    state, heard = state_of("index-1d"), []
    state.subscribe(lambda event: event == "slow" or heard.append((event, state.trace is not None)))
    state.set_launch("grid", 2)
    state.set_color("global ID")
    assert heard == [
        ("running", False),
        ("picture", False),
        *((event, True) for event in ("ran", "explain", "view", "explain")),
    ]
