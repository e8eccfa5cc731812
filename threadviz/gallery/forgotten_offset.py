import numpy as np
from numba import cuda

from threadviz.api.problem import Problem
from threadviz.gallery.common import LENGTHS, blocks_for, counting, with_fix


@cuda.jit
def double(out, source):
    i = cuda.threadIdx.x
    if i < out.size:
        out[i] = 2 * source[i]


@cuda.jit
def double_with_offset(out, source):
    i = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    if i < out.size:
        out[i] = 2 * source[i]


problem = with_fix(
    Problem(
        double,
        grid=lambda n, block: blocks_for(n, block.x),
        block=8,
        args=lambda n: (np.zeros(n, np.int32), counting(n)),
        sizes={"n": 24},
        ranges={"n": LENGTHS},
        name="Forgotten block offset",
        story="`threadIdx.x` starts again from 0 in every block. So all blocks write the same few elements, and "
        "adding blocks does not help.",
    ),
    kernel=double_with_offset,
    expect=lambda n: {"out": 2 * counting(n)},
    story="`blockIdx.x * blockDim.x` skips the elements that belong to earlier blocks.",
)
