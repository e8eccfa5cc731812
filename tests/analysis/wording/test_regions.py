import numpy as np
import pytest

from threadviz.analysis.wording.regions import border_width, describe
from threadviz.backends.choice import choose
from threadviz.backends.jobs import uploaded
from threadviz.backends.marks import ALL_MARKS, Marks, RemoteMask
from threadviz.model.mask import HostMask


def mask(shape, *parts):
    result = np.zeros(shape, bool)
    for part in parts:
        result[part] = True
    return result


@pytest.fixture(params=["host", "remote"])
def as_mask(request, backend):
    """The routines that search a GPU's marks run on the CPU too."""

    def remote(bools):
        device, marks = choose(backend)[0], bools.astype(np.uint8)
        histogram = np.bincount(marks.ravel(), minlength=256)
        return RemoteMask(Marks(device, uploaded(device, marks), bools.shape, histogram), ALL_MARKS == 1, bools.shape)

    return HostMask if request.param == "host" else remote


@pytest.mark.parametrize(
    ("holes", "text"),
    [
        (mask(10, np.s_[7:]), "the last 3 elements"),
        (mask(10, np.s_[:1]), "the first element"),
        (mask(10, np.s_[2:5]), "elements 2 to 4"),
        (mask(10, np.s_[:2], np.s_[9:]), "the first 2 elements and the last element"),
        (mask(10, np.s_[1::2]), "every second element"),
        (mask(24, np.s_[6::8], np.s_[7::8]), "the last 2 elements of every 8"),
        (mask(20, np.s_[1:9:2]), None),
        (mask(20, np.s_[12::2]), None),
        (mask((5, 9), np.s_[:, 5:]), "the last 4 columns of every row"),
        (mask((5, 9), np.s_[3:], np.s_[:, 8:]), "the last 2 rows, and the last column"),
        (mask((5, 9), np.s_[3:, :2]), "the first 2 columns of the last 2 rows"),
        (mask((5, 9), np.s_[3, 7:], np.s_[4]), "the last 11 elements"),
        (mask((3, 4, 4), np.s_[1:]), "the last 2 slices"),
        (mask((4, 4), np.s_[0, :2], np.s_[1, ::2]), None),  # as many as its first row and column would make
        (np.eye(4, dtype=bool), "one element in every 5"),
    ],
)
def test_describe(as_mask, holes, text):
    assert describe(as_mask(holes)) == text


@pytest.mark.parametrize(
    ("shape", "written", "width"),
    [
        (10, np.s_[2:8], 2),
        (10, np.s_[2:9], 0),
        ((8, 9), np.s_[1:-1, 1:-1], 1),
        ((8, 9), np.s_[1:-1, 2:-2], 0),
        ((8, 9), np.s_[1:-1], 0),
        ((8, 9, 3), np.s_[1:-1, 1:-1], 1),
        (9, np.s_[1:8:2], 0),
    ],
)
def test_border(as_mask, shape, written, width):
    assert border_width(as_mask(~mask(shape, written))) == width
