import numpy as np
from numba import cuda

from threadviz.api.problem import Problem
from threadviz.gallery.common import LENGTHS, blocks_for


@cuda.jit
def number(out):
    i = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    if i < out.size:
        out[i] = i


problem = Problem(
    number,
    grid=lambda n, block: blocks_for(n, block.x),
    block=8,
    args=lambda n: (np.zeros(n, np.int32),),
    sizes={"n": 20},
    ranges={"n": LENGTHS},
    name="One thread per element",
    story="A launch starts a grid of blocks, and each block holds some threads. Every thread works out its own `i` "
    "and writes that one element. Drag the grid's x down until some elements get no thread, then make the blocks "
    "larger until they all have one again.",
)
