import numpy as np
import pytest
from numba import cuda

import threadviz as tv

pytest.importorskip("bqplot")
from widget_tree import everything, find, text

from threadviz.widgets import PictureView


def to_grey(rgb, grey, width, height):
    x, y = cuda.grid(2)
    if x < width and y < height:
        grey[y * width + x] = rgb[3 * (y * width + x)]


@pytest.fixture
def cards():
    view = PictureView(tv.trace(to_grey, (2, 2), (8, 8), (np.zeros(360, np.uint8), np.zeros(120, np.uint8), 12, 10)))
    yield [part for part in everything(view) if "tv-photo-card" in part._dom_classes]
    view.close()


def test_each_flat_array_has_its_own_width_and_pixels(cards):
    rgb, grey = cards
    find(grey, "tv-picture-width").value = "20"
    assert "12 wide, 10 high, RGB" in text(rgb, "tv-pictures")
    find(rgb, "tv-channels").value = 1
    assert "36 wide, 10 high, grey" in text(rgb, "tv-pictures")
    assert "20 wide, 6 high, grey" in text(grey, "tv-pictures")


@pytest.mark.parametrize("typed", ["0", "2.5", "121", "<b>", pytest.param("9" * 5000, id="endless")])
def test_a_width_that_cannot_be_is_refused_in_words(cards, typed):
    _, grey = cards
    find(grey, "tv-picture-width").value = typed
    assert "from 1 to 120" in text(grey, "tv-photo-complaint")
    assert "12 wide" in text(grey, "tv-pictures")
