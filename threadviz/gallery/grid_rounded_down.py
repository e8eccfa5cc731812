import numpy as np
from numba import cuda

from threadviz.api.problem import Problem
from threadviz.gallery.common import LENGTHS, blocks_for, counting, with_fix


@cuda.jit
def double(out, source):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = 2 * source[i]


problem = with_fix(
    Problem(
        double,
        grid=lambda n, block: n // block.x,
        block=8,
        args=lambda n: (np.zeros(n, np.int32), counting(n)),
        sizes={"n": 20},
        ranges={"n": range(8, LENGTHS.stop)},
        name="Grid rounded down",
        story="The kernel is right, but the grid is `n // block`. That drops the last, partly filled block, so the "
        "program works only when the block size divides `n`.",
    ),
    grid=lambda n, block: blocks_for(n, block.x),
    expect=lambda n: {"out": 2 * counting(n)},
    story="`(n + block - 1) // block` rounds up. The last block has threads to spare, and the `if` keeps them idle.",
)
