import numpy as np
from numba import cuda, int32

from threadviz.api.problem import Problem
from threadviz.gallery.common import SIDES, SQUARE_TILES, blocks_for, counting, with_fix

TILE = 4


@cuda.jit
def transpose(out, a):
    tile = cuda.shared.array((TILE, TILE), int32)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    left, top = cuda.blockIdx.x * TILE, cuda.blockIdx.y * TILE
    if top + ty < a.shape[0] and left + tx < a.shape[1]:
        tile[ty, tx] = a[top + ty, left + tx]
    cuda.syncthreads()
    if top + ty < out.shape[0] and left + tx < out.shape[1]:
        out[top + ty, left + tx] = tile[tx, ty]


@cuda.jit
def transpose_and_move(out, a):
    tile = cuda.shared.array((TILE, TILE), int32)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    left, top = cuda.blockIdx.x * TILE, cuda.blockIdx.y * TILE
    if top + ty < a.shape[0] and left + tx < a.shape[1]:
        tile[ty, tx] = a[top + ty, left + tx]
    cuda.syncthreads()
    if left + ty < out.shape[0] and top + tx < out.shape[1]:
        out[left + ty, top + tx] = tile[tx, ty]


problem = with_fix(
    Problem(
        transpose,
        grid=lambda n, tile: (blocks_for(n, tile), blocks_for(n, tile)),
        block=lambda tile: (tile, tile),
        args=lambda n: (np.zeros((n, n), np.int32), counting(n, n)),
        sizes={"n": 12, "tile": TILE},
        ranges={"n": SIDES, "tile": SQUARE_TILES},
        constants=lambda tile: {"TILE": tile},
        expect=lambda n: {"out": counting(n, n).T},
        name="Tiled transpose",
        story="Each block flips its tile in shared memory, and then puts it back where it came from. Every element "
        "is written once, yet only the tiles on the diagonal are right.",
    ),
    kernel=transpose_and_move,
    story="The tile has to cross the diagonal too: `left` and `top` change places in the store.",
)
