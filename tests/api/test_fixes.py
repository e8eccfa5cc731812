import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.analysis.causes.launch.refusals import invalid_launch
from threadviz.api import fixes


def paint(a):
    x, y = cuda.grid(2)
    if x < a.shape[1] and y < a.shape[0]:
        a[y, x] = 1


def bump(a, period):
    a[cuda.grid(1) % period] += 1


@pytest.mark.parametrize(
    ("grid", "block", "best", "said"),
    [
        ((2, 1), (8, 8), ((3, 1, 1), (8, 8, 1)), "Round the grid up"),
        ((1, 3), (8, 8), ((3, 1, 1), (8, 8, 1)), "Swap x and y"),
        (2, 16, ((2, 1, 1), (16, 16, 1)), "Launch in 2D"),
    ],
)
def test_each_fix_is_clean_and_the_best_comes_first(grid, block, best, said, backend):
    args = (np.zeros((6, 20)),)
    found = tv.trace(paint, grid, block, args, backend=backend).fixes()
    assert (found[0].grid, found[0].block) == best
    assert found[0].description.startswith(said)
    for fix in found:
        again = tv.trace(paint, fix.grid, fix.block, args, backend=backend)
        assert again.ok
        assert again["a"].values.all()


def test_a_clean_trace_needs_none():
    assert tv.trace(paint, (3, 1), (8, 8), (np.zeros((6, 20)),)).fixes() == []


@pytest.mark.parametrize("size", [1, 4])
def test_fewer_threads_are_no_fix_for_a_race(size):
    assert tv.trace(bump, 1, size, (np.zeros(size), size)).ok
    assert tv.trace(bump, 4, 32, (np.zeros(size), size)).fixes() == []


@pytest.mark.parametrize("name", ["count-blocks", "histogram", "tree-reduction", "swapped-xy"])
def test_faults_of_the_kernel_have_no_launch_that_mends_them(name):
    assert tv.examples[name].trace().fixes() == []


def test_an_exact_launch_gives_the_right_values():
    problem = tv.examples["border-fill"]
    fix = problem.trace().fixes()[0]
    assert (problem.trace(fix.grid, fix.block)["m"].values == problem.variants["fixed"].trace()["m"].values).all()


def test_a_launch_must_also_give_what_is_expected():
    assert tv.trace(paint, (2, 1), (8, 8), (np.zeros((6, 20)),), expect={"a": 2}).fixes() == []


def test_runs_are_bounded(monkeypatch):
    traced, runs, run = tv.examples["swapped-xy"].trace(), [], fixes.run_problem
    monkeypatch.setattr(fixes, "run_problem", lambda *args: runs.append(args) or run(*args))
    monkeypatch.setattr(fixes, "_WORK", 1)
    traced.fixes()
    assert 0 < len(runs) <= 3


@pytest.mark.parametrize(
    ("grid", "block", "n", "hint", "fix"),
    [
        (8, 1038, 8300, "swap the two", (1038, 8)),
        (1, 2000, 2000, "Use a smaller block", (8, 256)),
        (0, 8, 5, "Round up", (1, 8)),
    ],
)
def test_refused_launches(grid, block, n, hint, fix):
    problem = tv.examples["grid-rounded-down"]
    with pytest.raises(tv.LaunchError) as refusal:
        problem.trace(grid, block, n=n)
    assert hint in invalid_launch(refusal.value, grid, block, {"n": n}).hint
    assert [(each.grid.x, each.block.x) for each in fixes.fixes_for_refused(problem, grid, block, {"n": n})] == [fix]


def test_a_block_over_the_launch_bound_is_made_to_fit():
    kernels = tv.cuda_c("""__global__ void __launch_bounds__(96) fill(int *a) {
        a[blockIdx.x * blockDim.x + threadIdx.x] = 1;
    }""")
    problem = tv.Problem(kernels["fill"], 2, 256, lambda: (np.zeros(512, np.int32),))
    (fix,) = fixes.fixes_for_refused(problem, 2, 256)
    assert fix.description == "Use a smaller block: 8 blocks of 64 threads."


def test_a_launch_that_hides_a_fault_is_left_out_or_says_so():
    assert tv.examples["forgotten-offset"].trace().fixes() == []
    (exact,) = tv.examples["missing-guard"].trace().fixes()
    assert fixes.hides_a_fault(exact)
    assert exact.description.startswith("Avoid it for this size only")
    assert not fixes.hides_a_fault(tv.examples["grid-rounded-down"].trace().fixes()[0])


def test_a_square_block_that_is_too_large_becomes_the_usual_one():
    (fix,) = fixes.fixes_for_refused(tv.examples["index-2d"], (1, 2), (33, 33))
    assert fix.block == (16, 16, 1)


def test_a_larger_block_has_whole_warps_where_a_guard_allows():
    def fill(a):
        if cuda.threadIdx.x < a.size:
            a[cuda.threadIdx.x] = 1

    assert tv.trace(fill, 1, 32, (np.zeros(50),)).fixes()[0].block.x == 64
