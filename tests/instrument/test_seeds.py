"""A read that only seeds a compare-and-swap loop is no race, and any other read beside the swaps is."""

import numpy as np
import pytest
from numba import cuda

import threadviz as tv

SOURCE = """
__device__ double add(double *address, double value) {
    unsigned long long *bits = (unsigned long long *)address, old = *bits, assumed;
    do {
        assumed = old;
        old = atomicCAS(bits, assumed, __double_as_longlong(value + __longlong_as_double(assumed)));
    } while (assumed != old);
    return __longlong_as_double(old);
}
__device__ float raise_to(float *address, float value) {
    float old = *address;
    while (old < value) {
        int seen = atomicCAS((int *)address, __float_as_int(old), __float_as_int(value));
        if (seen == __float_as_int(old)) break;
        old = __int_as_float(seen);
    }
    return old;
}
__device__ void raise_after_test(float *address, float value) {
    if (*address >= value) return;
    int old = *(int *)address, assumed;
    do {
        assumed = old;
        if (__int_as_float(assumed) >= value) break;
        old = atomicCAS((int *)address, assumed, __float_as_int(value));
    } while (assumed != old);
}
__global__ void k(int *a, float *f, double *d, int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, old, assumed;
    out[i] = i * 7 %% 11;
    %s
}"""
RETRY = "do { assumed = old; old = atomicCAS(a, assumed, assumed + 1); } while (assumed != old);"


def races_of(body):
    arrays = np.zeros(2, np.int32), np.zeros(2, np.float32), np.zeros(2), np.zeros(80, np.int32)
    t = tv.trace(tv.cuda_c(SOURCE % body)["k"], 2, 40, arrays, backend="python")
    assert t.complete
    return [finding for finding in t.findings if finding.kind not in ("unwritten", "unused-array")]


@pytest.mark.parametrize(
    "body",
    [
        "out[i] = add(&d[i % 2], 1.0);",
        "for (int n = 0; n < 3; n++) { add(d, 1.0); add(d + 1, 2.0); out[i] += n; }",
        "add(i % 2 ? d : d + 1, 1.0);",
        "raise_to(f, out[i]); out[i] = 0;",
        "raise_to(f, -1);",
        "for (int n = 0; n < 2; n++) { raise_after_test(&f[out[i] % 2], i + n); out[i]++; }",
        "if (f[out[i] % 2] < i) raise_to(&f[out[i] % 2], i);",
        "__shared__ float top; if (!threadIdx.x) top = 0; __syncthreads(); raise_to(&top, i); __syncthreads();"
        "out[i] = top;",
        "do old = *a; while (atomicCAS(a, old, old + 1) != old); out[i] = old;",
        "old = *a; int seen = atomicCAS(a, old, old + 1); while (seen != old) { old = seen;"
        "seen = atomicCAS(a, old, old + 1); }",
        "while (i > (old = *(volatile int *)a)) atomicCAS(a, old, i);",
        "old = *a; bool done = false; while (!done) { int seen = atomicCAS(a, old, old * 3); done = seen == old;"
        "old = seen; }",
        "old = *a; int next = old + 1; while ((assumed = atomicCAS(a, old, next)) != old) next = (old = assumed) + 1;",
        "old = *a; int tries = 0; while (old < i) { tries++; assumed = old; old = atomicCAS(a, old, i); }",
        "for (int n = 0; n < 2; n++) { old = *a; if (old > i) continue;"
        "do { assumed = old; old = atomicCAS(a, assumed, max(assumed, i)); } while (assumed != old); }",
        "float x = *f, y; do { y = x; float z = y + 1; int r = atomicCAS((int *)f, *(int *)&y, *(int *)&z);"
        "x = *(float *)&r; } while (x != y);",
        "union { float f; int i; } x, y; do { x.f = *f; y.f = x.f + 1; } while (atomicCAS((int *)f, x.i, y.i) != x.i);",
        "old = *a;" + RETRY + "atomicAdd(a, 1); out[i] = assumed;",
    ],
)
def test_a_seed_is_no_race(body):
    assert not races_of(body)


@pytest.mark.parametrize(
    "body",
    [
        "old = *a; out[i] = old;" + RETRY,
        "int first = old = *a;" + RETRY + "out[i] = first;",
        "old = *a; if (old == 0) out[i] = 1;" + RETRY,
        'old = *a; printf("%d", old);' + RETRY,
        "old = *a;" + RETRY + "out[i] = *a;",
        "old = *a;" + RETRY + "if (i == 50) *a = 0;",
        "out[i] = raise_to(f, i);",
        "old = *a; atomicCAS(a, old, old + 1);",
        "for (int n = 0; n < 2; n++) { old = *a; atomicCAS(a, old, old + 1); }",
        "old = *a; int sum = old + 1; do { assumed = old; old = atomicCAS(a, assumed, sum); } while (assumed != old);",
        "old = *a; if (old < 50)" + RETRY,
        "if (*d < 50) add(d, 1.0);",
        "raise_to(f, *f + 1);",
        "add(d, 1.0); add(d + 1, d[0]);",
        "add(d, 1.0); if (d[0] > 3) add(d + 1, 1.0);",
        "add(d, d[0]);",
        "if (i == 0) *f = 100; raise_to(f, i);",
        "__shared__ float top; if (!threadIdx.x) top = 100; raise_to(&top, i);",
    ],
)
def test_other_reads_and_stores_race(body):
    assert [(finding.kind, finding.severity) for finding in races_of(body)] == [("race", "error")]


def test_the_example_is_the_read_that_is_no_seed():
    (finding,) = races_of("add(d, 1.0);\n out[i] = d[0];")
    assert "reads it on line 32" in finding.message


def test_a_seed_may_be_unset_or_out_of_bounds():
    assert [each.kind for each in races_of("__shared__ float top; raise_to(&top, -1);")] == ["uninitialized-read"]
    assert [each.kind for each in races_of("raise_to(f + 2, -1);")] == ["out-of-bounds"]


def swapping(top, count, seen, leak):
    i = cuda.grid(1)
    old = top[i % 2, 0]
    while old < i:
        found = cuda.atomic.cas(top, (i % 2, 0), old, i)
        if found == old:
            break
        old = found
    old = count[0]
    while True:
        assumed = old
        old = cuda.atomic.compare_and_swap(count, assumed, assumed + 1)
        if old == assumed:
            break
    seen[i] = count[0] if leak else old


@pytest.mark.parametrize("leak", [False, True])
def test_every_engine(leak, backend):
    arguments = np.zeros((2, 1), np.int32), np.zeros(1, np.int32), np.zeros(80, np.int32), leak
    t = tv.trace(swapping, 2, 40, arguments, backend=backend)
    assert [(finding.kind, finding.array) for finding in t.findings] == ([("race", "count")] if leak else [])
    assert t["top"].values.ravel().tolist() == [78, 79]
    assert t["count"].values[0] == 80
