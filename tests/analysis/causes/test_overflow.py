"""An index that overflowed 32 bits is named as that, with its operands. Other faults, and hashes, are not."""

import numpy as np
import pytest
from numba import cuda, int32

import threadviz as tv

BIG = 200_000_000


def trace_c(body, n=BIG, m=BIG):
    source = f"""__device__ int scaled(int v, int by) {{ return v * by; }}
__global__ void k(const int *a, int *out, int n, int m) {{
int i = blockIdx.x * blockDim.x + threadIdx.x; unsigned u = i;
{body}
}}"""
    return tv.trace(tv.cuda_c(source)["k"], 4, 8, (np.arange(32, dtype=np.int32), np.zeros(32, np.int32), n, m))


@pytest.mark.parametrize(
    ("body", "kind", "said"),
    [
        (
            "out[i] = a[i * n / m];",
            "out-of-bounds",
            "`i * n` on line 4 overflows 32 bits: it comes to 11 * 200,000,000 = 2,200,000,000",
        ),
        ("int p = i * n;\nint j = p / m;\nout[i] = a[j];", "out-of-bounds", "`i * n` on line 4"),
        ("out[i] = a[scaled(i, n) / m];", "out-of-bounds", "`v * by` on line 1"),
        ("long long p = i * n; out[i] = a[p / m];", "out-of-bounds", "cast the first operand to `long long`"),
        ("int p = (long long)i * n; out[i] = a[p / m];", "out-of-bounds", "Keep it in 64 bits"),
        ("out[i] = a[i * n / (size_t)3 / (m / 3)];", "out-of-bounds", "`i * n`"),
        ("out[i] = a[(int)(i * n / (float)m)];", "out-of-bounds", "`i * n`"),
        ("out[i] = a[(i * n) % 31];", "out-of-bounds", "`i * n`"),
        ("out[i] = a[(i << 27) >> 27];", "out-of-bounds", "16 << 27"),
        ("out[i] = a[(n * 10 + i * 9000000) / m];", "out-of-bounds", "2,000,000,000 + 153,000,000"),
        ("atomicAdd(&out[a[i] * n / m], 1);", "out-of-bounds", "`a[i] * n`"),
        ("for (int k = i * n / m; k < i * n / m + 1; k++) out[i] = a[k];", "out-of-bounds", "`i * n`"),
        ("if (i == 0) for (int k = 0; k < 32; k++) out[k] = a[k * n / m];", "out-of-bounds", "`k * n`"),
        ("out[i] = a[u * n / m];", "unread", "does not fit in `unsigned int`"),
        ("if (i * n >= 0) out[i] = a[i];", "unwritten", "`i * n`"),
    ],
)
def test_an_overflow_is_named(body, kind, said):
    finding = trace_c(body).findings[0]
    assert (finding.kind, finding.severity != "note") == (kind, True)
    assert "overflows 32 bits" in finding.hint
    assert said in finding.hint


@pytest.mark.parametrize(
    "body", ["out[i] = a[i - 1];", "out[i] = a[u - 1];", "out[i] = a[(u - 1) * 2];", "out[i] = i * n + a[i + 1];"]
)
def test_other_faults_are_not_called_overflows(body):
    finding = trace_c(body).findings[0]
    assert finding.kind == "out-of-bounds"
    assert "overflow" not in finding.hint


@pytest.mark.parametrize(
    "body",
    [
        "out[i] = a[(long long)i * n / m / 2];",
        "out[i] = a[u * 2654435761u % 29];",
        "out[i] = a[u * n & 15];",
        "out[i] = a[u * 2654435761u >> 28];",
        "out[i] = u * 2654435761u > 2000000000u ? a[i] : 0;",
    ],
)
def test_hashes_and_wide_products_are_no_faults(body):
    trace = trace_c(body)
    assert "unread" in [finding.kind for finding in trace.findings]
    assert trace.ok


def test_a_cast_to_int32_in_numba(backend):
    def resample(a, out, n):
        i = cuda.grid(1)
        place = int32(i * n)
        out[i] = a[place // n]

    finding = tv.trace(resample, 4, 8, (np.ones(32), np.ones(32), BIG), backend=backend).findings[0]
    assert finding.kind == "negative-index"
    assert "`int32(i * n)` on line" in finding.hint
