"""A loop whose step is too short for the threads that share it."""

import numpy as np
import pytest
from numba import cuda

import threadviz as tv

GLOBAL = "blockIdx.x * blockDim.x + threadIdx.x"
ADD = "atomicAdd(out, in[i]);"


def traced(start, step, body=ADD, after="", *, blocks=3, n=29):
    source = f"""__global__ void k(float *out, const float *in, int n) {{
    float s = 0;
    for (int i = {start}; i < n; i += {step}) {{ {body} }}
    {after}
}}"""
    return tv.trace(tv.cuda_c(source)["k"], blocks, 4, (np.zeros(12, "f"), np.ones(n, "f"), n), backend="python")


def kinds(trace):
    return [each.kind for each in trace.findings if each.severity != "note"]


@pytest.mark.parametrize(
    ("start", "wrong", "right"),
    [(GLOBAL, "blockDim.x", "blockDim.x * gridDim.x"), ("threadIdx.x", "gridDim.x", "blockDim.x")],
)
def test_a_short_step_is_found_and_patched(start, wrong, right):
    trace = traced(start, wrong, "s += in[i];", "atomicAdd(&out[blockIdx.x], s);")
    assert kinds(trace) == ["counted-twice"]
    assert f"i += {right})" in trace.patches()[0].source


@pytest.mark.parametrize(
    ("loop", "launch"),
    [
        ((GLOBAL, "blockDim.x"), {"blocks": 1}),
        ((GLOBAL, "blockDim.x", f"if (blockIdx.x == 0) {ADD}"), {}),
        ((GLOBAL, "blockDim.x", "s = fmaxf(s, in[i]);", "atomicAdd(out, s);"), {}),
        ((GLOBAL, "blockDim.x", "s += in[i];", f"out[{GLOBAL}] = s;"), {"n": 12}),
        (("threadIdx.x", "blockDim.x"), {}),
        (("threadIdx.x", "gridDim.x"), {"blocks": 4}),
    ],
    ids=["one block", "one block works", "a maximum", "sums of suffixes", "all blocks read all", "equal sizes"],
)
def test_a_loop_that_may_be_right_is_left_alone(loop, launch):
    assert kinds(traced(*loop, **launch)) == []


@cuda.jit
def total(out, a):
    stride = cuda.blockDim.x
    for i in range(cuda.grid(1), a.size, stride):
        cuda.atomic.add(out, 0, a[i])


def test_a_step_with_a_name_is_patched_where_it_is_defined():
    trace = tv.trace(total, 3, 4, (np.zeros(1), np.ones(29)), backend="python")
    assert "stride = cuda.blockDim.x * cuda.gridDim.x" in trace.patches()[0].source
