import numpy as np
import pytest

import threadviz as tv
from threadviz.model.launch import Launch


@pytest.mark.parametrize(
    ("grid", "block", "words"),
    [
        (1, (33, 33), "33 x 33 = 1,089"),
        (0, 1, "grid.x must be at least 1, not 0"),
        ((1, -1), 1, "grid.y must be at least 1, not -1"),
        (2.5, 1, "grid.x must be a whole number, not 2.5"),
        (2.0, 1, "whole number"),
        (True, 1, "whole number"),
        ("12", 1, "whole number"),
        (None, 1, "whole number"),
        ((), 1, "1 to 3 dimensions"),
        (1, (1, 1, 1, 1), "1 to 3 dimensions"),
        (1, (1, 1, 65), "block.z is at most 64"),
        ((1, 65536), 1, "grid.y is at most 65535"),
        (2**31, 1, "grid.x is at most"),
    ],
)
def test_invalid_launches(grid, block, words):
    with pytest.raises(tv.LaunchError, match=words):
        Launch.checked(grid, block)


def test_any_whole_numbers_will_do():
    assert Launch.checked(np.int32(3), np.array([4, 2])) == Launch(tv.Dim3(3), tv.Dim3(4, 2))


def test_x_varies_fastest():
    launch = Launch.checked((2, 3), (4, 2, 2))
    assert launch.locate(5 * 16 + 13) == ((1, 2, 0), (1, 1, 1))
    assert launch.describe(5 * 16 + 13) == "thread (1,1,1) of block (1,2,0)"
