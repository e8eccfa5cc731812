import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.api.unwrapping import result_of
from threadviz.render.photo import PhotoFormat, guess_format, photo

ORANGE = (0xF5, 0x9A, 0x23)
Y, X = np.mgrid[:24, :40]
RGB = np.stack([6 * X, 10 * Y, 255 - 6 * X], axis=-1).astype(np.uint8)


def red_of(rgb, out, rows, cols):
    x, y = cuda.grid(2)
    at = x + y * cuda.gridsize(1) if cuda.blockDim.y == 1 else x + y * cols
    if at < rows * cols and (x < cols or cuda.blockDim.y == 1):
        out[at] = rgb[3 * at]


def run(grid, block, backend="cpu"):
    return result_of(tv.trace(red_of, grid, block, (RGB.ravel(), np.zeros(960, np.uint8), 24, 40), backend=backend))


@pytest.mark.parametrize(("grid", "block"), [((5, 3), (8, 8)), (30, 32)])
def test_the_layout_of_flat_images_is_found(grid, block):
    result = run(grid, block)
    assert [guess_format(array, result) for array in result.arrays.values()] == [PhotoFormat(40, 3), PhotoFormat(40, 1)]


def test_interleaved_channels_make_the_same_picture():
    result = run((5, 3), (8, 8))
    picture = np.asarray(photo(result, result.arrays["rgb"], PhotoFormat(40, 3)).image)
    assert np.array_equal(picture[::18, ::18], RGB)


def test_holes_are_hatched_and_nothing_else_is(backend):
    result = run((4, 3), (8, 8), backend)
    made = photo(result, result.arrays["out"], PhotoFormat(40, 1))
    hatched = (np.asarray(made.image) == ORANGE).all(axis=2).reshape(24, 18, 40, 18).any(axis=(1, 3))
    assert np.array_equal(hatched, X >= 32)
    assert made.keys[0].label == "never written (192 pixels)"


def test_any_numbers_make_a_picture():
    result = result_of(tv.examples["index-2d"].trace())
    values = np.array([[np.nan, -np.inf, -1e308, 1e308]])
    picture = np.asarray(photo(result, result.arrays["image"], PhotoFormat(4, 1), values).image)
    assert picture[0, ::180, 0].tolist() == [0, 0, 0, 255]
