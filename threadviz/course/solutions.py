"""An answer to each built-in exercise, by its name in `threadviz.exercises`."""

from typing import Any

from numba import cuda, int32


def global_index():
    return cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x


def backwards():
    return cuda.gridsize(1) - 1 - cuda.grid(1)


def mirrored_blocks():
    return cuda.blockIdx.x * cuda.blockDim.x + (cuda.blockDim.x - 1 - cuda.threadIdx.x)


def dealt():
    return cuda.threadIdx.x * cuda.gridDim.x + cuda.blockIdx.x


def row_major():
    x, y = cuda.grid(2)
    cols, _ = cuda.gridsize(2)
    return y * cols + x


def upside_down():
    x, y = cuda.grid(2)
    cols, rows = cuda.gridsize(2)
    return (rows - 1 - y) * cols + x


@cuda.jit
def triple(out, a, n):
    i = cuda.grid(1)
    if i < n:
        out[i] = 3 * a[i]


@cuda.jit
def add_left(out, a, n):
    i = cuda.grid(1)
    if i < n:
        left = a[i - 1] if i > 0 else 0
        out[i] = left + a[i]


@cuda.jit
def times_table(out, cols, rows):
    x, y = cuda.grid(2)
    if x < cols and y < rows:
        out[y * cols + x] = (x + 1) * (y + 1)


@cuda.jit
def square(out, a, n):
    for i in range(cuda.grid(1), n, cuda.gridsize(1)):
        out[i] = a[i] * a[i]


@cuda.jit
def add_ten(a, n):
    for i in range(cuda.grid(1), n, cuda.gridDim.x * cuda.blockDim.x):
        a[i] += 10


@cuda.jit
def invert(image, cols, rows):
    first_x, first_y = cuda.grid(2)
    stride_x, stride_y = cuda.gridsize(2)
    for y in range(first_y, rows, stride_y):
        for x in range(first_x, cols, stride_x):
            image[y, x] = 10 - image[y, x]


@cuda.jit
def add_rows(sums, table, cols, rows):
    x, y = cuda.grid(2)
    if x < cols and y < rows:
        cuda.atomic.add(sums, y, table[y, x])


@cuda.jit
def find_best(best, scores, n):
    i = cuda.grid(1)
    if i < n:
        cuda.atomic.max(best, i % 4, scores[i])


@cuda.jit
def reverse_blocks(out, a):
    tile = cuda.shared.array(4, int32)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    tile[t] = a[i]
    cuda.syncthreads()
    out[i] = tile[3 - t]


@cuda.jit
def add_blocks(sums, a):
    total = cuda.shared.array(1, int32)
    if cuda.threadIdx.x == 0:
        total[0] = 0
    cuda.syncthreads()
    cuda.atomic.add(total, 0, a[cuda.grid(1)])
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        sums[cuda.blockIdx.x] = total[0]


@cuda.jit
def swap_pairs(out, a):
    tile = cuda.shared.array(4, int32)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    tile[t] = a[i]
    cuda.syncthreads()
    out[i] = tile[t + 1] if t % 2 == 0 else tile[t - 1]


@cuda.jit
def add_columns(sums, table, cols, rows):
    x = cuda.grid(1)
    if x < cols:
        total = 0
        for y in range(rows):
            total += table[y, x]
        sums[x] = total


@cuda.jit
def spread_totals(out, a):
    tile = cuda.shared.array(4, int32)
    tile[cuda.threadIdx.x] = a[cuda.grid(1)]
    cuda.syncthreads()
    out[cuda.grid(1)] = tile[0] + tile[1] + tile[2] + tile[3]


solutions: dict[str, Any] = {
    "blocks-of-four": lambda n: (n // 4, 4),
    "three-blocks": lambda n: (3, n // 3),
    "round-up": lambda n: ((n + 7) // 8, 8),
    "two-each": lambda n: ((n + 7) // 8, 4),
    "tiles": lambda cols, rows: ((cols // 4, rows // 2), (4, 2)),
    "block-per-row": lambda cols, rows: ((1, rows), (cols, 1)),
    "largest-square": lambda cols, rows: (((cols + 31) // 32, (rows + 31) // 32), (32, 32)),
    "boxes": lambda cols, rows, depth: ((cols // 4, rows // 2, depth // 2), (4, 2, 2)),
    "global-index": global_index,
    "backwards": backwards,
    "mirrored-blocks": mirrored_blocks,
    "dealt": dealt,
    "row-major": row_major,
    "upside-down": upside_down,
    "one-too-many": triple,
    "left-neighbour": add_left,
    "flat-guard": times_table,
    "too-few-threads": square,
    "wrong-stride": add_ten,
    "stride-2d": invert,
    "row-sums": add_rows,
    "best-score": find_best,
    "reverse-blocks": reverse_blocks,
    "block-totals": add_blocks,
    "two-barriers": swap_pairs,
    "write-once": add_columns,
    "read-once": spread_totals,
}
