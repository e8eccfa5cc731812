import numpy as np
import pytest

import threadviz as tv
from threadviz.api.unwrapping import result_of
from threadviz.render.frame import draw
from threadviz.render.step_cells import READ, UPDATED, WRITTEN, StepCells
from threadviz.render.time_steps import TimeSteps
from threadviz.render.viewport import Viewport


def cells_of(traced, name, step, text="value", block=0):
    result = result_of(traced)
    return StepCells(result, TimeSteps(result, result.arrays, "trip", block), name, step, text)


def row(cells, y, length):
    return cells.labels(np.arange(length), np.full(length, y)).main


def test_shared_memory_stacks_the_steps_so_far_into_a_tree():
    cells = cells_of(tv.examples["tree-reduction"].variants["fixed"].trace(), "partial", 3)
    colors = cells.shade(np.arange(6 * 16).reshape(6, 16), (20, 20)).colors
    assert (colors == UPDATED).sum(axis=1).tolist() == [0, 8, 4, 2, 0, 0]
    assert (colors == READ).sum(axis=1).tolist() == [0, 8, 4, 2, 0, 0]
    assert row(cells, 3, 4) == ["56", "64", "32", "36"]
    assert row(cells, 4, 4) == [""] * 4
    assert cells.describe(1, 3)[0] == "partial[1] = 64"
    assert cells.describe(1, 4) == []


def test_a_raced_cell_is_marked_and_has_no_number():
    cells = cells_of(tv.examples["tree-reduction"].trace(), "partial", 1)
    assert row(cells, 1, 9) == ["8?", *"???????", "8"]
    assert cells.flags.sum(axis=1).tolist() == [0, 7, 0, 0, 0, 0]
    assert cells.describe(1, 1)[0] == "partial[1]"


def test_cells_can_name_their_threads():
    labels = cells_of(tv.examples["grid-stride"].trace(), "out", 1, "thread", None).labels(np.array([9]), np.array([1]))
    assert (labels.main, labels.minor) == (["1"], ["block 1"])


@pytest.mark.parametrize("step", [0, 1, 77])
def test_one_lit_cell_shows_on_a_map_that_is_zoomed_out(step):
    traced = tv.Problem(tv.examples["grid-stride"].kernel, 5003, 1, (np.zeros(2**20, np.int32),) * 2).trace()
    cells = cells_of(traced, "out", step, block=1501)
    pixels = draw(cells, Viewport.fit(cells.sheet.bounds, 400, 240)).pixels
    assert np.isin(pixels, (WRITTEN, UPDATED)).any()


def test_races_keep_the_severities_that_the_verdict_gives_them():
    cells = cells_of(tv.examples["border-fill"].trace(), "m", 0, block=None)
    counts = {style.severity: np.count_nonzero(cells.flags >> bit & 1) for bit, style in enumerate(cells.styles)}
    assert counts == {"error": 16, "warning": 96}
