import numpy as np
import pytest
from numba import cuda, njit

import threadviz as tv
from threadviz.frontends.python import read_python
from threadviz.model.kernel import ArrayType, ScalarType, TupleType


def launch_plainly(kernel, grid, block, args, shared_bytes):
    """The arrays after an ordinary launch by Numba, by parameter."""
    on_gpu = [cuda.to_device(arg) if isinstance(arg, np.ndarray) else arg for arg in args]
    kernel[grid, block, 0, shared_bytes](*on_gpu)
    named = zip(read_python(kernel).parameters, on_gpu, strict=True)
    return {name: arg.copy_to_host() for name, arg in named if hasattr(arg, "copy_to_host")}


@pytest.fixture
def run(backend):
    """Traces a correct kernel. On a GPU its values must also equal an ordinary launch's, unless `plain` is off."""

    def traced(kernel, grid, block, *args, shared_bytes=0, plain=True):
        trace = tv.trace(kernel, grid, block, args, shared_bytes=shared_bytes, backend=backend, allow=["unwritten"])
        trace.assert_ok()
        if backend == "cuda" and plain:
            for name, values in launch_plainly(kernel, grid, block, args, shared_bytes).items():
                if values.dtype.kind in "fc":
                    np.testing.assert_allclose(trace[name].values, values, rtol=1e-5, atol=1e-6, err_msg=name)
                else:
                    np.testing.assert_array_equal(trace[name].values, values, err_msg=name)
        return trace

    return traced


def assert_same_values(trace, kernel, function, args):
    """`function` stands for one thread of `kernel`, and leaves copies of the arrays as the trace did."""
    copies = [arg.copy() if isinstance(arg, np.ndarray) else arg for arg in args]
    function(*copies)
    for name, expected in zip(read_python(kernel).parameters, copies, strict=True):
        if isinstance(expected, np.ndarray):
            np.testing.assert_allclose(trace[name].values, expected, rtol=1e-6, err_msg=name)


@pytest.fixture
def same_as_python(run):
    """Checks one thread of a kernel against Python running the same function, and against `njit` if that takes it."""

    def check(kernel, *args, plain=True, jit=True):
        trace = run(kernel, 1, 1, *args, plain=plain)
        assert_same_values(trace, kernel, kernel.py_func, args)
        if jit:
            assert_same_values(trace, kernel, njit(kernel.py_func), args)
        return trace

    return check


def type_of(arg):
    if isinstance(arg, tuple):
        return TupleType(tuple(map(type_of, arg)))
    if isinstance(arg, np.ndarray):
        return ArrayType(arg.dtype, arg.ndim, "C" if arg.flags.c_contiguous else "A")
    return ScalarType(np.asarray(arg).dtype)


@pytest.fixture
def lower():
    """Lowers a kernel for arguments like these, without compiling it."""
    return lambda kernel, *args, **constants: read_python(kernel).lower(tuple(map(type_of, args)), constants)
