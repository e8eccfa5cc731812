import numpy as np
from numba import cuda

import threadviz as tv


def narrowing(source, half, back, whole, byte):
    i = cuda.grid(1)
    half[i] = source[i]
    back[i] = half[i]
    whole[i] = source[i]
    byte[i] = source[i]


def test_conversions(backend):
    random = np.random.default_rng(0)
    source = np.concatenate(
        [[0.0, -0.0, 65504, 65519.9, 65520, np.inf, -np.inf, 2**-24, 2**-25, 2049, 2051, 1e30, -1e30, 255.9],
         random.normal(size=1000) * 10.0 ** random.integers(-9, 6, 1000)]
    )  # fmt: skip
    outputs = [np.zeros(source.size, dtype) for dtype in (np.float16, np.float64, np.int32, np.uint8)]
    t = tv.trace(narrowing, source.size, 1, (source, *outputs), backend=backend)
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(t["half"].values.view(np.uint16), source.astype(np.float16).view(np.uint16))
        np.testing.assert_array_equal(t["back"].values, source.astype(np.float16))
    np.testing.assert_array_equal(t["whole"].values, np.trunc(source.clip(-(2**31), 2**31 - 1)))
    fits = (source > -1) & (source < 256)
    np.testing.assert_array_equal(t["byte"].values[fits], np.trunc(source[fits]))
