import numpy as np
from numba import cuda, int32

from threadviz.api.problem import Problem
from threadviz.gallery.common import LENGTHS, blocks_for, counting, with_fix


@cuda.jit
def sum_in_lockstep(total, values):
    partial = cuda.shared.array(32, int32)
    lane, i = cuda.laneid, cuda.grid(1)
    partial[lane] = values[i] if i < values.size else 0
    step = 16
    while step > 0:
        if lane < step:
            partial[lane] += partial[lane + step]
        step //= 2
    if lane == 0:
        cuda.atomic.add(total, 0, partial[0])


@cuda.jit
def sum_by_shuffle(total, values):
    i = cuda.grid(1)
    partial = values[i] if i < values.size else 0
    step = 16
    while step > 0:
        partial += cuda.shfl_down_sync(0xFFFFFFFF, partial, step)
        step //= 2
    if cuda.laneid == 0:
        cuda.atomic.add(total, 0, partial)


problem = with_fix(
    Problem(
        sum_in_lockstep,
        grid=lambda n, block: blocks_for(n, block.x),
        block=32,
        args=lambda n: (np.zeros(1, np.int32), counting(n)),
        sizes={"n": 96},
        ranges={"n": LENGTHS},
        widths={"values": 16},
        name="Warp reduction",
        story="Old tutorials drop the barriers once only a warp is left, because its 32 threads ran in lockstep. "
        "CUDA makes no such promise, and since Volta the threads of a warp can drift apart.",
    ),
    kernel=sum_by_shuffle,
    expect=lambda n: {"total": np.array([n * (n - 1) // 2])},
    story="A shuffle waits for the lanes in its mask and passes values between their registers, with no shared "
    "memory. The mask names all 32 lanes, so keep the block a multiple of 32.",
)
