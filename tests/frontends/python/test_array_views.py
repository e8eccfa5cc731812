import numpy as np
from numba import cuda

import threadviz as tv


def test_views_reach_the_elements_that_numpy_does(same_as_python):
    @cuda.jit
    def kernel(m, cube, n):
        row = m[n]
        n += 1
        row[1] = 100
        m[n][-1] = 101
        m.T[0, 3] = 102
        m[:, 2][::-2][1] = 103
        m[0, 1:99] = 104
        cube[1, ..., 0][2] = m[n:, 1:].shape[0] + len(m[-9:n]) + m[n::-1].size + m.ndim
        cube[0, 0, :2] = (7.0, 8.0)
        cube[1, 2, 3] = m[3, :: n - 4][0]

    same_as_python(kernel, np.arange(20.0).reshape(4, 5), np.arange(24.0).reshape(2, 3, 4), 1)


def test_reshaping_and_reductions(same_as_python):
    @cuda.jit
    def kernel(m):
        m.reshape(-1, 2)[2, 1] = m.sum()
        m.ravel()[1] = (top := max(m[1])) + (top := top * 2) + top

    same_as_python(kernel, np.arange(6.0).reshape(2, 3), plain=False, jit=False)  # not every Numba compiles these


def test_every_slice_clamps_as_in_python(run):
    @cuda.jit
    def kernel(out, a, bounds):
        i = cuda.grid(1)
        start, stop, step = bounds[i]
        for column, part in enumerate((a[start:stop:step], a[start::step], a[:stop:step])):
            total = 0
            for x in part:
                total = total * 10 + x
            out[i, column] = total

    a = np.arange(1, 5)
    bounds = [(start, stop, step) for start in range(-6, 7) for stop in range(-6, 7) for step in (-3, -1, 1, 2)]
    t = run(kernel, len(bounds), 1, np.zeros((len(bounds), 3), int), a, np.array(bounds))
    expected = [[int("0" + "".join(map(str, part))) for part in (a[i:j:k], a[i::k], a[:j:k])] for i, j, k in bounds]
    assert t["out"].values.tolist() == expected


def test_swapped_and_shrinking_arrays_are_followed(same_as_python):
    @cuda.jit
    def kernel(a, b, c):
        source, target = a, b
        for _ in range(3):
            target[0] = source[0] + 1
            source, target = target, source
        while c.size > 1:
            c[0] = c.size
            c = c[2:]
        x = a if c[0] > 0 else b
        x = x[1]
        a[2] = x

    t = same_as_python(kernel, np.arange(3.0), np.zeros(3), np.ones(5))
    assert t["a"].writes.tolist() == [1, 0, 1]
    assert t["b"].writes.tolist() == [2, 0, 0]
    assert t["c"].writes.tolist() == [1, 0, 1, 0, 0]


def test_bounds_hold_for_each_axis_and_each_view(backend):
    @cuda.jit
    def kernel(wide, rows, sliced, wrapped, last):
        i = cuda.grid(1)
        wide[0, 3] = 1
        row = rows[i + 2]
        row[0] = 1
        sliced[1:3][2] = 1
        wrapped[i - 1] = 1
        last[-1] = 1

    args = np.zeros((2, 3)), np.zeros((2, 3)), np.zeros(9), np.zeros(1), np.zeros(1)
    t = tv.trace(kernel, 1, 1, args, backend=backend, allow=["unwritten"])
    assert {(f.kind, f.array) for f in t.findings if f.severity != "note"} == {
        ("out-of-bounds", "wide"),
        ("out-of-bounds", "rows"),
        ("out-of-bounds", "sliced"),
        ("negative-index", "wrapped"),
    }
    assert [t[name].values.sum() for name in ("wide", "rows", "sliced", "wrapped", "last")] == [0, 0, 0, 1, 1]


def test_accesses_name_subscripts_of_the_whole_array_where_they_can(lower):
    def kernel(m, other, i):
        m[i][1] = m.T[2:][0, i]
        a, b = m, other
        a, b = b, a
        a[0, 0] = 1
        part = m[0]
        part = part[1:]
        part[0] = 1

    lowered = lower(kernel, np.zeros((3, 3)), np.zeros((3, 3)), 0)
    axes = {site.text: site.axes for site in lowered.sites if site.op in ("read", "write")}
    assert axes == {"m.T[2:][0, i]": 2, "m[i][1]": 2, "a[0, 0]": 2, "part[0]": 0}


def test_layouts_tuples_and_every_dtype(run):
    @cuda.jit
    def kernel(fortran, strided, group, flags, waves):
        i, j = cuda.grid(2)
        small, (half, factor) = group
        fortran[i, j] = strided[i, j] * factor + small[j] + half[j]
        flags[i, j] = i < j
        waves[i, j] = (waves[i, j] * 1j).conjugate() + waves[i, j].real

    strided = np.arange(24, dtype=np.int16).reshape(4, 6)[::-2, 1::2]
    small, half = np.array([-1, 2, 3], np.int8), np.array([0.5, 1.5, 2], np.float16)
    waves = np.full((2, 3), 1 + 2j, np.complex64)
    args = np.zeros((2, 3), order="F"), strided, (small, (half, 2)), np.zeros((2, 3), bool), waves
    t = run(kernel, 1, (2, 3), *args, plain=False)  # Numba cannot send such strides to a GPU
    np.testing.assert_array_equal(t["fortran"].values, strided * 2 + small + half)
    np.testing.assert_array_equal(t["flags"].values, np.triu(np.ones((2, 3)), 1))
    np.testing.assert_array_equal(t["waves"].values, (waves * 1j).conj() + 1)
    assert t["group[1][0]"].reads.tolist() == [2, 2, 2]
