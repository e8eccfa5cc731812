"""A kernel gives the same report and values with the stand-in for Numba as with Numba itself.

The stand-in cannot be taken back out of a process, so a child runs this file as a script.
"""

import json
import subprocess
import sys

import numpy as np

import threadviz as tv

IMPORTS = """
import numba
from numba import cuda, float32, int32, njit, types, void
from numba.core.errors import NumbaPerformanceWarning
from numba.cuda import libdevice
from numba.cuda.libdevice import *
from numba.cuda.random import xoroshiro128p_uniform_float32

@njit(int32(int32))
def scaled(x):
    return x * 2**30
"""
SIGNATURES = [
    "'void(float64[:], int32)'",
    "void(numba.float64[::1], types.float32)",
    "(types.Array(types.f8, 1, 'C'), types.uint8)",
    "'(float32[:, :], intp)'",
    "'void(CPointer(float64), int32)'",
]
BODIES = [
    "out[i] = scaled(i) + (n << 40)",
    "out[i] = libdevice.fast_expf(i) + sqrtf(n) + float32(0.1)",
    "cuda.atomic.add(out, i % 2, 1)",
    "out[i % 2] += 1",
    "s = cuda.shared.array(4, int32); t = cuda.threadIdx.x; s[t] = t; out[i] = s[3 - t]",
    "a = cuda.local.array(2, numba.int_); a[0] = 2**40; out[i] = a[i % 2]",
    "out[i] = xoroshiro128p_uniform_float32(out, i)",
    # Numba has the first two names, and lacks the others.
    "out[i] = cuda.match_any_sync(1, n)",
    "out[i] = cuda.float32x2(1, 2).x",
    "cuda.syncthread()",
    "out[i] = numba.float16(n)",
    "out[i] = fast_sqrtf(n)",
]


def outcome(body, signature=""):
    from threadviz.api.editing import python_kernels  # it imports Numba

    text = f"{IMPORTS}\n@cuda.jit({signature})\ndef kernel(out, n):\n    i = cuda.grid(1)\n    {body}"
    try:
        trace = tv.trace(python_kernels(text, {})["kernel"], 2, 4, (np.zeros(6), 6), backend="python")
    except tv.ThreadvizError as error:
        return repr(error)
    return f"{trace!r} {trace['out'].values.tolist()}"


def outcomes():
    return [*map(outcome, BODIES), *(outcome("out[i] = n / 7", signature) for signature in SIGNATURES)]


def test_kernels_mean_the_same():
    child = subprocess.run([sys.executable, __file__], stdout=subprocess.PIPE, check=True)
    expected = outcomes()
    assert not any("failed." in each for each in expected)  # the imports ran
    assert json.loads(child.stdout) == expected


if __name__ == "__main__":
    from threadviz.site.live import numba_modules

    assert "numba" not in sys.modules
    numba_modules.install()
    json.dump(outcomes(), sys.stdout)
