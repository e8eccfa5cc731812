import numpy as np
from numba import cuda, int32

from threadviz.api.problem import Problem
from threadviz.gallery.common import BLOCK_TILES, counting, with_fix

TILE = 16


@cuda.jit
def scan(out, values):
    sums = cuda.shared.array(TILE, int32)
    t = cuda.threadIdx.x
    sums[t] = values[t]
    step = 1
    while step < TILE:
        cuda.syncthreads()
        if t >= step:
            sums[t] += sums[t - step]
        step *= 2
    out[t] = sums[t]


@cuda.jit
def scan_read_then_write(out, values):
    sums = cuda.shared.array(TILE, int32)
    t = cuda.threadIdx.x
    sums[t] = values[t]
    step = 1
    while step < TILE:
        cuda.syncthreads()
        earlier = sums[t - step] if t >= step else 0
        cuda.syncthreads()
        sums[t] += earlier
        step *= 2
    out[t] = sums[t]


problem = with_fix(
    Problem(
        scan,
        grid=1,
        block=lambda tile: tile,
        args=lambda tile: (np.zeros(tile, np.int32), counting(tile)),
        sizes={"tile": TILE},
        ranges={"tile": BLOCK_TILES},
        constants=lambda tile: {"TILE": tile},
        name="Scan",
        story="One block turns its values into running totals: each round, a thread adds the sum `step` places to "
        "its left. One barrier a round is too few, since that neighbour is changing its own sum in the same round.",
    ),
    kernel=scan_read_then_write,
    expect=lambda tile: {"out": np.cumsum(counting(tile))},
    story="Everyone reads, everyone waits, and only then does anyone write.",
)
