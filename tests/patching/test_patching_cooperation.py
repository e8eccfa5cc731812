"""Slips in how threads work together: each gets its cause, and a patch that gives the right kernel's values or none."""

import math
from typing import NamedTuple

import numpy as np
import pytest
from numba import cuda, float32

import threadviz as tv
from threadviz.gallery.twins import c_twin
from threadviz.model.finding import cause_of

BARRIER = "__syncthreads();"


def numbers(*shape):
    return (np.arange(math.prod(shape), dtype=np.float32) * 5 % 7 + 1).reshape(shape)


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


def values(trace):
    return [array.records.values().tolist() for array in trace._result.global_arrays]


def causes(trace):
    return [cause_of(finding) for finding in trace.findings if finding.severity == "error"]


class Right(NamedTuple):
    """A right C kernel with its launch."""

    source: str
    grid: object
    block: object
    args: tuple

    def trace(self, *changes):
        """Its trace, with each old text in `changes` replaced by the one that follows it."""
        source = self.source
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in source
            source = source.replace(old, new, 1)
        return tv.trace(tv.cuda_c(source)["k"], self.grid, self.block, self.args)


LOAD_A, LOAD_B = "a[ty][tx] = row < n ? A[row * 4 + p + tx] : 0;", "b[ty][tx] = col < n ? B[(p + ty) * n + col] : 0;"
PRODUCT = Right(
    f"""__global__ void k(const float *A, const float *B, float *C, int n) {{
  __shared__ float a[2][2], b[2][2];
  int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 2 + ty, col = blockIdx.x * 2 + tx;
  float sum = 0;
  for (int p = 0; p < 4; p += 2) {{
    {LOAD_A}
    {LOAD_B}
    __syncthreads(); // filled
    for (int q = 0; q < 2; q++) sum += a[ty][q] * b[q][tx];
    __syncthreads(); // used
  }}
  if (row < n && col < n) C[row * n + col] = sum;
}}""",
    (2, 2),
    (2, 2),
    (numbers(3, 4), numbers(4, 3), zeros(3, 3), 3),
)
UNGUARDED = ("row < n ? ", "", "] : 0;", "];", "col < n ? ", "", "] : 0;", "];", "if (row < n && col < n) ", "")

LOAD = "s[t] = i < n ? in[i] : -INFINITY;"
MAXIMUM = Right(
    f"""__global__ void k(const float *in, float *out, int n) {{
  __shared__ float s[4];
  int t = threadIdx.x, i = blockIdx.x * 4 + t;
  {LOAD}
  __syncthreads();
  for (int h = 2; h > 0; h /= 2) {{
    if (t < h && s[t + h] > s[t]) s[t] = s[t + h];
    __syncthreads(); // step
  }}
  if (t == 0) out[blockIdx.x] = s[0];
}}""",
    2,
    4,
    (-numbers(6), zeros(2), 6),
)

CLEAR = "for (int b = threadIdx.x; b < 6; b += blockDim.x) s[b] = 0;"
COUNTS = Right(
    f"""__global__ void k(const int *in, int *counts, int *top, int n) {{
  __shared__ int s[6];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  {CLEAR}
  __syncthreads();
  if (i < n) atomicAdd(&s[in[i]], 1);
  __syncthreads();
  for (int b = threadIdx.x; b < 6; b += blockDim.x) atomicAdd(&counts[b], s[b]);
  if (i < n) atomicMax(top, in[i]);
}}""",
    2,
    4,
    (np.array([5, 1, 1, 0, 2, 2, 4], np.int32), zeros(6, dtype=np.int32), zeros(1, dtype=np.int32), 7),
)


