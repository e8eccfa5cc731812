import runpy

import numpy as np
import pytest

import threadviz as tv
from threadviz.frontends.builder import MAX_DEPTH, MAX_LOOP_DEPTH

HEAD = """\
import math, random
import numpy as np
from numba import cuda
TABLE, ITEMS = np.ones(3), [1, 2]
foreign = cuda.declare_device("foreign", "int32(int32)")
def plain(x): return x
@cuda.jit
def kernel(a, m, n):
"""
LINE = HEAD.count("\n") + 1
ARGS = np.zeros(4, np.float32), np.zeros((2, 2)), 1


@pytest.fixture
def kernel_with(tmp_path):
    def make(body):
        path = tmp_path / "kernel.py"
        path.write_text(f"{HEAD}    {body}\n", encoding="utf-8")
        return runpy.run_path(str(path))["kernel"]

    return make


UNSUPPORTED = {
    "cuda.cg.this_grid().sync()": "Grid sync",
    "x = cuda.float32x2(1, 2)": "`cuda.float32x2`",
    "cuda.fp16.htanh_approx(n)": "`cuda.fp16.htanh_approx`",
    "x = foreign(n)": "`foreign`",
    "x = [1, 2]": "A list",
    "x = sum(i for i in range(n))": "A generator expression",
    "x = ITEMS[n]": "type list",
    "print(f'{n}')": "An f-string",
    "print(a)": "whole array",
    "x = np.zeros(3)": "`np.zeros` is not supported. A kernel gets scratch space",
    "x = random.random()": "`random.random`",
    "x = plain(n)": "plain Python function `plain`",
    "a[:] = a + 1": "whole array",
    "a[:2] = m[0]": "one array to another",
    "x = a[a]": "Indexing with an array",
    "x = m.T.ravel()": "not C-contiguous",
    "x = m.copy()": "`.copy`",
    "x, *y = m.shape": "`*y`",
    "with a: pass": "`with`",
    "import os": "`import`",
    "yield n": "`yield`",
    "global TABLE; TABLE = 1": "Changing `TABLE`",
    "for i in range(2): a[i] = n; n = a": "different kinds of value",
}
WRONG = {
    "a[0] = missing": "`missing` is not defined",
    "x = y; y = 1": "`y` is used before",
    "a[0, 1] = 1": "too many indices",
    "n[0] = 1": "not an array",
    "x, y = cuda.grid(1)": "cannot be unpacked into 2",
    "x = cuda.grid(n)": "1, 2 or 3",
    "x = cuda.threadIdx.w": "no `cuda.threadIdx.w`",
    "x = cuda.threadidx.x": "no `cuda.threadidx`",
    "x = cuda.threadIdx + 1": "`cuda.threadIdx`",
    "x = cuda.shared.array(n, np.int32)": "integer constants",
    "x = cuda.local.array(0, np.int32)": "shape (0,)",
    "cuda.atomic.add(a[0], 1)": "Wrong arguments",
    "cuda.atomic.add(m, 0, 1)": "one index for each axis",
    "cuda.atomic.xor(a, 0, 1)": "not on float32",
    "TABLE[0] = 1": "constant",
    "x = n < a.shape": "cannot be compared",
    "for x in a: total += x": "`total` is used before",
    "x = m.shape[2]": "out of range",
    "x = a if n else m": "must agree",
    "a[0] = 2**70": "64 bits",
    "return n": "cannot return a value",
}


@pytest.mark.parametrize(("body", "words"), [*UNSUPPORTED.items(), *WRONG.items()])
def test_the_error_names_the_cause_and_quotes_the_line(kernel_with, lower, body, words):
    with pytest.raises(tv.UnsupportedError if body in UNSUPPORTED else tv.KernelError) as caught:
        lower(kernel_with(body), *ARGS)
    message, quote = str(caught.value).split("\n")
    assert words in message
    assert quote == f"  {LINE} | {body}"
    assert caught.value.line == LINE


@pytest.mark.parametrize("body", ["a[n / 2] = 1", "a[math.floor(n)] = 1", "a[0] = a[1] << 1", "a[0] = math.sin(1j)"])
def test_a_type_error_shows_the_users_line(kernel_with, body):
    with pytest.raises(tv.KernelError) as caught:
        tv.trace(kernel_with(body), 1, 1, ARGS, backend="cpu")
    assert caught.value.line == LINE
    assert str(caught.value).endswith(body)


def test_nesting_past_the_limit_is_refused(kernel_with, lower):
    chain = "".join(f"\n    elif n == {number}: a[0] = 1" for number in range(MAX_DEPTH + 10))
    with pytest.raises(tv.LimitError, match="too deeply"):
        lower(kernel_with(f"if n < 0: pass{chain}"), *ARGS)


def nested_loops(depth):
    headers = "".join(f"for i{level} in range(n):\n{'    ' * (level + 2)}" for level in range(depth))
    return f"{headers}a[0] += 1"


def test_loops_nest_up_to_the_limit(kernel_with, lower):
    assert tv.trace(kernel_with(nested_loops(MAX_LOOP_DEPTH)), 1, 1, ARGS, backend="cpu")["a"].values[0] == 1
    with pytest.raises(tv.LimitError, match="too deeply") as caught:
        lower(kernel_with(nested_loops(MAX_LOOP_DEPTH) + "; a[:] = 0"), *ARGS)
    assert caught.value.line == LINE + MAX_LOOP_DEPTH


def test_a_chain_deeper_than_pythons_parser_reads_is_traced(kernel_with):
    chain = "".join(f"\n    elif n == {number}: x = {number}" for number in range(110))
    kernel = kernel_with(f"if n < 0: x = 0{chain}\n    a[0] = x")
    assert tv.trace(kernel, 1, 1, (*ARGS[:2], 107), backend="cpu")["a"].values[0] == 107


MISFITS = {
    "a[0] = a[1] << n": "`<<` does not work on (float32, int64)",
    "a[0] = ~a[1]": "`~` does not work on (float32)",
    "a[0] = min(1j, n)": "`min` does not work on (complex128, int64)",
    "a[0] = 1j * n": "a value of type complex128 cannot be converted to float32",
    "a[0] = (1, 2.5)[n]": "only a constant can index a tuple that mixes int64 and float64",
    "for x in range(n, 1j): pass": "`range` does not work on (int64, complex128)",
    "for x in range(4): a[n] = 1; n = n / 2": "an index must be an integer, and this one is a float64",
}


@pytest.mark.parametrize("body", MISFITS)
def test_an_operation_on_the_wrong_types_is_named_with_no_compiler(kernel_with, lower, body):
    with pytest.raises(tv.KernelError) as caught:
        lower(kernel_with(body), *ARGS)
    assert f"does not compile, at line {LINE}: {MISFITS[body]}." in str(caught.value)
