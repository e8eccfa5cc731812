"""Slips in guards: each is put into a right kernel, and must be named, and patched back to that kernel's values."""

import numpy as np
import pytest

import threadviz as tv
from threadviz.analysis.causes.guards import blames_a_guard
from threadviz.api.editing import edited_kernel
from threadviz.gallery.twins import c_twin
from threadviz.model.finding import cause_of


def zeros(*shape):
    return np.zeros(shape, np.float32)


def numbers(*shape):
    return (np.arange(np.prod(shape), dtype=np.float32) % 7 + 1).reshape(shape)


def faults(trace):
    return [each for each in trace.findings if each.severity != "note"]


class Sample:
    """A right kernel with its launch. Its first argument is its output."""

    def __init__(self, source, grid, block, *args):
        self.source, self.launch = source, (grid, block, args)

    def trace(self, *changes):
        source = self.source
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in source
            source = source.replace(old, new)
        if "__global__" in source:
            pytest.importorskip("clang")
            return tv.trace(tv.cuda_c(source)["k"], *self.launch)
        return tv.trace(
            edited_kernel(source, tv.examples["missing-guard"].trace()._result.request.source), *self.launch
        )


PRODUCT = Sample(
    """def k(out, a, b):
    left = cuda.shared.array((2, 2), np.float32)
    right = cuda.shared.array((2, 2), np.float32)
    x, y = cuda.grid(2)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    total = 0.0
    for p in range((a.shape[1] + 1) // 2):
        left[ty, tx] = a[y, p * 2 + tx] if y < a.shape[0] and p * 2 + tx < a.shape[1] else 0
        right[ty, tx] = b[p * 2 + ty, x] if x < b.shape[1] and p * 2 + ty < b.shape[0] else 0
        cuda.syncthreads()
        for j in range(2):
            total += left[ty, j] * right[j, tx]
        cuda.syncthreads()
    if y < out.shape[0] and x < out.shape[1]:
        out[y, x] = total
""",
    (2, 4),
    (2, 2),
    *(zeros(7, 3), numbers(7, 5), numbers(5, 3)),
)
LOAD_GUARD = " if y < a.shape[0] and p * 2 + tx < a.shape[1] else 0"

STENCIL = Sample(
    """def k(out, a, w, h):
    x, y = cuda.grid(2)
    if x < 1 or x >= w - 1 or y < 1 or y >= h - 1:
        return
    at = y * w + x
    out[at] = a[at - 1] + a[at + 1] + a[at - w] + a[at + w]
""",
    (2, 2),
    (4, 3),
    *(zeros(35), numbers(35), 7, 5),
)

WINDOW = Sample(
    """def k(out, a):
    i = cuda.grid(1)
    if i < out.size:
        total, count = 0.0, 0
        for d in range(-1, 2):
            j = i + d
            if 0 <= j < a.size:
                total += a[j]
                count += 1
        out[i] = total / count
""",
    2,
    4,
    *(zeros(6), numbers(6)),
)

NEIGHBOURS = Sample(
    """def k(out, a):
    i = cuda.grid(1)
    if i < a.size:
        left = a[i - 1] if i > 0 else a[i]
        right = a[i + 1] if i + 1 < a.size else a[i]
        out[i] = left + right
""",
    2,
    4,
    *(zeros(6), numbers(6)),
)

CLAMPED = Sample(
    """def k(out, a, n):
    i = cuda.grid(1)
    if i < n:
        out[i] = a[max(i - 1, 0)] + a[min(i + 1, n - 1)]
""",
    2,
    4,
    *(zeros(6), numbers(6), 6),
)

MAXIMUM = Sample(
    """def k(out, a):
    s = cuda.shared.array(4, np.float32)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    v = a[i] if i < a.size else -99.0
    s[t] = v
    cuda.syncthreads()
    if t == 0:
        best = s[0]
        for j in range(4):
            best = max(best, s[j])
        out[cuda.blockIdx.x] = best
""",
    2,
    4,
    *(zeros(2), -numbers(6)),
)

