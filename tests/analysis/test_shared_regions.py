"""Names for the regions of dynamic shared memory, and the widths that subscripts give flat arrays."""

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.analysis.shared_regions import element_name, shared_regions
from threadviz.analysis.widths import indexed_width
from threadviz.api.unwrapping import result_of
from threadviz.render.array_sheets import sheet_of

KERNELS = tv.cuda_c("""
__device__ void put(float *to, int at) { to[at + 1] = 1; }

__global__ void attention(float *out, int d, int over) {
    extern __shared__ float sram[];
    int t = threadIdx.x, tile = blockDim.x * d;
    float *Qi = sram, *Kj = &sram[tile], *S = Kj + tile;
    for (int x = 0; x < d; x++) Qi[t * d + x] = Kj[t * d + x] = x;
    for (int y = 0; y < 4; y++) put(S, 4 * t + y - 1);
    out[t] = Kj[0] + Qi[t * d + over];
}
__global__ void bytes(float *out, int n) {
    extern __shared__ char raw[];
    char *next = raw;
    double *sums = (double *)next;
    next += n * sizeof(double);
    int *counts = reinterpret_cast<int *>(next);
    sums[threadIdx.x] = counts[threadIdx.x] = 1;
}
__global__ void unnamed_tail(float *out, int n) {
    extern __shared__ float s[];
    float *a = s, *b = s + n, *mine = s + 3 * n + threadIdx.x;
    a[threadIdx.x] = b[threadIdx.x] = s[2 * n + threadIdx.x] = *mine = 1;
}
__global__ void reused(float *out, int n) {
    extern __shared__ float s[];
    float *a = s, *b = s + n, *c = s;
    a[threadIdx.x] = b[threadIdx.x] = 1;
    __syncthreads();
    c[2 * threadIdx.x] = 2;
}
__global__ void swapped(float *out, int n) {
    extern __shared__ float s[];
    float *a = s, *from = s + n, *to = s + 2 * n;
    for (int i = 0; i < 2; i++) { a[threadIdx.x] = to[threadIdx.x] = 1; float *was = to; to = from; from = was; }
}
__global__ void set_later(float *out, int n) {
    extern __shared__ float s[];
    float *a = s, *b;
    b = s + n;
    a[threadIdx.x] = b[threadIdx.x] = 1;
}
__global__ void alias(float *out, int n) {
    extern __shared__ float s[];
    volatile float *v = s;
    s[threadIdx.x] = 1;
    v[threadIdx.x] = 2;
}
__global__ void tiles(float *A, int K) {
    __shared__ float As[16 * 4], Bs[4 * 16], padded[4 * 9], pairs[8];
    int t = threadIdx.x;
    for (int i = 0; i < 4; i++) {
        int at = (t * 4 + i) * 4;
        for (int k = 0; k < 4; k++) As[at + k] = Bs[k * 16 + t * 4 + i] = A[2 * K * (t / 2) + K * (t % 2) + k];
        padded[t * 9 + i] = 0;
    }
    pairs[2 * t + 1] = 0;
}
""")


def run(name, *scalars, elements=16):
    out = np.zeros(64, np.float32)
    return tv.trace(KERNELS[name], 1, 4, (out, *scalars), shared_bytes=4 * elements, backend="python")


def regions_of(t, name):
    result = result_of(t)
    return [region[:3] for region in shared_regions(result.recording, result.arrays[name].view.array)]


def test_pointers_name_regions_in_findings_and_the_array_keeps_its_name():
    t = run("attention", 8, 0, elements=80)
    assert regions_of(t, "sram") == [("Qi", 0, 128), ("Kj", 128, 256), ("S", 256, 320)]
    (race,) = (finding for finding in t.findings if finding.kind == "race")
    assert race.array == "sram"
    assert "`Kj[0]`" in race.message
    assert t["sram"].values.shape == t.shared("sram").values.shape == (80,)
    result = result_of(t)
    assert indexed_width(result, result.arrays["sram"], range(32, 64)) == 8


def test_an_access_past_the_end_is_named_by_its_own_pointer():
    t = run("attention", 8, 500, elements=80)
    assert "uses `Qi[500]`, which is `sram[500]`," in t.findings[0].message


def test_regions_of_bytes_count_in_their_own_types():
    t = run("bytes", 4)
    assert regions_of(t, "raw") == [("sums", 0, 32), ("counts", 32, 64)]
    result = result_of(t)
    names = [element_name(result.recording, result.arrays["raw"].view, (at,)) for at in (3, 9)]
    assert names == ["`sums[1]`", "`counts[1]`"]
    assert [part.captions[0] for part in sheet_of(result, result.arrays["raw"]).parts] == ["sums: 4", "counts: 8"]


@pytest.mark.parametrize(
    ("kernel", "regions"),
    [
        ("unnamed_tail", [("a", 0, 16), ("b", 16, 32)]),
        ("swapped", [("a", 0, 16)]),
        ("reused", []),
        ("set_later", []),
        ("alias", []),
    ],
)
def test_what_is_not_certain_keeps_the_plain_name(kernel, regions):
    assert regions_of(run(kernel, 4), "s") == regions


def test_slices_name_regions_in_numba():
    def sliced(out, n):
        sram, t = cuda.shared.array(0, np.float32), cuda.threadIdx.x
        keys, values, mine = sram[n : 2 * n], sram[2 * n :], sram[t : t + 1]
        for x in range(3):
            keys[t * 3 + x] = x
        values[t] = mine[0] = keys[0]

    t = tv.trace(sliced, 1, 4, (np.zeros(1), 12), shared_bytes=120, backend="python")
    assert regions_of(t, "sram") == [("keys", 48, 96), ("values", 96, 120)]
    assert "`keys[0]`" in t.findings[0].message
    result = result_of(t)
    assert indexed_width(result, result.arrays["sram"], range(12, 24)) == 3


def test_a_flat_array_has_the_width_that_its_subscripts_use():
    result = result_of(run("tiles", 16))
    widths = {name: indexed_width(result, array) for name, array in result.arrays.items()}
    assert widths == {"A": 16, "As": 4, "Bs": 16, "padded": 9, "pairs": None}
