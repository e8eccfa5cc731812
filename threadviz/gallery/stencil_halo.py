import numpy as np
from numba import cuda, int32

from threadviz.api.problem import Problem
from threadviz.gallery.common import BLOCK_TILES, LENGTHS, blocks_for, counting, with_fix

TILE_WITH_HALO = 8 + 2


@cuda.jit
def sum_of_three(out, a):
    tile = cuda.shared.array(TILE_WITH_HALO, int32)
    t, i = cuda.threadIdx.x + 1, cuda.grid(1)
    tile[t] = a[i] if i < a.size else 0
    cuda.syncthreads()
    if i < out.size:
        out[i] = tile[t - 1] + tile[t] + tile[t + 1]


@cuda.jit
def sum_of_three_with_halo(out, a):
    tile = cuda.shared.array(TILE_WITH_HALO, int32)
    t, i = cuda.threadIdx.x + 1, cuda.grid(1)
    tile[t] = a[i] if i < a.size else 0
    if t == 1:
        tile[t - 1] = a[i - 1] if 0 < i <= a.size else 0
    if t == cuda.blockDim.x:
        tile[t + 1] = a[i + 1] if i + 1 < a.size else 0
    cuda.syncthreads()
    if i < out.size:
        out[i] = tile[t - 1] + tile[t] + tile[t + 1]


problem = with_fix(
    Problem(
        sum_of_three,
        grid=lambda n, tile: blocks_for(n, tile),
        block=lambda tile: tile,
        args=lambda n: (np.zeros(n, np.int32), counting(n)),
        sizes={"n": 24, "tile": 8},
        ranges={"n": LENGTHS, "tile": BLOCK_TILES},
        constants=lambda tile: {"TILE_WITH_HALO": tile + 2},
        name="Stencil with a halo",
        story="Each element is added to its two neighbours, so the tile has a spare cell at each end: the halo. "
        "Nobody fills those cells, and shared memory starts out holding whatever was left there.",
    ),
    kernel=sum_of_three_with_halo,
    expect=lambda n: {"out": np.convolve(counting(n), [1, 1, 1])[1:-1]},
    story="The first and the last thread of a block each load one more element, from the next tile along.",
)
