"""A kernel that compiled code refuses, or that raises there, ends in the same error on the interpreter."""

import numpy as np
import pytest
from differential import outcome, python_kernel

pytestmark = pytest.mark.filterwarnings("error")

LOWEST = -(2**63)
# A statement, its `x` and `n`, and the error. They share a kernel, since each would cost a compilation.
RAISING = [
    ("out[0] = x ** n", 0.0, -1, "ZeroDivisionError: division by zero"),
    ("out[0] = x ** -2", 1e-200, 0, "ZeroDivisionError: division by zero"),
    ("out[0] = np.float32(x) ** np.int32(n)", 1e-30, -2, "ZeroDivisionError: division by zero"),
    ("out[0] = x ** n", 2.0, LOWEST, "OverflowError"),
    ("out[0] = x ** np.int32(n)", 2.0, -(2**31), "OverflowError"),
    ("out[0] = int(x) ** n", 1.0, LOWEST, "OverflowError"),
    ("out[0] = round(x, n)", 1.0, LOWEST, "OverflowError"),
    ("out[0] = cmath.sqrt(complex(0, x)).real", 5e-324, 0, "ZeroDivisionError: division by zero"),
    ("out[0] = cmath.acos(complex(1, x)).real", 5e-324, 0, "ZeroDivisionError: division by zero"),
    ("unused = x ** n", 0.0, -1, "ZeroDivisionError: division by zero"),
    ("for k in range(np.int32(0), np.int32(5), np.uint64(n)): out[0] = k", 0.0, 2**32, "ValueError"),
    ("for k in range(np.uint64(0), np.uint64(5), x): out[0] = k", -1.0, 0, "ValueError"),
]
REFUSED = [
    "out[0] = complex(z, x).real",
    "out[0] = complex(x, z).real",
    "out[0] = cuda.atomic.cas(whole, 0, z, 1)",
    "out[0] = cuda.atomic.add(whole, 0, z)",
    "out[0] = cuda.shfl_sync(-1, z, 0).real",
    "out[0] = cuda.shfl_sync(z, x, 0)",
    "out[0] = z",
    "out[0] = z // z",
    "out[0] = z < z",
    "out[0] = ~x",
    "out[0] = x << 70",
    "out[0] = round(z, 1)",
    "out[0] = math.sqrt(z)",
    "out[0] = cmath.tanh(x).real",
    "out[0] = cmath.rect(1, x).real",
    "out[0] = (x > 0).real",
    "out[0] = (x, 1)[whole[0]]",
    "out[x] = 1",
    "for k in range(z): pass",
    "for k in range(0, 5, z): pass",
]


def test_a_kernel_raises_the_same_error(tmp_path):
    body = "\n".join(f"if which == {number}:\n    {statement}" for number, (statement, *_) in enumerate(RAISING))
    kernel = python_kernel(tmp_path, ("out", "which", "x", "n"), body)
    for which, (statement, x, n, error) in enumerate(RAISING):
        compiled, interpreted = (outcome(kernel, (np.zeros(1), which, x, n), each) for each in ("cpu", "python"))
        assert compiled == interpreted, statement
        assert f"The kernel raised {error}" in compiled, statement


def test_a_loop_that_makes_an_integer_a_float_is_refused_alike(tmp_path):
    kernel = python_kernel(tmp_path, ("out", "n"), "for _ in range(2):\n    n = (n >> 1) + 1")
    compiled, interpreted = (outcome(kernel, (np.zeros(1), np.uint32(9)), backend) for backend in ("cpu", "python"))
    assert compiled == interpreted
    assert "`>>` does not work on (float64, int64)" in compiled


@pytest.mark.parametrize("statement", REFUSED)
def test_a_kernel_is_refused_by_line(tmp_path, statement):
    kernel = python_kernel(tmp_path, ("out", "whole", "x", "z"), statement)
    args = np.zeros(1), np.zeros(1, np.int32), 1.5, 2j
    compiled, interpreted = (outcome(kernel, args, backend) for backend in ("cpu", "python"))
    assert compiled == interpreted
    assert compiled.endswith(f"(line {kernel.__code__.co_firstlineno + 1})")
