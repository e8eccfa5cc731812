"""A slip is put into a right kernel. It must be named on its line, and the first patch must take it out again."""

from typing import Any, NamedTuple

import numpy as np
import pytest
from numba import cuda, float32, int32

import threadviz as tv
from threadviz.model.finding import cause_of


def counting(size):
    return np.arange(size, dtype=np.float32) % 7 + 1


class Right(NamedTuple):
    source: str
    grid: Any
    block: Any
    sizes: tuple[int, ...]
    """Of the arrays, the output first."""
    scalars: tuple[int, ...]

    def trace(self, old="", new="", **options):
        assert old in self.source
        arguments = (*map(counting, self.sizes), *self.scalars)
        kernel = tv.cuda_c(self.source.replace(old, new, 1))["k"]
        return tv.trace(kernel, self.grid, self.block, arguments, backend="python", **options)


PRODUCT = Right(
    """#define T 2
__global__ void k(float *C, const float *A, const float *B, int M, int N, int K) {
    __shared__ float As[T][T], Bs[T][T];
    int tx = threadIdx.x, ty = threadIdx.y;
    int row = blockIdx.y * T + ty;
    int col = blockIdx.x * T + tx;
    float s = 0;
    for (int t = 0; t < (K + T - 1) / T; t++) {
        As[ty][tx] = row < M && t * T + tx < K ? A[row * K + t * T + tx] : 0;
        Bs[ty][tx] = col < N && t * T + ty < K ? B[(t * T + ty) * N + col] : 0;
        __syncthreads();
        for (int j = 0; j < T; j++)
            s += As[ty][j] * Bs[j][tx];
        __syncthreads();
    }
    if (row < M && col < N) C[row * N + col] = s;
}""",
    *((2, 3), (2, 2), (15, 35, 21), (5, 3, 7)),
)
STRIDING = Right(
    """__global__ void k(float *y, const float *x, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
        y[i] += x[i];
}""",
    *(3, 4, (29, 29), (29,)),
)
POINTERS = Right(
    """#define AT(r, c, w) ((r) * (w) + (c))
__device__ float total(const float *p, int count) {
    float s = 0;
    for (int j = 0; j < count; j++) s += p[j];
    return s;
}
__global__ void k(float *out, const float *in, int rows, int cols) {
    int r = blockIdx.x;
    in += r * cols;
    float all = total(in, cols);
    for (int c = threadIdx.x; c < cols; c += blockDim.x) out[AT(r, c, cols)] = in[c] / all;
}""",
    *(3, 2, (15, 15), (3, 5)),
)
ROWS = Right(
    """__global__ void k(float *out, const float *in, const float *gain, int cols) {
    int base = blockIdx.x * cols;
    float *y = out + base;
    for (int c = threadIdx.x; c < cols; c += blockDim.x) y[c] = in[base + c] * gain[c];
    for (int j = threadIdx.x; j < cols; j += blockDim.x) y[j] /= 2;
}""",
    *(3, 2, (15, 15, 5), (5,)),
)
HALO = Right(
    """#define RADIUS 1
__global__ void k(float *out, const float *in, int w, int h) {
    __shared__ float tile[4][4];
    int tx = threadIdx.x, ty = threadIdx.y;
    int col = blockIdx.x * 2 + tx - RADIUS;
    int row = blockIdx.y * 2 + ty - RADIUS;
    tile[ty][tx] = row >= 0 && row < h && col >= 0 && col < w ? in[row * w + col] : 0;
    __syncthreads();
    if (tx < 1 || tx > 2 || ty < 1 || ty > 2 || row >= h || col >= w) return;
    float s = 0;
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) s += tile[ty - RADIUS + i][tx - RADIUS + j];
    out[row * w + col] = s;
}""",
    *((4, 2), (4, 4), (28, 28), (7, 4)),
)


def first_cause(trace):
    return cause_of(trace.findings[0])


@pytest.mark.parametrize(
    ("right", "old", "new", "kind", "line"),
    [
        (PRODUCT, "row * K", "row * M", "wrong-stride", 9),
        (PRODUCT, "C[row * N", "C[row * K", "wrong-stride", 16),
        (PRODUCT, "K + t * T + tx]", "K + tx]", "missing-offset", 9),
        (PRODUCT, "blockIdx.x * T + tx", "tx", "missing-offset", 6),
        (PRODUCT, "blockIdx.y * T + ty", "blockIdx.y * T + tx", "wrong-variable", 5),
        (PRODUCT, "Bs[ty][tx] =", "Bs[row][col] =", "global-index-into-shared", 10),
        (PRODUCT, "C[row * N + col]", "C[col * N + row]", "swapped-indices", 16),
        (STRIDING, "+= blockDim.x * gridDim.x", "+= blockDim.x", "wrong-step", 2),
        (STRIDING, "blockIdx.x * blockDim.x", "blockIdx.x * gridDim.x", "wrong-offset", 2),
        (STRIDING, "blockIdx.x * blockDim.x", "blockIdx.x + blockDim.x", "wrong-offset", 2),
        (POINTERS, "r * cols", "r * rows", "wrong-stride", 9),
        (POINTERS, "AT(r, c, cols)", "AT(r, c, rows)", "wrong-stride", 11),
        (POINTERS, "c += blockDim.x", "c += gridDim.x", "wrong-step", 11),
        (ROWS, "gain[c]", "gain[base + c]", "surplus-offset", 4),
        (ROWS, "gain[c]", "gain[c + blockIdx.x * cols]", "surplus-offset", 4),
        (ROWS, "out + base", "out", "missing-offset", 4),
        (ROWS, "y[j]", "out[j]", "missing-offset", 5),
        (PRODUCT, "As[ty][j]", "As[ty][t * T + j]", "surplus-offset", 13),
        (HALO, "ty - RADIUS + i][tx - RADIUS + j", "row + i][col + j", "global-index-into-shared", 12),
    ],
)
def test_a_slip_is_named_and_undone(right, old, new, kind, line):
    trace = right.trace(old, new)
    cause = first_cause(trace)
    assert (cause.kind, cause.places[0].line) == (kind, line)
    assert trace.patches()[0].source == right.source


