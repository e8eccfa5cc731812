from dataclasses import replace

import numpy as np
from numba import cuda, int32

from threadviz.api.problem import Problem
from threadviz.gallery.common import SIDES, blocks_for, counting


@cuda.jit
def transpose(out, a):
    tile = cuda.shared.array((32, 32), int32)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    left, top = cuda.blockIdx.x * 32, cuda.blockIdx.y * 32
    if top + ty < a.shape[0] and left + tx < a.shape[1]:
        tile[ty, tx] = a[top + ty, left + tx]
    cuda.syncthreads()
    if left + ty < out.shape[0] and top + tx < out.shape[1]:
        out[left + ty, top + tx] = tile[tx, ty]


@cuda.jit
def transpose_padded(out, a):
    tile = cuda.shared.array((32, 33), int32)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    left, top = cuda.blockIdx.x * 32, cuda.blockIdx.y * 32
    if top + ty < a.shape[0] and left + tx < a.shape[1]:
        tile[ty, tx] = a[top + ty, left + tx]
    cuda.syncthreads()
    if left + ty < out.shape[0] and top + tx < out.shape[1]:
        out[left + ty, top + tx] = tile[tx, ty]


_unpadded = Problem(
    transpose,
    grid=lambda n: (blocks_for(n, 32), blocks_for(n, 32)),
    block=(32, 32),
    args=lambda n: (np.zeros((n, n), np.int32), counting(n, n)),
    sizes={"n": 64},
    ranges={"n": SIDES},
    expect=lambda n: {"out": counting(n, n).T},
    name="Transpose with or without padding",
    story="The result is right, but a warp reads a column of the tile. Shared memory has 32 banks and the rows are 32 "
    "words long, so the whole column lies in one bank, and the lanes take turns. Open the Warps tab.",
)
_padded = replace(
    _unpadded,
    kernel=transpose_padded,
    story="One unused word at the end of each row moves the next row on by one bank. A column now lies in 32 banks, "
    "and is read in one wavefront. The Warps tab shows that.",
)
problem = replace(_unpadded, variants={"padded": _padded})
