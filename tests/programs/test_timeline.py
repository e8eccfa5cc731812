import textwrap

import pytest

import threadviz as tv
from threadviz.programs import timeline
from threadviz.programs.run import report_of

SCRIPT = """import numpy as np
from numba import cuda
@cuda.jit
def fill(out, start):
    out[start + cuda.grid(1)] = 1
a, b = cuda.device_array(8), cuda.device_array(8)
"""


@pytest.fixture
def report(tmp_path):
    def report(name, text, **options):
        (tmp_path / name).write_text(text)
        return report_of(tv.run(tmp_path / name, backend="cpu", **options))

    return report


def severities(report):
    return [step.severity for step in report.steps]


def test_each_repeat_of_a_faulty_launch_is_marked_and_no_other(report):
    script = SCRIPT + "for threads in (9, 8, 9, 9): fill[1, threads](a, 0)"
    assert severities(report("a.py", script)) == ["error", None, "error", "error"]
    assert severities(report("a.py", script, allow=["out-of-bounds"])) == [None] * 4


def test_holes_mark_the_launches_of_their_own_buffer(report):
    ran = report("a.py", SCRIPT + "for out, start in [(a, 0), (b, 0), (a, 4), (b, 0)]: fill[1, 4](out, start)")
    assert severities(ran) == [None, "warning", None, "warning"]


def test_a_short_copy_marks_itself_and_not_the_launch(report):
    ran = report("a.py", SCRIPT + "for out, n in [(a, 8), (b, 1)]: fill[1, 8](out, 0); out[:n].copy_to_host()")
    assert severities(ran) == [None, None, None, "warning"]


@pytest.mark.parametrize(("threads", "severity"), [(9, "error"), (4, "warning"), (8, None)])
def test_the_steps_that_are_left_out_keep_their_worst(report, monkeypatch, threads, severity):
    monkeypatch.setattr(timeline, "MOST_STEPS", 2)
    ran = report("a.py", SCRIPT + f"for n in range(9): fill[1, {threads} if n == 4 else 8](b if n == 4 else a, 0)")
    assert severities(ran) == [None, None, severity, None, None]


def test_a_script_has_steps_for_the_copy_and_the_launch_that_fail(report):
    failures = """
        for attempt in (lambda: a.copy_to_host(np.zeros(3)), lambda: fill[1, 2000](a, 0)):
            try: attempt()
            except Exception: pass"""
    ran = report("a.py", SCRIPT + textwrap.dedent(failures))
    assert [step.title for step in ran.steps] == ["Copy to the host fails", "`fill` is not launched"]
    assert "shape (8,) into one of shape (3,)" in ran.steps[0].detail
    assert ran.faulty_lines(ran.listings[0]) == {8: "error"}


def test_a_c_program_marks_the_calls_that_go_wrong_even_on_one_line(report):
    source = """__device__ int flag;
        __global__ void k(int *out) { out[threadIdx.x] = 1; }
        int main() {
            int host[8], *dev; cudaMalloc(&dev, 32);
            for (int n = 0; n < 3; n++) cudaMemcpy(dev, host, n == 1 ? 64 : 32, cudaMemcpyHostToDevice);
            cudaMemcpyToSymbol(flag, host, 4, 0, cudaMemcpyDeviceToHost);
            for (int n = 0; n < 3; n++) k<<<1, 8>>>(n == 1 ? host : dev);
            cudaMemset(dev, 0, 32);
        }"""
    ran = report("a.cu", source)
    assert [(step.title, step.severity, [each.kind for each in step.host_faults]) for step in ran.steps] == [
        ("Copy to the device", None, []),
        ("`cudaMemcpy` fails", "error", ["copy-overrun"]),
        ("Copy to the device", None, []),
        ("`cudaMemcpyToSymbol` fails", "error", ["invalid-pointer"]),
        ("`k<<<1, 8>>>`", None, []),
        ("`k<<<1, 8>>>`", "error", ["invalid-pointer"]),
        ("`k` is not launched", "error", []),
        ("`cudaMemset` fails", "error", []),
    ]
    assert ran.steps[-1].detail == "`cudaErrorIllegalAddress`, from an earlier launch"
    assert ran.faulty_lines(ran.listings[0]) == dict.fromkeys([5, 6, 7, 8], "error")
