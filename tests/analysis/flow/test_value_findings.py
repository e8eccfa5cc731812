"""What following values finds in one launch, and the right kernels that it must leave alone."""

import math

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.model.marks import ValueMark, has

FULL = "0xffffffff"


def run(body, grid=1, block=8, inputs=8, outputs=8, **keywords):
    """Trace the body of a C kernel over `a`, which counts from 1, and `out`."""
    text = f"""__device__ float *leak() {{ float gone[2] = {{1, 2}}; float *p = gone; return p; }}
    __device__ float twice(float x) {{ float own[2]; own[0] = own[1] = x; return own[0] + own[1]; }}
    __global__ void k(const float *a, float *out) {{
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t; __shared__ float s[256];
    {body}
    }}"""
    a = np.arange(1, inputs + 1, dtype=np.float32) if isinstance(inputs, int) else np.float32(inputs)
    return tv.trace(tv.cuda_c(text)["k"], grid, block, (a, np.zeros(outputs, np.float32)), **keywords)


def faults(t):
    return [(each.kind, each.severity, each.array) for each in t.findings if each.severity != "note"]


def marked(t, name, mark):
    return np.flatnonzero(has(t._result.arrays[name].value_marks, mark)).tolist()


HALVING = """s[t] = a[i]; __syncthreads();
    for (int h = blockDim.x / 2; h > %d; h /= 2) { if (t < h) s[t] += s[t + h]; __syncthreads(); }
    if (t == 0) out[blockIdx.x] = s[0];"""
TILES = """float sum = 0; __shared__ float w[8];
    for (int start = 0; start < 12; start += 8) {
        if (start + t < 12) s[t] = a[start + t]; %s
        w[t] = %s; __syncthreads();
        for (int n = 0; n < 8; n++) sum += s[n] * w[n];
        __syncthreads();
    }
    out[t] = sum;"""
WARP_SUM = f"float v = a[i]; for (int by = %d; by; by /= 2) v += __shfl_down_sync({FULL}, v, by);"
SCAN = """s[t] = a[i]; __syncthreads();
    for (int d = 1; d < 8; d *= 2) { if ((t + 1) % (2 * d) == 0) s[t] += s[t - d]; __syncthreads(); }
    if (t == 7) s[t] = 0;
    for (int d = 4; d; d /= 2) {
        __syncthreads();
        if ((t + 1) % (2 * d) == 0) { float left = s[t - d]; s[t - d] = s[t]; s[t] += left; }
    }
    __syncthreads(); out[i] = s[t];"""

