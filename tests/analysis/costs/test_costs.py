import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.analysis.costs.profile import warp_requests
from threadviz.api.unwrapping import result_of


def strided(out, source, stride, shift):
    tile = cuda.shared.array(2048, np.float32)
    t = cuda.threadIdx.x
    tile[t * stride] = source[shift + t * stride]
    out[cuda.grid(1)] = tile[t * stride]


def run_strided(stride, shift=0, backend="cpu"):
    args = (np.zeros(192, np.float32), np.zeros(4096, np.float32), stride, shift)
    return tv.trace(strided, 3, 64, args, backend=backend)


@pytest.mark.parametrize(
    ("stride", "shift", "sectors", "fewest", "wavefronts"),
    [(1, 0, 4, 4, 1), (1, 1, 5, 4, 1), (2, 0, 8, 4, 2), (3, 0, 12, 4, 1), (32, 0, 32, 4, 32), (0, 0, 1, 1, 1)],
)
def test_sectors_and_wavefronts_of_a_request(stride, shift, sectors, fewest, wavefronts, backend):
    load, store, _, _ = run_strided(stride, shift, backend).warp_stats()
    assert (load.array, load.op, load.line) == ("source", "read", strided.__code__.co_firstlineno + 3)
    assert (load.requests, load.sectors, load.fewest, load.wavefronts) == (6, 6 * sectors, 6 * fewest, None)
    assert (store.array, store.requests, store.wavefronts, store.sectors) == ("tile", 6, 6 * wavefronts, None)
    assert (bool(load.note), bool(store.note)) == (stride > 1, wavefronts > 1)


def test_one_warps_lanes():
    requests = [each for each in warp_requests(result_of(run_strided(2)).recording, 2, 1) if each.array]
    assert [each.array.name for each in requests] == ["source", "tile", "tile", "out"]
    assert requests[3].offsets.tolist() == list(range(160 * 4, 192 * 4, 4))


def branching(a, trips):
    i = cuda.grid(1)
    t = cuda.threadIdx.x
    if t < 40 or t >= 104:
        a[i] += 1
    if i % 2 == 0:
        a[i] *= 2
    for _ in range(trips - i % 3):
        a[i] -= 1
    if trips < 0:
        a[i] = 0


@pytest.mark.parametrize("trips", [5, 2000])  # the second outgrows the first table of requests
def test_lines_as_a_textbook_counts_them(trips):
    t = tv.trace(branching, 8, 128, (np.zeros(1024, np.int32), trips))
    first = branching.__code__.co_firstlineno
    assert [(s.line - first, s.threads, s.warps, s.divergent_warps) for s in t.line_stats()] == [
        (1, 1024, 32, 0),
        (2, 1024, 32, 0),
        (3, 1024, 32, 0),
        (4, 512, 24, 16),
        (5, 1024, 32, 0),
        (6, 512, 32, 32),
        (7, 1024, 32, 0),
        (8, 1024, 32, 32),
        (9, 1024, 32, 0),
        (10, 0, 0, 0),
    ]
    assert [s.requests for s in t.warp_stats() if s.op == "write"] == [24, 32, 32 * trips]
    assert t.thread_stats().writes[:4].tolist() == [2 + trips, trips, trips, 1 + trips]


def test_a_kernel_in_c_with_a_short_last_warp():
    source = "__global__ void k(double *a, int n) {\n int i = threadIdx.x;\n if (i < n)\n  a[i] = 1;\n}"
    t = tv.trace(tv.cuda_c(source)["k"], 1, 40, (np.zeros(40), 40))
    assert [(s.line, s.threads, s.warps, s.divergent_warps) for s in t.line_stats()] == [
        (n, 40, 2, 0) for n in (2, 3, 4)
    ]
    assert [(s.requests, s.sectors) for s in t.warp_stats()] == [(2, 10)]


def branching_on_one_line(a, odd):
    i = cuda.threadIdx.x
    a[i] = a[i] if i & odd else a[i] + 1
    for _ in range(i & odd): a[i] += 1  # noqa: E701  # fmt: skip
    if i & odd: return  # noqa: E701  # fmt: skip


BRANCHING_ON_ONE_LINE = """__global__ void k(int *a, int odd) {
    if (threadIdx.x & odd) a[threadIdx.x] = 1; else a[threadIdx.x] = 2;
    for (int k = 0; k < (threadIdx.x & odd); k++) a[threadIdx.x]++;
    if (threadIdx.x & odd) return;
}"""


@pytest.mark.parametrize("language", ["python", "c"])
@pytest.mark.parametrize(("odd", "divergent"), [(1, 2), (32, 0)])  # every second lane, or every second warp
def test_a_branch_diverges_within_one_line(language, odd, divergent):
    kernel = branching_on_one_line if language == "python" else tv.cuda_c(BRANCHING_ON_ONE_LINE)["k"]
    t = tv.trace(kernel, 1, 64, (np.zeros(64, np.int32), odd))
    assert [(s.threads, s.warps, s.divergent_warps) for s in t.line_stats()[-3:]] == [(64, 2, divergent)] * 3


def interleaved(out):
    s, t = cuda.shared.array(64, np.float32), cuda.threadIdx.x
    step = 1
    while step < cuda.blockDim.x:
        cuda.syncthreads()
        if 2 * step * t < 64:
            out[t] += s[2 * step * t] + s[2 * step * t + step]
        step *= 2


INTERLEAVED = """__global__ void k(float *out) {
    __shared__ float s[64]; int t = threadIdx.x;
    for (int step = 1; step < blockDim.x; step *= 2) {
        __syncthreads();
        if (2 * step * t < 64) out[t] += s[2 * step * t] + s[2 * step * t + step];
    }
}"""


@pytest.mark.parametrize("language", ["python", "c"])
def test_a_stride_that_changes_at_run_time_merges_no_reads(language):
    kernel = interleaved if language == "python" else tv.cuda_c(INTERLEAVED)["k"]
    stats = tv.trace(kernel, 1, 32, (np.zeros(32, np.float32),), backend="python").warp_stats()
    assert [(stat.width, stat.requests) for stat in stats if stat.array == "s"] == [(4, 5), (4, 5)]
