"""Barriers that only some threads reach, and warp operations with wrong operands."""

import numpy as np
import pytest
from numba import cuda

import threadviz as tv

DIVERGES, SKIPPED, INVALID = ("barrier-divergence", "error"), ("barrier-skipped", "note"), "invalid-warp-operation"

SOURCE = """#include <assert.h>
__device__ void guarded(int t) {
    if (t >= 40) return;
    __syncthreads();
}
__device__ void halving(int t) {
    for (int s = 64; s; s /= 2) {
        if (t >= s) return;
        __syncthreads();
    }
}
__device__ int clamped(int t) {
    if (t > 50) return 50;
    return t;
}
__global__ void k(int *out) {
    int t = threadIdx.x;
    out[blockIdx.x * blockDim.x + t] = t;
    %s
}"""


def findings_of(body):
    return tv.trace(tv.cuda_c(SOURCE % body)["k"], 2, 64, (np.zeros(128, np.int32),), backend="python").findings


def kinds(findings):
    return [(finding.kind, finding.severity) for finding in findings]


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ("if (t < 40) __syncthreads();", "Move `__syncthreads()` out of the branch"),
        ("if (t < 40) { __syncthreads(); }\n return;", "out of the branch"),
        ("if (t < 40) __syncthreads();\n if (t) return;", "out of the branch"),
        ("if (t > 60) return;\n if (t < 40) __syncthreads_or(1);", "inside the `if` on line 20"),
        ("if (clamped(t) < 40) __syncthreads();", "out of the branch"),
        ("for (int s = 32; s; s /= 2)\n if (t < s) __syncthreads();", "inside the `if` on line 20"),
        ("for (int i = t; i < 100; i += 64) __syncthreads();", "the loop on line 19, which some threads leave"),
        ("for (int i = 0; i < 3; i++) { if (t == i) break; __syncthreads(); }", "leave sooner than others"),
        ("for (int i = 0; i < 3; i++) { if (t == i) continue; __syncthreads(); }", "The `continue` on line 19"),
        ("switch (t % 2) { case 0: break; default: __syncthreads(); }", "out of the branch"),
        ("if (t < 50) if (t < 40) __syncthreads();", "out of the branch"),
        ("guarded(t);\n out[blockIdx.x * blockDim.x + t] = 0;", "must reach the same barrier"),
    ],
)
def test_a_barrier_that_some_threads_go_round(body, advice):
    (finding,) = findings_of(body)
    assert (finding.kind, finding.severity) == DIVERGES
    assert "Only some threads of a block reach the barrier" in finding.message
    assert advice in finding.hint


@pytest.mark.parametrize(
    "body",
    [
        "if (t >= 40) return; __syncthreads();",
        "if (t < 40) __syncthreads(); else return;",
        "__syncthreads(); if (t >= 40) return; __syncthreads();",
        "for (int s = 32; s; s /= 2) { __syncthreads(); if (t >= s) return; }",
        "guarded(t);",
        "guarded(t);\n return;",
        "halving(t);",
        "if (t >= 40) return; __syncwarp();",
    ],
)
def test_an_early_return_is_a_note(body):
    (finding,) = findings_of(body)
    assert (finding.kind, finding.severity) == SKIPPED
    assert "already returned" in finding.message


@pytest.mark.parametrize(
    "body",
    [
        "if (blockIdx.x) __syncthreads();",
        "if (blockIdx.x) return; __syncthreads();",
        "for (int i = 0; i <= blockIdx.x; i++) __syncthreads();",
        "__syncthreads(); if (t < 32) __syncwarp();",
        "if (t < 16) __syncwarp(0xffff);",
        "unsigned mask = __ballot_sync(~0u, t % 3); if (t % 3) __any_sync(mask, t);",
        "if (t % 3) __ballot_sync(__activemask(), t);",
        "for (int width = 1; width <= 32; width *= 2) __shfl_sync(~0u, t, 0, width);",
        "__shfl_xor_sync(0xffffu << (t & 16), t, 1, 16);",
    ],
)
def test_right_kernels(body):
    assert not findings_of(body)


def test_lanes_that_go_round_a_warp_operation_have_not_returned():
    (finding,) = findings_of("if (t < 40) __ballot_sync(~0u, t);")
    assert (finding.kind, finding.severity) == SKIPPED
    assert "names lanes that skip that line" in finding.message


def test_a_failed_assertion_is_no_return():
    assert kinds(findings_of("assert(t < 40); __syncwarp(); __syncthreads();")) == [("assertion", "error")]


@pytest.mark.parametrize(
    ("body", "count", "words"),
    [
        ("__shfl_sync(1, t, 0);", 124, "thread 1 of block 0 is lane 1, and the mask `0x1`"),
        ("__syncwarp(0xffff);", 64, "lane 16"),
        ("__all_sync(0, t);", 128, "the mask `0x0`"),
        ("__shfl_down_sync(~0u, t, 1, 10);", 128, "a width of 10"),
        ("__shfl_sync(~0u, t, 1, blockDim.x);", 128, "a width of 64"),
        ("__shfl_up_sync(~0u, t, 1, 0);", 128, "a width of 0"),
    ],
)
def test_invalid_operands(body, count, words):
    (finding,) = findings_of(body)
    assert (finding.kind, finding.severity, finding.count, finding.line) == (INVALID, "error", count, 19)
    assert words in finding.message


def test_a_loop_in_python_whose_trips_differ():
    def striding(out):
        for i in range(cuda.grid(1), out.size, cuda.gridsize(1)):
            out[i] = 1
            cuda.syncthreads()

    assert not tv.trace(striding, 2, 8, (np.zeros(32),), backend="python").findings
    (finding,) = tv.trace(striding, 2, 8, (np.zeros(30),), backend="python").findings
    assert f"inside the loop on line {finding.line - 2}, which some threads leave sooner" in finding.hint


def meeting(out, case):
    t = cuda.threadIdx.x
    out[t] = cuda.shfl_sync(1 if case == 0 else -1, t, 0)
    if case == 1 and t >= 40:
        return
    if case != 2 or t < 40:
        cuda.syncthreads()
    if t:
        return


@pytest.mark.parametrize(("case", "wanted"), [(0, [(INVALID, "error")]), (1, [SKIPPED]), (2, [DIVERGES]), (3, [])])
def test_every_engine(case, wanted, backend):
    findings = tv.trace(meeting, 1, 64, (np.zeros(64, np.int32), case), backend=backend).findings
    assert kinds(findings) == wanted
    if wanted == [DIVERGES]:
        assert findings[0].message.endswith("thread 0 of block 0 waits there, but thread 40 of block 0 skips it.")
