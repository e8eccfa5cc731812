import numpy as np
from numba import cuda, float32

from threadviz.api.problem import Problem
from threadviz.gallery.common import SIDES, SQUARE_TILES, blocks_for, counting, with_fix

TILE = 4


@cuda.jit
def matmul(c, a, b, n):
    a_tile = cuda.shared.array((TILE, TILE), float32)
    b_tile = cuda.shared.array((TILE, TILE), float32)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    x, y = cuda.grid(2)
    total = float32(0)
    for start in range(0, n, TILE):
        a_tile[ty, tx] = a[y, start + tx] if y < n and start + tx < n else 0
        b_tile[ty, tx] = b[start + ty, x] if x < n and start + ty < n else 0
        cuda.syncthreads()
        for k in range(TILE):
            total += a_tile[ty, k] * b_tile[k, tx]
    if x < n and y < n:
        c[y, x] = total


@cuda.jit
def matmul_two_barriers(c, a, b, n):
    a_tile = cuda.shared.array((TILE, TILE), float32)
    b_tile = cuda.shared.array((TILE, TILE), float32)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    x, y = cuda.grid(2)
    total = float32(0)
    for start in range(0, n, TILE):
        a_tile[ty, tx] = a[y, start + tx] if y < n and start + tx < n else 0
        b_tile[ty, tx] = b[start + ty, x] if x < n and start + ty < n else 0
        cuda.syncthreads()
        for k in range(TILE):
            total += a_tile[ty, k] * b_tile[k, tx]
        cuda.syncthreads()
    if x < n and y < n:
        c[y, x] = total


def factors(n):
    """Two matrices of small whole numbers, whose product is exact in any order of addition."""
    return (counting(n, n) % 5).astype(np.float32), (counting(n, n) % 7).astype(np.float32)


problem = with_fix(
    Problem(
        matmul,
        grid=lambda n, tile: (blocks_for(n, tile), blocks_for(n, tile)),
        block=lambda tile: (tile, tile),
        args=lambda n: (np.zeros((n, n), np.float32), *factors(n), n),
        sizes={"n": 12, "tile": TILE},
        ranges={"n": SIDES, "tile": SQUARE_TILES},
        constants=lambda tile: {"TILE": tile},
        name="Tiled matrix product",
        story="A block loads a tile of each matrix, waits, and multiplies them. Nothing makes it wait again, so a "
        "fast thread loads the next tiles while a slow one still reads the old ones.",
    ),
    kernel=matmul_two_barriers,
    expect=lambda n: {"c": np.matmul(*factors(n))},
    story="Two barriers a round: one when the tiles are loaded, and one when everyone is done with them.",
)
