import cmath
import math

import numpy as np
from numba import cuda, uint32, uint64
from numba.cuda import libdevice


def test_math_and_cmath_agree_with_python(same_as_python):
    @cuda.jit
    def kernel(out, waves, x, z):
        out[0] = math.sin(x) + math.acos(x) + math.tanh(x) + math.log1p(x) + math.erf(x) + math.gamma(x) + math.pi
        out[1] = math.atan2(x, 2) + math.hypot(x, 2) + math.pow(x, 3) + math.fmod(7, x) + math.copysign(x, -1)
        out[2] = math.isnan(x) + 2 * math.isinf(-math.inf * x) + 4 * math.isfinite(x) + math.degrees(x)
        fraction, exponent = math.frexp(x * 64)
        out[3] = math.ldexp(fraction, exponent + 1) + math.modf(x + 2)[1] + math.ceil(x) + round(x, 1)
        waves[0] = cmath.exp(z) + cmath.sqrt(z) + cmath.rect(x, x) + complex(x, 1) * z**2
        out[4] = abs(z) + cmath.phase(z) + cmath.polar(z)[0]

    same_as_python(kernel, np.zeros(5), np.zeros(1, complex), 0.375, 1 - 2j, jit=False)  # `njit` has no `math.fmod`


def test_types_and_bits_are_a_gpus(run):
    @cuda.jit
    def kernel(real, whole, x, n):
        real[0] = math.floor(x * 1e30)
        real[1] = math.sqrt(x)
        real[2] = max(math.nan * x, 1.0) + min(2.0, math.nan * x)
        real[3] = cuda.fma(x, x, x) + cuda.cbrt(27.0) + libdevice.rsqrtf(4)
        whole[0] = cuda.popc(n) + 100 * cuda.clz(n) + 10000 * cuda.ffs(n) + cuda.ffs(n - n)
        whole[1] = cuda.brev(uint32(n))
        whole[2] = cuda.brev(uint64(n))
        whole[3] = cuda.selp(n > 0, 5, n + 1) + int(x * 1e30)

    t = run(kernel, 1, 1, np.zeros(4), np.zeros(4, np.uint64), np.float32(2), np.int32(12))
    assert t["real"].values.tolist() == [2e30, np.sqrt(np.float32(2)), 3, 9.5]
    assert t["whole"].values.tolist() == [32802, 3 << 28, 3 << 60, 2**63 + 4]


def test_a_ufunc_stores_into_its_last_argument(same_as_python):
    @cuda.jit
    def kernel(out, a):
        np.sin(a, out)
        np.arctan2(out[0], a[1], out[1])

    same_as_python(kernel, np.zeros((2, 3)), np.arange(6.0).reshape(2, 3))
