"""`cuda.fp16`, the matches of a warp, and numba-cuda's hints for the cache."""

import numpy as np
from numba import cuda

import threadviz as tv


def test_fp16_rounds_after_each_function():
    def kernel(out, a):
        out[0] = cuda.fp16.hadd(cuda.fp16.hadd(a[0], 1), 1)
        out[1] = cuda.fp16.hfma(a[1], a[1], a[2])
        out[2] = cuda.fp16.hrcp(3)
        out[3] = cuda.fp16.hne(a[3], a[3]) + 2 * cuda.fp16.hlt(a[1], a[0])

    a = np.float16([2048, 1 + 2**-10, -1 - 2**-9, np.nan])
    t = tv.trace(kernel, 1, 1, (np.zeros(4), a), backend="python")
    assert t["out"].values.tolist() == [2048, 2**-20, np.float16(1 / 3), 2]


def test_matches_and_hinted_accesses():
    def kernel(out, keys):
        i = cuda.laneid
        cuda.stcs(out, (i, 0), cuda.match_any_sync(15, cuda.ldcs(keys, i)))
        out[i, 1], out[i, 2] = cuda.match_all_sync(3 << (i & 2), keys[i])

    t = tv.trace(kernel, 1, 4, (np.zeros((4, 3), np.int32), np.float32([7, 7, 0.5, 7])), backend="python")
    assert t.ok
    assert t["out"].values.tolist() == [[11, 3, 1], [11, 3, 1], [4, 0, 0], [11, 0, 0]]
