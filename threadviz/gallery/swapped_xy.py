import numpy as np
from numba import cuda

from threadviz.api.problem import Problem
from threadviz.gallery.common import SIDES, blocks_for, with_fix


@cuda.jit
def paint(image, rows, cols):
    x, y = cuda.grid(2)
    if x < cols and y < rows:
        image[x, y] = x + y


@cuda.jit
def paint_row_first(image, rows, cols):
    x, y = cuda.grid(2)
    if x < cols and y < rows:
        image[y, x] = x + y


problem = with_fix(
    Problem(
        paint,
        grid=lambda rows, cols, block: (blocks_for(cols, block.x), blocks_for(rows, block.y)),
        block=(4, 4),
        args=lambda rows, cols: (np.zeros((rows, cols), np.int32), rows, cols),
        sizes={"cols": 12, "rows": 8},
        ranges={"cols": SIDES, "rows": SIDES},
        name="x and y swapped",
        story="A launch names x first, but an array takes its row first. `image[x, y]` uses the column as a row. "
        "Make the image square, and the fault hides.",
    ),
    kernel=paint_row_first,
    expect=lambda rows, cols: {"image": np.add.outer(np.arange(rows), np.arange(cols))},
    story="`image[y, x]`: y picks the row, and x the column.",
)
