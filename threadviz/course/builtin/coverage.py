"""Find and fix the fault: kernels that miss elements, or reach past them."""

import numpy as np
from numba import cuda

from threadviz.api.problem import Problem
from threadviz.course.builtin.data import blank, digits
from threadviz.course.exercise import Exercise
from threadviz.gallery.common import blocks_for


@cuda.jit
def triple(out, a, n):
    i = cuda.grid(1)
    if i <= n:
        out[i] = 3 * a[i]


@cuda.jit
def add_left(out, a, n):
    i = cuda.grid(1)
    if i < n:
        out[i] = a[i - 1] + a[i]


@cuda.jit
def times_table(out, cols, rows):
    x, y = cuda.grid(2)
    at = y * cols + x
    if at < rows * cols:
        out[at] = (x + 1) * (y + 1)


@cuda.jit
def square(out, a, n):
    i = cuda.grid(1)
    if i < n:
        out[i] = a[i] * a[i]


@cuda.jit
def add_ten(a, n):
    for i in range(cuda.grid(1), n, cuda.blockDim.x):
        a[i] += 10


@cuda.jit
def invert(image, cols, rows):
    x, y = cuda.grid(2)
    while x < cols and y < rows:
        image[y, x] = 10 - image[y, x]
        x += cuda.gridDim.x * cuda.blockDim.x
        y += cuda.gridDim.y * cuda.blockDim.y


exercises = {
    "one-too-many": Exercise(
        Problem(
            triple,
            lambda n, block: blocks_for(n, block.x),
            4,
            lambda n: (blank(n), digits(n), n),
            sizes={"n": 10},
            expect=lambda n: {"out": 3 * digits(n)},
            unset=["out"],
            name="One too many",
            story="`out` should be three times `a`. The values come out right, and yet the kernel is wrong.",
        ),
        sizes={"n": [4, 5, 8, 33]},
        hints=["Which thread is the last to pass the guard?", "An array of `n` elements ends at the index `n - 1`."],
    ),
    "left-neighbour": Exercise(
        Problem(
            add_left,
            lambda n, block: blocks_for(n, block.x),
            4,
            lambda n: (blank(n), digits(n), n),
            sizes={"n": 10},
            expect=lambda n: {"out": np.convolve(digits(n), [1, 1])[:n]},
            unset=["out"],
            name="The left neighbour",
            story="Add to each element of `a` the one on its left. The first has none, and is copied as it is.",
        ),
        sizes={"n": [4, 5, 33]},
        hints=["What does thread 0 read?", "An index needs a guard at both ends. Thread 0 must still write `out[0]`."],
    ),
    "flat-guard": Exercise(
        Problem(
            times_table,
            lambda cols, rows, block: (blocks_for(cols, block.x), blocks_for(rows, block.y)),
            (4, 4),
            lambda cols, rows: (blank(rows * cols), cols, rows),
            sizes={"cols": 6, "rows": 5},
            widths=lambda cols: {"out": cols},
            expect=lambda cols, rows: {"out": np.outer(np.arange(rows) + 1, np.arange(cols) + 1).ravel()},
            unset=["out"],
            name="A guard that leaks",
            story="Fill in the times table, which is stored row after row. No store lands outside `out`, so why is "
            "it wrong?",
        ),
        sizes={"cols": [4, 6, 9], "rows": [4, 5, 11]},
        hints=["Where does a thread store when its x equals `cols`?", "Guard x and y, each on its own."],
    ),
    "too-few-threads": Exercise(
        Problem(
            square,
            lambda blocks: blocks,
            4,
            lambda n: (blank(n), digits(n), n),
            sizes={"n": 14, "blocks": 2},
            expect=lambda n: {"out": digits(n) ** 2},
            unset=["out"],
            name="Too few threads",
            story="Square every element of `a`, however few blocks are launched.",
        ),
        sizes={"n": [10, 16, 101], "blocks": [1, 2, 5]},
        hints=[
            "A thread has to do more than one element, so turn the `if` into a loop.",
            "Start at the global index, and step by the number of threads in the whole grid.",
            "That number is `cuda.gridsize(1)`, or `gridDim.x * blockDim.x` in C.",
        ],
    ),
    "wrong-stride": Exercise(
        Problem(
            add_ten,
            lambda blocks: blocks,
            4,
            lambda n: (digits(n), n),
            sizes={"n": 14, "blocks": 2},
            expect=lambda n: {"a": digits(n) + 10},
            name="The wrong stride",
            story="Add 10 to every element, once. With one block, it works.",
        ),
        sizes={"n": [10, 16, 101], "blocks": [1, 2, 5]},
        hints=["Where does thread 0 of block 0 go second? Who started there?", "Jump over the threads of all blocks."],
    ),
    "stride-2d": Exercise(
        Problem(
            invert,
            lambda across: (across, 1),
            (2, 2),
            lambda cols, rows: (digits(rows, cols), cols, rows),
            sizes={"cols": 8, "rows": 4, "across": 2},
            expect=lambda cols, rows: {"image": 10 - digits(rows, cols)},
            name="Strides in 2D",
            story="Turn each pixel `p` into `10 - p`. The launch is smaller than the image, both across and down.",
        ),
        sizes={"cols": [8, 13], "rows": [4, 7], "across": [2, 3]},
        hints=["The loop moves right and down at once.", "Use two loops, one inside the other, each with its stride."],
    ),
}
