"""Arrays for the exercises."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def blank(*shape: int) -> NDArray[Any]:
    """Filled with a value that no target has, so that an element which nobody writes is wrong."""
    return np.full(shape, -1, np.int32)


def digits(*shape: int) -> NDArray[Any]:
    """Numbers from 1 to 9 with no pattern, other ones for each shape, so that an answer has to read them."""
    return np.random.default_rng(shape).integers(1, 10, shape, np.int32)
