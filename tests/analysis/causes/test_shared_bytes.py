"""A launch's shared bytes are blamed where the kernel lays out more than they hold, and not for a stray index."""

import numpy as np
import pytest

import threadviz as tv
from threadviz.model.finding import cause_of

KERNEL = """__global__ void k(float *out, int second, int step) {
    extern __shared__ float s[];
    s[second + step * threadIdx.x] = 1;
    out[threadIdx.x] = s[second + step * threadIdx.x];
}"""


def _cause(second, step, shared_bytes):
    args = np.zeros(8, np.float32), second, step
    return cause_of(tv.trace(tv.cuda_c(KERNEL)["k"], 1, 8, args, shared_bytes=shared_bytes).findings[0])


@pytest.mark.parametrize(
    ("second", "shared_bytes", "words"),
    [(0, 0, "no memory"), (0, 8, "in bytes, not elements"), (8, 48, "the kernel uses 16, which take 64 bytes")],
)
def test_too_few_bytes_are_the_cause(second, shared_bytes, words):
    cause = _cause(second, 1, shared_bytes)
    assert cause.kind == "shared-bytes"
    assert words in cause.statement


@pytest.mark.parametrize(("second", "step"), [(1, 1), (0, 5)])
def test_an_index_that_is_one_too_large_or_that_leaves_gaps_is_not_blamed_on_the_bytes(second, step):
    cause = _cause(second, step, 32)
    assert cause is None or cause.kind != "shared-bytes"


REGIONS = """__global__ void k(float *out) {
    extern __shared__ float s[];
    float *first = s, *second = s + blockDim.x;
    first[threadIdx.x] = second[threadIdx.x] = 1;
    out[threadIdx.x] = first[threadIdx.x] + second[threadIdx.x];
}"""


def test_a_second_region_is_not_taken_for_a_halo_where_the_log_is_too_short_to_tell(monkeypatch):
    monkeypatch.setattr(tv.limits, "log_length", 8)
    t = tv.trace(tv.cuda_c(REGIONS)["k"], 1, 8, (np.zeros(8, np.float32),), shared_bytes=48)
    assert t.findings[0].kind == "out-of-bounds"
    assert "halo" not in str(t)
