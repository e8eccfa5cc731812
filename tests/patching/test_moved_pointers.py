"""The guards of a kernel that moves its pointers to its tile, and then indexes within the tile."""

import numpy as np
import pytest

import threadviz as tv
from threadviz.model.finding import cause_of

ROW_SUMS = """template <int T>
__global__ void k(float *out, const float *a, int rows, int cols, int depth) {
    int r = threadIdx.y, c = threadIdx.x;
    a += blockIdx.y * T * depth;
    out += blockIdx.y * T * cols + blockIdx.x * T;
    float sum = 0;
    for (int p = 0; p < depth; p += T) {
        sum += (blockIdx.y * T + r < rows && p + c < depth) ? a[r * depth + c] : 0;
        a += T;
    }
    if (blockIdx.y * T + r < rows && blockIdx.x * T + c < cols) out[r * cols + c] = sum;
}
void launch(float *m) { const int T = 4; k<T><<<1, 1>>>(m, m, 1, 1, 1); }"""


def trace(source):
    pytest.importorskip("clang")
    args = np.zeros(5 * 7, "f"), np.arange(5 * 6, dtype="f"), 5, 7, 6
    return tv.trace(tv.cuda_c(source)["k<4>"], (2, 2), (4, 4), args)


@pytest.mark.parametrize(
    ("old", "new", "kind", "line"),
    [
        (" && blockIdx.x * T + c < cols", "", "incomplete-guard", 11),
        (" && p + c < depth", "", "incomplete-guard", 8),
        ("c < cols", "c <= cols", "off-by-one", 11),
    ],
)
def test_a_slip_is_named_and_patched_back(old, new, kind, line):
    faulty = trace(ROW_SUMS.replace(old, new))
    cause = cause_of(faulty.findings[0])
    assert (cause.kind, cause.places[0].line) == (kind, line)
    assert faulty.patches()[0].source == ROW_SUMS