HALO = Sample(
    """#define R 1
#define B 4
__global__ void k(float *out, const float *a, int n) {
    __shared__ float tile[B + 2 * R];
    int i = blockIdx.x * B + threadIdx.x, own = threadIdx.x + R;
    tile[own] = i < n ? a[i] : 0;
    if (threadIdx.x < R) {
        tile[own - R] = i >= R ? a[i - R] : 0;
        tile[own + B] = i + B < n ? a[i + B] : 0;
    }
    __syncthreads();
    float sum = 0;
    for (int d = -R; d <= R; d++) sum += tile[own + d];
    if (i < n) out[i] = sum;
}""",
    2,
    4,
    *(zeros(7), numbers(7), 7),
)

BLUR = Sample(
    """#define N 6
__global__ void k(float *out, const float *a) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= N) return;
    float sum = 0;
    for (int d = -1; d <= 1; d++) {
        int j = i + d;
        if (j < 0 || j >= N) continue;
        sum += a[j];
    }
    out[i] = sum;
}""",
    2,
    4,
    *(zeros(6), numbers(6)),
)

HISTOGRAM = Sample(
    """__global__ void k(int *bins, const int *data, int n) {
    __shared__ int own[8];
    own[threadIdx.x] = 0;
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&own[data[i]], 1);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}""",
    2,
    8,
    *(np.zeros(8, np.int32), numbers(11).astype(np.int32), 11),
)

SCALED_ROWS = Sample(
    """def k(out, a, scale, w):
    base = cuda.blockIdx.x * w
    for h in range(cuda.threadIdx.x, w, 2):
        out[base + h] = a[base + h] * scale[h]
""",
    2,
    2,
    *(zeros(10), numbers(10), numbers(5), 5),
)

ROW_PER_THREAD = Sample(
    """__global__ void k(float *out, const float *a, int rows, int cols) {
    int r = blockIdx.x * blockDim.x + threadIdx.x;
    if (r < rows) {
        float first = a[r * cols];
        for (int j = 0; j < cols; j++) out[r * cols + j] = a[r * cols + j] - first;
    }
}""",
    2,
    4,
    *(zeros(35), numbers(35), 5, 7),
)

PICKS = Sample(
    """def k(out, a, length, picks):
    i = cuda.grid(1)
    if i >= picks: return
    at = i * length // picks
    cuda.atomic.add(out, 0, a[at])
""",
    2,
    4,
    *(zeros(1), numbers(23), 23, 6),
)

PIXELS = Sample(
    """def k(out, c, n):
    i = cuda.grid(1)
    if i < n:
        out[i] = c[3 * i] + c[3 * i + 1] + c[3 * i + 2]
""",
    2,
    4,
    *(zeros(7), numbers(21), 7),
)

TREE = Sample(
    """def k(out, a):
    s = cuda.shared.array(8, np.float32)
    t = cuda.threadIdx.x
    s[t] = a[cuda.grid(1)]
    cuda.syncthreads()
    h = cuda.blockDim.x // 2
    while h > 0:
        if t < h:
            s[t] += s[t + h]
        cuda.syncthreads()
        h //= 2
    if t == 0:
        out[cuda.blockIdx.x] = s[0]
""",
    2,
    4,
    *(zeros(2), numbers(8)),
)

ALL_PAIRS = Sample(
    """def k(out, a, n):
    tile = cuda.shared.array(4, np.float32)
    t, me = cuda.threadIdx.x, cuda.grid(1)
    total = 0.0
    for start in range(0, n, 4):
        other = start + t
        if other < n:
            tile[t] = a[other]
        cuda.syncthreads()
        for j in range(min(4, n - start)):
            total += tile[j] * me
        cuda.syncthreads()
    if me < n:
        out[me] = total
""",
    2,
    4,
    *(zeros(6), numbers(6), 6),
)

