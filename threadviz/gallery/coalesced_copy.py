from dataclasses import replace

import numpy as np
from numba import cuda

from threadviz.api.problem import Problem
from threadviz.gallery.common import SIDES, blocks_for, counting


@cuda.jit
def copy_columns(out, a):
    row = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    col = cuda.blockIdx.y * cuda.blockDim.y + cuda.threadIdx.y
    if row < a.shape[0] and col < a.shape[1]:
        out[row, col] = a[row, col]


@cuda.jit
def copy_rows(out, a):
    col = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    row = cuda.blockIdx.y * cuda.blockDim.y + cuda.threadIdx.y
    if row < a.shape[0] and col < a.shape[1]:
        out[row, col] = a[row, col]


_columns = Problem(
    copy_columns,
    grid=lambda n, block: (blocks_for(n, block.x), blocks_for(n, block.y)),
    block=(32, 4),
    args=lambda n: (np.zeros((n, n), np.int32), counting(n, n)),
    sizes={"n": 32},
    ranges={"n": SIDES},
    expect=lambda n: {"out": counting(n, n)},
    name="Copy by columns or by rows",
    story="A column-major copy: `threadIdx.x` picks the row, so the threads of a warp go down a column, a whole row "
    "apart in memory. The copy is right. Open the Warps tab to see what it costs.",
)
_rows = replace(
    _columns,
    kernel=copy_rows,
    story="`threadIdx.x` picks the column, so the threads of a warp take neighbouring elements, and share sectors: "
    "the access is coalesced. The Warps tab counts the sectors.",
)
problem = replace(_columns, variants={"row-major": _rows})