def test_an_offset_is_dropped_from_all_the_arrays_that_it_overruns():
    source = ROWS.source.replace("int cols", "const float *bias, int cols").replace("gain[c]", "gain[c] + bias[c]")
    trace = ROWS._replace(source=source, sizes=(15, 15, 5, 5)).trace("[c] + bias[c]", "[base + c] + bias[base + c]")
    assert trace.patches()[0].source == source


def test_an_only_input_that_is_too_small_keeps_its_offset():
    trace = ROWS._replace(sizes=(15, 5, 5)).trace()
    assert all(cause.kind != "surplus-offset" for cause in map(cause_of, trace.findings) if cause)


def test_a_grid_of_tiles_with_a_halo_is_sized_by_their_outputs():
    cause = first_cause(HALO._replace(grid=(3, 2)).trace())
    assert cause.kind == "grid-rounded-down"
    assert [(cover.length.code, cover.piece) for cover in cause.remedies[0].covers] == [("w", 2), ("h", 2)]


def test_an_index_that_another_overrun_has_spoiled_is_part_of_its_story():
    source = """__global__ void k(float *out, const float *in, int n) {
    int best = 0;
    for (int c = 0; c <= n; c++) if (in[c] < 1) best = c;
    atomicAdd(&out[best], 1);
}"""
    findings = [each for each in Right(source, 1, 2, (3, 3), (3,)).trace().findings if each.severity == "error"]
    assert [each.array for each in findings] == ["in", "out"]
    assert len({cause_of(each).identity for each in findings}) == 1


def test_all_findings_of_one_slip_have_one_cause():
    findings = PRODUCT.trace("blockIdx.x * T + tx", "tx").findings
    assert {"race", "unwritten"} <= {finding.kind for finding in findings}
    assert len({cause_of(finding).identity for finding in findings}) == 1


def test_swapped_definitions_are_not_blamed_on_the_launch():
    old = "blockIdx.y * T + ty;\n    int col = blockIdx.x * T + tx"
    trace = PRODUCT.trace(old, "blockIdx.x * T + tx;\n    int col = blockIdx.y * T + ty")
    assert first_cause(trace).kind == "swapped-definitions"
    assert trace.patches()[0].source == PRODUCT.source


def test_of_two_mends_that_differ_only_expect_can_choose():
    expect = {"C": counting(35).reshape(5, 7).dot(counting(21).reshape(7, 3)).ravel()}
    naive = PRODUCT._replace(
        source="""__global__ void k(float *C, const float *A, const float *B, int M, int N, int K) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= M || col >= N) return;
    float s = 0;
    for (int i = 0; i < K; i++) s += A[row * K + i] * B[i * N + col];
    C[row * N + col] = s;
}"""
    )
    slip = "A[row * K + i]", "A[i * K + row]"
    unchecked = naive.trace(*slip)
    assert "either the row stride is wrong or `i` and `row` are swapped" in first_cause(unchecked).statement
    assert unchecked.patches() == []
    assert naive.trace(*slip, expect=expect).patches()[0].source == naive.source


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("(K + T - 1) / T", "K / T", "short-loop"),
        ("if (row < M && col < N) C", "C", "missing-guard"),
        ("        __syncthreads();\n    }", "    }", "missing-barrier"),
    ],
)
def test_other_slips_keep_their_causes(old, new, kind):
    assert first_cause(PRODUCT.trace(old, new)).kind == kind


def test_two_rows_of_one_column_have_a_wrong_stride():
    def fill(a, rows, cols):
        x, y = cuda.grid(2)
        if x < cols and y < rows:
            a[y * rows + x] = 1

    cause = first_cause(tv.trace(fill, 1, (4, 4), (np.zeros((2, 1)).ravel(), 2, 1)))
    assert (cause.kind, cause.advice) == ("wrong-stride", "Multiply `y` by `cols`.")


