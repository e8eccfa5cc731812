import numpy as np
import pytest
from numba import cuda

import threadviz as tv


def narrowing(source, half, back, whole, byte):
    i = cuda.grid(1)
    half[i] = source[i]
    back[i] = half[i]
    whole[i] = source[i]
    byte[i] = source[i]


def test_conversions(backend):
    random = np.random.default_rng(0)
    source = np.concatenate(
        [[0.0, -0.0, 65504, 65519.9, 65520, np.inf, -np.inf, 2**-24, 2**-25, 2049, 2051, 1e30, -1e30, 255.9],
         random.normal(size=1000) * 10.0 ** random.integers(-9, 6, 1000)]
    )  # fmt: skip
    outputs = [np.zeros(source.size, dtype) for dtype in (np.float16, np.float64, np.int32, np.uint8)]
    t = tv.trace(narrowing, source.size, 1, (source, *outputs), backend=backend)
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(t["half"].values.view(np.uint16), source.astype(np.float16).view(np.uint16))
        np.testing.assert_array_equal(t["back"].values, source.astype(np.float16))
    np.testing.assert_array_equal(t["whole"].values, np.trunc(source.clip(-(2**31), 2**31 - 1)))
    fits = (source > -1) & (source < 256)
    np.testing.assert_array_equal(t["byte"].values[fits], np.trunc(source[fits]))


LOWEST, HIGHEST = -(2**63), 2**63 - 1
UNREPRESENTABLE = [np.nan, np.inf, -np.inf, 70000]


def to_integers(single, double, out):
    i = cuda.threadIdx.x
    out[0, i] = int(single[i]) if i % 2 == 0 else round(single[i])
    out[1, i] = np.int32(single[i])
    out[2, i] = np.int32(double[i])
    out[3, i] = np.int16(double[i])


TO_INTEGERS = """__global__ void k(const float *single, const double *wide, long *out) {
    int i = threadIdx.x;
    out[i] = single[i]; out[4 + i] = (int)single[i]; out[8 + i] = (int)wide[i]; out[12 + i] = (short)wide[i];
}"""


@pytest.mark.parametrize(("language", "shorts"), [("python", [-32768, 32767, -32768, 32767]), ("c", [0, -1, 0, 4464])])
def test_floats_that_no_integer_holds_convert_as_on_a_gpu(backend, language, shorts):
    """The expected values are those of an H200, under Numba and under nvcc."""
    kernel = to_integers if language == "python" else tv.cuda_c(TO_INTEGERS)["k"]
    args = np.float32(UNREPRESENTABLE), np.float64(UNREPRESENTABLE), np.zeros((4, 4), np.int64)
    assert tv.trace(kernel, 1, 4, args, backend=backend)["out"].values.tolist() == [
        [LOWEST, HIGHEST, LOWEST, 70000],
        [0, 2**31 - 1, -(2**31), 70000],
        [-(2**31), 2**31 - 1, -(2**31), 70000],
        shorts,
    ]


def shifts(value, count, out):
    i = cuda.threadIdx.x
    out[i, 0] = value << count[i]
    out[i, 1] = value >> count[i]
    out[i, 2] = np.uint64(value) >> count[i]
    out[i, 3] = value << 64


SHIFTS = """__global__ void k(long value, const long *count, long *out) {
    long n = count[threadIdx.x], *row = out + 4 * threadIdx.x;
    row[0] = value << n; row[1] = value >> n; row[2] = (unsigned long)value >> n; row[3] = value << 64;
}"""


@pytest.mark.parametrize("language", ["python", "c"])
def test_a_long_shift_moves_every_bit_out(backend, language):
    kernel = shifts if language == "python" else tv.cuda_c(SHIFTS)["k"]
    t = tv.trace(kernel, 1, 5, (-5, np.array([1, 63, 64, 65, -1]), np.ones((5, 4), np.int64)), backend=backend)
    assert t["out"].values.tolist() == [[-10, -3, HIGHEST - 2, 0], [LOWEST, -1, 1, 0], *[[0, -1, 0, 0]] * 3]
