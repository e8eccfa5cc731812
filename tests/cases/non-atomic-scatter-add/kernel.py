import math

from numba import cuda


@cuda.jit
def buggy(offsets, weights, canvas):
    ray = cuda.grid(1)
    if ray >= offsets.size:
        return
    depth, width = canvas.shape
    for d in range(depth):
        col = int(math.ceil(0.5 * offsets[ray] - 0.25 * d))  # noqa: RUF046  a float on a GPU
        col = min(max(col, 0), width - 1)
        canvas[d, col] += weights[ray]


@cuda.jit
def fixed(offsets, weights, canvas):
    ray = cuda.grid(1)
    if ray >= offsets.size:
        return
    depth, width = canvas.shape
    for d in range(depth):
        col = int(math.ceil(0.5 * offsets[ray] - 0.25 * d))  # noqa: RUF046  a float on a GPU
        col = min(max(col, 0), width - 1)
        cuda.atomic.add(canvas, (d, col), weights[ray])
