"""Results that never reach the host are a warning, where the program evidently wanted them."""

import pytest

import threadviz as tv
from threadviz.programs.run import report_of
from threadviz.programs.run_file import follow_file

SCRIPT = """import numpy as np
from numba import cuda

@cuda.jit
def double(out, a):
    out[cuda.grid(1)] = 2 * a[cuda.grid(1)]

@cuda.jit
def both(out, extra, a):
    out[cuda.grid(1)] = 2 * a[cuda.grid(1)]
    extra[cuda.grid(1)] = 3

a, out, extra = np.arange(32), np.zeros(32, np.int64), np.zeros(32, np.int64)
d_a, d_out, d_extra = cuda.to_device(a), cuda.device_array_like(a), cuda.to_device(extra)
"""
LAUNCH, BOTH = "double[1, 32](d_out, d_a)\n", "both[1, 32](d_out, d_extra, d_a)\n"
TIMED = "import time\nstart = time.perf_counter()\n{}print(time.perf_counter() - start)\n"

LOST = {
    "no copy": (LAUNCH + "print((out == 2 * a).all())", "out"),
    "no copy, in place": ("double[1, 32](d_a, d_a)\nprint(a[0] == 0)", "out"),
    "no copy, and the host's array is made later": (LAUNCH + "later = np.zeros(5)\nprint(later)", "out"),
    "no copy in a timed program": (TIMED.format(LAUNCH) + "print(out[3])", "out"),
    "no copy after many steps": (f"for _ in range(3): {LAUNCH}print(out.sum())", "out"),
    "the copy comes first": (f"d_out.copy_to_host(out)\n{LAUNCH}print(out.sum())", "out"),
    "the copy goes the wrong way": (LAUNCH + "d_out.copy_to_device(out)\nprint(out.sum())", "out"),
    "the input is copied back": (LAUNCH + "print(d_a.copy_to_host().sum())", "out"),
    "the first stage is copied back": (LAUNCH + "both[1, 32](d_a, d_extra, d_out)\nprint(d_out.copy_to_host())", "out"),
    "one of two outputs is forgotten": (BOTH + "print(d_out.copy_to_host(), extra)", "extra"),
    "a dropped copy": (LAUNCH + "d_out.copy_to_host()", "out"),
    "a dropped copy in a timed program": (TIMED.format(LAUNCH + "d_out.copy_to_host()\n") + "print(out)", "out"),
}
KEPT = {
    "a new array": LAUNCH + "out = d_out.copy_to_host()\nprint(out)",
    "an old array": LAUNCH + "d_out.copy_to_host(out)\nprint(out)",
    "a slice assignment": LAUNCH + "out[:] = d_out.copy_to_host()\nprint(out)",
    "an argument": LAUNCH + "print(d_out.copy_to_host())",
    "one element": LAUNCH + "print(d_out[3], a[3])",
    "NumPy's conversion": LAUNCH + "np.asarray(d_out)\nprint(1)",
    "a reduction": LAUNCH + "print(cuda.reduce(lambda x, y: x + y)(d_out), a.sum())",
    "a transpose": LAUNCH + "print(d_out.reshape(4, 8).T.copy_to_host(), a)",
    "a copy on the device": LAUNCH + "d_extra[:] = d_out\nprint(d_extra.copy_to_host(), a)",
    "a second launch": LAUNCH + "double[1, 32](extra, d_out)\nprint(extra, a)",
    "an optional output": BOTH + "print((d_out.copy_to_host() == 2 * a).all(), extra.shape)",
    "an optional output, and an input of zeros": (
        "both[1, 32](d_out, d_extra, cuda.to_device(out))\nprint(d_out.copy_to_host() == 2 * out)"
    ),
    "managed memory": "m = cuda.managed_array(32, np.int64)\ndouble[1, 32](m, d_a)\nprint(a[1])",
    "a benchmark": TIMED.format(LAUNCH) + "print((2 * a).sum())",
    "a benchmark of the copy": TIMED.format(LAUNCH + "d_out.copy_to_host()\n"),
    "a benchmark that sends its zeros twice": TIMED.format(f"{LAUNCH}d_out = cuda.to_device(out)\n{LAUNCH}"),
    "launches for a profiler": f"for _ in range(3): {LAUNCH}print('ran 3 times')",
    "a demonstration": LAUNCH + "print('done')",
    "a dropped copy, and then a kept one": LAUNCH + "d_out.copy_to_host()\nprint(d_out.copy_to_host())",
    "steps that end one early": f"{LAUNCH}double[1, 32](d_a, d_out)\nprint(d_out.copy_to_host())",
    "the input is copied back too": LAUNCH + "print(d_a.copy_to_host(), d_out.copy_to_host())",
    "a warm-up into another buffer": f"double[1, 32](d_extra, d_a)\n{LAUNCH}print(d_out.copy_to_host() - a)",
}


def faults(run):
    return [(found.kind, found.array) for found in run.findings if found.severity != "note"]


@pytest.mark.parametrize(("body", "array"), LOST.values(), ids=LOST)
def test_a_script_loses_its_results(check, body, array):
    assert faults(check(SCRIPT + body)) == [("lost-value", array)]


