from dataclasses import replace

import numpy as np
from numba import cuda

from threadviz.api.problem import Problem
from threadviz.gallery.common import LENGTHS, blocks_for, counting


@cuda.jit
def heights_from_structs(out, points):
    i = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    if i < out.size:
        out[i] = points[i, 1]


@cuda.jit
def heights_from_arrays(out, points):
    i = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    if i < out.size:
        out[i] = points[1, i]


_structs = Problem(
    heights_from_structs,
    grid=lambda n, block: blocks_for(n, block.x),
    block=32,
    args=lambda n: (np.zeros(n, np.int32), counting(n, 4)),
    sizes={"n": 56},
    ranges={"n": LENGTHS},
    expect=lambda n: {"out": counting(n, 4)[:, 1]},
    name="Array of structs or struct of arrays",
    story="An array of structs: each point keeps its x, y, z and mass together. The kernel wants only y, but memory "
    "moves whole sectors, so the other three come along. The Warps tab shows them.",
)
_arrays = replace(
    _structs,
    kernel=heights_from_arrays,
    args=lambda n: (np.zeros(n, np.int32), counting(n, 4).T.copy()),
    story="All the x come first, then all the y, and so on. The values that a warp wants now lie side by side, in "
    "a quarter of the sectors. The Warps tab counts them.",
)
problem = replace(_structs, variants={"struct of arrays": _arrays})
