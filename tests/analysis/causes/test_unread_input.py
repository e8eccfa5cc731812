"""Input that a slip leaves unread is a warning that names the slip. Input that is left on purpose is a note."""

import numpy as np
import pytest
from numba import cuda, float32

import threadviz as tv
from threadviz.analysis.options import Options
from threadviz.api.running import run_launch
from threadviz.model.launch import Launch

PRELUDE = "int t = threadIdx.x, b = blockIdx.x, i = b * blockDim.x + t, y = blockIdx.y * blockDim.y + threadIdx.y;"
SUM = "\natomicAdd(&out[0], s);"
BY_BLOCK = (
    "__shared__ float p; if (t == 0) p = 0; __syncthreads(); atomicAdd(&p, s); __syncthreads(); if (t == 0) out[b] = p;"
)


def ones(*shape):
    return np.ones(shape, np.float32)


def trace_c(body, grid, block, sizes, n=0, m=0):
    source = f"__global__ void k(const float *a, float *out, int n, int m) {{\n{PRELUDE} float s = 0;\n{body}\n}}"
    return tv.trace(tv.cuda_c(source)["k"], grid, block, (*map(ones, sizes), n, m))


def unread(trace):
    return next(finding for finding in trace.findings if finding.kind == "unread")


SLIPS = {
    "sum": (f"if (i < n) s = a[i]; {BY_BLOCK}", 3, 8, (29, 3), 29, 0, "grid is rounded down"),
    "one left": (f"if (i < n) s = a[i]; {BY_BLOCK}", 3, 8, (25, 3), 25, 0, "grid is rounded down"),
    "larger buffer": (f"if (i < n) s = a[i]; {BY_BLOCK}", 3, 8, (64, 3), 29, 0, "grid is rounded down"),
    "one block": (f"if (i < n) s = a[i]; {SUM}", 1, 8, (40, 1), 40, 0, "grid is too small"),
    "histogram": ("if (i >= n) return; atomicAdd(&out[(int)a[i]], 1);", 3, 8, (29, 4), 29, 0, "rounded down"),
    "unguarded": (f"s = a[i]; {SUM}", 3, 8, (29, 1), 0, 0, "and add a guard"),
    "channels": (f"if (i < n) s = a[3 * i] + a[3 * i + 1] + a[3 * i + 2]; {SUM}", 3, 8, (87, 1), 29, 0, "rounded"),
    "two each": (
        f"int j = b * 16 + t; if (j < n) s = a[j]; if (j + 8 < n) s += a[j + 8]; {BY_BLOCK}",
        *(2, 8, (40, 2), 40, 0, "`j` stops at 31, and should reach 39"),
    ),
    "image": (f"if (i < n && y < m) s = a[y * n + i]; {SUM}", (2, 1), (4, 4), (60, 1), 10, 6, "rounded down"),
    "flat image": (f"if (i < n * m) s = a[i / n * n + i % n]; {SUM}", 3, 8, (30, 1), 6, 5, "rounded down"),
    "long rows": (f"if (t < n) s = a[b * n + t]; {BY_BLOCK}", 3, 8, (33, 3), 11, 0, "block is too small"),
    "tiles": (
        f"for (int k = 0; k < n / 8; k++) s += a[b * n + k * 8 + t]; {BY_BLOCK}",
        *(2, 8, (34, 2), 17, 0, "partial tile"),
    ),
    "tiles by step": (
        f"for (int k = 0; k + 8 <= n; k += 8) s += a[k + t]; {SUM}",
        *(1, 8, (21, 1), 21, 0, "partial tile"),
    ),
    "tiles by pointer": (
        f"for (int k = 0; k < n / 8; k++) {{ s += a[t]; a += 8; }} {SUM}",
        *(1, 8, (21, 1), 21, 0, "partial tile"),
    ),
    "tiles from host": (f"for (int k = 0; k < m; k++) s += a[k * 8 + t]; {SUM}", 1, 8, (21, 1), 21, 2, "partial tile"),
    "tiles by macro": (
        f"for (int k = 0; k < 21 / 8; k++) s += a[k * 8 + t]; {SUM}",
        *(1, 8, (21, 1), 0, 0, "partial tile"),
    ),
    "tiles in reals": (
        f"for (int k = 0; k < (int)(n / 8.0); k++) s += a[k * 8 + t]; {SUM}",
        *(1, 8, (21, 1), 21, 0, "partial tile"),
    ),
    "tiles with a continue": (
        f"for (int k = 0; k < n / 8; k++) {{ if (k * 8 + t >= n) continue; s += a[k * 8 + t]; }} {SUM}",
        *(1, 8, (21, 1), 21, 0, "partial tile"),
    ),
    "stride with clamping": (
        "if (i < n && y < m) out[y * n + i] = a[y * m + i] + a[min(y + 1, m - 1) * m + max(i - 1, 0)];",
        *((2, 1), (4, 4), (28, 28), 7, 4, "stride"),
    ),
    "stride from a flat index": (
        "if (i < n * m) out[i] = a[i / n * m + i % n];",
        *(4, 8, (28, 28), 7, 4, "instead of `n`"),
    ),
    "no stride for channels": ("out[i] = a[i] + a[i + 1] + a[i + 2];", 2, 4, (24, 8), 0, 0, "Multiply `i` by `3`"),
    "local index in a stencil": ("out[i] = a[t] + a[t + 1] + a[t + 2];", 3, 8, (26, 24), 0, 0, "in every block"),
    "few tiles": (
        f"for (int k = 0; k < gridDim.x; k++)\nif (k * 8 + t < n) s += a[k * 8 + t]; {SUM}",
        *(2, 8, (45, 1), 45, 0, "It takes `(n + 7) / 8` = 6 tiles"),
    ),
    "unrolled": (
        "for (int k = 0; k < n / 2; k++) s += a[i * n + 2 * k] + a[i * n + 2 * k + 1]; out[i] = s;",
        *(1, 4, (28, 4), 7, 0, "Do the rest one by one"),
    ),
    "pairs": (f"if (i < n / 2) s = a[2 * i] + a[2 * i + 1]; {SUM}", 2, 8, (21, 1), 21, 0, "Do the rest"),
    "pairs in a loop": (
        f"for (; i < n / 2; i += gridDim.x * blockDim.x) s += a[2 * i] + a[2 * i + 1]; {BY_BLOCK}",
        *(2, 4, (45, 2), 45, 0, "Do the rest"),
    ),
    "shares": (
        "int c = n / (gridDim.x * blockDim.x); for (int k = i * c; k < (i + 1) * c; k++) s += a[k]; out[i] = s;",
        *(2, 4, (29, 8), 29, 0, "thread's share is rounded down"),
    ),
    "shares from host": (f"for (int k = 0; k < m; k++) s += a[i * m + k]; {SUM}", 2, 4, (29, 1), 29, 3, "share"),
    "blocks' shares": (
        f"int c = n / gridDim.x; for (int k = t; k < c; k += blockDim.x) s += a[b * c + k]; {BY_BLOCK}",
        *(3, 4, (29, 3), 29, 0, "block's share is rounded down"),
    ),
    "shares of a row": (
        f"int c = n / blockDim.x; for (int k = 0; k < c; k++) s += a[b * n + t * c + k]; {BY_BLOCK}",
        *(3, 4, (33, 3), 11, 0, "thread's share is rounded down"),
    ),
    "local index": (f"if (i < n) s = a[t]; {BY_BLOCK}", 4, 8, (29, 4), 29, 0, "Use the global index, `i`"),
    "local index in a map": ("out[i] = a[t];", 4, 8, (32, 32), 0, 0, "Use the global index, `i`"),
    "local start": (
        f"for (int k = t; k < n; k += gridDim.x * blockDim.x) s += a[k]; {SUM}",
        *(3, 4, (50, 1), 50, 0, "in every block"),
    ),
    "same tile": (
        f"for (int k = 0; k < n / 8; k++) s += a[b * n + t]; {BY_BLOCK}",
        *(2, 8, (48, 2), 24, 0, "tile's offset"),
    ),
    "same row": ("for (int k = 0; k < n; k++) s += a[k]; out[i] = s;", 2, 4, (40, 8), 5, 0, "`i * n + k`"),
    "same row for blocks": (
        f"for (int k = t; k < n; k += 4) s += a[k]; {BY_BLOCK}",
        *(3, 4, (30, 3), 10, 0, "`b * n + k`"),
    ),
    "no block size": (f"if (b + t < n) s = a[b + t]; {SUM}", 4, 8, (29, 1), 29, 0, "blockDim.x"),
    "grid for block": (f"int j = b * gridDim.x + t; if (j < n) s = a[j]; {SUM}", 4, 8, (29, 1), 29, 0, "counts blocks"),
    "stride": (
        "if (i < n && y < m) out[y * n + i] = a[y * m + i];",
        *((2, 1), (4, 4), (21, 21), 7, 3, "Multiply `y` by `n`"),
    ),
    "stride in a loop": (
        "if (i >= m) return; for (int k = 0; k < n; k++) s += a[i * m + k]; out[i] = s;",
        *(1, 4, (21, 3), 7, 3, "stride"),
    ),
    "stride of blocks": (
        f"for (int k = t; k < n; k += 4) s += a[b * m + k]; {BY_BLOCK}",
        *(3, 4, (30, 3), 10, 3, "stride"),
    ),
    "stride in a transpose": (
        "if (i < n && y < m) out[i * m + y] = a[y * m + i];",
        *((2, 1), (4, 4), (21, 21), 7, 3, "stride"),
    ),
    "no stride": ("for (int k = 0; k < 3; k++) s += a[i + k]; out[i] = s;", 2, 4, (24, 8), 0, 0, "stride"),
}  # fmt: skip

