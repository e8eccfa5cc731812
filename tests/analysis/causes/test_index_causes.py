"""Hints for indices that miss their array, and for holes. One kernel serves several launches, to save compiling."""

import logging

import numpy as np
import pytest
from numba import cuda, float32

import threadviz as tv
from threadviz.analysis.causes import context


def zeros(*shape):
    return np.zeros(shape, np.float32)


def hint(*launch, **options):
    return tv.trace(*launch, **options).findings[0].hint


def guarded(a):
    x, y = cuda.grid(2)
    if x < a.shape[1] and y < a.shape[0]:
        a[y, x] = 1


def unguarded(a):
    x, y = cuda.grid(2)
    a[y, x] = 1


@pytest.mark.parametrize(
    ("kernel", "grid", "block", "shape", "said"),
    [
        (guarded, 2, 16, (10, 20), "The kernel is 2D and the launch is 1D"),
        (guarded, (1, 3), (8, 8), (6, 20), "x and y are swapped in the grid"),
        (guarded, (2, 1), (8, 8), (6, 20), "Round it up, to 3 x 1 blocks"),
        (guarded, (1, 1), (16, 16), (20, 20), "rounded down"),
        (guarded, (1, 1), (4, 4), (4, 20), "The grid is too small"),
        (unguarded, (3, 1), (8, 8), (6, 20), "Guard `x < a.shape[1] and y < a.shape[0]`"),
        (unguarded, (1, 3), (8, 8), (6, 20), "x and y are swapped"),
    ],
)
def test_launch_that_does_not_suit_the_data(kernel, grid, block, shape, said, backend):
    assert said in hint(kernel, grid, block, (zeros(*shape),), backend=backend)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("border-fill", "Guard `x < cols and y < rows`."),
        ("missing-guard", "Guard `i < out.size`."),
        ("grid-rounded-down", "`(out.size + 7) // 8` = 3 blocks"),
        ("swapped-xy", "Write `image[y, x]`"),
        ("comma-dim3", "Give the block 10 threads along y."),
    ],
)
def test_gallery(name, said):
    assert said in tv.examples[name].trace().findings[0].hint


def flat(a, height, width, pitch, last):
    c, r = cuda.grid(2)
    if r < height and c <= last:
        a[r * pitch + c] = r + width


def test_stride_and_off_by_one_are_told_apart():
    def said(pitch, last):
        return hint(flat, (2, 3), (4, 4), (zeros(60), 10, 6, pitch, last))

    assert "Multiply `r` by `width`" in said(10, 5)
    assert "Multiply `r` by `width`" in said(4, 5)
    assert "Off by one: `c <= last`" in said(6, 6)
    assert "Write `c < pitch`." in said(6, 4)


def test_neighbours_and_windows():
    def blur(out, image):
        x, y = cuda.grid(2)
        out[y, x] = image[y, x + 1] + image[y, x - 1]
        for k in range(3):
            out[y, x] += image[y + k, x]

    first, second = tv.trace(blur, 1, (4, 4), (zeros(4, 4), zeros(4, 4))).findings[:2]
    assert "`x > 0 and x < image.shape[1] - 1" in first.hint
    assert "Guard `y + k < image.shape[0]`" in second.hint


def test_guard_on_the_wrong_index():
    def trailing(out):
        tile = cuda.shared.array(8, float32)
        lane, k = cuda.threadIdx.x, cuda.grid(1)
        tile[lane] = k
        cuda.syncthreads()
        out[k] = 0
        for back in range(1, 3):
            if k >= back:
                out[k] += tile[lane - back]

    said = hint(trailing, 2, 8, (zeros(16),))
    assert "tests the wrong variable: `k`" in said
    assert "`lane >= back`" in said


C_SOURCE = """
__global__ void unguarded(float *out, int n, int v) { int i = blockIdx.x * blockDim.x + threadIdx.x; out[i] = v; }
__global__ void early(float *out, int n) { int i = threadIdx.x; if (i > n) return; out[i] = 1; }
__global__ void quads(float *out, int n) {
    int at = threadIdx.x * 4;
    if (at < n) *(float4 *)&out[at] = make_float4(1, 1, 1, 1);
}
__global__ void by_grid(float *out) { out[blockIdx.x * gridDim.x + threadIdx.x] = 1; }
__global__ void stride(float *out, int rows, int cols) {
    int c = threadIdx.x + blockIdx.x * blockDim.x, r = threadIdx.y + blockIdx.y * blockDim.y;
    if (r < rows && c < cols) out[r * rows + c] = 1;
}
__global__ void wide(float *out, long long n) {
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = out[i + -1LL];
}
"""


@pytest.mark.parametrize(
    ("name", "grid", "block", "args", "said"),
    [
        ("unguarded", 3, 8, (zeros(20), 20, 20), "Guard `i < n`."),
        ("unguarded", 3, 8, (zeros(20), 5, 20), "No parameter says where `out` ends"),  # `v` has that value by chance
        ("early", 1, 8, (zeros(5), 5), "Write `>=` for `>`."),
        ("quads", 1, 8, (zeros(10), 10), "Guard `at + 3 < n`"),
        ("by_grid", 3, 8, (zeros(24),), "`gridDim.x` counts blocks"),
        ("stride", (2, 3), (4, 4), (zeros(60), 10, 6), "Multiply `r` by `cols`."),
        ("wide", 3, 8, (zeros(20), 20), "no lower bound for `i`"),  # signed 64-bit sums are done in `uint64`
    ],
)
def test_cuda_c(name, grid, block, args, said):
    pytest.importorskip("clang")
    assert said in hint(tv.cuda_c(C_SOURCE)[name], grid, block, args)


def test_holes_that_are_meant_get_no_cause():
    def triangle(a):
        x, y = cuda.grid(2)
        if x <= y:
            a[y, x] = 1

    assert hint(triangle, (2, 2), (4, 4), (zeros(8, 8),)) == ""


def test_wrong_sum_leads_to_the_short_grid():
    def total(out, values):
        i = cuda.grid(1)
        if i < values.size:
            cuda.atomic.add(out, 0, values[i])

    t = tv.trace(total, 2, 8, (zeros(1), zeros(20) + 1), expect={"out": 20})
    assert (t.findings[0].kind, "rounded down" in t.findings[0].hint) == ("wrong-value", True)
    assert [fix.grid.x for fix in t.fixes()] == [3]


def test_trace_survives_a_failing_rule(monkeypatch, caplog, tmp_path):
    caplog.set_level(logging.DEBUG, "threadviz")
    monkeypatch.setenv(context.FAILURE_LOG, str(tmp_path / "failures"))
    monkeypatch.setattr(context, "KernelAccesses", None)
    finding = tv.examples["missing-guard"].trace().findings[0]
    assert (finding.kind, finding.count, "Guard `" in finding.hint) == ("out-of-bounds", 4, False)
    assert caplog.records
    assert "TypeError" in (tmp_path / "failures").read_text()


def test_of_two_swaps_the_one_that_suits_the_launch_is_advised():
    def crossed(image):
        x, y = cuda.grid(2)
        if x < image.shape[0] and y < image.shape[1]:
            image[y, x] = 1

    assert "Swap `image.shape[0]` and `image.shape[1]`." in hint(crossed, (3, 2), (4, 4), (zeros(7, 11),))
    assert "Write `image[x, y]`." in hint(crossed, (2, 3), (4, 4), (zeros(7, 11),))


def test_holes_of_a_flat_image_are_described_in_rows():
    t = tv.trace(flat, (1, 3), (4, 4), (zeros(60), 10, 6, 6, 5))
    assert "the last 2 columns of every row" in t.findings[0].message
