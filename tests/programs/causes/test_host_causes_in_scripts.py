"""Slips in a script's host code get their cause, and a patch with which it prints what the right script does."""

import pytest

import threadviz as tv
from threadviz.model.finding import cause_of

KERNELS = """import numpy as np
from numba import cuda, float64

@cuda.jit
def twice(source, target):
    target[cuda.grid(1)] = 2 * source[cuda.grid(1)]

@cuda.jit
def add(a, b):
    b[cuda.grid(1)] += a[cuda.grid(1)]

@cuda.jit
def count(hits):
    cuda.atomic.add(hits, 0, 1)

@cuda.jit
def smooth(old, new):
    i = cuda.grid(1)
    if 0 < i < old.size - 1:
        new[i] = (old[i - 1] + old[i + 1]) / 2

@cuda.jit
def mirror(a):
    s = cuda.shared.array(0, float64)
    s[cuda.threadIdx.x] = a[cuda.threadIdx.x]
    cuda.syncthreads()
    a[cuda.threadIdx.x] = s[7 - cuda.threadIdx.x]

@cuda.jit
def number(table, rows, cols):
    for row in range(rows):
        if cuda.threadIdx.x < cols:
            table[row, cuda.threadIdx.x] = row

x = np.arange(8.0) ** 2
d_x = cuda.to_device(x)
"""
TWICE = """out = np.zeros(8)
d_out = cuda.device_array(8)
twice[1, 8](d_x, d_out)
d_out.copy_to_host(out)
print(out)
"""
ADD = "y = np.ones(8)\nd_y = cuda.to_device(y)\nadd[1, 8](d_x, d_y)\nprint(d_y.copy_to_host())\n"
BOTH = ADD.replace("cuda.to_device(y)", "cuda.device_array(8)\nd_y.copy_to_device(y)")
TOTAL = "d_sum = cuda.to_device(np.zeros(8))\nadd[1, 8](d_x, d_sum)\nprint(d_sum.copy_to_host())\n"
COUNT = """hits_cpu = np.bincount([0] * 8, minlength=8)
d_hits = cuda.to_device(np.zeros(8))
count[1, 8](d_hits)
print(d_hits.copy_to_host() == hits_cpu)
"""
TURNS = """d_next = cuda.to_device(x)
for _ in range(2):
    smooth[1, 8](d_x, d_next)
    d_x, d_next = d_next, d_x
print(d_x.copy_to_host())
"""
MIRROR = "threads = 8\nmirror[1, threads, 0, threads * 8](d_x)\nprint(d_x.copy_to_host())\n"
TABLE = "rows, cols = 3, 5\ntable = np.zeros((rows, cols))\nnumber[1, 8](table, rows, cols)\nprint(table)\n"


def _run(folder, text):
    (path := folder / "script.py").write_text(text)
    return tv.run(path)


@pytest.mark.parametrize(
    ("kind", "host", "right", "wrong"),
    [
        ("missing-copy", TWICE, "cuda.to_device(x)", "cuda.device_array_like(x)"),
        ("missing-copy", ADD, "cuda.to_device(y)", "cuda.device_array(8)"),
        ("wrong-copy-target", BOTH, "d_y.copy_to_device(y)", "d_x.copy_to_device(y)"),
        ("missing-clear", TOTAL, "cuda.to_device(np.zeros(8))", "cuda.device_array(8)"),
        ("missing-clear", COUNT, "cuda.to_device(np.zeros(8))", "cuda.device_array(8)"),
        ("missing-copy-back", TWICE, "d_out.copy_to_host(out)\n", ""),
        ("missing-copy-back", TWICE, "d_out.copy_to_host(out)", "d_out.copy_to_device(out)"),
        ("wrong-buffer", TWICE, "d_out.copy_to_host(out)", "d_x.copy_to_host(out)"),
        ("swapped-arguments", TWICE, "(d_x, d_out)", "(d_out, d_x)"),
        ("swapped-arguments", TABLE, "](table, rows, cols)", "](table, cols, rows)"),
        ("unset-boundary", TURNS, "d_next = cuda.to_device(x)", "d_next = cuda.device_array_like(x)"),
        ("shared-bytes", MIRROR, ", 0, threads * 8", ""),
        ("shared-bytes", MIRROR, "threads * 8", "threads"),
    ],
)
def test_the_first_patch_gives_the_right_script_back(tmp_path, kind, host, right, wrong):
    run = _run(tmp_path, (KERNELS + host).replace(right, wrong))
    assert {cause_of(each).kind for each in run.findings if each.severity != "note"} == {kind}
    assert run.patches()[0].source == KERNELS + host


def test_a_discarded_copy_is_kept(tmp_path):
    run = _run(tmp_path, KERNELS + TWICE.replace("copy_to_host(out)", "copy_to_host()"))
    assert "\nout = d_out.copy_to_host()\n" in run.patches()[0].source


@pytest.mark.parametrize(
    "host",
    [
        pytest.param(
            "p, q = np.ones(8), np.ones(8)\nd = cuda.device_array(8)\ntwice[1, 8](d, d_x)\nprint(p, q)",
            id="either of two arrays may be the input",
        ),
        pytest.param(
            "d = cuda.device_array(8)\nfor _ in range(2):\n    add[1, 8](d_x, d)\n    print(d.copy_to_host())",
            id="it may be cleared once or for each trip",
        ),
    ],
)
def test_no_patch_is_offered_where_the_intent_is_unclear(tmp_path, host):
    run = _run(tmp_path, KERNELS + host)
    assert run.findings[0].kind == "uninitialized-read"
    assert run.patches() == []


def test_buffers_that_take_turns_are_not_taken_for_swapped_arguments(tmp_path):
    run = _run(tmp_path, KERNELS.replace("cuda.to_device(x)", "cuda.device_array(8)") + TURNS)
    assert cause_of(run.findings[0]).kind == "missing-copy"
