import numpy as np
from numba import cuda

from threadviz.api.problem import Problem
from threadviz.gallery.common import with_fix


@cuda.jit
def number_rows(out):
    y = cuda.threadIdx.y
    if y < out.size:
        out[y] = 100 + y


problem = with_fix(
    Problem(
        number_rows,
        grid=1,
        block=(1, 1, 1),
        args=lambda n: (np.zeros(n, np.int32),),
        sizes={"n": 10},
        ranges={"n": range(1, 65)},
        name="Comma in a dim3",
        story='"`threadIdx.y` does nothing." In C, `dim3 block = (1, 10, 1);` uses the comma operator, which keeps '
        "only the last number. The block is (1, 1, 1), and its one thread has y = 0.",
    ),
    block=lambda n: (1, n, 1),
    expect=lambda n: {"out": 100 + np.arange(n)},
    story="`dim3 block(1, 10, 1);` calls the constructor, and the block has its ten threads along y.",
)
