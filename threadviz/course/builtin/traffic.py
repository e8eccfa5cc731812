"""Kernels that are right, and go to global memory more often than they need to."""

from numba import cuda

from threadviz.api.problem import Problem
from threadviz.course.builtin.data import blank, digits
from threadviz.course.exercise import Exercise
from threadviz.gallery.common import blocks_for


@cuda.jit
def add_columns(sums, table, cols, rows):
    x = cuda.grid(1)
    if x < cols:
        sums[x] = 0
        for y in range(rows):
            sums[x] += table[y, x]


@cuda.jit
def spread_totals(out, a):
    total = 0
    for k in range(4):
        total += a[4 * cuda.blockIdx.x + k]
    out[cuda.grid(1)] = total


exercises = {
    "write-once": Exercise(
        Problem(
            add_columns,
            lambda cols: blocks_for(cols, 4),
            4,
            lambda cols, rows: (blank(cols), digits(rows, cols), cols, rows),
            sizes={"cols": 6, "rows": 4},
            expect=lambda cols, rows: {"sums": digits(rows, cols).sum(axis=0)},
            unset=["sums"],
            name="Write once",
            story="Store the sum of each column of `table` in `sums`.",
        ),
        most_writes=1,
        hints=["Each `+=` on `sums[x]` goes to global memory.", "Add in a variable, and store it after the loop."],
    ),
    "read-once": Exercise(
        Problem(
            spread_totals,
            lambda blocks: blocks,
            4,
            lambda blocks: (blank(4 * blocks), digits(4 * blocks)),
            sizes={"blocks": 3},
            expect=lambda blocks: {"out": digits(4 * blocks).reshape(blocks, 4).sum(axis=1).repeat(4)},
            unset=["out"],
            name="Read once",
            story="Each thread stores the total of its block's 4 elements of `a`.",
        ),
        most_reads=1,
        hints=[
            "The four threads of a block all read the same four elements.",
            "Let each put one element in a shared array, wait at a barrier, and then add up the shared array.",
        ],
    ),
}
