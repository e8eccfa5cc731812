"""Slips in a launch's grid or block, as the analysis of one launch names them."""

import numpy as np
import pytest

import threadviz as tv
from threadviz.analysis.causes.launch.refusals import invalid_launch
from threadviz.model.finding import cause_of
from threadviz.model.launch import Launch

KERNELS = tv.cuda_c("""#define TILE 4
__global__ void transpose(float *out, const float *a, int n) {
    __shared__ float tile[TILE][TILE + 1];
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    tile[threadIdx.y][threadIdx.x] = a[y * n + x];
    __syncthreads();
    out[(blockIdx.x * TILE + threadIdx.y) * n + blockIdx.y * TILE + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
__global__ void flat(float *out, const float *a, int n) { out[threadIdx.x / n * n + threadIdx.x % n] += 1; }
__global__ void diagonal(float *out, const float *a, int n) { out[threadIdx.x * n + threadIdx.x] += 1; }
__global__ void tiles(float *out, const float *a, int n) {
    out += blockIdx.y * 2 * n + blockIdx.x * 2;
    out[threadIdx.x / 2 * n + threadIdx.x % 2] = 1;
}
__global__ void total(float *out, const float *a, int n) {
    __shared__ float s[16];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    s[t] = i < n ? a[i] : 0;
    __syncthreads();
    for (int h = blockDim.x / 2; h > 0; h /= 2) { if (t < h) s[t] += s[t + h]; __syncthreads(); }
    if (t == 0) out[blockIdx.x] = s[0];
}""")


def causes(kernel, grid, block, sizes):
    outputs, inputs, n = sizes
    t = tv.trace(KERNELS[kernel], grid, block, (np.zeros(outputs, "f"), np.ones(inputs, "f"), n))
    return [cause_of(finding) for finding in t.findings if finding.severity != "note"]


@pytest.mark.parametrize(
    ("kernel", "grid", "block", "sizes", "kind"),
    [
        ("transpose", (1, 1), (8, 8), (64, 64, 8), "block-not-tile"),
        ("transpose", (2, 2), (2, 2), (64, 64, 8), "block-not-tile"),
        ("flat", 1, (4, 4), (16, 1, 4), "idle-axis"),
        ("tiles", (1, 2), 4, (8, 1, 4), "swapped-grid-axes"),
        ("tiles", (1, 2), 4, (24, 1, 6), "small-grid"),
        ("total", 16, 3, (3, 40, 40), "swapped-launch"),
        ("total", 1, 8, (2, 12, 12), "grid-rounded-down"),
        ("total", 1, 8, (1, 12, 12), "small-block"),
    ],
)
def test_all_faults_have_the_one_cause(kernel, grid, block, sizes, kind):
    found = causes(kernel, grid, block, sizes)
    assert {cause.kind for cause in found} == {kind}
    assert len({cause.identity for cause in found}) == 1


def test_a_final_pass_is_not_told_to_round_its_grid_up():
    (cause,) = causes("total", 1, 8, (1, 12, 12))
    assert cause.advice.startswith("Give the block 16 threads")


def test_an_index_that_takes_x_twice_is_not_blamed_on_the_launch():
    assert not any("The kernel is 1D" in str(cause) for cause in causes("diagonal", 1, (4, 4), (16, 1, 4)))


def refusal(grid, block, sizes=None):
    with pytest.raises(tv.LaunchError) as caught:
        Launch.checked(grid, block)
    return invalid_launch(caught.value, grid, block, sizes).hint


@pytest.mark.parametrize("n", [0, -5])
def test_an_empty_size_is_the_cause_of_an_empty_grid(n):
    hint = refusal(0, 8, {"n": n})
    assert hint.startswith(f"`n` is {n}")
    assert "Round" not in hint


def test_an_empty_grid_of_unknown_origin_gets_no_advice():
    assert "Round" not in refusal(0, 8)


def test_a_large_block_is_told_the_usual_one():
    assert "such as 16 x 16" in refusal((1, 2), (33, 33))
