import math
import re
from functools import partial

import numpy as np
import pytest
from numba import cuda, njit

from threadviz.instrument.compiled.library import NAMES, REAL_FUNCTIONS
from threadviz.instrument.interpreted import library
from threadviz.model.intrinsics import RULES

X, Y, Z = 0.625, 2.5, -3.0
REFERENCES = vars(math) | {
    "acosh": lambda _: math.nan,
    "tgamma": math.gamma,
    "logb": lambda x: math.frexp(x)[1] - 1,
    "rint": round,
    "nearbyint": round,
    "round_away": lambda x: math.floor(x + 0.5),
    "fmin": min,
    "fmax": max,
    "fdim": lambda x, y: max(x - y, 0),
    "fma": lambda x, y, z: x * y + z,
    "rsqrt": lambda x: x**-0.5,
    "rcbrt": lambda x: x ** (-1 / 3),
    "exp10": lambda x: 10**x,
    "sinpi": lambda x: math.sin(math.pi * x),
    "cospi": lambda x: math.cos(math.pi * x),
    "normcdf": lambda x: (1 + math.erf(x / math.sqrt(2))) / 2,
}


def interpreted(name, *arguments):
    """A call of the interpreter's form of an intrinsic, with the conversions that a front end would put around it."""
    given = [np.asarray(each) for each in arguments]
    overload = RULES[name](*(each.dtype for each in given))
    converted = [each.astype(wanted).item() for each, wanted in zip(given, overload.parameters, strict=True)]
    return library.function(name, *overload.parameters)(*converted)


def evaluate(backend, expressions, out, *args):
    """The values of expressions in `x`, `y` and `z`."""
    namespace = {name: partial(interpreted, name) for name in RULES} if backend == "python" else dict(NAMES)
    exec("def f(out, x, y, z):" + "".join(f"\n out[{n}] = {each}" for n, each in enumerate(expressions)), namespace)
    if backend == "cuda":
        on_gpu = cuda.to_device(out)
        cuda.jit(namespace["f"])[1, 1](on_gpu, *args)
        return on_gpu.copy_to_host()
    (njit(namespace["f"]) if backend == "cpu" else namespace["f"])(out, *args)
    return out


@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_real_functions_keep_their_arguments_precision(backend, real):
    calls = [f"{name}({', '.join('xyz'[:count])})" for name, count in REAL_FUNCTIONS.items()]
    values = evaluate(backend, calls, np.zeros(len(calls)), real(X), real(Y), real(Z))
    expected = [REFERENCES[name](*(X, Y, Z)[:count]) for name, count in REAL_FUNCTIONS.items()]
    np.testing.assert_allclose(values, expected, rtol=8 * np.finfo(real).eps)
    np.testing.assert_array_equal(values, values.astype(real))


def test_c_division_truncates_and_never_traps(backend):
    expected = {
        "quotient(-7, 2)": -3,
        "remainder_of(-7, 2)": -1,
        "quotient(7, z)": 0,
        "remainder_of(7, z)": 0,
        "quotient(x, y)": -(2**63),
        "remainder_of(x, y)": 0,
        "quotient(7, y)": -7,
        "signbit(copysign(0.0, y))": 1,
    }
    values = evaluate(backend, expected, np.zeros(len(expected), np.int64), -(2**63), -1, 0)
    assert values.tolist() == list(expected.values())


def test_the_lesser_of_two_zeros_is_the_negative_one(backend):
    calls = [
        f"signbit({name}({order}))" for name in ("fmin", "lesser", "fmax", "greater") for order in ("x, y", "y, x")
    ]
    assert evaluate(backend, calls, np.zeros(len(calls), np.int64), 0.0, -0.0, 0).tolist() == [1] * 4 + [0] * 4


def test_no_function_is_called_that_windows_lacks():
    namespace = dict(NAMES)
    exec("def f(x, y): return hypot(x, y), ldexp(x, -1), frexp(y)", namespace)
    compiled = njit(namespace["f"])
    assert compiled(np.float32(3), np.float32(4)) == (5, 1.5, (0.5, 3))
    assert not re.search("hypotf|ldexpf|frexpf", compiled.inspect_llvm(compiled.signatures[0]))