RIGHT = {
    "a halving loop on a power of two": (HALVING % 0, {"grid": 2, "inputs": 16, "outputs": 2}),
    "an exclusive scan, which drops each block's last input": (SCAN, {"grid": 3, "inputs": 24, "outputs": 24}),
    "a padded tile": (TILES % ("else s[t] = 0;", "1"), {"inputs": 12}),
    "a left-over cell times zero": (TILES % ("", "start + t < 12 ? 1 : 0"), {"inputs": 12}),
    "a partial warp that ignores absent lanes": (
        "float v = a[t]; for (int by = 16; by; by /= 2) {"
        f" float other = __shfl_down_sync({FULL}, v, by); if (t + by < 20) v += other; }} if (t == 0) out[0] = v;",
        {"block": 20, "inputs": 20, "outputs": 1},
    ),
    "garbage that only upper lanes get": (WARP_SUM % 4 + "if (t == 0) out[0] = v;", {"outputs": 1}),
    "a choice among garbage that is thrown away": (
        f"float v = a[t]; for (int by = 4; by; by /= 2) {{ float o = __shfl_down_sync({FULL}, v, by);"
        " v = o > v ? o : v; } if (t == 0) out[0] = v;",
        {"outputs": 1},
    ),
    "a variable that is read only where it was set": (
        "float x; if (t < 4) x = a[t]; out[t] = t < 4 && x > 0 ? x : 0;",
        {},
    ),
    "a local array in a function that runs again": ("for (int n = 0; n < 2; n++) out[t] += twice(a[t]);", {}),
    "an unset output that is only assigned": ("out[t] = 0; out[t] += a[t];", {"unset": ["out"]}),
    "an unset value that is overwritten": ("out[t] += a[t]; out[t] = 1;", {"unset": ["out"]}),
    "a sum of the inputs that pass a test": (
        "float sum = 0; for (int n = 0; n < 8; n++) { float next = sum + a[n]; if (a[n] != 4) sum = next; }"
        "out[t] = sum;",
        {},
    ),
    "spare rows that are summed and not stored": (
        "float sum = 0; for (int n = 0; n < 4; n++) sum += a[4 * t + n]; if (t < 5) out[t] = sum;",
        {"inputs": 32, "outputs": 5},
    ),
    "pairs whose last block has one result, and a spare input": (
        "s[t] = i < 8 ? a[i] : 0; __syncthreads(); float pair = s[t] + s[t ^ 1];"
        "if (t % 2 == 0 && i < 6) out[i / 2] = pair;",
        {"grid": 2, "block": 4, "outputs": 3},
    ),
    "an infinity that no result gets": ("out[t] = 1 / (1 + expf(100 * a[t]));", {}),
    "an infinity that is written down": ("out[t] = t ? a[t] : -INFINITY;", {}),
    "a NaN that was given": ("out[t] = 2 * a[t] - a[0];", {"inputs": [math.inf, math.nan, *range(6)]}),
    "an infinity that is expected": ("out[t] = logf(a[t] - a[t]);", {"expect": {"out": -math.inf}}),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_kernel_is_clean(name):
    body, keywords = RIGHT[name]
    t = run(body, **keywords)
    assert (faults(t), t._result.unfollowed) == ([], "")


UNSET = {
    "out[t] += a[t];": ("out", "reaches `out[0]`"),
    "atomicAdd(out + t, 1.0f);": ("out", "reaches `out[0]`"),
    "out[t] = a[(int)out[t]];": ("out", "is used as an index"),
    "if (out[t] > 0) out[t] = 1; else out[t] = 2;": ("out", "decides a branch"),
    "out[t] = out[t] > 0 ? 1 : 2;": ("out", "reaches `out[0]`"),
    'printf("%f", out[t]); out[t] = 1;': ("out", "is printed"),
    "s[t] = out[t]; __syncthreads(); out[t] = s[7 - t];": ("out", "reaches `out[7]`"),
    "float own[2]; own[0] = 1; out[t] = own[t % 2];": ("own", "Thread 1 of block 0 reads `own[1]`"),
    "for (int n = 0; n < 2; n++) { float own[1]; if (n == 0) own[0] = 1; out[t] = own[0]; }": ("own", "own[0]"),
    "float x; if (t < 4) x = a[t]; out[t] = x;": (None, "`x` is read before anything has set it (line 5). Thread 4"),
    "float sum; for (int n = 0; n < 8; n++) sum += a[n]; out[t] = sum;": (None, "`sum`"),
    "out[t] = leak()[1];": ("gone", "after its function has returned"),
    f"out[t] = __shfl_down_sync({FULL}, a[t], 1);": (None, "Thread 7 of block 0 gets an undefined value"),
}


@pytest.mark.parametrize("body", UNSET)
def test_garbage_is_an_error_once_it_is_used(body):
    array, words = UNSET[body]
    finding = run(body, unset=["out"]).findings[0]
    assert (finding.kind, finding.severity, finding.array) == ("uninitialized-read", "error", array)
    assert words in finding.message


def partly_set(a, out):
    i = cuda.grid(1)
    if a[i] > 2:
        scale = 2.0
    out[i] = scale * a[i]


def set_where_read(a, out):
    i = cuda.grid(1)
    if a[i] > 2:
        scale = 2.0
    out[i] = scale if a[i] > 2 else 0


def weights():
    own = cuda.local.array(2, np.float32)
    own[0] = own[1] = 1
    return own


def dangling(a, out):
    i = cuda.grid(1)
    out[i] = a[i] * weights()[0]


def never_looped(a, out):
    i = cuda.grid(1)
    for n in range(i):
        last = a[n]
    out[i] = last


@pytest.mark.parametrize(
    ("kernel", "counts"), [(partly_set, [3]), (set_where_read, []), (dangling, [4]), (never_looped, [1])]
)
def test_python_has_the_same_rules(kernel, counts):
    t = tv.trace(kernel, 1, 4, (np.arange(4.0), np.zeros(4)))
    assert [each.count for each in t.findings if each.kind == "uninitialized-read"] == counts


def test_only_the_unset_elements_that_are_used_are_marked_with_the_results_that_they_spoil():
    t = run("float x = a[t], y = a[7 - t]; out[t] = t < 2 ? x + 1 : 0;", unset="a")
    assert (t.findings[0].count, marked(t, "a", ValueMark.UNSET)) == (2, [0, 1])
    assert marked(t, "out", ValueMark.SPOILED) == [0, 1]


def test_an_unset_shared_cell_spoils_the_results_that_it_reaches():
    t = run("s[t] = a[t]; __syncthreads(); out[t] = s[t + 1];")
    assert (faults(t), marked(t, "out", ValueMark.SPOILED)) == ([("uninitialized-read", "error", "s")], [7])


def test_a_left_over_tile_cell_is_a_warning():
    t = run(TILES % ("", "1"), inputs=12)
    assert faults(t) == [("uninitialized-read", "warning", "s")]
    assert "reads `s[4]` a second time" in t.findings[0].message


LOST = {
    "a halving loop on 6 threads": (HALVING % 0, {"grid": 2, "block": 6, "inputs": 12, "outputs": 2}, [2, 5, 8, 11]),
    "a halving loop on 5 threads": (HALVING % 0, {"grid": 2, "block": 5, "inputs": 10, "outputs": 2}, [4, 9]),
    "a loop that stops early": (HALVING % 1, {"outputs": 1}, [1, 3, 5, 7]),
    "only the first warp's sum": (
        WARP_SUM % 16 + "if (t == 0) out[0] = v;",
        {"block": 64, "inputs": 64, "outputs": 1},
        list(range(32, 64)),
    ),
    "half of each warp": (
        WARP_SUM % 8 + "if (t % 32 == 0) out[t / 32] = v;",
        {"block": 64, "inputs": 64, "outputs": 2},
        [*range(16, 32), *range(48, 64)],
    ),
    "no reduction at all": (
        "float sum = 0; for (int n = t; n < 6; n += 2) sum += a[n]; if (t == 0) out[0] = sum;",
        {"block": 2, "inputs": 6, "outputs": 1},
        [1, 3, 5],
    ),
    "only each first thread's stretch": (
        "float sum = a[2 * i] + a[2 * i + 1]; if (t == 0) out[blockIdx.x] = sum;",
        {"grid": 2, "block": 2, "outputs": 2},
        [2, 3, 6, 7],
    ),
    "a tile's last term": (
        TILES.replace("n < 8", "n < 7") % ("else s[t] = 0;", "1"),
        {"inputs": 12},
        [7],
    ),
    "a halving loop in global memory": (
        "float *g = (float *)a; for (int h = 3; h; h /= 2) { if (t < h) g[t] += g[t + h]; __syncthreads(); }"
        "if (t == 0) out[0] = g[0];",
        {"block": 6, "inputs": 6, "outputs": 1},
        [2, 5],
    ),
}


@pytest.mark.parametrize("name", LOST)
def test_an_input_that_a_sum_drops_is_lost(name):
    body, keywords, lost = LOST[name]
    t = run(body, **keywords)
    assert faults(t) == [("lost-value", "warning", "a")]
    assert marked(t, "a", ValueMark.LOST) == lost


def test_only_a_block_that_is_no_power_of_two_is_told_so():
    assert "needs a power of two" in run(HALVING % 0, block=6, inputs=6, outputs=1).findings[0].hint
    assert "power" not in run(HALVING % 1, outputs=1).findings[0].hint


def test_a_loss_that_another_fault_explains_is_not_told():
    t = run((HALVING % 0).replace("out[blockIdx.x]", "out[0]"), grid=2, block=6, inputs=12, outputs=1)
    assert faults(t) == [("race", "error", "out")]


def test_a_wrong_value_points_to_the_loss():
    t = run(HALVING % 0, block=6, inputs=6, outputs=1, expect={"out": 21})
    assert [each.kind for each in t.findings] == ["wrong-value", "lost-value"]


NOT_FINITE = {
    "out[t] = 1 / (a[t] - 3);": (1, "thread 2 of block 0 gets an infinity from `1 / 0`"),
    "out[t] = sqrtf(a[t] - 3);": (2, "thread 0 of block 0 gets NaN from `sqrt(-2)`"),
    "float big = expf(20 * a[t]);\nout[t] = big / big;": (4, "line 5, where thread 4 of block 0 gets an infinity"),
    "float harmless = 1 / (1 / (a[t] - 1));\nout[t] = harmless + logf(t);": (1, "line 6"),
    "float most = -INFINITY; if (t) most = a[t];\nout[t] = expf(most - most);": (1, "NaN from `-inf - -inf`"),
    "double big = 1e38 * a[t]; out[t] = big;": (5, "a conversion to `float32`"),
    "atomicAdd(out + t, 3e38f); atomicAdd(out + t, 3e38f);": (8, "an infinity"),
}


@pytest.mark.parametrize("body", NOT_FINITE)
def test_a_nan_is_traced_to_where_it_arose(body):
    count, words = NOT_FINITE[body]
    t = run(body)
    assert (faults(t), t.findings[0].count) == ([("not-a-number", "warning", "out")], count)
    assert words in t.findings[0].message


def test_compiled_code_finds_the_same(backend, monkeypatch):
    body = "float own[2], x; own[0] = a[t]; if (t) x = 1;" + TILES % ("", "1")
    body += f"out[8 + t] += own[t % 2] + x; out[16 + t] = __shfl_down_sync({FULL}, sum, 1); out[24 + t] = logf(t);"
    keywords = {"inputs": 12, "outputs": 32, "unset": ["out"], "allow": ["uninitialized-read"]}
    interpreted = run(body, backend="python", **keywords)
    monkeypatch.setattr(tv.limits, "interpret_seconds", 0)
    compiled = run(body, backend=backend, **keywords)
    assert compiled.findings == interpreted.findings
    assert [each.kind for each in compiled.findings] == ["not-a-number"] + ["uninitialized-read"] * 5


def test_a_launch_over_the_budget_says_that_its_values_were_not_followed(monkeypatch):
    monkeypatch.setattr(tv.limits, "followed_accesses", 4)
    t = run(HALVING.replace("blockDim.x / 2", "2") % 0, outputs=1)
    assert t.ok
    assert "Values were not followed" in repr(t)
    assert "followed_accesses" in repr(t)
    assert faults(run("out[t] += a[t];", unset=["out"])) == [("uninitialized-read", "error", "out")]


def test_an_exercise_follows_values_over_that_budget(monkeypatch):
    def accumulate(out):
        own = cuda.local.array(1, np.float64)
        own[0] += 1
        out[cuda.grid(1)] = own[0]

    def add_one(out):
        out[cuda.grid(1)] += 1

    def renamed(result):
        result[cuda.grid(1)] += 1

    monkeypatch.setattr(tv.limits, "followed_accesses", 0)
    problem = tv.Problem(add_one, 1, lambda n: n, lambda n: (np.zeros(n),), sizes={"n": 4}, expect={"out": 1})
    assert "local array" in repr(tv.Exercise(problem).check(accumulate))
    assert tv.Exercise(problem).check(add_one).ok
    assert "before anything has set" in repr(tv.Exercise(problem, unset=["out"]).check(renamed))
    assert "not followed in 2" in repr(tv.sweep(problem, n=[2, 3]))


def test_garbage_is_found_even_in_a_block_that_takes_more_steps_than_are_kept(monkeypatch):
    monkeypatch.setattr(tv.limits, "flow_nodes", 16)
    body = "float sum = 0; for (int n = 0; n < 64; n++) sum += a[n]; out[t] %s sum;"
    assert faults(run(body % "+=", inputs=64, unset=["out"])) == [("uninitialized-read", "error", "out")]
    assert faults(run(body % "=", inputs=64, unset=["a"])) == [("uninitialized-read", "error", "a")]
    assert "only in part" in repr(run(body % "=", inputs=64))
    with pytest.raises(tv.LimitError, match="flow_nodes"):
        run(body % "=", inputs=64).origins("out", 0)


@pytest.mark.parametrize("unset", [["s"], ["typo"], 3, {"out": 1}, [0]])
def test_unset_takes_only_names_of_global_arrays(unset):
    with pytest.raises(tv.KernelError, match="unset"):
        run("out[t] = 1;", unset=unset)
