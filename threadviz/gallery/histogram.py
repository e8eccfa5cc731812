import numpy as np
from numba import cuda

from threadviz.api.problem import Problem
from threadviz.gallery.common import LENGTHS, blocks_for, with_fix


@cuda.jit
def histogram(counts, values):
    i = cuda.grid(1)
    if i < values.size:
        counts[values[i]] += 1


@cuda.jit
def histogram_atomic(counts, values):
    i = cuda.grid(1)
    if i < values.size:
        cuda.atomic.add(counts, values[i], 1)


def rolls(n, bins):
    return np.random.default_rng(0).integers(bins, size=n, dtype=np.int32)


problem = with_fix(
    Problem(
        histogram,
        grid=lambda n, block: blocks_for(n, block.x),
        block=16,
        args=lambda n, bins: (np.zeros(bins, np.int32), rolls(n, bins)),
        sizes={"n": 64, "bins": 8},
        ranges={"n": LENGTHS, "bins": range(1, 65)},
        widths={"values": 16},
        name="Histogram",
        story="The data decides which counter a thread updates, so many threads pick the same one. Those that read "
        "it at the same moment add 1 between them, and on a GPU the counts come out low.",
    ),
    kernel=histogram_atomic,
    expect=lambda n, bins: {"counts": np.bincount(rolls(n, bins), minlength=bins)},
    story="Many threads still share each counter, but atomic adds take turns and none is lost.",
)
