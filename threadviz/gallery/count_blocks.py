from dataclasses import replace

import numpy as np
from numba import cuda

from threadviz.api.problem import Problem
from threadviz.gallery.common import with_fix


@cuda.jit
def store_block_index(count):
    count[0] = cuda.blockIdx.x


@cuda.jit
def add_one(count):
    if cuda.threadIdx.x == 0:
        count[0] += 1


@cuda.jit
def add_one_atomically(count):
    if cuda.threadIdx.x == 0:
        cuda.atomic.add(count, 0, 1)


first_try = Problem(
    store_block_index,
    grid=16,
    block=32,
    args=lambda: (np.zeros(1, np.int32),),
    name="Counting blocks",
    story='"Not all my blocks ran." Every thread stores its `blockIdx.x` in one counter, in the hope of finding the '
    "last block's there. But blocks run in no fixed order, and whichever store lands last wins.",
)
second_try = replace(
    first_try,
    kernel=add_one,
    story="Now one thread of each block adds 1. But `+=` is a read and then a write: blocks that read the same old "
    "value write the same new one, and counts are lost.",
)
problem = with_fix(
    replace(first_try, variants={"one per block": second_try}),
    kernel=add_one_atomically,
    story="An atomic add reads and writes in one step that no other thread can split. Every block is counted.",
)
