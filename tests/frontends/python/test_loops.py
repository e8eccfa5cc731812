import numpy as np
from numba import cuda

import threadviz as tv


def test_control_flow_is_pythons(same_as_python):
    @cuda.jit
    def kernel(out, a):
        i = 0
        while a[i] < 5:
            i += 1
            if i % 2:
                continue
            out[0] += i
        else:
            out[1] = i
        for k in range(9, 0, -2):
            if a[k] == 3:
                break
        else:
            k = -1
        out[2] = k
        previous = 0
        for k in range(3):
            if k > 0:
                out[3] += previous * a[k]
            elif a[k] > 0:
                return
            previous = a[k] + 1
        for step in [-1, 0, 4]:
            out[4] += step

    same_as_python(kernel, np.zeros(5), np.arange(10))


def test_iteration_reads_each_element_once(same_as_python):
    @cuda.jit
    def kernel(out, a, table):
        for x in a:
            out[0] += x
        for n, (row, k) in enumerate(zip(table, range(10, 0, -3)), 1):  # noqa: B905  Numba's zip has no `strict`
            left, right = row
            out[1] += n * left + k * right
        for array in (a, out[:1]):
            out[2] += array[0]

    t = same_as_python(kernel, np.zeros(3), np.arange(1.0, 5), np.arange(10).reshape(5, 2))
    assert t["a"].reads.tolist() == [2, 1, 1, 1]
    assert t["table"].reads.tolist() == [[1, 1]] * 4 + [[0, 0]]


def test_what_numba_would_raise_for_ends_the_thread(backend):
    @cuda.jit
    def kernel(out):
        i = cuda.grid(1)
        for _ in range(0, 2, i):
            pass
        assert i != 1, "not <one>"
        if i == 2:
            raise ValueError("two")
        out[i] = (5, 6, 7, 8)[i]

    t = tv.trace(kernel, 1, 5, (np.zeros(5),), backend=backend)
    assert t["out"].values.tolist() == [0, 0, 0, 8, 0]
    report = " ".join(finding.message for finding in t.findings if finding.kind == "assertion")
    assert "the step of a range is 0" in report


def test_each_failure_keeps_its_own_words(lower):
    def kernel(out):
        assert out[0] > 1, "not <one>"
        raise ValueError("two")

    sites = [(site.text, site.detail) for site in lower(kernel, np.zeros(1)).sites if site.op == "assert"]
    assert sites == [("out[0] > 1", "not <one>"), ("raise ValueError", "two")]
