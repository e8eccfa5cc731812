"""Names, templates, constants and notes. Nothing here is compiled by Numba."""

import numpy as np
import pytest

import threadviz as tv
from threadviz.frontends.cuda_c.ctype import FLOAT, ULONG, Pointer
from threadviz.frontends.cuda_c.kernel import parameter_types
from threadviz.frontends.cuda_c.lowering.printing import PrintfFormat

TEMPLATES = """
namespace app {
template <typename T, int N> __global__ void tiled(T *out, size_t n) { __shared__ T tile[N][N + 1]; }
template <typename T, int N = 3> __global__ void plain(const T *__restrict__ out) { __shared__ T tile[N]; }
}"""


def test_templates(lower):
    tile = lower(TEMPLATES, np.zeros(1, np.float32), 1, name="tiled<float, 16>").arrays[1]
    assert (tile.dtype, tile.shape) == (np.float32, (16, 17))
    assert parameter_types(tv.cuda_c(TEMPLATES)["app::tiled<float, 16>"]) == {"out": Pointer(FLOAT), "n": ULONG}
    deduced = lower(TEMPLATES, np.zeros(1, np.int16), name="plain").arrays[1]
    assert (deduced.dtype, deduced.shape) == (np.int16, (3,))
    with pytest.raises(tv.KernelError, match="tiled<T, N>"):
        tv.cuda_c(TEMPLATES)["tiled"]
    with pytest.raises(tv.KernelError, match="flot"):
        tv.cuda_c(TEMPLATES)["tiled<flot, 16>"]


CONSTANTS = """#define ROWS 2 /* a comment that
  goes on */
constexpr int COLS = 3;
__constant__ int mask[3] = {7, 8, 9};
__global__ void k(int *out) { __shared__ REAL tile[ROWS][COLS]; out[0] = mask[0]; }"""


def test_constants_set_macros_and_variables(lower):
    kernel = lower(CONSTANTS, ROWS=5, COLS=np.int64(6), REAL="double", mask=[1, 2])
    _, tile, mask = kernel.arrays
    assert (tile.dtype, tile.shape, mask.data.tolist()) == (np.float64, (5, 6), [1, 2, 0])
    assert kernel.sites[-1].span.line == 5
    assert lower(CONSTANTS, ROWS=5, COLS=6, REAL="double").arrays[2].data.tolist() == [7, 8, 9]


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"ROW": 1}, "no macro or variable"),
        ({"ROWS": [1]}, "a number or"),
        ({"ROWS": "1\n#error"}, "one line"),
        ({"mask": [1, 2, 3, 4]}, "holds 3"),
        ({"mask": [0.5]}, "whole numbers"),
    ],
)
def test_wrong_constants(wrong, message, lower):
    with pytest.raises(tv.KernelError, match=message):
        lower(CONSTANTS, **{"ROWS": 5, "COLS": 6, "REAL": "double", **wrong})


def test_lowering_again_gives_the_same_kernel():
    kernel = tv.cuda_c('__constant__ int c[2];\n__global__ void k() { printf("%d", c[0]); }')["k"]
    values = np.array([1, 2])
    first = kernel.lower((), {"c": values})
    assert kernel.lower((), {"c": values.copy()}) is first
    values[0] = 5
    assert kernel.lower((), {"c": values}).arrays[0].data.tolist() == [5, 2]


def test_sites_hold_the_users_text_and_its_operands(lower):
    source = """#define COLS (3 + 4)
    #define AT(p, i) p[i]
    #define ROW (threadIdx.y + 1)
    __global__ void k(int *m) {
        int x = threadIdx.x, /* \u00e9 */ idx = x + ROW * COLS;
        if (idx < m[0] && x) m[idx + 1] += 2;
        AT(m, x) = 0;
    }"""
    sites = [(s.op, s.text, [s.text[a:b] for a, b in s.operands]) for s in lower(source).sites]
    assert sites == [
        ("assign", "threadIdx.x", ["threadIdx.x"]),
        ("assign", "x + ROW * COLS", ["x", "ROW", "COLS"]),
        ("read", "m[0]", []),
        ("branch", "idx < m[0] && x", ["idx", "m[0]", "x"]),
        ("index", "idx + 1", ["idx"]),
        ("read", "m[idx + 1]", []),
        ("write", "m[idx + 1]", []),
        ("write", "AT(m, x)", []),
    ]


@pytest.mark.parametrize(
    ("template", "values", "expected"),
    [
        ("%u %hhd %lu", [-1, 200, -1], "4294967295 -56 18446744073709551615"),
        ("%+05d|%-4x|%#o|%.3d|% d", [3, 255, 8, -5, 2], "+0003|ff  |010|-005| 2"),
        ("%*.*f|%e|%g|%a", [7, 2, 3.14159, 1.5, 1e-5, 1.5], "   3.14|1.500000e+00|1e-05|0x1.8p+0"),
        ("%d %f %s", [1.0, 1, 0], "0 0.000000 (null)"),
    ],
)
def test_printf_formats(template, values, expected):
    assert PrintfFormat(template, {})(values) == expected
