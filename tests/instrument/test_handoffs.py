"""A race is in doubt only where a fence and an atomic, which both ran, could order its accesses."""

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.api.unwrapping import result_of
from threadviz.model.marks import Mark

SOURCE = """
__device__ void lock(int *m) { while (atomicCAS(m, 0, 1)); __threadfence(); }
__device__ void unlock(int *m) { __threadfence(); atomicExch(m, 0); }
__global__ void k(int *m, int *g, int *out, int never) {
    __shared__ int s[40], latch, last;
    int t = threadIdx.x, b = blockIdx.x, i = b * blockDim.x + t;
    s[t] = out[i] = t;
    if (t == 0) latch = 0;
    __syncthreads();
    %s
}"""
LOCKED = "if (t == 0) { lock(m); atomicAdd(g + 3, 1); unlock(m); }"
TICKET = "last = atomicAdd(m, 1) == gridDim.x - 1; } __syncthreads(); if (last && t == 0) { out[i] = g[0] + g[1]; }"
SHIFT = "if (t < 4) s[t] += s[t + 1];"
ERROR, WARNING = "error", "warning"


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        # Locks, tickets and flags
        ("lock(m); g[0] += 1; unlock(m);", {("g", WARNING, 1)}),
        ("lock(&latch); s[0] += 1; unlock(&latch);", {("s", WARNING, 2)}),
        ("lock(m); g[0] += 1; __threadfence(); *m = 0;", {("g", WARNING, 1), ("m", WARNING, 1)}),
        (
            "if (!t) lock(m); __syncthreads(); if (t < 3) g[t]++; __syncthreads(); if (!t) unlock(m);",
            {("g", WARNING, 3)},
        ),
        ("if (t == 0) { g[b] = b + 1; __threadfence();" + TICKET, {("g", WARNING, 1)}),
        ("if (t == 1) g[b] = b + 1; __threadfence(); __syncthreads(); if (!t) {" + TICKET, {("g", WARNING, 1)}),
        (
            "if (i == 0) { g[0] = 7; __threadfence(); atomicExch(m, 1); }"
            "else if (i == 50) { while (!*(volatile int *)m); out[i] = g[0]; }",
            {("g", WARNING, 1), ("m", WARNING, 1)},
        ),
        # Races beside them
        (SHIFT + "__syncthreads();" + LOCKED, {("s", ERROR, 6)}),
        (SHIFT + LOCKED, {("s", ERROR, 6)}),
        (LOCKED + SHIFT, {("s", ERROR, 6)}),
        (LOCKED + "__syncthreads();" + SHIFT + "__syncthreads();" + LOCKED, {("s", ERROR, 6)}),
        ("g[1] += 1; lock(m); g[0] += 1; unlock(m); g[2] += 1;", {("g", WARNING, 1), ("g", ERROR, 2)}),
        ("lock(&latch); s[0] += 1; unlock(&latch); s[1] += 1;", {("s", WARNING, 2), ("s", ERROR, 2)}),
        ("lock(m); int old = g[0]; unlock(m); g[0] = old + 1;", {("g", ERROR, 1)}),
        ("if (t == 0) { g[0] = b + 1; __threadfence();" + TICKET, {("g", ERROR, 1)}),
        ("if (t == 0) { __threadfence(); g[b] = b + 1;" + TICKET, {("g", ERROR, 1)}),
        ("atomicAdd(m, 1); g[0] += 1; __threadfence(); atomicAdd(m, 1);", {("g", ERROR, 1)}),
        # Fences and atomics that never run
        ("if (never) lock(m); g[0] += 1; s[0] += 1; if (never) unlock(m);", {("g", ERROR, 1), ("s", ERROR, 2)}),
        ("if (t == 0) { g[b] = b + 1; if (never) __threadfence();" + TICKET, {("g", ERROR, 1)}),
        ("lock(m); s[0] += 1; if (never) __threadfence(); atomicExch(m, 0);", {("s", ERROR, 2)}),
    ],
)
def test_findings_and_maps(body, wanted):
    arguments = np.zeros(1, np.int32), np.zeros(4, np.int32), np.zeros(80, np.int32), 0
    t = tv.trace(tv.cuda_c(SOURCE % body)["k"], 2, 40, arguments, backend="python")
    races = [finding for finding in t.findings if finding.kind == "race"]
    assert {(each.array, each.severity, each.count) for each in races} == wanted
    assert all(("cannot tell" in each.message) == (each.severity == WARNING) for each in races)

    result = result_of(t)
    on_maps = {
        (name, severity, sum(result.array_in_block(name, block).count(mark) for block in range(1 + (name == "s"))))
        for name in ("m", "g", "s")
        for severity, mark in ((ERROR, Mark.RACE_ERROR), (WARNING, Mark.RACE_WARNING))
    }
    assert {each for each in on_maps if each[2]} == wanted


def beside_a_lock(lock, totals, fenced):
    tile = cuda.shared.array(2, np.int32)
    if cuda.threadIdx.x < 2:
        tile[cuda.threadIdx.x] = 0
    cuda.syncthreads()
    while cuda.atomic.cas(lock, 0, 0, 1) != 0:
        pass
    cuda.threadfence()
    totals[0] += 1
    tile[0] += 1
    if fenced:
        cuda.threadfence()
    cuda.atomic.exch(lock, 0, 0)
    totals[1] += 1
    tile[1] += 1


@pytest.mark.parametrize(
    ("fenced", "wanted"),
    [
        (True, {("totals", ERROR, 1), ("totals", WARNING, 1), ("tile", ERROR, 2), ("tile", WARNING, 2)}),
        (False, {("totals", ERROR, 2), ("tile", ERROR, 4)}),
    ],
)
def test_every_engine(fenced, wanted, backend):
    t = tv.trace(beside_a_lock, 2, 40, (np.zeros(1, np.int32), np.zeros(600, np.int32), fenced), backend=backend)
    assert {(each.array, each.severity, each.count) for each in t.findings if each.kind == "race"} == wanted


def test_a_lock_elsewhere_leaves_stores_of_one_value_as_they_are():
    arguments = np.zeros(1, np.int32), np.zeros(4, np.int32), np.zeros(80, np.int32), 0
    t = tv.trace(tv.cuda_c(SOURCE % f"g[0] = 1; {LOCKED.replace('g + 3', 'out')}")["k"], 2, 40, arguments)
    assert "with one value" in next(each.message for each in t.findings if (each.kind, each.array) == ("race", "g"))
