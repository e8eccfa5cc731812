import numpy as np
from numba import cuda

from threadviz.api.problem import Problem
from threadviz.gallery.common import LENGTHS, counting


@cuda.jit
def double(out, source):
    for i in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        out[i] = 2 * source[i]


problem = Problem(
    double,
    grid=2,
    block=8,
    args=lambda n: (np.zeros(n, np.int32), counting(n)),
    sizes={"n": 72},
    ranges={"n": LENGTHS},
    widths={"out": 16, "source": 16},
    expect=lambda n: {"out": 2 * counting(n)},
    name="Grid-stride loop",
    story="Each thread does one element, jumps ahead by the number of threads in the grid, and does another. Any "
    "launch along x now covers the array: try one block of one thread.",
)
