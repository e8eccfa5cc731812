"""`half` and `bfloat16` in kernels. Most launches are tiny, and so are interpreted."""

import numpy as np
import pytest

import threadviz as tv
from threadviz.guessing.cells import proposals_in
from threadviz.model.halves import as_numbers

KERNELS = tv.cuda_c("""
__global__ void exact(unsigned short *out, const half *a, const __nv_bfloat16 *b, half x, __nv_bfloat16 y) {
    half h[] = {a[0], a[0] + x, a[1] + a[1], a[2] / half(2), __float2half_ru(1.0001f), __float2half_rz(-1e9f),
                __hfma(a[3], a[3], -a[4]), __hmax(a[0], x), half{}, __double2half(1 + 0x1p-11 + 0x1p-40)};
    __nv_bfloat16 g[] = {b[0] * b[1], __hfma(b[0], b[1], b[2]), __ll2bfloat16_rn((257LL << 52) + 1), y, 257};
    for (half each : h) *out++ = __half_as_ushort(each);
    for (__nv_bfloat16 each : g) *out++ = __bfloat16_as_ushort(each);
    *out = short(a[1]);
}
template <class T> __global__ void total(T *sum, const T *x) {
    __shared__ T kept[4];
    kept[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    T pair = kept[3 - threadIdx.x] * T(2);
    pair += __shfl_xor_sync(15, pair, 1);
    if (threadIdx.x % 2) atomicAdd(sum, pair);
}
__global__ void square(half2 *x) { x[threadIdx.x] = __hmul2(x[threadIdx.x], x[threadIdx.x]); }
""")


def test_each_result_is_rounded_once_and_a_copy_keeps_the_bits_of_a_nan(backend):
    a = np.array([0xFC01, 0x7BFF, 0x0003, 0x3C01, 0x3C02], np.uint16).view(np.float16)
    args = np.zeros(16, np.uint16), a, tv.bfloat16([3, 87, 2.0**-100]), 1, 0.1
    bits = tv.trace(KERNELS["exact"], 1, 1, args, backend=backend)["out"].values.tolist()
    assert bits[:10] == [0xFC01, 0x7FFF, 0x7C00, 0x0002, 0x3C01, 0xFBFF, 0x0010, 0x3C00, 0, 0x3C01]
    assert bits[10:] == [0x4382, 0x4383, 0x5D81, 0x3DCD, 0x4380, 0x7FFF]


@pytest.mark.parametrize("made", [np.float16, tv.bfloat16])
def test_values_are_shown_compared_and_followed_as_numbers(made):
    args = made([0]), made([0.5, 1, 2, 4])
    t = tv.trace(KERNELS["total"], 1, 4, args, expect={"sum": made([15])}, backend="python")
    t.assert_ok()
    assert t["kept"].values.tolist() == [0.5, 1, 2, 4]
    assert [each.value for each in t.accesses("x", 0)] == [0.5]
    assert t.origins("sum", 0)["x"].all()
    (wrong,) = tv.trace(KERNELS["total"], 1, 4, args, expect={"sum": 20}, backend="python").findings
    assert "15" in wrong.message


def test_an_overflow_is_traced_to_its_line():
    (finding,) = tv.trace(KERNELS["square"], 1, 2, (np.float16([1, 2, 300, 4]),), backend="python").findings
    assert (finding.kind, finding.count, finding.line) == ("not-a-number", 1, 18)


def test_an_array_of_another_type_is_refused_with_the_way_to_convert_it():
    with pytest.raises(tv.KernelError, match=r"array of bfloat16, but .* float32\. Convert it with `tv\.bfloat16"):
        tv.trace(KERNELS["total<nv_bfloat16>"], 1, 4, (np.zeros(1, np.float32),) * 2)


def test_a_pasted_kernel_gets_arrays_of_its_types_and_a_variable_may_be_called_half():
    text = "__global__ void k(nv_bfloat16 *o, int n) { int half = n / 2; if (threadIdx.x < n) o[threadIdx.x] += half; }"
    proposal = proposals_in(text, {})["k"]
    assert proposal.settings["o"].dtype == "bfloat16"
    assert proposal.problem().trace(backend="python").ok


@pytest.mark.parametrize("own", ["const long half = 3;", "enum { half = 3 };\nint half2;", "#define half 3"])
def test_a_source_may_have_its_own_half(lower, own):
    lower(own + "\n__global__ void k(int *o) { *o = half * 2; }")


def test_a_plain_sum_is_told_to_use_an_atomic():
    kernel = tv.cuda_c("__global__ void k(nv_bfloat16 *o, nv_bfloat16 *x) {\n    o[0] += x[threadIdx.x];\n}")["k"]
    (race,) = tv.trace(kernel, 1, 4, (tv.bfloat16([0]), tv.bfloat16([1, 2, 3, 4])), backend="python").findings
    assert "`atomicAdd(&o[0], x[threadIdx.x])`" in race.hint


def test_bfloat16_rounds_to_the_nearest_even_and_ends_in_infinity():
    given = [257, 259, 257 + 2**-40, -(2.0**-133) * 1.5, 3.4e38, np.nan]
    np.testing.assert_array_equal(as_numbers(tv.bfloat16(given)), [256, 260, 258, -(2.0**-132), np.inf, np.nan])
    with pytest.raises(tv.KernelError, match="real numbers"):
        tv.bfloat16(["1"])
