import numpy as np
from numba import cuda, int32

from threadviz.api.problem import Problem
from threadviz.gallery.common import BLOCK_TILES, LENGTHS, blocks_for, counting, with_fix

TILE = 16


@cuda.jit
def block_sums(sums, values):
    partial = cuda.shared.array(TILE, int32)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    partial[t] = values[i] if i < values.size else 0
    cuda.syncthreads()
    step = TILE // 2
    while step > 0:
        if t < step:
            partial[t] += partial[t + step]
        step //= 2
    if t == 0:
        sums[cuda.blockIdx.x] = partial[0]


@cuda.jit
def block_sums_in_step(sums, values):
    partial = cuda.shared.array(TILE, int32)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    partial[t] = values[i] if i < values.size else 0
    cuda.syncthreads()
    step = TILE // 2
    while step > 0:
        if t < step:
            partial[t] += partial[t + step]
        cuda.syncthreads()
        step //= 2
    if t == 0:
        sums[cuda.blockIdx.x] = partial[0]


problem = with_fix(
    Problem(
        block_sums,
        grid=lambda n, tile: blocks_for(n, tile),
        block=lambda tile: tile,
        args=lambda n, tile: (np.zeros(blocks_for(n, tile), np.int32), counting(n)),
        sizes={"n": 64, "tile": TILE},
        ranges={"n": LENGTHS, "tile": BLOCK_TILES},
        constants=lambda tile: {"TILE": tile},
        widths=lambda tile: {"values": tile},
        name="Tree reduction",
        story="Each block sums its tile in shared memory, folding it in half again and again. With no barrier "
        "between the rounds, a thread may read a partial sum that its neighbour has not finished.",
    ),
    kernel=block_sums_in_step,
    expect=lambda n, tile: {"sums": np.add.reduceat(counting(n), np.arange(0, n, tile))},
    story="A barrier ends each round. It stands outside the `if`, where every thread of the block reaches it.",
)