MEANT = {
    "downsampling": ("if (i < n) out[i] = a[2 * i];", 2, 8, (26, 13), 13, 0),
    "pooling an odd length": ("if (i < n / 2) out[i] = a[2 * i] + a[2 * i + 1];", 2, 8, (27, 13), 27, 0),
    "pooling in whole blocks": ("if (2 * i < n) out[i] = a[2 * i] + a[2 * i + 1];", 2, 4, (17, 8), 17, 0),
    "pooling in a loop": ("for (int k = 0; k < n / 2; k++) out[k] = a[2 * k] + a[2 * k + 1];", 1, 1, (9, 4), 9, 0),
    "frames": (f"s = a[i]; {BY_BLOCK}", 3, 8, (29, 3), 0, 0),
    "frames by atomics": ("atomicAdd(&out[b], a[i]);", 3, 8, (29, 3), 0, 0),
    "pooling by atomics": ("if (i < n) atomicAdd(&out[i / 2], a[i]);", 2, 4, (9, 4), 9, 0),
    "a first row for all rows": ("out[b * n + t] += a[t];", 3, 8, (24, 24), 8, 0),
    "bins": ("int c = n / m; for (int k = 0; k < c; k++) s += a[i * c + k]; out[i] = s;", 2, 4, (29, 8), 29, 8),
    "strided sum": (f"for (int k = 0; k < n / 4; k++) s += a[4 * k]; {SUM}", 1, 1, (21, 1), 21, 0),
    "one channel": (f"if (i < n) s = a[3 * i]; {SUM}", 2, 8, (39, 1), 13, 0),
    "gather": ("out[i] = a[(int)a[i] * 20];", 1, 8, (30, 8), 0, 0),
    "padded rows": (f"if (i < n && y < 3) s = a[y * m + i]; {SUM}", (2, 1), (4, 4), (30, 1), 8, 10),
    "padded rows of a block": (f"int j = b * m + t; if (j < n) s = a[j]; {BY_BLOCK}", 3, 8, (30, 3), 30, 10),
    "padded tiles": (f"for (int k = 0; k < n / 4; k++) s += a[b * m + k * 4 + t]; {BY_BLOCK}", 2, 4, (22, 2), 8, 11),
    "padded partial tiles": (
        f"for (int k = 0; k < (n + 3) / 4; k++)\nif (k * 4 + t < n) s += a[b * m + k * 4 + t]; {BY_BLOCK}",
        *(2, 4, (22, 2), 7, 11),
    ),
    "triangle": ("for (int k = 0; k <= i; k++) s += a[i * n + k]; out[i] = s;", 1, 6, (36, 6), 6, 0),
    "diagonal": ("if (i < n) out[i] = a[i * n + i];", 2, 4, (36, 6), 6, 0),
    "crop": ("if (i < n && y < 3) out[y * n + i] = a[y * m + i];", (2, 1), (4, 4), (60, 24), 8, 10),
    "crop by the launch": ("if (i < n) out[i] = a[i];", 2, 4, (20, 8), 20, 0),
    "larger buffer": (f"if (i < n) s = a[i]; {BY_BLOCK}", 3, 8, (29, 3), 24, 0),
    "larger buffer, no guard": (f"s = a[i]; {SUM}", 3, 8, (29, 1), 24, 0),
    "all but the last": (f"if (i < n - 1) s = a[i]; {SUM}", 3, 8, (25, 1), 25, 0),
    "first chunk": (f"if (m + i < n) s = a[m + i]; {SUM}", 2, 8, (40, 1), 40, 0),
    "first chunk by pointer": (f"a += m; if (i < n) s = a[i]; {SUM}", 2, 8, (40, 1), 40, 0),
    "first tiles": (f"for (int k = m; k < m + 16; k += 8)\nif (k + t < n) s += a[k + t]; {SUM}", 1, 8, (40, 1), 40, 0),
    "table": ("out[i] = a[t];", 4, 8, (16, 32), 0, 0),
    "table with a guard": ("if (t < n) s = a[t]; out[i] = s;", 2, 8, (16, 16), 8, 0),
    "first block": (f"if (b == 0) s = a[t]; {SUM}", 4, 8, (32, 1), 0, 0),
    "first row": ("if (i < n) out[i] = a[i];", 1, 8, (25, 5), 5, 0),
    "leading square": ("for (int k = 0; k < n; k++) s += a[i * m + k]; out[i] = s;", 1, 4, (20, 4), 4, 5),
    "overlapping frames": ("for (int k = 0; k < 4; k++) s += a[i * 2 + k]; out[i] = s;", 1, 4, (11, 4), 0, 0),
}  # fmt: skip


