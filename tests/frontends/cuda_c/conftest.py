import ctypes
import shutil
import subprocess

import numpy as np
import pytest

import threadviz as tv
from threadviz.model.kernel import ArrayType, ScalarType, TupleType

RESULTS = 256  # a row of `out`, for one thread

ON_THE_HOST = """
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <algorithm>
#define __device__
#define __constant__
using std::min, std::max;
"""
KERNEL = f"""
__global__ void each_row(long long *out, const int *in) {{
    run(out + threadIdx.x * {RESULTS}, in + threadIdx.x * 8);
}}
"""


@pytest.fixture
def same_as_gpp(tmp_path, backend):
    """Runs `void run(long long *out, const int *in)` on each row of 8 inputs, as g++ builds it and as we trace it."""
    if not shutil.which("g++"):
        pytest.skip("no g++")

    def check(source, inputs):
        inputs = np.array(inputs, np.int32)
        file, library = tmp_path / "host.cpp", tmp_path / f"host{len(list(tmp_path.iterdir()))}.so"
        file.write_text(f'{ON_THE_HOST}{source}\nextern "C" void entry(long long *o, const int *i) {{ run(o, i); }}')
        flags = ["-std=c++17", "-shared", "-fPIC", "-w", "-fwrapv", "-fsigned-char", "-fno-strict-aliasing"]
        subprocess.run(["g++", *flags, "-o", library, file], check=True, timeout=60)
        expected = np.full((len(inputs), RESULTS), -777, np.int64)
        trace = tv.trace(tv.cuda_c(source + KERNEL)["each_row"], 1, len(inputs), (expected, inputs), backend=backend)
        for out, row in zip(expected, inputs, strict=True):
            ctypes.CDLL(str(library)).entry(out.ctypes, row.ctypes)
        assert [finding for finding in trace.findings if finding.severity == "error"] == []
        assert (expected != -777).any()
        np.testing.assert_array_equal(trace["out"].values, expected, source)

    return check


def type_of(arg):
    if isinstance(arg, tuple):
        return TupleType(tuple(map(type_of, arg)))
    if isinstance(arg, np.ndarray):
        return ArrayType(arg.dtype, arg.ndim, "C" if arg.flags.c_contiguous else "A")
    return ScalarType(np.asarray(arg).dtype)


@pytest.fixture
def lower():
    """Lowers the kernel `k` for arguments like these, by default one array of ints, without compiling it."""

    def lowered(source, *args, name="k", **constants):
        return tv.cuda_c(source)[name].lower(tuple(map(type_of, args or [np.zeros(1, np.int32)])), constants)

    return lowered