# The sample, the slip as old and new text, the cause's kind and line, and what the patch writes.
SLIPS = [
    (PRODUCT, (LOAD_GUARD, ""), "missing-guard", 8, "p * 2 + tx < a.shape[1] else 0.0"),
    (PRODUCT, (" and p * 2 + tx < a.shape[1]", ""), "incomplete-guard", 8, "and p * 2 + tx < a.shape[1] else"),
    (PRODUCT, ("p * 2 + tx < a", "tx < a"), "wrong-variable-in-guard", 8, "p * 2 + tx < a.shape[1]"),
    (PRODUCT, ("[0] and x < out", "[0] or x < out"), "wrongly-joined-guard", 14, "and x < out"),
    (PRODUCT, ("x < out.shape[1]", "x < out.shape[0]"), "wrong-extent", 14, "x < out.shape[1]"),
    (PRODUCT, ("y < out.shape[0]", "y < out.shape[1]"), "wrong-extent", 14, "y < out.shape[0]"),
    (PRODUCT, ("range(2)", "range(2 + 1)"), "off-by-one", 11, "range(2)"),
    (STENCIL, ("y >= h - 1", "y >= h"), "loose-guard", 3, "y >= h - 1"),
    (STENCIL, ("y >= h - 1", "y > h - 1"), "off-by-one", 3, "y >= h - 1"),
    (STENCIL, (" or y < 1", ""), "incomplete-guard", 3, "y <= 0 or y >= h - 1"),
    (
        STENCIL,
        ("    if x < 1 or x >= w - 1 or y < 1 or y >= h - 1:\n        return\n", ""),
        "missing-guard",
        4,
        "if x > 0 and x < w - 1 and y > 0 and y < h - 1:",
    ),
    (WINDOW, ("0 <= j", "j"), "incomplete-guard", 7, "j >= 0 and j < a.size"),
    (
        WINDOW,
        ("if 0 <= j < a.size:\n                ", "", "    count += 1", "count += 1"),
        "missing-guard",
        7,
        "j < a.size:",
    ),
    (NEIGHBOURS, (" if i > 0 else a[i]", ""), "missing-guard", 4, "a[i - 1] if i > 0 else a[i]"),
    (CLAMPED, ("min(i + 1, n - 1)", "i + 1"), "missing-clamp", 4, "a[min(i + 1, n - 1)]"),
    (MAXIMUM, (" if i < a.size else -99.0", ""), "missing-guard", 4, 'else float("-inf")'),
    (HALO, ("i >= R ? a[i - R] : 0", "a[i - R]"), "missing-guard", 8, "i >= R ? a[i - R] : 0"),
    (HALO, ("if (i < n) out", "out"), "missing-guard", 14, "if (i < n)\n        out[i]"),
    (HALO, ("B + 2 * R", "B"), "no-halo", 6, "tile[B + 2 * R]"),
    (BLUR, (" || j >= N", ""), "incomplete-guard", 8, "j < 0 || j >= N"),  # and not `d < 1`, which would also fit
    (BLUR, ("0 || j", "0 && j"), "wrongly-joined-guard", 8, "j < 0 || j >= N"),
    (BLUR, ("    if (i >= N) return;\n", ""), "missing-guard", 10, "if (i < N) {"),
    (HISTOGRAM, ("if (i < n) ", ""), "missing-guard", 6, "if (i < n)\n        atomicAdd"),
]
SLIPS_WITH_ONE_STORY = [
    (ROW_PER_THREAD, ("r < rows", "r < cols"), "wrong-extent", 3, "if (r < rows) {"),
    (ROW_PER_THREAD, ("if (r < rows) ", ""), "missing-guard", 4, "if (r < rows)"),
    (PICKS, ("    if i >= picks: return\n", ""), "missing-guard", 4, "if i < picks:"),
    (PIXELS, ("i + 2", "i + 3"), "off-by-one", 4, "c[3 * i + 2]"),
    (TREE, ("t < h", "t <= h"), "off-by-one", 8, "if t < h:"),
    (TREE, ("t < h", "t <= h", "array(8", "array(4"), "off-by-one", 8, "if t < h:"),
    (TREE, ("t < h", "t <= h and s[t + h] > 0", "array(8", "array(4"), "off-by-one", 8, "if t < h and"),
    (ALL_PAIRS, ("other < n", "me < n"), "wrong-variable-in-guard", 7, "if other < n:"),
]
SLIPS += SLIPS_WITH_ONE_STORY