def test_a_local_index_into_a_global_array():
    def stage(out, data):
        tile = cuda.shared.array(4, float32)
        t, i = cuda.threadIdx.x, cuda.grid(1)
        tile[t] = data[t]
        cuda.syncthreads()
        out[i] = tile[3 - t]

    trace = tv.trace(stage, 3, 4, (counting(12), counting(12)))
    assert first_cause(trace).advice == "Use the global index, `i`."
    assert "tile[t] = data[i]" in trace.patches()[0].source


def test_a_sum_that_is_written_for_a_name_gets_parentheses():
    def rows(out, cols):
        for c in range(cols):
            out[cuda.threadIdx.x * cols + c] = 1

    patch = tv.trace(rows, 2, 2, (counting(12), 3)).patches()[0]
    assert "out[(cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x) * cols + c]" in patch.source


def test_the_targets_of_a_grid_call_are_swapped():
    def paint(image):
        y, x = cuda.grid(2)
        if x < image.shape[1] and y < image.shape[0]:
            image[y, x] = x

    assert "x, y = cuda.grid(2)" in tv.trace(paint, (3, 1), (2, 2), (np.zeros((2, 6)),)).patches()[0].source


@pytest.mark.parametrize(
    ("old", "new"), [("As[ty][j]", "As[tx][j]"), ("s +=", "s ="), ("int j = 0", "int j = 1"), ("t < (K", "t < (M")]
)
def test_with_expect_the_values_choose_a_guess(old, new):
    expect = {"C": counting(35).reshape(5, 7).dot(counting(21).reshape(7, 3)).ravel()}
    assert PRODUCT.trace(old, new, expect=expect).patches()[0].source == PRODUCT.source


def test_a_wrong_value_with_no_cause_says_what_it_is_made_from():
    def sums(out, a):
        i = cuda.grid(1)
        out[i] = a[i, 0] + a[i, 1] * a[i, 2]

    a = counting(8).reshape(2, 4)
    finding = tv.trace(sums, 1, 2, (counting(2), a), expect={"out": a.sum(1)}).findings[0]
    assert cause_of(finding) is None
    assert finding.hint.startswith("`out[0]` is made from 3 elements from `a[0, 0]` to `a[0, 2]`. No thread reads")


def test_a_missing_stride_is_the_one_that_the_kernel_uses_elsewhere():
    source = """#define DEPTH 4
    #define ROWS 4
    __global__ void k(float *out, const float *in) {
        int t = threadIdx.x / 3, col = threadIdx.x % 3;
        float kept[ROWS];
        for (int r = 0; r < ROWS; r++) kept[r] = DEPTH * in[(t * ROWS + r) * 3 + col];
        for (int r = 0; r < ROWS; r++) { int row = t * ROWS + r; out[row * 3 + col] = kept[r]; }
    }"""
    assert Right(source, 1, 6, (24, 24), ()).trace("row = t * ROWS", "row = t").patches()[0].source == source


def test_a_sum_that_is_overwritten():
    def sums(out, a):
        s = 0.0
        for j in range(4):
            s = a[cuda.grid(1), j]
        out[cuda.grid(1)] = s

    a = counting(8).reshape(2, 4)
    trace = tv.trace(sums, 1, 2, (counting(2), a), expect={"out": a.sum(1)})
    assert first_cause(trace).kind == "overwritten-sum"
    assert "s += a[" in trace.patches()[0].source


@pytest.mark.parametrize(
    ("slip", "widened"),
    [
        ("out[i] = in[i * n / n];", "out[i] = in[(long long)i * n / n];"),
        ("int far = i * n;\nout[i] = in[far / n];", "long long far = (long long)i * n;\nout[i] = in[far / n];"),
    ],
)
def test_an_index_that_overflows_is_widened(slip, widened):
    source = "__global__ void k(float *out, const float *in, int n) {\nint i = threadIdx.x;\n%s\n}"
    trace = Right(source % slip, 1, 4, (4, 4), (2**30,)).trace()
    assert first_cause(trace).kind == "index-overflow"
    assert trace.patches()[0].source == source % widened


def test_a_narrow_conversion_is_widened():
    def pick(out, a, n):
        i = cuda.grid(1)
        out[i] = a[int32(i * n) // n]

    assert "a[int(i * n) // n]" in tv.trace(pick, 1, 4, (counting(4), counting(4), 1_500_000_000)).patches()[0].source


UNPADDED = """__global__ void k(float *out, const float *x, int n) {
    __shared__ float s[16];
    int i = threadIdx.x;
    if (i < n) s[i] = x[i];
    __syncthreads();
    for (int d = 8; d > 0; d /= 2) { if (i < d) s[i] += s[i + d]; __syncthreads(); }
    if (i == 0) out[0] = s[0];
}"""


def test_an_unpadded_tile_is_not_mended_by_adding_a_cell_to_itself():
    t = tv.trace(tv.cuda_c(UNPADDED)["k"], 1, 16, (np.zeros(1, np.float32), counting(10), 10))
    assert "not padded" in cause_of(t.findings[0]).statement
