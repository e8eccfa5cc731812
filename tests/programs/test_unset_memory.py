"""A program knows which of its device memory nothing has set, and says why."""

from pathlib import Path

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.programs.run import report_of

PROGRAMS = Path(__file__).parent / "unset_memory"
"""Whole programs for `nvcc`, in pairs. The one named `unset-` uses a value from global memory that nothing has set."""

CAUSES = {
    "accumulator": ("out", "Clear it with `cudaMemset`"),
    "bins": ("out", "`cudaMemset` on line 14 is given `N`, with no `sizeof`. The size is in bytes"),
    "branch": ("flag", "`cudaMalloc` on line 12"),
    "by-kernel": ("in", "On line 7, each step of `threadIdx.x` moves the index by 2"),
    "copy-size": ("in", "Multiply it by `sizeof(int)`"),
    "device-copy": ("in", "`cudaMemcpy` on line 16 copied `in` from the memory of `cudaMalloc` on line 14"),
    "index": ("where", "is given `(N - 1) * sizeof(int)`, which is 252 bytes"),
    "input": ("in", "`host` is never copied to `in`"),
    "pitch": ("in", "the width in place of the pitch"),
    "spare-room": ("in", "covers only 200 of its 256 bytes"),
}


def faults(run):
    return [(found.kind, found.array) for found in run.findings if found.severity != "note"]


@pytest.mark.parametrize("name", CAUSES)
def test_a_c_program_is_blamed_only_if_it_uses_unset_memory(name, backend):
    pytest.importorskip("clang")
    assert faults(tv.run(PROGRAMS / f"set-{name}.cu", backend=backend)) == []
    run = tv.run(PROGRAMS / f"unset-{name}.cu", backend=backend)
    array, cause = CAUSES[name]
    assert faults(run)[0] == ("uninitialized-read", array)
    assert cause in run.findings[0].hint
    assert run.traces[-1].findings[0].hint == run.findings[0].hint


IN_PLACE = """#include <cstdio>
#include <algorithm>
__global__ void twice(int *a) { a[threadIdx.x] *= 2; }
int main(int argc, char **argv) {
    int *a, host[8] = {1};
    if (argv[1][0] == 'p') cudaMallocHost(&a, sizeof host); else cudaMallocManaged(&a, sizeof host);
    switch (argv[1][1]) {
        case 'l': for (int i = 0; i < 8; i++) a[i] = 0; break;
        case 's': for (int i = 0; i < 7; i++) a[i] = 0; break;
        case 'w': for (int i = 0; i < 4; i++) ((double *)a)[i] = 0; break;
        case 'u': twice<<<1, 8>>>(a); cudaDeviceSynchronize(); memset(a, 0, sizeof host); break;
        case 'm': memset(a, 0, sizeof host); break;
        case 'c': memcpy(a, host, sizeof host); break;
        case 'd': cudaMemcpy(a, host, 16, cudaMemcpyDefault); std::fill(a + 4, a + 8, 1); break;
    }
    twice<<<1, 8>>>(a);
    cudaDeviceSynchronize();
    printf("%d\\n", a[0]);
}
"""


@pytest.mark.parametrize(
    ("steps", "unset"), [("m-", 8), ("ms", 1), *((steps, 0) for steps in ("ml", "mw", "mm", "mc", "md", "mu", "p-"))]
)
def test_the_hosts_stores_set_managed_memory_and_pinned_memory_counts_as_set(check, steps, unset):
    run = check(IN_PLACE, steps, suffix=".cu")
    errors = [(found.kind, found.count) for found in run.findings if found.severity != "note"]
    assert errors == [("uninitialized-read", unset)] * bool(unset)


SCRIPT = """import numpy as np
from numba import cuda

@cuda.jit
def twice(a):
    a[cuda.grid(1)] *= 2

@cuda.jit
def fill(a):
    a[cuda.grid(1)] = 1

ones = np.ones(8)
{}
twice[1, 8](d)
"""
NEW = "d = cuda.device_array(8); "


