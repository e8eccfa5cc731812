"""A load from the place of the block before, which block 0 does not have."""

import numpy as np
import pytest
from numba import cuda

import threadviz as tv


def add_back(out, totals):
    i = cuda.grid(1)
    out[i] += totals[cuda.blockIdx.x - 1]


def trace(kernel, totals):
    return tv.trace(kernel, 3, 2, (np.ones(6, np.int32), np.array(totals, np.int32)))


def test_the_first_block_adds_nothing():
    pytest.importorskip("clang")
    source = """__global__ void k(int *out, const int *totals) {
        out[blockIdx.x * blockDim.x + threadIdx.x] += totals[blockIdx.x - 1];
    }"""
    patch = trace(tv.cuda_c(source)["k"], [2, 4, 6]).patches()[0]
    assert patch.problem.trace()["out"].values.tolist() == [1, 1, 3, 3, 5, 5]


def test_numba_is_told_the_guard():
    assert "Guard `cuda.blockIdx.x > 0`." in trace(add_back, [2, 4, 6]).findings[0].hint


def test_no_guard_is_written_for_totals_that_start_at_zero():
    faulty = trace(add_back, [0, 2, 4])
    assert "or index with `cuda.blockIdx.x`" in faulty.findings[0].hint
    assert not any("> 0" in patch.source for patch in faulty.patches())
