import numpy as np
import pytest

import threadviz as tv
from threadviz.analysis.reruns.activity import thread_activity
from threadviz.api.unwrapping import result_of
from threadviz.render import palette
from threadviz.render.frame import draw
from threadviz.render.highlight import Highlight
from threadviz.render.launch_cells import LaunchCells
from threadviz.render.viewport import Viewport


def cells_of(trace):
    return LaunchCells(result_of(trace), thread_activity(result_of(trace)), "block")


@pytest.mark.parametrize(("grid", "block"), [(3, 8), (5, 100), ((2, 3), (4, 2)), ((2, 1, 2), (3, 2, 2)), (1, 1)])
def test_every_thread_has_a_cell_of_its_own(grid, block):
    cells = cells_of(tv.examples["thread-census"].trace(grid, block))
    ids = np.arange(cells.launch.threads)
    assert [cells.thread_at(x, y) for x, y in zip(*cells.cells_of(ids), strict=True)] == ids.tolist()


def test_a_thread_lies_at_its_global_position_with_its_faults(backend):
    cells = cells_of(tv.examples["border-fill"].trace(backend=backend))
    assert cells.describe(3, 17)[0] == "thread (3,1) of block (0,1)"
    bit = next(bit for bit, style in enumerate(cells.styles) if "out of bounds" in style.label)
    y, x = np.indices((32, 16))
    assert np.array_equal(cells.flags >> bit & 1, x + y * 7 >= 119)


def test_threads_past_the_guard_are_idle(backend):
    cells = cells_of(tv.examples["index-2d"].trace(backend=backend))
    y, x = np.indices((12, 16))
    colors = cells.shade(cells.sheet.flat_at(x, y), (20, 20)).colors
    assert np.array_equal(colors == palette.EMPTY, (x >= 14) | (y >= 10))


def test_one_lit_thread_in_a_million_can_be_seen():
    cells = LaunchCells(result_of(tv.examples["thread-census"].trace()), None, "block")
    x, y = cells.cells_of(np.array([777_777]))
    cells.highlights = (Highlight("it", "solid", x, y),)
    view = Viewport.fit(cells.sheet.bounds, 400, 400)
    rows, columns = np.nonzero(draw(cells, view).pixels == palette.ACCENT)
    assert (columns.mean(), rows.mean()) == pytest.approx(view.to_page(x[0], y[0]), abs=2)
