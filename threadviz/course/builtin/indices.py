"""Write the index. Each thread stores its own name, so the target shows where every thread must go."""

import numpy as np
from numba import cuda

from threadviz.api.problem import Problem
from threadviz.course.builtin.data import blank
from threadviz.course.exercise import Exercise


@cuda.jit(device=True)
def index():
    return cuda.threadIdx.x


@cuda.jit
def sign(out):
    out[index()] = 10 * cuda.blockIdx.x + cuda.threadIdx.x


@cuda.jit
def sign_image(out):
    x, y = cuda.grid(2)
    out[index()] = 10 * y + x


def _line(name, task, arranged, hints):
    """An exercise on a line of elements, each of which one thread is to write.

    `arranged` is given the threads' names with a row for each block, and puts them in the target's order.
    """
    problem = Problem(
        sign,
        lambda blocks: blocks,
        lambda threads: threads,
        lambda blocks, threads: (blank(blocks * threads),),
        sizes={"blocks": 3, "threads": 4},
        expect=lambda blocks, threads: {"out": arranged(_names(blocks, threads)).ravel()},
        unset=["out"],
        name=name,
        story=f"{task} A cell shows who must write it: 21 is thread 1 of block 2.",
    )
    return Exercise(problem, asks="index", sizes={"blocks": [2, 3, 5], "threads": [3, 4, 8]}, hints=hints)


def _image(name, task, arranged, hints):
    problem = Problem(
        sign_image,
        lambda across, down: (across, down),
        (3, 2),
        lambda across, down: (blank(down * 2 * across * 3),),
        sizes={"across": 2, "down": 2},
        widths=lambda across: {"out": across * 3},
        expect=lambda across, down: {"out": arranged(_names(down * 2, across * 3)).ravel()},
        unset=["out"],
        name=name,
        story=f"`out` is an image, stored row after row in a flat array, and exactly as large as the launch. {task} "
        "A cell shows who must write it: 21 is the thread at y = 2, x = 1.",
    )
    return Exercise(problem, asks="index", sizes={"across": [1, 2, 3], "down": [2, 3]}, hints=hints)


def _names(tens, units):
    return np.add.outer(10 * np.arange(tens), np.arange(units))


exercises = {
    "global-index": _line(
        "The global index",
        "Give each thread an element of its own, block after block.",
        lambda names: names,
        [
            "`cuda.threadIdx.x` starts again from 0 in every block.",
            "How many elements do the blocks before this one take? Each has `cuda.blockDim.x` threads.",
            "Multiply `cuda.blockIdx.x` by the size of a block, then add the thread's place in its own.",
        ],
    ),
    "backwards": _line(
        "Backwards",
        "The first thread takes the last element, and the last thread the first.",
        lambda names: names[::-1, ::-1],
        [
            "There are `cuda.gridDim.x * cuda.blockDim.x` elements.",
            "The last index is one less than that. Count down from it by the global index.",
        ],
    ),
    "mirrored-blocks": _line(
        "Mirrored blocks",
        "The blocks stay in order, but the threads of each run backwards.",
        lambda names: names[:, ::-1],
        [
            "Each block starts where it always does.",
            "Within a block, thread 0 takes the place `cuda.blockDim.x - 1`.",
        ],
    ),
    "dealt": _line(
        "Dealt like cards",
        "Deal the elements out to the blocks, one to each in turn.",
        lambda names: names.T,
        [
            "From one block to the next the index grows by 1. By how much does it grow from thread to thread?",
            "The number of blocks is `cuda.gridDim.x`.",
        ],
    ),
    "row-major": _image(
        "Rows in a flat array",
        "Give each thread the pixel at its own x and y.",
        lambda names: names,
        [
            "`x, y = cuda.grid(2)` is the thread's place, and `cols, rows = cuda.gridsize(2)` is the launch's size.",
            "To get to row y, skip y whole rows. How long is one?",
        ],
    ),
    "upside-down": _image(
        "Upside down",
        "Turn it upside down: the threads at y = 0 take the last row.",
        lambda names: names[::-1],
        ["`cols, rows = cuda.gridsize(2)` is the size of the image.", "Work out the row first, and then flatten."],
    ),
}
