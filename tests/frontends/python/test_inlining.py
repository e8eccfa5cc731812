import numpy as np
import pytest
from numba import cuda, njit

import threadviz as tv


@cuda.jit(device=True)
def find(table, wanted):
    for i in range(table.shape[0]):
        for j in range(table.shape[1]):
            if table[i, j] == wanted:
                return i, j
    return -1, -1


@njit
def scaled(x, factor=2, shift=0):
    x *= factor
    return x + shift


@cuda.jit(device=True)
def longer(a, b):
    if a.size > b.size:
        return a
    return b


@cuda.jit(device=True)
def bump(counter):
    counter[0] += 1
    return counter[0]


@cuda.jit(device=True)
def block_sum(value):
    partial = cuda.shared.array(8, np.int64)
    rank = cuda.threadIdx.x
    partial[rank] = value
    width = 4
    while width:
        cuda.syncthreads()
        if rank < width:
            partial[rank] += partial[rank + width]
        width //= 2
    cuda.syncthreads()
    total = partial[0]
    cuda.syncthreads()
    return total


def test_returns_arguments_and_order_of_evaluation(run):
    @cuda.jit
    def kernel(out, table, counter):
        for n in range(2):
            i, j = find(table, 5 + n * 9)
            out[n] = i * 10 + j
        x = 3
        out[2] = scaled(x) + scaled(scaled(x), 10, 1) + x
        longer(counter, out)[3] = 7
        out[3 + bump(counter)] = bump(counter) * 10 + bump(counter)

    t = run(kernel, 1, 1, np.zeros(7, int), np.arange(9).reshape(3, 3), np.zeros(1, int))
    assert t["out"].values.tolist() == [12, -11, 70, 7, 0, 0, 12]


def test_barriers_and_shared_memory_in_a_device_function(run):
    @cuda.jit
    def kernel(out):
        i = cuda.grid(1)
        out[i] = block_sum(block_sum(i) + 1)

    t = run(kernel, 2, 8, np.zeros(16, int))
    assert t["out"].values.tolist() == [29 * 8] * 8 + [93 * 8] * 8


def test_plain_functions_keywords_and_dead_branches(run):
    def first(a, *more, fallback=None):
        if fallback is not None:
            return fallback + len(more)
        if a.ndim == 2:
            return first_of_row(a[0])
        return a[0]

    def first_of_row(row):
        return row[0]

    def kernel(out, m):
        out[0] = first(m) + first(m[1]) + first(m, *m.shape, fallback=10) + scaled(1, shift=100)

    assert run(kernel, 1, 1, np.zeros(1), np.array([[1, 2], [3, 4]]), plain=False)["out"].values == 1 + 3 + 12 + 102


def test_a_missing_return_value_is_a_finding(backend):
    @cuda.jit(device=True)
    def sign(x):
        if x > 0:
            return 1
        return  # noqa: RET502

    @cuda.jit
    def kernel(out):
        i = cuda.grid(1)
        sign(0)
        out[i] = sign(i)

    t = tv.trace(kernel, 1, 2, (np.zeros(2),), backend=backend)
    assert t["out"].values.tolist() == [0, 1]
    assert "without returning a value" in t.findings[0].message


def test_sites_stay_in_their_own_function(lower):
    def kernel(out):
        out[0] = block_sum(1) + block_sum(2)

    lowered = lower(kernel, np.zeros(1))
    assert [listing.name for listing in lowered.listings] == ["kernel", "block_sum"]
    assert [array.name for array in lowered.arrays] == ["out", "partial"]
    assert all(site.text in site.span.quote() for site in lowered.sites if site.op in ("read", "write", "barrier"))


def test_a_branch_that_returns_may_reuse_a_name(lower):
    def kernel(out, n):
        if n == 0:
            n = out[1:]
            n[0] = 1
            return
        out[n] = 2

    assert [site.text for site in lower(kernel, np.zeros(2), 0).sites if site.op == "write"] == ["n[0]", "out[n]"]


def test_recursion_is_refused(lower):
    def ping(n):
        return pong(n)

    def pong(n):
        return ping(n)

    def kernel(out):
        out[0] = ping(1)

    with pytest.raises(tv.UnsupportedError, match=r"of `pong`: Recursion \(`ping` calls itself\)"):
        lower(kernel, np.zeros(1))
