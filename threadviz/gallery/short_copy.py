import numpy as np
from numba import cuda

from threadviz.api.problem import Problem
from threadviz.gallery.common import blocks_for, with_fix


@cuda.jit
def fill(c, rows, cols):
    col, row = cuda.grid(2)
    if col < cols and row < rows:
        c[col + row * cols] = 10


problem = with_fix(
    Problem(
        fill,
        grid=lambda rows, cols, block: (blocks_for(cols, block.x), blocks_for(rows, block.y)),
        block=(16, 16),
        args=lambda rows, cols: (np.zeros(rows * cols, np.int32), rows, cols),
        sizes={"cols": 688, "rows": 688},
        ranges={"cols": range(1, 4097), "rows": range(1, 4097)},
        widths=lambda cols: {"c": cols},
        copied_bytes=lambda rows, cols: {"c": rows * cols},
        name="Short copy",
        story='"Only a quarter of my threads ran." They all ran. The copy back was given `rows * cols` as its size, '
        "but `cudaMemcpy` counts bytes and an `int` takes four. On the host, `blockIdx.y` seems to end at 10.",
    ),
    copied_bytes=lambda rows, cols: {"c": rows * cols * 4},
    story="The kernel and the launch are the same. Copying `rows * cols * sizeof(int)` bytes brings everything back.",
)
