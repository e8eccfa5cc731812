"""The nested lines between the tiles of blocks, warps and threads, and the regions of dynamic shared memory."""

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.api.unwrapping import result_of
from threadviz.render import palette
from threadviz.render.array_cells import ArrayCells
from threadviz.render.frame import draw
from threadviz.render.viewport import LEFT, TOP, Viewport

EVERY_LINE = ["block edge", "warp edge", "thread edge"]


def tiled(out, side, hole):
    x, y = cuda.grid(2)
    for row in range(side * y, side * y + side):
        for column in range(side * x, side * x + side):
            if row != hole or column != hole:
                out[row, column] = 1


def frame_of(side, scale, hole=-1):
    out = np.zeros((8 * side, 16 * side), np.int8)
    result = result_of(tv.trace(tiled, (2, 1), (8, 8), (out, side, hole), backend="python"))
    view = Viewport(-LEFT / scale, -TOP / scale, scale, scale, 700, 400)
    return draw(ArrayCells(result, result.arrays["out"]), view)


def lines_in(frame):
    return [key.label for key in frame.legend if key.line]


def test_lines_nest_and_are_in_the_legend():
    frame = frame_of(4, scale=4)
    assert lines_in(frame) == EVERY_LINE
    sheet = frame.pixels[TOP:, LEFT:]
    along, down = sheet[8, :256], sheet[:128, 8]
    assert np.flatnonzero(along == palette.DARK_LINE).tolist() == [127, 128]
    assert np.flatnonzero(down == palette.DARK_LINE).tolist() == [64]
    assert np.flatnonzero(down == palette.WHITE_LINE).tolist() == [16, 32, 48, 80, 96, 112]


@pytest.mark.parametrize(("side", "scale", "lines"), [(1, 12, []), (2, 1, EVERY_LINE[:2])])
def test_there_are_no_lines_around_single_cells_or_without_room(side, scale, lines):
    assert lines_in(frame_of(side, scale)) == lines


def test_no_line_covers_a_fault():
    hole = frame_of(4, scale=4, hole=16).pixels[TOP + 64 : TOP + 68, LEFT + 64 : LEFT + 68]
    assert not np.isin(hole, [palette.DARK_LINE, palette.WHITE_LINE]).any()


def test_regions_are_drawn_apart_and_named():
    def regions(out):
        sram, t = cuda.shared.array(0, np.float32), cuda.threadIdx.x
        left, right = sram[:8], sram[8:40]
        for x in range(2):
            left[t * 2 + x] = 1
        for x in range(8):
            right[t * 8 + x] = 2
        sram[44 + t] = 3

    result = result_of(tv.trace(regions, 1, 4, (np.zeros(1),), shared_bytes=4 * 46, backend="python"))
    cells = ArrayCells(result, result.arrays["sram"])
    frame = draw(cells, Viewport.fit(cells.sheet.bounds, 700, 400))
    captions = [text.text.replace("\N{MULTIPLICATION SIGN}", "x") for text in frame.top_axis.items]
    assert captions == ["left: 4 x 2", "right: 4 x 8", "sram[40:]: 6"]
    assert cells.describe(*cells.cell_of((17,)))[:2] == ["right[9] = 2.0", "It lies at sram[17]"]
    assert [cells.index_at(*cells.cell_of((at,))) for at in range(48)] == [(at,) for at in range(48)]
    assert cells.describe(*cells.cell_of((47,)))[0] == "sram[47] is outside the array"
    assert ArrayCells(result, result.arrays["sram"], width=23).sheet.bounds.width == 23