@pytest.mark.parametrize(
    ("steps", "count", "cause"),
    [
        (NEW, 8, "`cuda.device_array` on line 13"),
        ("d = cuda.device_array_like(ones)", 8, "`cuda.device_array_like`"),
        ("d = cuda.to_device(ones, copy=False)", 8, "copy=False"),
        ("d = cuda.Out(ones)", 8, "`cuda.Out`"),
        (NEW + "d[:5].copy_to_device(ones[:5])", 3, "covers only 5 of its 8 elements"),
        (NEW + "d[::2] = 0; d[1] = 0", 3, "only 5 of its 8 elements have been set"),
        (NEW + "fill[1, 4](d[4:])", 4, "`fill` stored to only some"),
        ("d = cuda.to_device(ones); d[:2].copy_to_device(cuda.device_array(2))", 2, "copied `a` from"),
        ("d = cuda.device_array((2, 4)).T.reshape(8)", 8, "copied `a` from"),
    ],
)
def test_a_script_uses_unset_memory(check, steps, count, cause):
    (found,) = check(SCRIPT.format(steps)).findings
    assert (found.kind, found.severity, found.count) == ("uninitialized-read", "error", count)
    assert cause in found.hint


@pytest.mark.parametrize(
    "steps",
    [
        NEW + "d[:] = 0",
        NEW + "d[:] = cuda.to_device(ones)",
        NEW + "d.copy_to_device(ones)",
        NEW + "cuda.to_device(ones, to=d)",
        NEW + "d.reshape(2, 4).copy_to_device(np.ones((2, 4)))",
        NEW + "fill[1, 4](d[:4]); fill[1, 4](d[4:])",
        NEW + "fill[1, 16](d.view(np.float32))",
        NEW + "[d.__setitem__(i, i) for i in range(8)]",
        NEW + "d[1:] = 0; cuda.reduce(lambda a, b: a + b)(ones, res=d)",
        "d = cuda.device_array(16)[::2]; fill[1, 8](d)",
        "d = cuda.managed_array(8); d[:] = 1",
        "d = cuda.mapped_array(8); d[:] = 1",
        "d = cuda.pinned_array(8); d[:] = 1",
    ],
)
def test_a_script_has_set_its_memory(check, steps):
    assert faults(check(SCRIPT.format(steps))) == []


def test_memory_stays_set_from_one_emulation_to_another():
    with tv.emulate() as outer:

        @cuda.jit
        def twice(a):
            a[cuda.grid(1)] *= 2

        numbers, unset = cuda.device_array(8), cuda.device_array(8)
        with tv.emulate():
            numbers.copy_to_device(np.ones(8))
        twice[1, 8](numbers)
        assert faults(outer) == []
    with tv.emulate() as later:
        twice[1, 8](unset)
    assert faults(later) == [("uninitialized-read", "a")]


WARM_UP = """import numpy as np
from numba import cuda

@cuda.jit
def add(out, a):
    out[cuda.grid(1)] += a[cuda.grid(1)]

@cuda.jit
def copy(out, a):
    out[cuda.grid(1)] = a[cuda.grid(1)]

a, out, other = cuda.device_array(8), cuda.device_array(8), cuda.device_array(8)
"""
COPY, FILL, SHOW = "copy[1, 8](out, a); ", "a[:] = 1; ", "print(out.copy_to_host())"


@pytest.mark.parametrize(
    ("steps", "severity"),
    [
        (COPY + FILL + COPY + SHOW, "note"),
        (COPY * 3 + FILL + COPY + SHOW, "note"),
        ("copy[1, 8](other, a); " + FILL + COPY + SHOW, "note"),
        ((COPY + "copy[1, 8](other, out); " + FILL) * 2 + "print(other[0])", "note"),
        ("add[1, 8](out, a); " + FILL + "out[:] = 0; add[1, 8](out, a); " + SHOW, "note"),
        ("import time; " + COPY + "print(time.time())", "note"),
        (COPY, "error"),
        (COPY + FILL + SHOW, "error"),
        (COPY + SHOW + "; " + FILL + COPY + SHOW, "error"),
        (COPY + FILL + "copy[1, 4](out, a); " + SHOW, "error"),
        (COPY + "copy[1, 8](other, out); " + FILL + COPY + "print(other[0])", "error"),
        (FILL + "add[1, 8](out, a); " * 2 + SHOW, "error"),
        ("import time; " + COPY + SHOW, "error"),
    ],
)
def test_a_warm_up_may_read_unset_memory_if_its_results_are_never_seen(check, steps, severity):
    run = check(WARM_UP + steps)
    assert {found.severity for found in run.findings if found.kind == "uninitialized-read"} == {severity}
    assert run.traces[0].ok == (severity == "note")
    assert report_of(run).steps[0].severity == (None if severity == "note" else "error")


def test_a_program_says_where_its_values_were_not_followed(monkeypatch):
    pytest.importorskip("clang")
    monkeypatch.setattr(tv.limits, "flow_accesses", 1)
    assert "not followed in full in 1 large launch" in report_of(tv.run(PROGRAMS / "set-input.cu")).verdict
