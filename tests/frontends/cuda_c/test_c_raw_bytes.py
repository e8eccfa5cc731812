"""`memcpy`, `memset` and the loads and stores with a hint for the cache."""

import numpy as np

import threadviz as tv
from threadviz.model import ir

KERNELS = tv.cuda_c("""
struct alignas(16) Packed { half items[8]; };
__global__ void packed(half *out, const half *in) {
    int4 bits = __ldcs(reinterpret_cast<const int4 *>(in) + threadIdx.x);
    Packed packed;
    memcpy(&packed.items, &bits, sizeof bits);
    for (half &item : packed.items) item += 1;
    memcpy(&bits, &packed, sizeof bits);
    __stcs(reinterpret_cast<int4 *>(out) + threadIdx.x, bits);
}
__global__ void rows(float *out, const float *in, int n) {
    __shared__ float row[40];
    memset(row, 0, sizeof row);
    memcpy(row + 1, (const void *)in, n * sizeof(float));
    memcpy(out, row, sizeof row);
}
""")


def test_bits_are_regrouped_between_types():
    given = np.arange(16, dtype=np.float16)
    tv.trace(KERNELS["packed"], 1, 2, (0 * given, given), expect={"out": given + 1}, backend="python").assert_ok()


def test_a_long_copy_is_a_loop_whose_accesses_are_checked_and_followed():
    args = np.ones(40, np.float32), np.arange(1, 6, dtype=np.float32)
    t = tv.trace(KERNELS["rows"], 1, 1, (*args, 5), backend="python")
    assert t.ok
    assert t["out"].values.tolist() == [*range(6), *[0] * 34]
    assert t.origins("out", 3)["in"].nonzero()[0].tolist() == [2]
    finding = tv.trace(KERNELS["rows"], 1, 1, (*args, 7), backend="python").findings[0]
    assert (finding.kind, finding.array, finding.count, finding.line) == ("out-of-bounds", "in", 2, 14)


def test_a_bit_cast_needs_no_memory(lower):
    kernel = lower("__global__ void k(int *o) { float f = *o; int i; memcpy(&i, &f, 4); *o = i; }")
    assert [array.name for array in kernel.arrays] == ["o"]
    assert any(isinstance(node, ir.Bitcast) for node in ir.walk(*kernel.body))


def test_a_hinted_access_is_shown_as_the_user_wrote_it(lower):
    kernel = lower("__global__ void k(int *a) {\n __stwt(a + 4, __ldlu(&a[threadIdx.x])); }")
    shown = [(site.text, site.span.line) for site in kernel.sites if site.dtype is not None]
    assert shown == [("a[threadIdx.x]", 2), ("__stwt(a + 4, __ldlu(&a[threadIdx.x]))", 2)]
