import gc
import linecache

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.api.editing import edited_kernel, language_of
from threadviz.api.running import read_kernel

OFFSET = 100


def make_kernel(factor):
    @cuda.jit
    def scaled(out):
        i = cuda.grid(1)
        out[i] = i * factor + OFFSET

    return scaled


KERNEL = make_kernel(3)
LISTING = read_kernel(KERNEL).listing


def run(kernel, threads=3):
    return tv.trace(kernel, 1, threads, (np.zeros(3, np.int32),))


def test_an_edit_keeps_globals_closure_and_lines(backend):
    edited = edited_kernel(LISTING.text.replace("+ OFFSET", "- OFFSET").replace("\n", "\r\n"), KERNEL)
    t = tv.trace(edited, 1, 4, (np.zeros(3, np.int32),), backend=backend)
    assert t["out"].values.tolist() == [-100, -97, -94]
    assert t.findings[0].line == LISTING.first_line + 3


def test_a_paste_may_bring_a_signature_helpers_and_another_name():
    text = """
    from numba import int32

    @cuda.jit("void(int32[:])")
    def other(out):
        out[cuda.grid(1)] = twice(int32(4))

    @cuda.jit(device=True)
    def twice(x):
        return 2 * x
    """
    assert run(edited_kernel(text, KERNEL))["out"].values.tolist() == [8, 8, 8]


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("i * factor", "i * * factor", 3, "cannot read"),
        ("    i =", "i =", 2, "indent"),
        ("+ OFFSET", "+ (OFFSET", 3, "never closed"),
        ("+ OFFSET", "+ OFSET", 3, "OFSET"),
        ("+ OFFSET", "+ OFFSET\nscaled[1, 3](None)", 4, "Leave out the launch"),
        ("+ OFFSET", "+ OFFSET\nimport no_such_module", 4, "ModuleNotFoundError"),
    ],
)
def test_errors_have_the_displayed_line(old, new, line, said):
    with pytest.raises(tv.KernelError, match=said) as error:
        run(edited_kernel(LISTING.text.replace(old, new), KERNEL))
    assert error.value.line == LISTING.first_line + line


@pytest.mark.parametrize("text", ["", "x = 1", "def f():\0"])
def test_text_without_a_kernel(text):
    with pytest.raises(tv.KernelError):
        edited_kernel(text, KERNEL)


def test_the_text_decides_the_language():
    pytest.importorskip("clang")
    assert language_of("# was __global__\ndef f(:", "c") == "python"
    c = edited_kernel("__global__ void seven(int *out) { out[threadIdx.x] = 7; }", KERNEL)
    assert run(c)["out"].values.tolist() == [7, 7, 7]
    assert edited_kernel("def f(out):\n    out[cuda.grid(1)] = 1", c).language == "python"
    with pytest.raises(tv.KernelError) as error:
        edited_kernel("__global__ void seven(int *out) {\n  out[0] = ;\n}", c)
    assert error.value.line == 2


def test_old_edits_are_forgotten():
    def remembered():
        gc.collect()
        return sum(name.startswith("<edited") for name in linecache.cache)

    before = remembered()
    for number in range(5):
        edited_kernel(LISTING.text.replace("OFFSET", str(number)), KERNEL)
    assert remembered() == before


def test_an_edit_keeps_a_launch_bound_and_an_opt_in_to_more_shared_memory():
    args, text = (np.zeros(8, np.int32),), "__global__ void k(int *a) { a[threadIdx.x] = 1; }"
    opted_in = edited_kernel(text.replace("1", "2"), tv.cuda_c(text)["k"].opted_in(60_000))
    assert tv.trace(opted_in, 1, 8, args, shared_bytes=60_000)["a"].values.tolist() == [2] * 8
    bounded = edited_kernel("@cuda.jit(launch_bounds=4)\ndef k(a):\n    a[cuda.grid(1)] = 1", opted_in)
    with pytest.raises(tv.LaunchError, match="allow 4 threads"):
        tv.trace(bounded, 1, 8, args)


def test_decorators_may_be_stacked():
    text = "@cuda.jit\n@numba.njit\ndef k(out):\n    out[cuda.grid(1)] = 5"
    assert run(edited_kernel(text, KERNEL))["out"].values.tolist() == [5, 5, 5]
