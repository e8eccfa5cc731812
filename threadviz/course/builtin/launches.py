"""Choose the launch. Each kernel stores its block's number, so the target shows where the blocks must fall."""

import numpy as np
from numba import cuda

from threadviz.api.problem import Problem
from threadviz.course.builtin.data import blank
from threadviz.course.exercise import Exercise


@cuda.jit
def mark(out):
    i = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    if i < out.size:
        out[i] = cuda.blockIdx.x


@cuda.jit
def mark_pairs(out):
    i = 2 * cuda.grid(1)
    if i < out.size:
        out[i] = cuda.blockIdx.x
    if i + 1 < out.size:
        out[i + 1] = cuda.blockIdx.x


@cuda.jit
def mark_image(image):
    x, y = cuda.grid(2)
    if y < image.shape[0] and x < image.shape[1]:
        image[y, x] = 10 * cuda.blockIdx.y + cuda.blockIdx.x


@cuda.jit
def mark_volume(volume):
    x, y, z = cuda.grid(3)
    if z < volume.shape[0] and y < volume.shape[1] and x < volume.shape[2]:
        volume[z, y, x] = 100 * cuda.blockIdx.z + 10 * cuda.blockIdx.y + cuda.blockIdx.x


def _line(name, story, kernel, grid, block, n, run):
    """`run(n)` elements in a row belong to one block."""
    return Problem(
        kernel,
        grid,
        block,
        lambda n: (blank(n),),
        sizes={"n": n},
        expect=lambda n: {"out": np.arange(n) // run(n)},
        unset=["out"],
        name=name,
        story=story,
    )


def _image(name, story, grid, block, tile, cols=10, rows=6):
    """`tile(cols)` is the width and the height of a block."""

    def expect(cols, rows):
        (y, x), (wide, high) = np.indices((rows, cols)), tile(cols)
        return {"image": 10 * (y // high) + x // wide}

    return Problem(
        mark_image,
        grid,
        block,
        lambda cols, rows: (blank(rows, cols),),
        sizes={"cols": cols, "rows": rows},
        expect=expect,
        unset=["image"],
        name=name,
        story=story,
    )


def _boxes(cols, rows, depth):
    z, y, x = np.indices((depth, rows, cols))
    return {"volume": 100 * (z // 2) + 10 * (y // 2) + x // 4}


exercises = {
    "blocks-of-four": Exercise(
        _line(
            "Blocks of four",
            "Cover `out` with blocks of 4 threads. Its length `n` is always a multiple of 4.",
            mark,
            grid=2,
            block=4,
            n=12,
            run=lambda n: 4,
        ),
        asks="launch",
        sizes={"n": [8, 16, 40]},
        hints=["The grid is a number of blocks, and it has to grow with `n`.", "`//` divides and gives an integer."],
    ),
    "three-blocks": Exercise(
        _line(
            "Three blocks",
            "Share `out` equally among 3 blocks. Its length `n` is always a multiple of 3.",
            mark,
            grid=3,
            block=2,
            n=12,
            run=lambda n: n // 3,
        ),
        asks="launch",
        sizes={"n": [6, 9, 30]},
        hints=["This time the grid stays as it is, and the block grows.", "Blocks times threads must come to `n`."],
    ),
    "round-up": Exercise(
        _line(
            "Round up",
            "Cover `out` with blocks of 8 threads, for any `n`. Launch no block that has nothing to do.",
            mark,
            grid=lambda n: n // 8,
            block=8,
            n=20,
            run=lambda n: 8,
        ),
        asks="launch",
        sizes={"n": [8, 9, 15, 16, 17, 100]},
        hints=[
            "`n // 8` drops the last, partly filled block.",
            "`n // 8 + 1` is one too many when 8 divides `n`.",
            "Add something to `n` before you divide: the most that leaves `8 // 8` at 1.",
        ],
    ),
    "two-each": Exercise(
        _line(
            "Two elements each",
            "Each thread now does two elements. Cover `out` with blocks of 4 threads, and none to spare.",
            mark_pairs,
            grid=lambda n: (n + 3) // 4,
            block=4,
            n=20,
            run=lambda n: 8,
        ),
        asks="launch",
        sizes={"n": [8, 9, 16, 17, 101]},
        hints=["How many elements does one block cover?", "Divide `n` by that, and round up."],
    ),
    "tiles": Exercise(
        _image(
            "Tiles",
            "Cover the image with blocks that are 4 threads wide and 2 high. `cols` is always a multiple of 4, and "
            "`rows` of 2. A cell shows `blockIdx.y` in its tens and `blockIdx.x` in its units.",
            grid=lambda cols, rows: (rows // 2, cols // 4),
            block=(2, 4),
            tile=lambda cols: (4, 2),
            cols=12,
            rows=4,
        ),
        asks="launch",
        sizes={"cols": [8, 12, 20], "rows": [4, 6]},
        hints=[
            "A launch names x first, and x runs along a row.",
            "The block is `(width, height)`, and the grid is `(blocks across, blocks down)`.",
        ],
    ),
    "block-per-row": Exercise(
        _image(
            "A block for each row",
            "Give each row of the image a block of its own. A cell shows `10 * blockIdx.y + blockIdx.x`.",
            grid=lambda rows: rows,
            block=lambda cols: cols,
            tile=lambda cols: (cols, 1),
        ),
        asks="launch",
        sizes={"cols": [4, 7, 33], "rows": [3, 12]},
        hints=["A single number is a size along x.", "The blocks lie below one another, so the grid is 1 wide."],
    ),
    "largest-square": Exercise(
        _image(
            "The largest square",
            "Cover an image of any size with the largest square blocks that CUDA allows.",
            grid=lambda cols, rows: (cols // 64 + 1, rows // 64 + 1),
            block=(64, 64),
            tile=lambda cols: (32, 32),
            cols=80,
            rows=40,
        ),
        asks="launch",
        sizes={"cols": [32, 33, 100], "rows": [31, 64, 65]},
        hints=["The limit of 1024 threads is on x times y times z.", "Round up along each axis on its own."],
    ),
    "boxes": Exercise(
        Problem(
            mark_volume,
            lambda cols, rows: (cols // 4, rows // 2),
            (4, 2),
            lambda cols, rows, depth: (blank(depth, rows, cols),),
            sizes={"cols": 8, "rows": 2, "depth": 4},
            expect=_boxes,
            unset=["volume"],
            name="Boxes",
            story="Cover the volume with blocks that are 4 threads wide, 2 high and 2 deep. The sizes always divide. "
            "A cell's three digits are `blockIdx.z`, `.y` and `.x`.",
        ),
        asks="launch",
        sizes={"cols": [8, 12], "rows": [2, 6], "depth": [4, 10]},
        hints=["An axis that you leave out has the size 1.", "Both the grid and the block need an x, a y and a z."],
    ),
}
