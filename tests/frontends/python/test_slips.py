"""Slips of those who come from CUDA C: a name without `cuda.`, and a call without brackets."""

import runpy

import numpy as np
import pytest

import threadviz as tv

SOURCE = """\
from numba import cuda
from numba.cuda import syncthreads as barrier
@cuda.jit(device=True)
def wait():
    cuda.syncthreads()
@cuda.jit
def kernel(a):
    {}
"""
LINE = 8


@pytest.fixture
def kernel_with(tmp_path):
    def make(body):
        path = tmp_path / "kernel.py"
        path.write_text(SOURCE.format(body), encoding="utf-8")
        return runpy.run_path(str(path))["kernel"]

    return make


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ("a[blockIdx.x] = 1", "write `cuda.blockIdx`"),
        ("a[grid(1)] = 1", "write `cuda.grid`"),
        ("syncthreads()", "write `cuda.syncthreads`"),
        ("__syncthreads()", "write `cuda.syncthreads`"),
        ("cuda.sync_threads()", "write `cuda.syncthreads`"),
        ("atomicAdd(a, 0, 1)", "write `cuda.atomic.add`"),
        ("a[cuda.threadidx.x] = 1", "write `cuda.threadIdx`"),
        ("a[cuda.threadIdx] = 1", "as in `cuda.threadIdx.x`"),
        ("a[cuda.grid] = 1", "with brackets"),
        ("if cuda.syncthreads_or: a[0] = 1", "with brackets"),
        ("while not cuda.any_sync: pass", "with brackets"),
    ],
)
def test_an_error_gives_numbas_spelling(kernel_with, lower, body, advice):
    with pytest.raises(tv.KernelError, match=advice) as caught:
        lower(kernel_with(body), np.zeros(2))
    assert caught.value.line == LINE


@pytest.mark.parametrize("name", ["cuda.syncthreads", "cuda.syncwarp", "cuda.threadfence", "barrier", "wait", "a.fill"])
def test_a_function_that_is_not_called_is_warned_of(kernel_with, lower, name):
    (warning,) = lower(kernel_with(name), np.zeros(2)).warnings
    assert (warning.kind, warning.severity, warning.line) == ("compiler-warning", "warning", LINE)
    assert f"`{name}()`" in warning.hint


@pytest.mark.parametrize(
    "body", ["sync = cuda.syncthreads; sync()", "if wait: wait()", "'a remark'", "t = cuda.threadIdx", "kind = float"]
)
def test_other_statements_are_not(kernel_with, lower, body):
    assert lower(kernel_with(body), np.zeros(2)).warnings == ()


@pytest.mark.parametrize("slip", ["cuda.syncthreads", "_ = cuda.syncthreads", "cuda.syncthreads,"])
def test_a_barrier_without_brackets_is_never_clean(kernel_with, slip):
    traced = tv.trace(kernel_with(f"a[0] = 1; {slip}"), 1, 1, (np.zeros(1),))
    assert [found.kind for found in traced.findings] == ["compiler-warning"]