@pytest.mark.parametrize(
    ("right", "changes", "kind", "line", "written"),
    [
        (PRODUCT, (f"{BARRIER} // filled", ""), "missing-barrier", 7, f"{LOAD_B}\n    {BARRIER}"),
        (PRODUCT, (f"{BARRIER} // used", ""), "missing-barrier", 5, f"b[q][tx];\n    {BARRIER}"),
        (PRODUCT, ("sum = 0", "sum"), "no-starting-value", 9, "float sum = 0.0f;"),
        (
            PRODUCT,
            (*UNGUARDED, "float sum", "if (row >= n || col >= n) return;\n  float sum"),
            "early-return",
            4,
            "a[ty][tx] = row < n ? A[row * 4 + p + tx] : 0.0f;",
        ),
        (
            PRODUCT,
            (*UNGUARDED, "float sum", "if (row < n && col < n) {\n  float sum", "= sum;", "= sum;\n  }"),
            "barrier-in-branch",
            9,
            "b[ty][tx] = col < n ? B[(p + ty) * n + col] : 0.0f;",
        ),
        (
            PRODUCT,
            (*UNGUARDED[:-2], "a[ty][tx] =", "if (row < n) a[ty][tx] =", "b[ty][tx] =", "if (col < n) b[ty][tx] ="),
            "edge-not-padded",
            6,
            "else b[ty][tx] = 0.0f;",
        ),
        (MAXIMUM, (LOAD, "if (i < n) s[t] = in[i];"), "edge-not-padded", 4, "else s[t] = -INFINITY;"),
        (MAXIMUM, ("if (t == 0) ", "", "= s[0]", "= s[t]"), "every-thread-stores", 10, "if (t == 0)"),
        (MAXIMUM, ("out[blockIdx.x]", "out[0]"), "blocks-overwrite", 10, "out[blockIdx.x] = s[0];"),
        (MAXIMUM, ("if (t < h && ", "if (t >= h) continue;\n    if ("), "barrier-after-jump", 7, "if (t < h)"),
        (COUNTS, (CLEAR, "", BARRIER, ""), "shared-not-cleared", 6, "j += blockDim.x"),
        (COUNTS, (CLEAR, "s[threadIdx.x] = 0;"), "shared-partly-cleared", 4, "j < 6"),
        (COUNTS, ("atomicAdd(&s[in[i]], 1)", "s[in[i]]++"), "plain-update", 6, "atomicAdd(&s[in[i]], 1);"),
        (COUNTS, ("atomicMax(top, in[i])", "*top = max(*top, in[i])"), "plain-update", 9, "atomicMax(top, in[i]);"),
    ],
    ids=lambda each: each if isinstance(each, str) and " " not in each else "",
)
def test_a_slip_in_c_has_one_cause_and_a_right_patch(right, changes, kind, line, written):
    trace = right.trace(*changes)
    found = causes(trace)
    assert (found[0].kind, found[0].places[0].line) == (kind, line)
    assert len({(cause.identity, cause.statement) for cause in found}) == 1
    patch = trace.patches()[0]
    assert written in patch.source
    assert values(patch.problem.trace()) == values(right.trace())


def test_no_atomic_hides_a_wrong_index():
    trace = PRODUCT.trace("C[row * n + col] =", "C[row * n + row] +=")
    assert "atomic" not in trace.findings[0].hint
    assert not any("atomic" in patch.source for patch in trace.patches())


def test_a_warp_that_counts_on_lockstep_waits_in_every_step():
    right = Right(
        """__global__ void k(float *a) {
  __shared__ volatile float s[34];
  int t = threadIdx.x;
  s[t] = a[t];
  __syncthreads();
  if (t < 32) {
    s[t] += s[t + 2];
    s[t] += s[t + 1];
  }
  a[t] = s[t];
}""",
        1,
        34,
        (numbers(34),),
    )
    trace = right.trace()
    assert causes(trace)[0].kind == "lockstep-assumed"
    patch = trace.patches()[0]
    assert patch.source.count("__syncwarp();") == 4
    assert values(patch.problem.trace())[0][0] == numbers(34)[:4].sum()


@pytest.mark.parametrize("name", ["tiled-transpose", "tree-reduction", "scan", "histogram", "stencil-halo"])
@pytest.mark.parametrize("in_c", [False, True])
def test_gallery(name, in_c):
    problem = c_twin(tv.examples[name]) if in_c else tv.examples[name]
    patch = problem.trace().patches()[0]
    assert values(patch.problem.trace()) == values(problem.variants["fixed"].trace())


def test_counting_blocks_gets_no_patch():
    assert not tv.examples["count-blocks"].trace().patches()


