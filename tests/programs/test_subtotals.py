"""Subtotals that never become part of a total are a warning. Other sums may be left where they are."""

import pytest

SCRIPT = """import numpy as np
from numba import cuda, int64

@cuda.jit
def subtotal(a, sums, n):
    part = cuda.shared.array(8, int64)
    t = cuda.threadIdx.x
    part[t] = a[cuda.grid(1)] if cuda.grid(1) < n else 0
    for half in (4, 2, 1):
        cuda.syncthreads()
        if t < half:
            part[t] += part[t + half]
    if t == 0:
        sums[cuda.blockIdx.x] = part[0]

@cuda.jit
def pairs(a, sums):
    i = cuda.grid(1)
    sums[i] = a[2 * i] + a[2 * i + 1]

@cuda.jit
def fold(a, half, n):
    i = cuda.grid(1)
    if i < half and i + half < n:
        a[i] += a[i + half]

@cuda.jit
def scale(a, total):
    a[cuda.grid(1)] *= total[0]

@cuda.jit
def add(a, b, out):
    out[cuda.grid(1)] = a[cuda.grid(1)] + b[cuda.grid(1)]

@cuda.jit
def offsets(a, sums):
    for block in range(cuda.blockIdx.x):
        a[cuda.grid(1)] += sums[block]

@cuda.jit
def rows(m, sums):
    total = 0
    for column in range(m.shape[1]):
        total += m[cuda.blockIdx.x, column]
    sums[cuda.blockIdx.x] = total

def new(n):
    return cuda.device_array(n, np.int64)

a, sums, total = cuda.to_device(np.arange(1, 42)), new(6), new(1)
"""
FIRST = "subtotal[6, 8](a, sums, 41)\n"

LOST = {
    "the second pass reads the input": (FIRST + "subtotal[1, 8](a, sums, 6); print(sums[0])", 6),
    "the same, into a total of its own": (FIRST + "subtotal[1, 8](a, total, 6); print(total[0])", 6),
    "the second pass takes some": (FIRST + "subtotal[1, 8](sums, total, 4); print(total[0])", 2),
    "it misses a block with one input": (FIRST + "subtotal[1, 8](sums, total, 41 // 8); print(total[0])", 1),
    "it takes some, in place": (FIRST + "subtotal[1, 8](sums, sums, 4); print(sums[0])", 2),
    "the host takes the first": (FIRST + "print(sums[0])", 5),
    "the host copies the first": (FIRST + "print(sums[:1].copy_to_host())", 5),
    "the host takes the first after two passes": (FIRST + "subtotal[1, 8](sums, total, 6); print(sums[0])", 1),
    "a kernel takes the first for the total": (FIRST + "scale[1, 41](a, sums); print(a.copy_to_host())", 5),
    "folding in place drops one": ("for n in 20, 10, 5, 2: fold[1, 16](a[:20], n // 2, n)\nprint(a.copy_to_host())", 1),
    "halving drops an odd one": ("s = new(3); pairs[1, 3](a[:6], s); pairs[1, 1](s, total); print(total[0])", 1),
}
KEPT = {
    "two passes": FIRST + "subtotal[1, 8](sums, total, 6); print(total[0])",
    "two passes, in place": FIRST + "subtotal[1, 8](sums, sums, 6); print(sums[0])",
    "a look between two passes": FIRST + "print(sums[0]); subtotal[1, 8](sums, total, 6); print(total[0])",
    "the host adds them": FIRST + "print(sums.copy_to_host().sum())",
    "the host takes them one by one": FIRST + "print(sum(sums[i] for i in range(6)))",
    "`cuda.reduce` adds them": FIRST + "print(sums[0], cuda.reduce(lambda x, y: x + y)(sums))",
    "a repeated launch": FIRST * 3 + "print(sums.copy_to_host().sum())",
    "a look after repeated launches": FIRST * 2 + "print(sums[0])",
    "folding in place": "for n in 20, 10, 5, 3, 2: fold[1, 16](a[:20], (n + 1) // 2, n)\nprint(a[0])",
    "a scan of two blocks": "subtotal[2, 8](a[:16], sums[:2], 16); offsets[2, 8](a[:16], sums); print(a[15])",
    "a warm-up, and a smaller run": FIRST + "subtotal[1, 8](a, sums, 8); print(sums[0])",
    "two second passes": FIRST + "for s in sums[:3], sums[3:]: subtotal[1, 8](s, total, 3); print(total[0])",
    "a scan needs no last subtotal": FIRST + "offsets[5, 8](a[:40], sums); print(a.copy_to_host())",
    "a look at one row's sum": "rows[6, 1](a[:36].reshape(6, 6), sums); print(sums[0])",
    "a look at one of many sums": "add[1, 6](a[:6], a[6:12], sums); print(sums[0])",
    "NumPy's own array": "h = np.zeros(6, np.int64); subtotal[6, 8](a, h, 41); print(h.sum())",
}


def faults(run):
    return [(found.kind, found.count) for found in run.findings if found.severity != "note"]


@pytest.mark.parametrize(("body", "count"), LOST.values(), ids=LOST)
def test_subtotals_are_lost(check, body, count):
    assert faults(check(SCRIPT + body)) == [("lost-value", count)]


@pytest.mark.parametrize("body", KEPT.values(), ids=KEPT)
def test_sums_are_used_or_not_wanted(check, body):
    assert faults(check(SCRIPT + body)) == []


C = """#include <cstdio>
__global__ void subtotal(const int *a, int *sums) {
    int mine = a[blockIdx.x * 32 + threadIdx.x];
    for (int half = 16; half > 0; half /= 2) mine += __shfl_down_sync(~0u, mine, half);
    if (threadIdx.x == 0) sums[blockIdx.x] = mine;
}
int main(int argc, char **argv) {
    int *a, *sums, host[3] = {0}, total = 0, taken = atoi(argv[2]);
    bool managed = atoi(argv[1]);
    cudaMallocManaged(&a, 96 * sizeof(int));
    for (int i = 0; i < 96; i++) a[i] = 1;
    if (managed) cudaMallocManaged(&sums, sizeof host); else cudaMalloc(&sums, sizeof host);
    subtotal<<<3, 32>>>(a, sums);
    cudaDeviceSynchronize();
    if (!managed) cudaMemcpy(host, sums, taken * sizeof(int), cudaMemcpyDeviceToHost);
    for (int i = 0; i < taken; i++) total += managed ? sums[i] : host[i];
    printf("%d\\n", total);
    cudaFree(sums);
}
"""


@pytest.mark.parametrize("managed", [0, 1])
@pytest.mark.parametrize(("taken", "wanted"), [(1, [("lost-value", 2)]), (3, [])])
def test_a_c_host_takes_some_subtotals(check, managed, taken, wanted):
    assert faults(check(C, managed, taken, suffix=".cu")) == wanted
