import numpy as np
from numba import cuda, int32

from threadviz.api.problem import Problem
from threadviz.gallery.common import LENGTHS, blocks_for, counting, with_fix

TILE = 12


@cuda.jit
def sum_by_halving(sums, values):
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


@cuda.jit
def sum_by_halving_up(sums, values):
    partial = cuda.shared.array(TILE, int32)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    partial[t] = values[i] if i < values.size else 0
    cuda.syncthreads()
    left = TILE
    while left > 1:
        step = (left + 1) // 2
        if t + step < left:
            partial[t] += partial[t + step]
        cuda.syncthreads()
        left = step
    if t == 0:
        sums[cuda.blockIdx.x] = partial[0]


problem = with_fix(
    Problem(
        sum_by_halving,
        grid=lambda n, tile: blocks_for(n, tile),
        block=lambda tile: tile,
        args=lambda n, tile: (np.zeros(blocks_for(n, tile), np.int32), counting(n) + 1),
        sizes={"n": 24, "tile": TILE},
        ranges={"n": LENGTHS, "tile": range(2, 65)},
        constants=lambda tile: {"TILE": tile},
        name="A dropped term",
        story="Every barrier is in its place, and every index is in bounds. But 12 partial sums halve to 6, to 3 and "
        "then to 1, so the third is never added in. Halving works only where the block is a power of two.",
    ),
    kernel=sum_by_halving_up,
    expect=lambda n, tile: {"sums": np.add.reduceat(counting(n) + 1, np.arange(0, n, tile))},
    story="The half is rounded up, and a thread adds only if it has a partner. The odd one waits a round.",
)
