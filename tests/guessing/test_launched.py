"""Guesses that come from a launcher, in C and in Python."""

import numpy as np
import pytest

from threadviz.api.problem_spec import arguments_for, launch_for
from threadviz.guessing.cells import proposals_in

I = "int i = blockIdx.x * blockDim.x + threadIdx.x;"  # noqa: E741

SOURCE = f"""
#define UP(a, b) (((a) + (b) - 1) / (b))
__global__ void right(float *a, int n) {{ {I} if (i < n) a[i] = 1; }}
__global__ void floored(float *a, int n) {{ {I} if (i < n) a[i] = 1; }}
__global__ void rounded_late(float *a, int n) {{ {I} if (i < n) a[i] = 1; }}
__global__ void untold(float *a) {{ {I} a[i] = 1; }}
__global__ void one_block(float *a, int n) {{ {I} if (i < n) a[i] = 1; }}
__global__ void no_bytes(float *a, int n) {{ extern __shared__ float s[]; {I} if (i < n) a[i] = s[i % 4] = 1; }}
__global__ void in_place(float *a, float *b, int n) {{ {I} if (i < n) b[i] = a[n - 1 - i]; }}
__global__ void crossed(float *m, int rows, int cols) {{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < cols && y < rows) m[y * cols + x] = 1;
}}
__global__ void heads(const float *q, float *o, int n, int d, int tiles) {{
    int start = (blockIdx.x * gridDim.y + blockIdx.y) * n * d;
    for (int t = 0; t < tiles; t++)
        for (int x = 0; x < d; x++) {{ int at = start + (t * blockDim.x + threadIdx.x) * d + x; o[at] = q[at]; }}
}}
__global__ void rows_of(float *o, const float *table, const int *ids, int n, int c) {{
    {I} if (i < n * c) o[i] = table[ids[i / c] * c + i % c];
}}
void solve(float *a, int n, int rows, int cols) {{
    int threads = 4;
    right<<<UP(n, threads), threads>>>(a, n);
    floored<<<n / 4, 4>>>(a, n);
    rounded_late<<<ceil(n / 4), 4>>>(a, n);
    untold<<<n / 4, 4>>>(a);
    one_block<<<1, 4>>>(a, n);
    no_bytes<<<UP(n, 4), 4>>>(a, n);
    in_place<<<UP(n, 4), 4>>>(a, a, n);
    dim3 block(4, 4);
    crossed<<<dim3(UP(rows, block.x), UP(cols, block.y)), block>>>(a, rows, cols);
}}
void look_up(float *o, float *table, int *ids, int B, int T, int C, int block_size) {{
    rows_of<<<ceil_div(B * T * C, block_size), block_size>>>(o, table, ids, B * T, C);
}}
torch::Tensor attend(torch::Tensor q) {{
    const int B = q.size(0), H = q.size(1), n = q.size(2), d = q.size(3), tiles = ceil((float)n / 4);
    auto o = torch::zeros_like(q);
    heads<<<dim3(B, H), 4>>>(q.data_ptr<float>(), o.data_ptr<float>(), n, d, tiles);
    return o;
}}
"""

TILED = """
template <int SIDE, int EACH> __global__ void product(int M, int N, int K, const float *A, const float *B, float *C) {
    __shared__ float tile[SIDE * SIDE];
    int row = threadIdx.x / SIDE * EACH, col = threadIdx.x % SIDE;
    A += blockIdx.y * SIDE * K, B += blockIdx.x * SIDE, C += blockIdx.y * SIDE * N + blockIdx.x * SIDE;
    float sums[EACH] = {};
    for (int k = 0; k < K; k += SIDE) {
        for (int r = 0; r < EACH; r++) tile[(row + r) * SIDE + col] = A[(row + r) * K + col];
        __syncthreads();
        for (int r = 0; r < EACH; r++) sums[r] += tile[(row + r) * SIDE] * B[(row + r) * N + col];
        __syncthreads();
        A += SIDE;
        B += SIDE * N;
    }
    for (int r = 0; r < EACH; r++) C[(row + r) * N + col] = sums[r];
}
void run(int M, int N, int K, float *A, float *B, float *C) {
    const int side = 8;
    if (M < 8) product<4, 4><<<dim3(N / 4, M / 4), 4>>>(M, N, K, A, B, C);
    else product<side, 4><<<dim3(N / side, M / side), side * side / 4>>>(M, N, K, A, B, C);
}
"""

ADD = "@cuda.jit\ndef add(a, out):\n    i = cuda.grid(1)\n    if i < out.size:\n        out[i] = a[i] + 1\n"


@pytest.fixture(scope="module")
def found():
    return proposals_in(SOURCE, {})


def faults(proposal, **sizes):
    return [each.kind for each in proposal.problem().trace(**sizes).findings if each.severity != "note"]


def shapes(proposal):
    problem = proposal.problem()
    return [each.shape for each in arguments_for(problem, launch_for(problem)[1], {}) if hasattr(each, "shape")]