def test_an_update_is_blamed_and_not_the_harmless_store_before_it():
    def roll_call(present):
        tally = cuda.shared.array(1, float32)
        tally[0] = 0
        cuda.syncthreads()
        tally[0] += 1
        cuda.syncthreads()
        present[0] = tally[0]

    trace = tv.trace(roll_call, 1, 70, (zeros(1),))
    update = roll_call.__code__.co_firstlineno + 4
    assert (trace.findings[0].line, causes(trace)[0].places[0].line) == (update, update)
    assert values(trace.patches()[0].problem.trace()) == [[70]]


def test_a_slot_is_taken_from_the_atomic():
    def gather(out, count):
        slot = count[0]
        count[0] += 1
        out[slot] = 1

    patch = tv.trace(gather, 1, 4, (zeros(4), zeros(1, dtype=np.int32))).patches()[0]
    assert "slot = cuda.atomic.add(count, 0, 1)" in patch.source
    assert values(patch.problem.trace()) == [[1, 1, 1, 1], [4]]


def test_an_early_return_after_a_local_array():
    def block_sums(a, out):
        own = cuda.local.array(1, float32)
        tile = cuda.shared.array(2, float32)
        i = cuda.grid(1)
        if i >= a.size:
            return
        tile[cuda.threadIdx.x] = a[i]
        cuda.syncthreads()
        own[0] = tile[0] + tile[1]
        out[i] = own[0]

    trace = tv.trace(block_sums, 2, 2, (numbers(3), zeros(3)))
    assert [finding.kind for finding in trace.findings] == ["uninitialized-read", "barrier-skipped"]
    assert "garbage" not in trace.findings[0].hint
    assert values(trace.patches()[0].problem.trace())[1] == [7, 7, 4]


def test_a_local_array_starts_again_for_each_row():
    def products(a, out):
        product = cuda.local.array(1, float32)
        for row in range(2):
            for column in range(2):
                product[0] *= a[row, column]
            out[row] = product[0]

    patch = tv.trace(products, 1, 1, (numbers(2, 2), zeros(2))).patches()[0]
    assert values(patch.problem.trace())[1] == numbers(2, 2).prod(axis=1).tolist()


def test_no_padding_where_a_padded_row_would_still_count():
    def weights(keys, out):
        tile = cuda.shared.array(4, float32)
        t = cuda.threadIdx.x
        if t < keys.size:
            tile[t] = keys[t]
        cuda.syncthreads()
        total = 0.0
        for row in range(4):
            score = 1.0
            score += tile[row]
            total += math.exp(score)
        out[t] = total

    trace = tv.trace(weights, 1, 4, (numbers(3), zeros(4)))
    assert causes(trace)[0].kind != "edge-not-padded"
    assert not any("else" in patch.source for patch in trace.patches())


@pytest.mark.parametrize("blocks", [1, 2])
def test_a_stencil_in_place_stores_to_the_other_array(blocks):
    def smooth(old, new):
        for i in range(cuda.grid(1) + 1, old.size - 1, cuda.gridsize(1)):
            old[i] = old[i - 1] + old[i + 1]

    trace = tv.trace(smooth, blocks, 2, (numbers(8), zeros(8)))
    assert "second array" in trace.findings[0].hint
    (patch,) = trace.patches()
    assert "new[i] = old[i - 1] + old[i + 1]" in patch.source


SCRIPT = """import numpy as np
from numba import cuda


@cuda.jit
def step(a):
    i = cuda.grid(1)
    if 1 < i < a.size - 1:
        a[i] = a[i - 1] + a[i {}]


d_a = cuda.to_device(np.arange(6))
step[2, 3](d_a)
print(d_a.copy_to_host())
"""


def test_a_stencil_reads_from_a_copy_but_a_recurrence_does_not(tmp_path):
    script = tmp_path / "step.py"
    script.write_text(SCRIPT.format("- 2"))
    assert not tv.run(script).patches()
    script.write_text(SCRIPT.format("+ 1"))
    script.write_text(tv.run(script).patches()[0].source)
    assert tv.run(script).output == "[0 1 4 6 8 5]\n"
