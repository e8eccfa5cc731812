import pytest

from threadviz.api.problem_spec import arguments_for, launch_for
from threadviz.guessing.cells import proposals_in

I = "int i = blockIdx.x * blockDim.x + threadIdx.x;"  # noqa: E741
XY = "int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;"

C = {
    "guard": f"(float *a, int n) {{ {I} if (i < n) a[i] = 1; }}",
    "grid stride": f"(int n, float s, float *a) {{ {I} for (; i < n; i += blockDim.x * gridDim.x) a[i] *= s; }}",
    "transpose": f"(float *o, float *a, int w, int h) {{ {XY} if (x>=w || y>=h) return; o[x*h + y] = a[y*w + x]; }}",
    "matmul": f"""(float *A, float *B, float *C, int M, int N, int K) {{ {XY}
        if (y < M && x < N) for (int k = 0; k < K; ++k) C[y*N + x] += A[y*K + k] * B[k*N + x]; }}""",
    "tiles": f"""(float *A, float *C, int M, int N, int K) {{ {XY} __shared__ float s[TILE][TILE];
        for (int t = 0; t < (K + TILE - 1) / TILE; ++t)
            if (y < M && t*TILE + threadIdx.x < K) s[threadIdx.y][threadIdx.x] = A[y*K + t*TILE + threadIdx.x];
        if (y < M && x < N) C[y*N + x] = 0; }}""",
    "tile rows": """(float *a, int n) { int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
        for (int j = 0; j < 32; j += 8) a[(y + j) * n + x] = 1; }""",
    "reduction": """(int *a, int *sums, unsigned n) { extern __shared__ int s[];
        unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x * 2 + t;
        s[t] = (i < n ? a[i] : 0) + (i + blockDim.x < n ? a[i + blockDim.x] : 0); __syncthreads();
        for (unsigned k = blockDim.x / 2; k > 0; k >>= 1) { if (t < k) s[t] += s[t + k]; __syncthreads(); }
        if (t == 0) sums[blockIdx.x] = s[0]; }""",
    "static shared": f"(int *a, int n) {{ __shared__ int s[128 + 2]; {I} if (i < n) s[threadIdx.x + 1] = a[i]; }}",
    "bytes": f"(unsigned char *a, int size, int *h) {{ {I} if (i < size) atomicAdd(&h[a[i]], 1); }}",
    "bins": f"(int *a, int *h, int n, int bins) {{ {I} if (i < n) atomicAdd(&h[a[i]], 1); }}",
    "rgb": f"(char *g, char *rgb, int w, int h) {{ {XY} if (x < w && y < h) g[y*w + x] = rgb[(y*w + x) * 3 + 2]; }}",
    "pitch": f"""(float *a, size_t pitch, int w, int h) {{ {XY}
        if (x < w && y < h) ((float *)((char *)a + y*pitch))[x] = 1; }}""",
    "first row": f"(int *m, int w, int h) {{ {XY} int at = y*w + x; if (x < w && y < h) m[at] = at < w; }}",
    "flat tile": """(float *m, int rows, int cols) {
        int r = blockIdx.x * TILE + threadIdx.x / TILE, c = blockIdx.y * TILE + threadIdx.x % TILE;
        if (r < rows && c < cols) m[r * cols + c] = 1; }""",
    "square": f"(float *A, float *C, int N) {{ {XY} for (int k = 0; k < N; ++k) C[y*N + x] += A[y*N + k]; }}",
    "square macro": f"(float *A, float *C) {{ {XY} for (int k = 0; k < N; ++k) C[y*N + x] += A[y*N + k]; }}",
    "one block": "(float *a) { a[threadIdx.x] = 1; }",
    "only blocks": "(float *a) { if (blockIdx.x < 10) a[blockIdx.x] = 1; }",
    "no guard": f"(float *a) {{ {I} a[i] = 1; }}",
}
PYTHON = {
    "saxpy": "(s, x, y):\n for i in range(cuda.grid(1), len(x), cuda.gridsize(1)):\n  y[i] += s * x[i]",
    "product": """(A, B, C):\n i, j = cuda.grid(2)\n if i < C.shape[0] and j < C.shape[1]:
  for k in range(A.shape[1]):\n   C[i, j] += A[i, k] * B[k, j]""",
    "turn": "(a, o):\n x, y = cuda.grid(2)\n h, w = a.shape\n if x < w and y < h:\n  o[x, y] = a[y, x]",
    "flat": "(m, rows, cols):\n x, y = cuda.grid(2)\n if x < cols and y < rows:\n  m[y * cols + x] = 1",
    "unguarded": "(A, C):\n i, j = cuda.grid(2)\n for k in range(A.shape[1]):\n  C[i, j] += A[i, k]",
    "count": "(a, hist):\n i = cuda.grid(1)\n if i < a.size:\n  cuda.atomic.add(hist, a[i], 1)",
}