@pytest.mark.parametrize(
    ("kernel", "kinds"),
    [
        *[(name, []) for name in ("right", "heads", "rows_of")],
        *[(name, ["unwritten"]) for name in ("floored", "rounded_late", "untold", "one_block", "crossed")],
        ("no_bytes", ["out-of-bounds"]),
        ("in_place", ["race"]),
    ],
)
def test_the_launchers_own_arithmetic_is_checked(found, kernel, kinds):
    assert faults(found[kernel])[:1] == kinds


def test_the_grid_follows_the_sizes_and_the_block(found):
    right = found["right"]
    assert (right.launch_line, right.sizes) == (24, {"n": 10})
    assert launch_for(right.problem(), block=2, sizes={"n": 7})[0].x == 4
    assert faults(found["floored"], n=8) == []


def test_tensors_get_the_shapes_that_the_launcher_asks_for(found):
    heads = found["heads"]
    assert shapes(heads) == [tuple(heads.sizes[name] for name in ("B", "H", "n", "d"))] * 2
    assert "`n` is a multiple of 4" in heads.remarks[0]


def test_a_block_that_is_a_parameter_stays_a_guess(found):
    assert "with a guess for the block" in found["rows_of"].origin


def test_a_template_gets_the_arguments_of_the_launch_that_is_reached():
    product = proposals_in(TILED, {})["product"]
    assert (product.kernel.name, product.launch_line) == ("product<8, 4>", 20)
    assert shapes(product) == [(16, 16), (16, 24), (16, 24)]
    assert "multiple of 8" in product.remarks[0]
    assert faults(product) == []


def test_loose_lines_that_do_not_compile_still_give_their_copies():
    text = f"""__global__ void k(int *a, int *b, int n) {{ {I} if (i < n) b[i] = a[i]; }}
        Here is how I call it:
        cudaMalloc((void **)&d_a, N * sizeof(int)); cudaMalloc((void **)&d_b, N * sizeof(int));
        cudaMemcpy(d_a, h, N, cudaMemcpyHostToDevice);
        ...
        k<<<(N + 7) / 8, 8>>>(d_a, d_b, N);
        cudaMemcpy(h, d_b, N, cudaMemcpyDeviceToHost);"""
    assert set(faults(proposals_in(text, {})["k"])) == {"uninitialized-read", "partial-copy"}


def test_an_undefined_size_fills_several_blocks_of_the_launch():
    text = f"__global__ void k(int *a, bool on) {{ {I} if (on && i < N) a[i] = 1; }}\nk<<<N / 128, 128>>>(d, true);"
    assert faults(proposals_in(text, {})["k"]) == ["unwritten"]


def test_a_launch_whose_arguments_are_left_out_is_used():
    text = f"__global__ void k(int *a, int n) {{ {I} if (i < n) a[i] = 1; }}\nk<<<2, 4>>>(...);"
    proposal = proposals_in(text, {})["k"]
    assert (launch_for(proposal.problem()), faults(proposal)) == (((2, 1, 1), (4, 1, 1)), [])


@pytest.mark.parametrize(
    ("host", "shape", "kinds"),
    [
        (
            "N = 10\na = np.ones(N)\nadd[a.size // 4, 4](cuda.to_device(a), cuda.device_array_like(a))",
            10,
            ["unwritten"],
        ),
        ("a = np.zeros(10)\nadd[math.ceil(len(a) / 4), 4](a, a.copy())", 10, []),
        ("def run(a, tpb=4):\n    add[-(-a.shape[0] // tpb), tpb](a, np.empty_like(a))", 10, []),
        ("%timeit add[given.size // 4, 4](given, given + 1)", 6, ["unwritten"]),
        ("n = 10**8 + 1\nadd[n // 4, 4](np.ones(n), np.ones(n))", 9, ["unwritten"]),
    ],
)
def test_a_scripts_own_launch(host, shape, kinds):
    proposal = proposals_in(ADD + host, {"given": np.zeros(6)})["add"]
    assert (shapes(proposal), faults(proposal)) == ([(shape,)] * 2, kinds)


def test_a_scripts_numbers_keep_their_own_types():
    text = "def k(a, end, on):\n    if on and cuda.grid(1) < end:\n        a[cuda.grid(1)] = 1\n"
    text += "k[1, 4](np.zeros(3), 2.5, ON)"
    assert proposals_in(text.replace("ON", "True"), {})["k"].problem().trace().ok
    assert proposals_in(text, {"ON": True})["k"].problem().trace().ok


def test_a_launch_that_is_not_used_is_named():
    proposal = proposals_in(ADD + "add[1, 1](a, b, c)", {})["add"]
    assert proposal.remarks == ("The launch on line 6 was not run.",)


def test_a_global_that_waits_for_the_devices_figure_is_not_taken_for_zero():
    source = f"""int sms = 0;
    __global__ void fill(float *a, int n) {{ {I} for (; i < n; i += gridDim.x * blockDim.x) a[i] = 1; }}
    void set_up() {{ cudaDeviceProp p; cudaGetDeviceProperties(&p, 0); sms = p.multiProcessorCount; }}
    void solve(float *a, int n) {{ fill<<<2 * sms, 4>>>(a, n); }}"""
    assert faults(proposals_in(source, {})["fill"]) == []
