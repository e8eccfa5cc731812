from types import SimpleNamespace

import numpy as np
import pytest
from numba import cuda, float32, float64, int64, njit, void

import threadviz as tv

OUT = np.zeros(2)


def declared(function, *signatures):
    """What `tv.emulate` makes of a function with explicit signatures. Numba's own decorator needs a GPU for them."""
    return SimpleNamespace(py_func=function, declared_signatures=signatures)


def store(out, x):
    out[0] = x


def truncate(x):
    return x * 1.5


def test_numbers_are_converted(run):
    device, host = declared(truncate, "int32(int8)"), njit("float32(float64)")(truncate)

    def kernel(out, x):
        out[0] = x
        out[1] = device(3.9) + float64(host(0.1))

    t = run(declared(kernel, "void(float64[::1], float32)"), 1, 1, OUT, 0.1, plain=False)
    assert t["out"].values.tolist() == [np.float32(0.1), 4 + float(np.float32(0.15))]


def test_the_nearest_signature_is_taken(lower):
    kernel = declared(store, void(float32[:], float32), (float64[:], float64), "(float64[:], int64)")
    assert lower(kernel, OUT, 1).scalars == (np.int64,)
    assert lower(kernel, OUT, 1.5).scalars == (np.float64,)
    assert lower(kernel, OUT.astype(np.float32), 1).scalars == (np.float32,)


@pytest.mark.parametrize(
    "args", [(OUT.astype(np.float32), 1), (np.zeros((2, 2)), 1), (np.zeros(4)[::2], 1), (OUT, 1.5), (OUT, OUT)]
)
def test_wrong_arguments_are_refused(lower, args):
    with pytest.raises(tv.KernelError, match=r"declared to take \(array\(float64, 1d, C\), int64\), but it is given"):
        lower(declared(store, void(float64[::1], int64)), *args)


def test_a_device_function_insists_on_its_arrays(lower):
    device = declared(store, "void(float32[:], int32)")

    def kernel(out):
        device(out, 1)

    with pytest.raises(tv.KernelError, match="given a 1D array of float64, a number"):
        lower(kernel, OUT)


def test_pointers_are_refused(lower):
    with pytest.raises(tv.UnsupportedError, match="pointer"):
        lower(declared(store, "void(CPointer(float64), int32)"), OUT, 1)


def test_a_signature_that_cannot_be_read(lower):
    with pytest.raises(tv.KernelError, match="flaot32"):
        lower(declared(store, "void(flaot32[:], int32)"), OUT, 1)


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("signature", ["void(float64[:], float32)", ["void(float64[:], float32)"]])
def test_a_real_dispatchers_signature(run, signature):
    kernel = cuda.jit(signature)(store)
    assert run(kernel, 1, 1, OUT, 0.1)["out"].values[0] == np.float32(0.1)
    with pytest.raises(tv.KernelError, match="declared to take"):
        tv.trace(kernel, 1, 1, (OUT.astype(int), 0.1))


@pytest.mark.usefixtures("gpu")
def test_an_earlier_launch_declares_nothing(run):
    kernel = cuda.jit(store)
    run(kernel, 1, 1, OUT, np.float32(0.1))
    assert run(kernel, 1, 1, OUT, 0.1)["out"].values[0] == 0.1
