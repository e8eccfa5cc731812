import numpy as np
from numba import cuda

from threadviz.api.problem import Problem
from threadviz.gallery.common import SIDES, blocks_for


@cuda.jit
def paint(image):
    x = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    y = cuda.blockIdx.y * cuda.blockDim.y + cuda.threadIdx.y
    if y < image.shape[0] and x < image.shape[1]:
        image[y, x] = x + y


problem = Problem(
    paint,
    grid=lambda rows, cols, block: (blocks_for(cols, block.x), blocks_for(rows, block.y)),
    block=(4, 4),
    args=lambda rows, cols: (np.zeros((rows, cols), np.int32),),
    sizes={"cols": 14, "rows": 10},
    ranges={"cols": SIDES, "rows": SIDES},
    name="Blocks in 2D",
    story="Each block paints one rectangle of the image. A launch names x first, and x runs along a row, so the "
    "array is indexed `[y, x]`. The blocks at the edges overhang, and the `if` keeps their spare threads idle.",
)