@pytest.mark.parametrize(("sample", "slip", "kind", "line", "written"), SLIPS, ids=[each[2] for each in SLIPS])
def test_a_slip_is_named_and_patched(sample, slip, kind, line, written):
    faulty = sample.trace(*slip)
    cause = cause_of(faults(faulty)[0])
    place = cause.places[0]
    assert (cause.kind, place.line - place.listing.first_line + 1) == (kind, line)
    patch = faulty.patches()[0]
    assert written in patch.source
    output = faulty._result.global_arrays[0].name
    assert np.array_equal(patch.problem.trace()[output].values, sample.trace()[output].values)


@pytest.mark.parametrize(("sample", "slip"), [each[:2] for each in SLIPS_WITH_ONE_STORY])
def test_all_findings_of_a_slip_have_one_cause(sample, slip):
    causes = [cause_of(each) for each in faults(sample.trace(*slip))]
    assert len({(each.identity, each.statement) for each in causes}) == 1


@pytest.mark.parametrize(
    ("sample", "slip"),
    [
        (SCALED_ROWS, ("scale[h]", "scale[base + h]")),
        (PIXELS, ("if i < n:", "if True:", "c[3 * i] + c[3 * i + 1] + c[3 * i + 2]", "c[7 * i]", "out[i]", "out[0]")),
        (PIXELS, ("i + 1]", "i + 4]")),
        (CLAMPED, ("a[max(i - 1, 0)] + a[min(i + 1, n - 1)]", "a[i + 1]")),
        (CLAMPED, ("out[i]", "out[2 * i]")),
        (STENCIL, ("y * w", "y * (w + 2)")),
        (HALO, ("tile[own + d]", "tile[i + d + 1]")),
    ],
)
def test_a_slip_in_an_index_is_not_told_a_guard(sample, slip):
    causes = filter(None, map(cause_of, faults(sample.trace(*slip))))
    assert not [each.kind for each in causes if "guard" in each.kind or each.kind in ("wrong-extent", "no-halo")]


def test_no_patch_where_no_value_is_neutral():
    faulty = MAXIMUM.trace(
        " if i < a.size else -99.0", "", "= v\n", "= (v - 3) ** 2\n", "max(best, s[j])", "best + s[j]"
    )
    assert cause_of(faulty.findings[0]).kind == "missing-guard"
    assert faulty.patches() == []


def test_no_guard_is_advised_for_an_array_that_is_shorter_than_its_size():
    short = Sample(CLAMPED.source.replace("max(i - 1, 0)", "i"), 2, 4, zeros(5), numbers(6), 6)
    assert not any(blames_a_guard(cause_of(each)) for each in short.trace().findings)


def test_c_with_no_size_in_reach_is_told_so():
    faulty = BLUR.trace("#define N 6", "", "    if (i >= N) return;\n", "", "j >= N", "j > 5")
    assert "No parameter says where `out` ends" in faulty.findings[0].hint
    assert faulty.patches() == []


@pytest.mark.parametrize("name", ["missing-guard", "border-fill"])
@pytest.mark.parametrize("language", ["python", "c"])
def test_the_gallery_gets_its_fixed_values(name, language):
    problem = tv.examples[name]
    if language == "c":
        pytest.importorskip("clang")
        problem = c_twin(problem)
    faulty = problem.trace()
    assert len({cause_of(each).identity for each in faults(faulty)}) == 1
    patched, fixed = faulty.patches()[0].problem.trace(), problem.variants["fixed"].trace()
    array = faulty.findings[0].array
    assert np.array_equal(patched[array].values, fixed[array].values)


def test_a_size_is_found_among_the_constants_of_one_declaration():
    pytest.importorskip("clang")
    source = """const int COLS = 3, ROWS = 5;
    __global__ void k(float *m, int cols) {
        int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
        m[y * cols + x] = x;
    }"""

    def hint(text):
        return tv.trace(tv.cuda_c(text)["k"], (1, 2), (4, 4), (np.zeros(15, "f"), 3)).findings[0].hint

    assert "Guard `x < cols && y < ROWS`." in hint(source)
    assert "No parameter says how many rows `m` has" in hint(source.replace("ROWS = 5", "OTHER = 2"))
