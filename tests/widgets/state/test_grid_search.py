import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.gallery.twins import c_twin
from threadviz.widgets.state.explorer_state import State


def fitted(problem, block, grid=1):
    state = State([problem], "cpu", grid, block)
    state.fit_grid()
    return state


@pytest.mark.parametrize("translate", [lambda problem: problem, c_twin], ids=["python", "c"])
@pytest.mark.parametrize(("block", "grid"), [((16, 1), (1, 17, 1)), (1, (7, 17, 1)), ((2, 3, 4), (4, 6, 1))])
def test_a_flat_array_is_covered_along_the_kernels_axes_and_not_the_launchs(translate, block, grid):
    state = fitted(translate(tv.examples["border-fill"].variants["fixed"]), block)
    assert (state.grid, state.fit_remark) == (grid, "")
    assert not state.trace["m"].unwritten.any()


def flat_volume(out, nx, ny, nz):
    x, y, z = cuda.grid(3)
    if x < nx and y < ny and z < nz:
        out[(z * ny + y) * nx + x] = 1


def strided(out):
    for i in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        out[i] = 1


def four_each(out):
    for k in range(4):
        if 4 * cuda.grid(1) + k < out.size:
            out[4 * cuda.grid(1) + k] = 1


def block_for_each(out):
    if cuda.threadIdx.x == 0 and cuda.blockIdx.x < out.size:
        out[cuda.blockIdx.x] = 1


def late_start(out):
    x, y = cuda.grid(2)
    if 40 <= x < 50 and 40 <= y < 50:
        out[(y - 40) * 10 + x - 40] = 1


@pytest.mark.parametrize(
    ("kernel", "args", "block", "grid"),
    [
        (flat_volume, (np.zeros(5 * 7 * 11), 5, 7, 11), 2, (3, 7, 11)),
        (strided, (np.zeros(100),), 8, (1, 1, 1)),
        (four_each, (np.zeros(100),), 4, (7, 1, 1)),
        (block_for_each, (np.zeros(100),), 64, (100, 1, 1)),
        (late_start, (np.zeros(100),), (2, 2), (25, 25, 1)),
    ],
)
def test_the_fewest_blocks_are_found_whatever_a_thread_stands_for(kernel, args, block, grid):
    state = fitted(tv.Problem(kernel, 1, block, args), block)
    assert (state.grid, state.fit_remark, state.trace.ok) == (grid, "", True)


def test_a_smaller_grid_is_not_taken_if_it_gives_wrong_values():
    def pairs(total, a):
        i, j = cuda.grid(2)
        if i < a.size and j < a.size:
            cuda.atomic.add(total, 0, a[i] * a[j])

    problem = tv.Problem(pairs, (5, 5), (4, 4), (np.zeros(1), np.ones(12)), expect={"total": np.array([144.0])})
    assert fitted(problem, (4, 4)).grid == (3, 3, 1)


@pytest.mark.parametrize(
    ("problem", "block", "remark"),
    [
        (tv.examples["forgotten-offset"], 8, "writes all of `out`: at most 8 of"),
        (tv.examples["comma-dim3"], (8, 1), "writes all of `out`: at most 1 of"),
        (tv.examples["array-of-structs"], 8, "reads all of `points`"),
    ],
)
def test_it_says_when_no_grid_covers_the_data_until_the_launch_changes(problem, block, remark):
    state = fitted(problem, block)
    assert remark in state.fit_remark
    state.set_launch("grid", 2)
    assert state.fit_remark == ""


def test_a_kernel_that_ignores_its_block_index_keeps_the_grid_that_shows_it():
    assert fitted(tv.examples["forgotten-offset"], 8, grid=3).grid == (3, 1, 1)


def test_a_search_that_is_stopped_leaves_the_grid():
    def args():
        state.worker.stop()
        return (np.zeros(100),)

    state = State([tv.Problem(four_each, 2, 4, (np.zeros(100),))], "cpu")
    state.choose(tv.Problem(four_each, 2, 4, args))
    state.fit_grid()
    assert (state.grid, state.fit_remark) == ((2, 1, 1), "The search for a grid was stopped.")


def test_a_block_that_cuda_refuses_keeps_its_error():
    state = fitted(tv.examples["index-2d"], (64, 64))
    assert (state.refused, state.fit_remark) == (True, "")
