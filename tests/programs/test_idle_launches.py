"""A launch that does nothing is no fault among others that do work."""

import pytest

import threadviz as tv

SCRIPT = """import numpy as np
from numba import cuda

@cuda.jit
def copy(out, a, n):
    if cuda.grid(1) < n:
        out[cuda.grid(1)] = a[cuda.grid(1)]

@cuda.jit
def fill(out):
    out[cuda.grid(1)] = 1

def case(n, room=None):
    a = np.ones(n if room is None else room)
    out = cuda.device_array_like(a)
    copy[1, 8](out, cuda.to_device(a), n)
    return out.copy_to_host()

"""


@pytest.mark.parametrize(
    ("body", "is_faulty"),
    [
        ("case(0); case(5)", False),
        ("case(5); case(0)", False),
        ("case(0, 8); case(8, 8)", False),
        ("fill[1, 8](np.zeros(8)); case(0)", False),
        ("case(0)", True),
        ("case(0); case(0, 8)", True),
        ("fill[1, 8](np.zeros(8)); case(0, 8)", True),
    ],
)
def test_a_case_of_size_zero(check, tmp_path, capsys, body, is_faulty):
    script = check(SCRIPT + body)
    with tv.emulate() as emulation:
        exec(compile(SCRIPT + body, str(tmp_path / "program.py"), "exec"), {})
    for run in script, emulation:
        assert {found.kind for found in run.findings} == ({"unused-array"} if is_faulty else set())
        assert all(t.ok for t in run.traces) != is_faulty
    assert bool(capsys.readouterr().err) == is_faulty


def test_in_c_an_allocation_of_no_bytes_is_a_null_pointer(check):
    text = """__global__ void twice(int *out, const int *a, int n) {
        if (threadIdx.x < n) out[threadIdx.x] = a[threadIdx.x];
    }
    int main() {
        for (int n = 0; n < 3; n++) {
            int host[2] = {1, 2}, *a, *out;
            cudaMalloc(&a, n * sizeof(int)); cudaMalloc(&out, n * sizeof(int));
            cudaMemcpy(a, host, n * sizeof(int), cudaMemcpyHostToDevice);
            twice<<<1, 8>>>(out, a, n);
            cudaMemcpy(host, out, n * sizeof(int), cudaMemcpyDeviceToHost);
            cudaFree(a); cudaFree(out);
        }
    }"""
    run = check(text, suffix=".cu")
    assert (run.launches, run.findings) == (3, [])


@pytest.mark.parametrize(("guard", "severity"), [("a[i] != 1", "note"), ("i > 8", "warning")])
def test_a_check_that_finds_nothing_is_not_idle(check, guard, severity):
    text = f"""{SCRIPT}
@cuda.jit
def verify(a, wrong):
    i = cuda.grid(1)
    value = a[i]
    if {guard}:
        wrong[0] = value

verify[1, 8](np.ones(8), np.zeros(1))
"""
    assert [(found.kind, found.severity) for found in check(text).findings] == [("unused-array", severity)]
