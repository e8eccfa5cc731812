"""Slips in where a loop starts and stops, with their patches."""

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.gallery.twins import c_twin
from threadviz.model.finding import cause_of

ADD, LARGER = "s[t] += s[t + h]", "s[t] = fmaxf(s[t], s[t + h])"
HALVING = "h = blockDim.x / 2; h > 0; h /= 2"


def reduced(header, combine=ADD, block=8, guard="t < h", after=""):
    kernels = tv.cuda_c(f"""__global__ void k(float *out, const float *a) {{
    __shared__ float s[8]; int t = threadIdx.x;
    s[t] = a[blockIdx.x * blockDim.x + t]; __syncthreads();
    for (int {header}) {{
        if ({guard}) {combine};
        __syncthreads();
    }}
    if (t == 0) out[blockIdx.x] = s[0]{after};
}}""")
    return tv.trace(kernels["k"], 2, block, (np.zeros(2, "f"), np.arange(2 * block, dtype="f")))


@pytest.mark.parametrize(
    ("slip", "kind", "patched", "values"),
    [
        ({"header": HALVING, "block": 6}, "not-a-power-of-two", "t < h && t + h < blockDim.x", [15, 51]),
        ({"header": HALVING, "block": 6, "combine": LARGER}, "not-a-power-of-two", "h = 512", [5, 11]),
        ({"header": "h = 4; h > 1; h >>= 1"}, "early-end", "h > 0", [28, 92]),
        ({"header": "h = 4; h > 1; h >>= 1", "combine": LARGER}, "early-end", "h > 0", [7, 15]),
        ({"header": "h = 2; h > 0; h /= 2"}, "late-start", HALVING, [28, 92]),
        (
            {"header": "h = 1; h < blockDim.x / 2; h *= 2", "guard": "t % (2 * h) == 0"},
            *("early-end", "h < blockDim.x;", [28, 92]),
        ),
    ],
)
def test_a_slip_in_the_strides(slip, kind, patched, values):
    t = reduced(**slip)
    cause = cause_of(t.findings[0])
    assert (t.findings[0].kind, cause.kind, cause.places[0].line) == ("lost-value", kind, 4)
    patch = t.patches()[0]
    assert patched in patch.source
    assert patch.problem.trace()["out"].values.tolist() == values


@pytest.mark.parametrize(
    "right",
    [
        {"header": HALVING, "combine": LARGER},
        {"header": HALVING, "combine": LARGER + "; __syncthreads(); if (h == 1) break"},
        {"header": "n = blockDim.x; n > 1; n /= 2", "guard": "t < n / 2", "combine": "s[t] += s[t + n / 2]"},
        {"header": "h = 4; h > 1; h /= 2", "after": " + s[1]"},
        {"header": HALVING, "block": 6, "after": " + s[2]"},
        {"header": HALVING, "block": 6, "combine": "s[t] += s[t + h] + (h == 1 ? s[2] : 0)"},
    ],
)
def test_a_loop_whose_rest_is_seen_to_is_right(right):
    assert reduced(**right).ok


@pytest.mark.parametrize(
    "loop",
    [
        "int h = 4; do { STEP; h /= 2; } while (h >= LAST);",
        "for (int h = 4; ; h /= 2) { __syncthreads(); if (h < LAST) break; STEP; }",
        "for (int n = 8; n > LAST; ) { int h = (n + 1) / 2; STEP; n = h; }",
    ],
)
def test_a_maximum_is_judged_by_the_strides_that_it_reads_at(loop):
    loop = loop.replace("STEP", "if (t < h && s[t + h] > s[t]) s[t] = s[t + h]; __syncthreads()")
    kernels = tv.cuda_c(f"""template <int LAST> __device__ void largest(float *out) {{
    __shared__ float s[8]; int t = threadIdx.x; s[t] = t; __syncthreads();
    {loop}
    if (t == 0) *out = s[0];
}}
__global__ void right(float *out) {{ largest<1>(out); }}
__global__ void early(float *out) {{ largest<2>(out); }}""")
    assert tv.trace(kernels["right"], 1, 8, (np.zeros(1, "f"),)).ok
    assert "its last stride is 2" in tv.trace(kernels["early"], 1, 8, (np.zeros(1, "f"),)).findings[0].hint


