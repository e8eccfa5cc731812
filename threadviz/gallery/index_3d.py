import numpy as np
from numba import cuda

from threadviz.api.problem import Problem
from threadviz.gallery.common import blocks_for


@cuda.jit
def fill(volume):
    x, y, z = cuda.grid(3)
    depth, rows, cols = volume.shape
    if x < cols and y < rows and z < depth:
        volume[z, y, x] = x + y + z


problem = Problem(
    fill,
    grid=lambda depth, rows, cols, block: (
        blocks_for(cols, block.x),
        blocks_for(rows, block.y),
        blocks_for(depth, block.z),
    ),
    block=(4, 2, 2),
    args=lambda depth, rows, cols: (np.zeros((depth, rows, cols), np.int32),),
    sizes={"cols": 8, "rows": 6, "depth": 4},
    ranges={"cols": range(1, 65), "rows": range(1, 65), "depth": range(1, 17)},
    name="Blocks in 3D",
    story="A block is now a box of threads, and it shows in as many slices as its z. `cuda.grid(3)` is short for "
    "`blockIdx * blockDim + threadIdx` on each axis.",
)
