"""Each expected count is what Nsight Compute gave for such an access on an H200."""

import numpy as np
import pytest
from numba import cuda

import threadviz as tv

TYPES = """
struct Plain { float x, y, z, w; };
struct __align__(8) Halves { float x, y, z, w; };
struct __align__(16) Padded { float x, y, z; };
"""
# A statement; and the requests and the sectors of its loads, and then of its stores.
GLOBAL = {
    "o4[t] = a4[t];": (1, 16, 1, 16),
    "o4[t] = a4[2 * t];": (1, 32, 1, 16),
    "((float3 *)o)[t] = ((float3 *)a)[t];": (3, 36, 3, 36),
    "((float2 *)o)[t] = ((float2 *)a)[t];": (1, 8, 1, 8),
    "((Plain *)o)[t] = ((Plain *)a)[t];": (4, 64, 4, 64),
    "((Halves *)o)[t] = ((Halves *)a)[t];": (2, 32, 2, 32),
    "((Padded *)o)[t] = ((Padded *)a)[t];": (1, 16, 1, 16),
    "o[t] = a4[t].x + a4[t].y + a4[t].z;": (1, 16, 1, 4),
    "o[t] = a4[t].x + a4[t].w;": (2, 32, 1, 4),
    "o[t] = a4[t].y + a4[t].z + a4[t].w;": (2, 32, 1, 4),
    "o4[t].x = o4[t].y = o4[t].z = a[t];": (1, 4, 2, 32),
    "o4[t].x = a4[t].x; o4[t].y = a4[t].y; o4[t].z = a4[t].z; o4[t].w = a4[t].w;": (1, 16, 1, 16),
    "o[t] = a[4 * t] + a[4 * t + 1] + a[4 * t + 2] + a[4 * t + 3];": (4, 64, 1, 4),
}
# A statement; and the wavefronts of its loads, and of its stores.
SHARED = {
    "s4[t] = s4[31 - t];": (4, 4),
    "s4[2 * t] = s4[62 - 2 * t];": (8, 8),
    "s2[t] = s2[31 - t];": (2, 2),
    "s2[t % 16 * 2 + t / 16] = s2[t];": (2, 4),
    "s2[t / 2] = s2[t / 2];": (1, 2),  # only a load's pairs of lanes are served together
    "s2[t % 16] = s2[t % 16];": (2, 2),
    "s4[t % 2] = s4[t % 2];": (2, 4),
    "if (t < 8) s4[t] = s4[t + 8];": (1, 1),
    "for (int k = 0; k < 4; k++) sum += s[4 * t + k];": (4, 0),
    "for (int k = 0; k < 4; k++) sum += s[four * t + k];": (16, 0),  # the compiler cannot know that it is aligned
    "for (int k = 0; k < 4; k++) sum += ((volatile float *)s)[4 * t + k];": (16, 0),
    "for (int k = 0; k < 4; k++) { sum += s[4 * t + k]; __syncthreads(); }": (16, 0),
}
PROLOGUE = (
    "__global__ void k(float *o, float *a, int four) { int t = threadIdx.x; float sum = 0; "
    "__shared__ __align__(16) float s[256]; float4 *o4 = (float4 *)o, *a4 = (float4 *)a, *s4 = (float4 *)s; "
    "float2 *s2 = (float2 *)s;"
)


@pytest.fixture(scope="module")
def stats():
    """The accesses of each statement. They stand in one kernel, a line each, between barriers."""
    statements = [*GLOBAL, *SHARED]
    source = "\n".join([TYPES.replace("\n", " ") + PROLOGUE, *(f"{each} __syncthreads();" for each in statements), "}"])
    args = (np.zeros(256, np.float32), np.zeros(256, np.float32), 4)
    found = tv.trace(tv.cuda_c(source)["k"], 1, 32, args, backend="python").warp_stats()
    return {each: [stat for stat in found if stat.line == line] for line, each in enumerate(statements, 2)}


def total(stats, op, field):
    return sum(getattr(stat, field) for stat in stats if stat.op == op)


@pytest.mark.parametrize("statement", GLOBAL)
def test_requests_and_sectors(stats, statement):
    counted = [total(stats[statement], op, field) for op in ("read", "write") for field in ("requests", "sectors")]
    assert tuple(counted) == GLOBAL[statement]


@pytest.mark.parametrize("statement", SHARED)
def test_wavefronts(stats, statement):
    assert tuple(total(stats[statement], op, "wavefronts") for op in ("read", "write")) == SHARED[statement]


def test_a_contiguous_wide_access_gets_no_remark_and_a_strided_one_does(stats):
    perfect = stats["o4[t] = a4[t];"] + stats["s4[t] = s4[31 - t];"]
    assert [(stat.width, stat.note) for stat in perfect] == [(16, "")] * 4
    assert stats["o4[t] = a4[2 * t];"][0].note.startswith("Not coalesced")
    assert stats["s4[2 * t] = s4[62 - 2 * t];"][0].note.startswith("Bank conflicts")


def through_shared(out, a):
    t = cuda.threadIdx.x
    tile = cuda.shared.array(32, np.complex64)
    tile[t] = a[t]
    cuda.syncthreads()
    out[t] = tile[31 - t]


def test_numba_moves_a_complex_number_in_two_parts_but_not_in_shared_memory():
    t = tv.trace(through_shared, 1, 32, tuple(np.zeros((2, 32), np.complex64)), backend="python")
    assert [(s.requests, s.sectors or s.wavefronts) for s in t.warp_stats()] == [(2, 16), (1, 2), (1, 2), (2, 16)]
