import numpy as np
import pytest
from numba import cuda, int32

import threadviz as tv

TRIPLE = tv.Exercise(tv.exercises["one-too-many"].problem, sizes={"n": [8]})


@cuda.jit
def staged(out, a, n):
    tile = cuda.shared.array(0, int32)
    i, t = cuda.grid(1), cuda.threadIdx.x
    if i < n:
        tile[t] = a[i]
        out[i] = 3 * tile[t]


@cuda.jit
def adding(out, a):
    if (i := cuda.grid(1)) < out.size:
        out[i] += 3 * a[i]


def own_launch(out, a, n):
    staged[(n + 7) // 8, 8, 0, 32](out, a, n)


def other_order(n, d_a, d_out, threads=2):
    configured = staged[(n + 1) // 2, threads, 0, 8]
    configured(d_out, d_a, n)


def copies(result, given):
    on_device = cuda.device_array_like(result)
    own_launch(on_device, cuda.to_device(given), given.size)
    on_device.copy_to_host(result)


def returns(a):
    out = cuda.to_device(np.zeros_like(a))
    adding.forall(a.size)(out, a)
    return out.copy_to_host()


def rounds_down(out, a, n):
    staged[n // 8, 8, 0, 32](out, a, n)


def too_little_shared(out, a, n):
    staged[(n + 7) // 8, 8, 0, 8](out, a, n)


def adds_to_junk(out, a):
    adding[a.size, 1](out, a)


def computes_on_the_host(out, a, n):
    own_launch(cuda.to_device(out), a, n)
    out[:] = 3 * a


def wants_more(out, a, n, tile):
    own_launch(out, a, n)


def raises(out, a, n):
    staged[n // 0, 8](out, a, n)


@pytest.mark.parametrize("launcher", [own_launch, other_order, copies, returns])
def test_a_right_launcher_passes(launcher):
    TRIPLE.check(launcher).assert_ok()


@pytest.mark.parametrize(
    ("launcher", "message", "passed"),
    [
        (rounds_down, "2 of the 10 elements of `out`", 1),
        (too_little_shared, "past the end of shared `tile`", 0),
        (adds_to_junk, "read before anything has set them", 0),
        (computes_on_the_host, "host code computes them", 0),
        (wants_more, "cannot call `wants_more(out, a, n, tile)`", 0),
        (raises, "ZeroDivisionError", 0),
    ],
)
def test_a_wrong_one_fails(launcher, message, passed):
    before = type(staged).__getitem__
    result = TRIPLE.check(launcher)
    assert (result.ok, result.passed) == (False, passed)
    assert message in repr(result)
    assert type(staged).__getitem__ is before


def test_an_exercise_on_the_launch_refuses_one_and_another_may_require_one():
    assert "cannot use `own_launch(out, a, n)`" in repr(tv.exercises["too-few-threads"].check(own_launch))
    assert "cannot use" in repr(tv.Exercise(TRIPLE.problem, launchers=False).check(own_launch))
    requiring = tv.Exercise(TRIPLE.problem, require=["launcher"])
    assert requiring.check(own_launch).ok
    assert "needs its launcher" in repr(requiring.check(staged))


KERNEL = """
import numpy as np
from numba import cuda
T = 8
@cuda.jit
def times3(out, a):
    i = cuda.blockIdx.x * T + cuda.threadIdx.x
    if i < out.size:
        out[i] = 3 * a[i]
"""
TEST = "def test(size, seed):\n    x = np.ones(size)\n    times3[{}, T](x, x)\ntest(10**6, 0)\nassert False\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (KERNEL + TEST.format("(size + T - 1) // T"), "Right"),
        (KERNEL + TEST.format("size // T"), "the grid and block that line 12 would give it"),
        (KERNEL + TEST.format("7"), "your own launch is not run"),
        (KERNEL + TEST.format("7") + "def launch(out, a):\n    times3[a.size, T](out, a)", "Right"),
        (KERNEL + "def launch(n):\n    return n, 8", "cannot call `launch(n)`"),
        (KERNEL + KERNEL.replace("times3", "other"), "`times3` and `other` could each be the answer"),
        (KERNEL + "raise SystemExit(1)", "ends the program on line 10"),
        ("import sys\nsys.exit()\n" + KERNEL, "has no kernel"),
        ("def f(:", "cannot read line 1"),
        (" \n", "is empty"),
    ],
)
def test_a_file_is_read_without_running_its_tests(text, message, tmp_path):
    (path := tmp_path / "answer.py").write_text(text, encoding="utf-8-sig", newline="\r\n")
    result = TRIPLE.check(path)
    assert message in repr(result)
    assert result.ok == (message == "Right")


def test_a_file_may_hold_a_launch_or_an_index(tmp_path):
    text = "from numba import cuda\ndef launch(n):\n    return (n + 7) // 8, 8\ndef index():\n    return cuda.grid(1)"
    (path := tmp_path / "answer.py").write_text(text)
    assert tv.exercises["round-up"].check(path).ok
    assert tv.exercises["global-index"].check(path).ok
