import numpy as np
from numba import cuda

from threadviz.api.problem import Problem
from threadviz.gallery.common import SIDES, blocks_for, with_fix


@cuda.jit
def fill(m, rows, cols):
    x, y = cuda.grid(2)
    at = x + y * cols
    m[at] = -2 * x if at < cols else -2 * y if at % cols == 0 else 0


@cuda.jit
def fill_guarded(m, rows, cols):
    x, y = cuda.grid(2)
    if x < cols and y < rows:
        at = x + y * cols
        m[at] = -2 * x if at < cols else -2 * y if at % cols == 0 else 0


def bordered(rows, cols):
    m = np.zeros((rows, cols), np.int32)
    m[0] = -2 * np.arange(cols)
    m[:, 0] = -2 * np.arange(rows)
    return {"m": m.ravel()}


problem = with_fix(
    Problem(
        fill,
        grid=lambda rows, cols, block: (blocks_for(cols, block.x), blocks_for(rows, block.y)),
        block=(16, 16),
        args=lambda rows, cols: (np.zeros(rows * cols, np.int32), rows, cols),
        sizes={"cols": 7, "rows": 17},
        ranges={"cols": SIDES, "rows": SIDES},
        widths=lambda cols: {"m": cols},
        name="Border fill",
        story='"It looked right for 5 x 4, and wrong for 17 x 7." The first row and column should count down in '
        "twos. With no guard, a thread whose x is past the last column lands in a later row, on another's element.",
    ),
    kernel=fill_guarded,
    expect=bordered,
    story="Guard x and y each on its own. Checking only `at < rows * cols` would stop the stores past the end, but "
    "not the spill into later rows.",
)
