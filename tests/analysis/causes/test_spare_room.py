"""Holes that no larger launch could fill are a note. Those of a short launch or a tight guard are a warning."""

import numpy as np
import pytest
from numba import cuda

import threadviz as tv

PRELUDE = "int t = threadIdx.x, b = blockIdx.x, i = b * blockDim.x + t, y = blockIdx.y * blockDim.y + threadIdx.y;"
BY_BLOCK = (
    "__shared__ float p; if (t == 0) p = 0; __syncthreads(); atomicAdd(&p, s); __syncthreads(); if (t == 0) out[b] = p;"
)
GRID_LOOP = "for (int k = i; k < n; k += gridDim.x * blockDim.x)"


def ones(*shape):
    return np.ones(shape, np.float32)


def holes(body, grid, block, sizes, n=0, m=0):
    head = "__global__ void k(const float *a, float *out, int *count, int n, int m)"
    source = f"{head} {{\n{PRELUDE} float s = 0;\n{body}\n}}"
    trace = tv.trace(tv.cuda_c(source)["k"], grid, block, (*map(ones, sizes), np.zeros(1, np.int32), n, m))
    return next(finding for finding in trace.findings if finding.kind == "unwritten")


SPARE = {
    "constant": ("if (i == 0) out[0] = a[0];", 2, 4, (8, 8)),
    "constants": ("out[0] = a[0]; out[2] = a[1];", 1, 1, (8, 8)),
    "argument": ("if (i == 0) out[m] = a[0];", 2, 4, (8, 8), 0, 3),
    "one thread's index": ("if (i == 0) out[i] = 1;", 2, 4, (8, 8)),
    "subtotals": (f"if (i < n) s = a[i]; {BY_BLOCK}", 4, 8, (29, 29), 29),
    "subtotals of one block": (f"if (i < n) s = a[i]; {BY_BLOCK}", 1, 8, (4, 29), 4),
    "subtotals, no guard": (f"s = a[i]; {BY_BLOCK}", 4, 8, (32, 32)),
    "subtotals of a part": (f"if (i < n) s = a[i]; {BY_BLOCK}", 2, 8, (64, 64), 13),
    "subtotals of a loop": (f"{GRID_LOOP} s += a[k]; {BY_BLOCK}", 2, 4, (29, 29), 29),
    "subtotals of a loop over a part": (f"{GRID_LOOP} s += a[k]; {BY_BLOCK}", 2, 4, (64, 64), 29),
    "subtotals of shares": (
        "int c = (n + gridDim.x - 1) / gridDim.x;"
        f"for (int k = b * c + t; k < min(n, b * c + c); k += 4) s += a[k]; {BY_BLOCK}",
        *(3, 4, (29, 29), 29),
    ),
    "subtotals with no input": (f"{GRID_LOOP} s += k; {BY_BLOCK}", 2, 4, (1, 16), 29),
    "subtotals of threads": (f"{GRID_LOOP} s += a[k]; out[i] = s;", 2, 4, (29, 29), 29),
    "subtotals of warps": ("s = a[i]; if (t % 32 == 0) out[i / 32] = s;", 2, 64, (128, 128)),
    "subtotals in place": ("out[i] += 0 * a[i];", 2, 4, (8, 12)),
    "rows": ("if (i >= m) return; for (int k = 0; k < n; k++) s += a[i * n + k]; out[i] = s;", 1, 4, (15, 15), 5, 3),
    "shorter input": ("if (i < n) out[i] = a[i];", 2, 8, (13, 20), 13),
    "differences": ("if (i < n - 1) out[i] = a[i + 1] - a[i];", 2, 8, (13, 13), 13),
    "halving": ("if (i < n / 2) out[i] = a[2 * i];", 1, 8, (12, 12), 12),
    "halving an odd length": ("if (i < n / 2) out[i] = a[2 * i] + a[2 * i + 1];", 1, 8, (13, 13), 13),
    "halving a part": ("if (i < n / 2) out[i] = a[2 * i] + a[2 * i + 1];", 1, 8, (40, 40), 13),
    "smaller image": ("if (i < n && y < m) out[y * n + i] = a[y * n + i];", (2, 1), (4, 4), (21, 40), 7, 3),
    "filter": ("if (i < n && a[i] * i > 5) out[atomicAdd(count, 1)] = a[i];", 2, 8, (13, 13), 13),
}  # fmt: skip

