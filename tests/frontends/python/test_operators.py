import enum
from collections import namedtuple

import numpy as np
from numba import cuda, float32, int32, uint8, uint64

import threadviz as tv

Shape = namedtuple("Shape", "rows cols")
SHAPE = Shape(3, 4)
STEPS = ((0, 1), (1, 0), (-1, 2))
THIRD = np.float32(1 / 3)
PRIME = 1099511628211
MINUS_ONE = -1


class Mode(enum.IntEnum):
    ADD = 1
    SCALE = 2


def test_expressions_mean_what_they_do_in_python(same_as_python):
    @cuda.jit
    def kernel(out, a, n):
        out[0] = -n // 2 + -n % 4 + n**2 + (n << 2 ^ 5 | 1) + ~n
        out[1] = (n > 9 and a[0]) + (n or a[1]) + (not n)
        out[2] = a[2] if 1 < n <= a[7] < 9 else a[3]
        out[3] = (n in (1, 7)) + 2 * (n not in [7, 8]) + 4 * (a.shape == (8,))
        quotient, rest = divmod(n, 3)
        out[4] = quotient * 10 + rest + min(n, 3, 5) + max(a[1], 0.5) + abs(-n) + round(2.5) + int(-2.7)
        x, y = n, 1
        x, y = y, x + y
        out[5] = x * 100 + y
        dy, dx = STEPS[n % 3]
        out[6] = dy * 10 + dx + SHAPE.cols + (n, 1, 2)[n - 8]
        out[7] = n - 6 == Mode.ADD
        out[8] = SHAPE.rows / 2 + 2**-1 + pow(n, 2)

    same_as_python(kernel, np.zeros(9), np.arange(8.0), 7)


def test_numbers_have_numbas_types(run):
    @cuda.jit
    def kernel(real, whole, small):
        real[0] = THIRD * THIRD
        real[1] = THIRD * 3
        total = float32(0)
        for _ in range(3):
            total += float32(0.1)
        real[2] = total
        real[3] = float(THIRD) + float32(1)
        whole[0] = int32(2**31 - 1) + int32(1)
        whole[1] = PRIME * PRIME
        whole[2] = uint64(0xFFFFFFFFFFFFFFFF) >> uint64(60)
        whole[3] = small[0] + small[0]
        whole[4] = uint8(small[0] + 100)
        whole[5] = SHAPE.rows**MINUS_ONE
        whole[6] = np.float64(1.0).view(np.int64)

    t = run(kernel, 1, 1, np.zeros(4), np.zeros(7, np.int64), np.array([200], np.uint8))
    tenth = np.float32(0.1)
    assert t["real"].values.tolist() == [THIRD * THIRD, float(THIRD) * 3, tenth + tenth + tenth, THIRD + 1]
    wrapped = (PRIME**2 + 2**63) % 2**64 - 2**63
    assert t["whole"].values.tolist() == [2**31, wrapped, 15, 400, 44, 0, 0x3FF << 52]


def test_only_operands_that_are_evaluated_are_read(run):
    @cuda.jit
    def kernel(out, a, b, c):
        i = cuda.grid(1)
        if i < a.size and a[i] > 0:
            out[i] = b[i] if i % 2 else 0 < i - 2 < c[i]

    t = run(kernel, 1, 8, np.zeros(6), np.arange(6), np.ones(6), np.full(6, 9))
    assert t["a"].reads.tolist() == [1] * 6
    assert t["b"].reads.tolist() == [0, 1, 0, 1, 0, 1]
    assert t["c"].reads.tolist() == [0, 0, 0, 0, 1, 0]


def test_dividing_by_zero_is_a_finding_except_in_real_numbers(backend):
    @cuda.jit
    def kernel(out, n):
        out[0] = 7 // n
        out[1] = 7 % n + divmod(7, n)[0]
        out[2] = 7.0 / n
        out[0] = abs(7 / complex(n, n))

    t = tv.trace(kernel, 1, 1, (np.ones(3), 0), backend=backend)
    assert {finding.kind for finding in t.findings} == {"division-by-zero", "assertion"}
    assert t["out"].values.tolist() == [0, 0, np.inf]
