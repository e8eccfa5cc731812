import math

import numpy as np
import pytest
from numba import cuda

import threadviz as tv


def traced(kernel, grid, block, *args, **options):
    return tv.trace(kernel, grid, block, args, backend="python", **options)


def test_the_totals_of_a_strided_read():
    cost = tv.examples["array-of-structs"].trace().cost()
    assert (cost.requests, cost.sectors, cost.bytes_moved, cost.bytes_wanted) == (4, 35, 1120, 448)
    assert (cost.wavefronts, cost.flops, cost.registers, cost.too_small) == (0, 0, None, "")
    assert cost.worst.text == "points[i, 1]"
    for words in ("Not coalesced", "Registers are unknown", "not times", "1,120"):
        assert words in repr(cost)


def arithmetic(out, a):
    i = cuda.threadIdx.x
    x = a[i] * (1.0 / 3.0) + math.exp(a[i])  # three, since a compiler does the quotient
    x = max(-x, abs(x))
    y = x * x if i < 8 else x
    for _ in range(5):
        y = cuda.fma(y, x, y)
    cuda.atomic.add(out, 2 * i // 64, y)


ARITHMETIC = """__global__ void k(double *out, const double *a) {
    int i = threadIdx.x;
    double x = a[i] * (1.0 / 3.0) + exp(a[i]);
    x = fmax(-x, fabs(x));
    double y = i < 8 ? x * x : x;
    for (int k = 0; k < 5; k++) y = fma(y, x, y);
    atomicAdd(&out[2 * i / 64], y);
}"""


@pytest.mark.parametrize("language", ["python", "c"])
def test_operations_are_counted_where_they_run(language):
    kernel = arithmetic if language == "python" else tv.cuda_c(ARITHMETIC)["k"]
    cost = traced(kernel, 1, 32, np.zeros(1), np.ones(32)).cost()
    assert cost.flops == 32 * (3 + 5 * 2 + 1) + 8
    assert cost.flops_per_byte == cost.flops / cost.bytes_moved


def first_lanes(out, lanes):
    if cuda.threadIdx.x < lanes:
        out[cuda.threadIdx.x] = 1


@pytest.mark.parametrize(("block", "lanes", "share"), [(32, 32, 1), (32, 8, (32 + 8) / 64), (8, 8, 1 / 4)])
def test_idle_and_absent_lanes_are_not_active(block, lanes, share):
    assert traced(first_lanes, 1, block, np.zeros(lanes), lanes).cost().active_lanes == share


def nothing():
    pass


@pytest.mark.parametrize(
    ("block", "shared", "share", "limit"),
    [
        (256, 0, 1, ""),
        (32, 0, 1 / 2, "the block's size"),
        (700, 0, 22 / 32, "the block's size"),
        (256, 16_384, 1, ""),
        (256, 16_385, 3 / 4, "shared memory"),
    ],
)
def test_occupancy_is_what_the_block_and_its_shared_memory_allow(block, shared, share, limit):
    cost = traced(nothing, 1, block, shared_bytes=shared).cost()
    assert cost.occupancy == share
    assert cost.occupancy_note.partition("The limit is ")[2].partition(",")[0] == limit
    assert (cost.flops_per_byte, cost.worst) == (None, None)


def copy(out, a):
    x, y = cuda.grid(2)
    if y < a.shape[0] and x < a.shape[1]:
        out[y, x] = a[y, x]


@pytest.mark.parametrize(
    ("grid", "block", "shape", "reason"),
    [
        ((3, 2), (4, 4), (6, 10), "only 16 of a warp's 32 lanes"),
        ((3, 1), (4, 8), (8, 10), "12 threads wide"),
        (1, (32, 8), (6, 10), "too little data"),
        (1, (32, 2), (2, 32), ""),
    ],
)
def test_a_launch_that_is_too_small_says_so_and_blames_no_access(grid, block, shape, reason):
    t = traced(copy, grid, block, *np.zeros((2, *shape), np.float32))
    assert bool(t.cost().too_small) == bool(reason)
    assert reason in repr(t.cost())
    assert not any(stat.note.startswith("Not coalesced") for stat in t.warp_stats())