SHORT = {
    "map": ("if (i < n) out[i] = a[i];", 3, 8, (29, 29), 29, 0, "rounded down"),
    "map, no guard": ("out[i] = a[i];", 3, 8, (29, 29), 0, 0, "rounded down"),
    "fill": ("out[i] = 1;", 3, 8, (1, 29), 0, 0, "rounded down"),
    "a block each": ("out[b] = b;", 3, 1, (1, 29), 0, 0, "too small"),
    "stencil": ("if (i < n) out[i] = a[i] + (i + 1 < n ? a[i + 1] : 0);", 3, 8, (25, 25), 25, 0, "rounded down"),
    "padding": ("if (i < m) out[i] = i < n ? a[i] : 0;", 2, 8, (13, 29), 13, 29, "too small"),
    "upsampling": ("out[i] = a[i / 2];", 2, 8, (16, 32), 0, 0, "too small"),
    "tight guard": ("if (i < n - 1) out[i] = a[i];", 2, 8, (13, 13), 13, 0, "Write `i < n`."),
    "subtotals": (f"if (i < n) s = a[i]; {BY_BLOCK}", 3, 8, (29, 4), 29, 0, "rounded down"),
    "spare subtotals": (f"if (i < n) s = a[i]; {BY_BLOCK}", 3, 8, (29, 29), 29, 0, "= 4 blocks"),
    "rows": (f"for (int k = t; k < n; k += 4) s += a[b * n + k]; {BY_BLOCK}", 3, 4, (25, 5), 5, 0, ""),
    "width for pitch": ("if (i < n && y < m) out[y * n + i] = a[y * n + i];", (2, 1), (4, 4), (21, 384), 7, 3, ""),
    "wrong extent": (
        "if (i >= n) return; for (int k = 0; k < n; k++) s += a[i * n + k]; out[i] = s;",
        *(1, 8, (21, 7), 3, 0, "stops `i` at 2"),
    ),
    "gaps": ("out[2 * i] = a[i];", 2, 4, (8, 16), 0, 0, "moves the index by 2"),
    "local index": ("out[t] = a[i];", 2, 4, (8, 8), 0, 0, "Use the global index, `i`"),
}  # fmt: skip


@pytest.mark.parametrize("name", SPARE)
def test_spare_room_is_a_note(name):
    assert holes(*SPARE[name]).severity == "note"


@pytest.mark.parametrize("name", SHORT)
def test_a_short_launch_is_a_warning(name):
    *launch, said = SHORT[name]
    finding = holes(*launch)
    assert finding.severity == "warning"
    assert said in finding.hint


def pool(a, out):
    x, y = cuda.grid(2)
    if y < a.shape[0] // 2 and x < a.shape[1] // 2:
        total = 0.0
        for u in range(2):
            for v in range(2):
                total += a[2 * y + u, 2 * x + v]
        out[y, x] = total


def test_an_output_that_is_larger_along_both_axes(backend):
    assert tv.trace(pool, (1, 1), (4, 4), (ones(9, 7), ones(9, 7)), backend=backend).ok
    assert not tv.trace(pool, (1, 1), (4, 2), (ones(9, 7), ones(9, 7)), backend=backend).ok


def row_sums(a, out):
    row = cuda.grid(1)
    if row < a.shape[0]:
        total = 0.0
        for value in a[row]:
            total += value
        out[row] = total


def test_an_output_with_more_elements_than_the_input_has_rows(backend):
    assert tv.trace(row_sums, 2, 4, (ones(5, 3), ones(15)), backend=backend).ok
    assert not tv.trace(row_sums, 1, 4, (ones(5, 3), ones(15)), backend=backend).ok
