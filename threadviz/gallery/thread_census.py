import numpy as np
from numba import cuda

from threadviz.api.problem import Problem


@cuda.jit
def census(count):
    cuda.atomic.add(count, 0, 1)


problem = Problem(
    census,
    grid=2000,
    block=512,
    args=lambda: (np.zeros(1, np.int64),),
    name="Thread census",
    story='"How many threads were launched?" Let each add 1 to a counter: the answer is blocks times threads per '
    "block, however few cores the GPU has. They all write one element, which is safe because the add is atomic.",
)