@pytest.mark.parametrize("name", SLIPS)
def test_a_slip_is_a_warning(name):
    *launch, said = SLIPS[name]
    finding = unread(trace_c(*launch))
    assert finding.severity == "warning"
    assert said in finding.hint


@pytest.mark.parametrize("name", MEANT)
def test_what_may_be_meant_is_a_note(name):
    trace = trace_c(*MEANT[name])
    assert unread(trace).severity == "note"
    assert trace.ok


def test_a_launch_that_only_prints_may_look_at_a_few_elements():
    assert unread(trace_c('if (i < n) printf("%f", a[i]);', 1, 2, (40, 1), 40)).severity == "note"


def test_holes_from_the_same_grid_leave_it_a_note():
    trace = trace_c("if (i < n) out[i] = a[i];", 3, 8, (29, 29), 29)
    assert [(each.kind, each.severity) for each in trace.findings] == [("unwritten", "warning"), ("unread", "note")]


def product(a, b, c, spare):
    tile_a, tile_b = cuda.shared.array((4, 4), float32), cuda.shared.array((4, 4), float32)
    x, y = cuda.grid(2)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    total = 0.0
    for k in range((a.shape[1] + spare) // 4):
        tile_a[ty, tx] = a[y, k * 4 + tx] if y < a.shape[0] and k * 4 + tx < a.shape[1] else 0
        tile_b[ty, tx] = b[k * 4 + ty, x] if x < b.shape[1] and k * 4 + ty < b.shape[0] else 0
        cuda.syncthreads()
        for j in range(4):
            total += tile_a[ty, j] * tile_b[j, tx]
        cuda.syncthreads()
    if y < c.shape[0] and x < c.shape[1]:
        c[y, x] = total


def test_the_last_tile_of_a_product(backend):
    arrays = ones(5, 9), ones(9, 6), ones(5, 6)
    findings = tv.trace(product, (2, 2), (4, 4), (*arrays, 0), backend=backend).findings
    assert [(each.kind, each.severity, each.array) for each in findings] == [
        ("unread", "warning", name) for name in "ab"
    ]
    assert all("`(a.shape[1] + 3) // 4` = 3" in each.hint for each in findings)
    assert not tv.trace(product, (2, 2), (4, 4), (*arrays, 3), backend=backend).findings


def test_the_last_tile_where_a_flat_block_is_split_into_rows():
    body = """int row = t / 4, col = t % 4, tiles = (n + %d) / 4;
    for (int p = 0; p < tiles; p++) if (p * 4 + col < n) s += a[row * n + p * 4 + col];
    out[t] = s;"""
    faulty, right = (trace_c(body.replace("%d", spare), 1, 16, (40, 16), 10) for spare in "03")
    assert (unread(faulty).severity, right.findings) == ("warning", [])
    assert "Round it up, to `(n + 3) / 4` = 3" in unread(faulty).hint


def total(a, out):
    i = cuda.grid(1)
    if i < a.size:
        cuda.atomic.add(out, 0, a[i])


def test_results_that_are_as_expected_leave_it_a_note():
    assert not tv.trace(total, 3, 8, (ones(29), ones(1))).ok
    assert tv.trace(total, 3, 8, (ones(29), ones(1)), expect={"out": 25}).ok


def test_a_brief_result_has_the_same_severity():
    result = run_launch(total, Launch.checked(3, 8, 0), (ones(29), ones(1)), None, Options(), "cpu", brief=True)
    assert [(each.kind, each.severity) for each in result.findings] == [("unread", "warning")]
