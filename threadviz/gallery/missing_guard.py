import numpy as np
from numba import cuda

from threadviz.api.problem import Problem
from threadviz.gallery.common import LENGTHS, blocks_for, with_fix


@cuda.jit
def squares(out):
    i = cuda.grid(1)
    out[i] = i * i


@cuda.jit
def squares_guarded(out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = i * i


problem = with_fix(
    Problem(
        squares,
        grid=lambda n, block: blocks_for(n, block.x),
        block=8,
        args=lambda n: (np.zeros(n, np.int32),),
        sizes={"n": 20},
        ranges={"n": LENGTHS},
        name="Missing guard",
        story="Threads come in whole blocks, so there are usually more of them than elements. Here the spare ones "
        "store too, into memory that belongs to something else. A GPU seldom complains.",
    ),
    kernel=squares_guarded,
    expect=lambda n: {"out": np.arange(n) ** 2},
    story="The spare threads still start, but `if i < out.size` leaves them nothing to do.",
)
