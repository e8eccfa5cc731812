"""Find and fix the fault: kernels whose threads share data."""

import numpy as np
from numba import cuda, int32

from threadviz.api.problem import Problem
from threadviz.course.builtin.data import blank, digits
from threadviz.course.exercise import Exercise
from threadviz.gallery.common import blocks_for


@cuda.jit
def add_rows(sums, table, cols, rows):
    x, y = cuda.grid(2)
    if x < cols and y < rows:
        sums[y] += table[y, x]


@cuda.jit
def find_best(best, scores, n):
    i = cuda.grid(1)
    if i < n and scores[i] > best[i % 4]:
        best[i % 4] = scores[i]


@cuda.jit
def reverse_blocks(out, a):
    tile = cuda.shared.array(4, int32)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    tile[t] = a[i]
    out[i] = tile[3 - t]


@cuda.jit
def add_blocks(sums, a):
    total = cuda.shared.array(1, int32)
    cuda.atomic.add(total, 0, a[cuda.grid(1)])
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        sums[cuda.blockIdx.x] = total[0]


@cuda.jit
def swap_pairs(out, a):
    tile = cuda.shared.array(4, int32)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    tile[t] = a[i]
    if t % 2 == 0:
        cuda.syncthreads()
        out[i] = tile[t + 1]
    else:
        cuda.syncthreads()
        out[i] = tile[t - 1]


def _by_blocks(kernel, name, story, expect, output="out", length=lambda blocks: 4 * blocks):
    """Blocks of 4 threads, with an element of `a` for each thread."""
    return Problem(
        kernel,
        lambda blocks: blocks,
        4,
        lambda blocks: (blank(length(blocks)), digits(4 * blocks)),
        sizes={"blocks": 3},
        expect=lambda blocks: {output: expect(digits(4 * blocks).reshape(blocks, 4))},
        unset=[output],
        name=name,
        story=story,
    )


exercises = {
    "row-sums": Exercise(
        Problem(
            add_rows,
            lambda cols, rows, block: (blocks_for(cols, block.x), blocks_for(rows, block.y)),
            (4, 4),
            lambda cols, rows: (np.zeros(rows, np.int32), digits(rows, cols), cols, rows),
            sizes={"cols": 6, "rows": 5},
            expect=lambda cols, rows: {"sums": digits(rows, cols).sum(axis=1)},
            name="Row sums",
            story="Add up each row of `table`. There is a thread for each of its cells, and `sums` starts at 0.",
        ),
        sizes={"cols": [2, 6, 19], "rows": [3, 9]},
        hints=["How many threads change `sums[0]`?", "`cuda.atomic.add(array, index, value)`, or `atomicAdd` in C."],
    ),
    "best-score": Exercise(
        Problem(
            find_best,
            lambda n, block: blocks_for(n, block.x),
            8,
            lambda n: (np.zeros(4, np.int32), digits(n), n),
            sizes={"n": 12},
            expect=lambda n: {"best": [digits(n)[player::4].max() for player in range(4)]},
            name="The best score",
            story="Four players take turns, so `scores[i]` belongs to player `i % 4`. Find each player's best.",
        ),
        sizes={"n": [4, 8, 13, 30]},
        hints=[
            "Another thread can store a higher score between this thread's test and its store.",
            "The test and the store must be one step, so the comparison goes too.",
            "There is `cuda.atomic.max`, or `atomicMax` in C.",
        ],
    ),
    "reverse-blocks": Exercise(
        _by_blocks(
            reverse_blocks,
            "Reverse each block",
            "Each block of 4 threads reverses its 4 elements of `a`, by way of shared memory.",
            lambda tiles: tiles[:, ::-1].ravel(),
        ),
        sizes={"blocks": [1, 2, 7]},
        hints=[
            "Thread 0 reads what thread 3 writes. Who is first?",
            "`cuda.syncthreads()`, or `__syncthreads()` in C, holds each thread until its whole block is there.",
        ],
    ),
    "block-totals": Exercise(
        _by_blocks(
            add_blocks,
            "A total for each block",
            "Each block adds up its 4 elements of `a` in shared memory, and its first thread stores the total.",
            lambda tiles: tiles.sum(axis=1),
            output="sums",
            length=lambda blocks: blocks,
        ),
        sizes={"blocks": [2, 7]},
        hints=[
            "What does `total[0]` hold before the first add?",
            "Let one thread set it to 0.",
            "Nobody may add before that thread is done, so it takes a second barrier.",
        ],
    ),
    "two-barriers": Exercise(
        _by_blocks(
            swap_pairs,
            "Two barriers, or one?",
            "Neighbours swap their elements. Every thread comes to a barrier, and still a GPU may hang.",
            lambda tiles: tiles.reshape(-1, 2)[:, ::-1].ravel(),
        ),
        sizes={"blocks": [1, 2, 7]},
        hints=["The threads of a block must all wait at the same barrier.", "Move it out of the `if`."],
    ),
}