@pytest.mark.parametrize("body", KEPT.values(), ids=KEPT)
def test_a_script_that_does_not_want_more_is_clean(check, body):
    assert faults(check(SCRIPT + body)) == []


def test_the_warning_is_at_the_launch_and_marks_its_step(check):
    run = check(SCRIPT + LAUNCH + "print(out)")
    (found,) = run.findings
    assert (found.line, found.count) == (15, 32)
    assert "goes on to read `out`" in found.message
    assert "copy_to_host" in found.hint
    assert [step.severity for step in report_of(run).steps] == [None, None, "warning"]


def test_another_fault_explains_the_loss(check):
    assert {kind for kind, _ in faults(check(SCRIPT + "double[1, 33](d_out, d_a)\nprint(out)"))} == {"out-of-bounds"}


@pytest.mark.parametrize(
    ("body", "is_lost"),
    [
        ("assert out[1] == 2", True),
        ("d_out.copy_to_host()\nnp.testing.assert_equal(out, 2 * a)", True),
        ("print(1)\nassert a.size == 0\nd_out.copy_to_host(out)\nprint(out)", False),
        ("1 / 0\nprint(out)", False),
    ],
)
def test_a_script_that_was_stopped_has_lost_only_what_it_asserted_on(tmp_path, body, is_lost):
    path = tmp_path / "program.py"
    path.write_text(SCRIPT + LAUNCH + body)
    run, error = follow_file(path, (), "cpu", ())
    assert error is not None
    assert faults(run) == [("lost-value", "out")] * is_lost


def test_the_warning_can_be_allowed(check):
    run = check(SCRIPT + LAUNCH + "print(out)", allow=["lost-value"])
    assert [(found.kind, found.severity) for found in run.findings] == [("lost-value", "note")]


@pytest.mark.parametrize(
    ("cell", "is_lost"),
    [
        ("print(out)", False),
        ("d_out.copy_to_host()", False),
        ("%timeit -n1 -r1 d_out.copy_to_host()", False),
        ("d_out.copy_to_host()\nprint(out)", True),
    ],
)
def test_a_notebook_loses_only_a_copy_that_it_drops(capsys, cell, is_lost):
    shells = pytest.importorskip("IPython.core.interactiveshell").InteractiveShell
    shell = shells.instance()
    try:
        with tv.emulate() as run:
            for text in (SCRIPT, LAUNCH, cell):
                shell.run_cell(text, store_history=True).raise_error()
            assert ("thrown away" in capsys.readouterr().err) == is_lost
    finally:
        shells.clear_instance()
    assert faults(run) == [("lost-value", "out")] * is_lost


C = """#include <cstdio>
__global__ void both(int *out, int *extra, const int *a, bool wants_extra) {
    out[threadIdx.x] = 2 * a[threadIdx.x];
    if (wants_extra) extra[threadIdx.x] = 3;
}
int main(int argc, char **argv) {
    const char *steps = argv[1];
    int a[32], *out = (int *)malloc(sizeof a), *extra = (int *)calloc(32, sizeof(int)), *d_a, *d_out, *d_extra;
    for (int i = 0; i < 32; i++) a[i] = i;
    cudaMalloc(&d_a, sizeof a); cudaMalloc(&d_out, sizeof a); cudaMalloc(&d_extra, sizeof a);
    cudaMemcpy(d_a, a, sizeof a, cudaMemcpyHostToDevice);
    for (; *steps; steps++) switch (*steps) {
        case '1': both<<<1, 32>>>(d_out, d_extra, d_a, false); break;
        case '2': both<<<1, 32>>>(d_out, d_extra, d_a, true); break;
        case 'c': cudaMemcpy(out, d_out, sizeof a, cudaMemcpyDeviceToHost); break;
        case 'x': cudaMemcpy(out, d_out, 2 * sizeof a, cudaMemcpyDeviceToHost); break;
        case 'o': puts(out[5] == 2 * a[5] ? "right" : "wrong"); break;
        case 'e': puts(extra[5] == 3 ? "right" : "wrong"); break;
        case 'a': assert(out[5] == 10); break;
        case 'h': for (int i = 0; i < 32; i++) extra[i] += a[i]; break;
        case 't': printf("%ld\\n", (long)clock()); break;
        case 'd': puts("done"); break;
    }
    cudaFree(d_out); cudaFree(d_extra); free(out);
}
"""


@pytest.mark.parametrize(
    ("steps", "kinds"),
    [
        *((steps, []) for steps in ("1co", "2co", "1d", "t111t", "t1tht", "1co1d", "2cho")),
        *((steps, ["lost-value"]) for steps in ("1o", "c1o", "t1to", "111o", "2coe")),
        ("1a", ["assertion", "lost-value"]),
        ("1xo", ["copy-overrun"]),
    ],
)
def test_in_c_the_host_reads_an_array_that_no_copy_filled(check, steps, kinds):
    assert [kind for kind, _ in faults(check(C, steps, suffix=".cu"))] == kinds
