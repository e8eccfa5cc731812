"""The kernels that are timed. Numba's simulator runs the very same ones."""

import numpy as np
from numba import cuda, float32

TILE = 16
OPENCL_FILL = "kernel void fill(global int *c) { c[get_global_id(0) + get_global_id(1) * 688] = 10; }"


@cuda.jit
def fill(c, side):
    col, row = cuda.grid(2)
    c[col + row * side] = 10


@cuda.jit
def count_threads(count):
    cuda.atomic.add(count, 0, 1)


@cuda.jit
def matmul(a, b, c):
    a_tile = cuda.shared.array((TILE, TILE), float32)
    b_tile = cuda.shared.array((TILE, TILE), float32)
    x, y = cuda.grid(2)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for start in range(0, a.shape[1], TILE):
        a_tile[ty, tx] = a[y, start + tx]
        b_tile[ty, tx] = b[start + ty, x]
        cuda.syncthreads()
        for k in range(TILE):
            total += a_tile[ty, k] * b_tile[k, tx]
        cuda.syncthreads()
    c[y, x] = total


@cuda.jit
def repeat(data, trips):
    i = cuda.grid(1)
    for _ in range(trips):
        data[i] += 1


def fill_launch(side):
    return fill, (side // TILE, side // TILE), (TILE, TILE), (np.zeros(side * side, np.int32), side)


def matmul_launch(side):
    return matmul, (side // TILE, side // TILE), (TILE, TILE), tuple(np.ones((3, side, side), np.float32))


def repeat_launch(trips):
    return repeat, 4096, 256, (np.zeros(4096 * 256, np.int32), trips)