@pytest.mark.parametrize("twin", [lambda problem: problem, c_twin], ids=["python", "c"])
def test_the_gallerys_dropped_term_is_patched(twin):
    problem = twin(tv.examples["dropped-term"])
    patched, fixed = problem.trace().patches()[0].problem, problem.variants["fixed"]
    assert np.array_equal(patched.trace()["sums"].values, fixed.trace()["sums"].values)


@pytest.mark.parametrize("tile", [2, 8])
def test_a_python_loop_that_counts_what_is_left_is_right_for_a_power_of_two(tile):
    assert tv.examples["dropped-term"].variants["fixed"].trace(tile=tile).ok


def short_scan(out):
    s, t = cuda.shared.array(8, np.float32), cuda.threadIdx.x
    s[t] = 1
    step = 1
    while step < cuda.blockDim.x // 2:
        cuda.syncthreads()
        earlier = s[t - step] if t >= step else 0
        cuda.syncthreads()
        s[t] += earlier
        step *= 2
    out[t] = s[t]


def test_a_short_scan_is_a_moving_sum_unless_its_values_are_wrong():
    assert tv.trace(short_scan, 1, 8, (np.zeros(8),)).ok
    t = tv.trace(short_scan, 1, 8, (np.zeros(8),), expect={"out": np.arange(1, 9)})
    assert "stops a step early" in t.findings[0].hint
    assert "while step < cuda.blockDim.x:" in t.patches()[0].source


@pytest.mark.parametrize(
    ("header", "start", "patched"),
    [
        ("p = 0; p < n / 4; p++", "p * 4", "p < (n + 3) / 4"),
        ("p = 0; p < (n + 3) / 4 - 1; p++", "p * 4", "p < (n + 3) / 4;"),
        ("p = 0; p + 4 <= n; p += 4", "p", "p < n;"),
        ("p = 0; p <= n - 4; p += 4", "p", "p < n;"),
    ],
)
def test_a_tile_loop_takes_its_last_tile(header, start, patched):
    kernels = tv.cuda_c(f"""__global__ void k(float *out, const float *a, int n) {{
    float sum = 0;
    for (int {header})
        if ({start} + threadIdx.x < n) sum += a[{start} + threadIdx.x];
    atomicAdd(out, sum);
}}""")
    patch = tv.trace(kernels["k"], 1, 4, (np.zeros(1, "f"), np.ones(10, "f"), 10)).patches()[0]
    assert patched in patch.source
    assert patch.problem.trace()["out"].values[0] == 10


def test_the_last_tile_of_a_row_ends_with_the_row():
    kernels = tv.cuda_c("""__global__ void k(float *out, const float *a, int n) {
    float sum = 0;
    for (int p = 0; p < n / 4; p++) for (int j = 0; j < 4; j++) sum += a[threadIdx.x * n + p * 4 + j];
    out[threadIdx.x] = sum;
}""")
    a = np.arange(30, dtype="f").reshape(3, 10)
    patch = tv.trace(kernels["k"], 1, 3, (np.zeros(3, "f"), a, 10)).patches()[0]
    assert np.array_equal(patch.problem.trace()["out"].values, a.sum(axis=1))


def test_a_share_is_rounded_up():
    def double(out, a):
        share = a.size // cuda.gridsize(1)
        start = cuda.grid(1) * share
        for k in range(start, min(start + share, a.size)):
            out[k] = 2 * a[k]

    patch = tv.trace(double, 2, 2, (np.zeros(11), np.ones(11))).patches()[0]
    assert "share = (a.size + cuda.gridsize(1) - 1) // cuda.gridsize(1)" in patch.source