def proposal(case):
    text = f"def k{PYTHON[case]}" if case in PYTHON else f"__global__ void k{C.get(case, case)}"
    return proposals_in(text, {})["k"]


@pytest.mark.parametrize(
    ("case", "shapes", "grid", "block"),
    [
        ("guard", [(20,)], (3, 1), (8, 1)),
        ("grid stride", [(20,)], (3, 1), (8, 1)),
        ("transpose", [(10, 6), (6, 10)], (3, 2), (4, 4)),
        ("matmul", [(6, 5), (5, 10), (6, 10)], (3, 2), (4, 4)),
        ("tiles", [(12, 16), (12, 20)], (3, 2), (8, 8)),
        ("tile rows", [(64, 64)], (2, 2), (32, 8)),
        ("reduction", [(40,), (3,)], (3, 1), (8, 1)),
        ("static shared", [(320,)], (3, 1), (128, 1)),
        ("bytes", [(20,), (256,)], (3, 1), (8, 1)),
        ("bins", [(20,), (8,)], (3, 1), (8, 1)),
        ("rgb", [(6, 10), (6, 10, 3)], (3, 2), (4, 4)),
        ("pitch", [(6, 10)], (3, 2), (4, 4)),
        ("first row", [(6, 10)], (3, 2), (4, 4)),
        ("one block", [(16,)], (1, 1), (16, 1)),
        ("only blocks", [(10,)], (10, 1), (1, 1)),
        ("no guard", [(32,)], (4, 1), (8, 1)),
        ("saxpy", [(20,), (20,)], (3, 1), (8, 1)),
        ("product", [(10, 5), (5, 6), (10, 6)], (3, 2), (4, 4)),
        ("turn", [(6, 10), (10, 6)], (3, 2), (4, 4)),
        ("flat", [(60,)], (3, 2), (4, 4)),
        ("count", [(20,), (8,)], (3, 1), (8, 1)),
    ],
)
def test_shapes_and_launch(case, shapes, grid, block):
    problem = proposal(case).problem()
    launch = launch_for(problem)
    assert launch == ((*grid, 1), (*block, 1))
    assert [each.shape for each in arguments_for(problem, launch[1], {}) if hasattr(each, "shape")] == shapes


@pytest.mark.parametrize("case", ["reduction", "bins", "count", "flat tile", "tile rows"])
def test_right_kernels_come_out_clean(case, backend):
    proposal(case).problem().trace(backend=backend).assert_ok()


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (f"(float *a, int n) {{ {I} if (i <= n) a[i] = 1; }}", "out-of-bounds"),
        (f"(float *a, int n) {{ {I} a[i] = 1; }}", "out-of-bounds"),
        (f"(float *m, int rows, int cols) {{ {XY} if (y < rows && x < cols) m[y * rows + x] = x; }}", "race"),
        (f"(unsigned char *a, int n, int *h) {{ {I} if (i < n) h[a[i]]++; }}", "race"),
    ],
)
def test_a_guess_does_not_make_up_for_a_slip(text, kind, backend):
    assert proposal(text).problem().trace(backend=backend).findings[0].kind == kind


@pytest.mark.parametrize(
    ("case", "sizes"), [("square", {"N": 10}), ("square macro", {"N": 10}), ("unguarded", {"rows": 10, "cols": 6})]
)
def test_an_unguarded_product_ends_inside_a_block(case, sizes):
    guess = proposal(case)
    assert guess.ends_inside == sizes
    assert guess.problem().trace().findings[0].kind == "out-of-bounds"


def test_a_guess_that_may_hide_a_fault_says_so():
    assert "whole blocks" in proposal("no guard").remarks[0]
    assert "one block" in proposal("one block").remarks[0]
    assert not proposal("guard").remarks


def test_a_declared_signature_gives_the_types():
    found = proposals_in("@cuda.jit('void(uint8[:, :], float64)')\ndef k(a, s):\n pass", {})["k"]
    array, scale = arguments_for(found.problem(), 1, {})
    assert (array.dtype, array.ndim, type(scale)) == ("uint8", 2, float)


@pytest.mark.parametrize(
    ("bound", "body", "grid", "block"),
    [
        (128, f"{I} if (i < 4096) a[i] = 1;", (32, 1), (128, 1)),
        (32, f"{I} if (i < n) a[i] = __shfl_down_sync(~0u, i, 1);", (3, 1), (32, 1)),
        (4, "if (threadIdx.x < n) a[threadIdx.x] = 1;", (1, 1), (4, 1)),
        (256, f"{I} if (i < n) a[i] = 1;", (3, 1), (8, 1)),
    ],
)
def test_the_block_keeps_within_the_launch_bound(bound, body, grid, block):
    source = f"__global__ void __launch_bounds__({bound}) k(int *a, int n) {{ {body} }}"
    guessed_grid, guessed_block = launch_for(proposals_in(source, {})["k"].problem())
    assert (guessed_grid[:2], guessed_block[:2]) == (grid, block)
