import numpy as np
import pytest
from numba import cuda

import threadviz as tv

pytestmark = pytest.mark.usefixtures("run")

SCALE = 1


def result(kernel, dtype=np.int64):
    out = np.zeros(1, dtype)
    kernel[1, 1](out)
    return out[0]


def store_scale(out):
    out[0] = SCALE


def test_a_global_is_taken_when_numba_would_compile(monkeypatch):
    lazy, eager = cuda.jit(store_scale), cuda.jit("void(int64[:])")(store_scale)
    monkeypatch.setitem(globals(), "SCALE", 2)
    assert (result(lazy), result(eager)) == (2, 1)
    monkeypatch.setitem(globals(), "SCALE", 1)
    assert (result(lazy), result(lazy, np.int32)) == (2, 1)


def test_host_arrays_are_frozen_in_device_functions_too_and_device_arrays_are_not():
    host, device = np.array([1]), cuda.to_device(np.array([10]))

    @cuda.jit(device=True)
    def first():
        return host[0]

    @cuda.jit
    def add(out):
        out[0] = first() + device[0]

    assert result(add) == 11
    host[0], device[0] = 2, 20
    assert result(add) == 21


def test_a_kernel_that_did_not_compile_is_not_frozen(monkeypatch):
    kernel = cuda.jit(store_scale)
    monkeypatch.delitem(globals(), "SCALE")
    with pytest.raises(tv.KernelError, match="SCALE"):
        result(kernel)
    monkeypatch.undo()
    assert result(kernel) == 1
