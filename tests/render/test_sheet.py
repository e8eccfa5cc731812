import numpy as np
import pytest

from threadviz.render.sheet import Sheet

SHAPES = [(), (1,), (10,), (119,), (3, 5), (5, 3, 4), (2, 3, 4, 5), (2, 1, 2, 2, 3), (0,), (0, 4), (4, 0, 2)]


def every_cell(sheet):
    left, top, width, height = sheet.bounds
    return sheet.flat_at(np.arange(left, left + width)[None, :], np.arange(top, top + height)[:, None])


@pytest.mark.parametrize("shape", SHAPES)
def test_each_element_has_one_cell(shape):
    sheet = Sheet.of(shape)
    flat = every_cell(sheet)
    assert sorted(flat[flat >= 0]) == list(range(sheet.size))
    assert sheet.flat_at(*sheet.cell_of(np.arange(sheet.size))).tolist() == list(range(sheet.size))


@pytest.mark.parametrize("shape", SHAPES)
def test_spread_puts_each_byte_in_its_elements_cell(shape):
    sheet = Sheet.of(shape)
    if shape:
        sheet = sheet.with_outside(np.array([[extent + 1 for extent in shape], [-2] * len(shape)]))[0]
    flags = np.asarray(np.arange(sheet.size).reshape(shape) + 1).astype(np.uint8)
    assert (sheet.spread(flags) == every_cell(sheet) + 1).all()


def test_a_flat_array_wraps_and_its_overrun_carries_on():
    sheet, x, y, far = Sheet.of((10,), 4).with_outside(np.array([[10], [11], [12]]))
    assert every_cell(sheet)[:3].tolist() == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, -1, -1]]
    assert (x.tolist(), y.tolist(), far.any()) == ([2, 3, 0], [2, 2, 3], False)


def test_a_short_overrun_of_one_row_stays_on_it():
    _, x, y, _ = Sheet.of((10,)).with_outside(np.array([[10], [11]]))
    assert (x.tolist(), y.tolist()) == ([10, 11], [0, 0])


@pytest.mark.parametrize("shape", [(64,), (8, 8), (3, 4, 4), (2, 2, 4, 4)])
@pytest.mark.parametrize("distance", [2**40, -(2**40), 2**63 - 1])
def test_a_far_store_stays_outside_and_does_not_shrink_the_array(shape, distance):
    plain = Sheet.of(shape)
    sheet, x, y, far = plain.with_outside(np.eye(len(shape), dtype=np.int64) * distance)
    assert far.all()
    assert (sheet.flat_at(x, y) == -1).all()
    assert sheet.bounds.width <= 2 * plain.bounds.width
    assert sheet.bounds.height <= 2 * plain.bounds.height
