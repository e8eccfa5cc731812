import numpy as np
import pytest
from numba import cuda

import threadviz as tv


def copy(target, source):
    y, x = cuda.grid(2)
    if y < target.shape[0] and x < target.shape[1]:
        target[y, x] = source[y, x]


def run(target, source, backend):
    return tv.trace(copy, 1, (8, 8), (target, source), backend=backend)


def table():
    return np.arange(48.0).reshape(6, 8)


@pytest.mark.parametrize("view", [np.s_[::2, 1::3], np.s_[::-1, ::-2], np.s_[2:3], np.s_[:0]])
def test_strided_arrays(view, backend):
    memory, source = -table(), table()[view]
    t = run(memory[view], source, backend)
    np.testing.assert_array_equal(t["target"].values, source)
    y, x = np.indices(source.shape)
    np.testing.assert_array_equal(t["target"].writer, y + 8 * x)
    np.testing.assert_array_equal(t["source"].reads, np.ones(source.shape))
    assert not t["target"].unwritten.any()
    np.testing.assert_array_equal(memory, -table())


def test_overlapping_arguments_share_memory(backend):
    memory = table()
    t = run(memory[:, 1:5], memory[:, 0:4], backend)
    assert [(f.kind, f.array, f.count) for f in t.findings] == [("race", "target", 18)]
    np.testing.assert_array_equal(t["source"].raced, np.tile([False, True, True, True], (6, 1)))
    assert {(a.array, a.index) for a in t.accesses("target", (2, 0))} == {("target", (2, 0)), ("source", (2, 1))}


def test_interleaved_and_broadcast_arguments(backend):
    memory = table()
    assert run(memory[:, ::2], memory[:, 1::2], backend).ok
    t = run(memory[:, ::2], np.broadcast_to(memory[0, 1::2], (6, 4)), backend)
    np.testing.assert_array_equal(t["target"].values, np.tile([1, 3, 5, 7], (6, 1)))


def test_fields_of_a_record_array():
    records = np.zeros((6, 8), [("flag", "u1"), ("value", "f8")])
    records["value"] = table()
    np.testing.assert_array_equal(run(np.zeros((6, 8)), records["value"], "cpu")["target"].values, table())


@pytest.mark.parametrize("where", ["cpu", "cuda"])
def test_device_arrays_are_left_alone(where, gpu):
    target, source = cuda.to_device(np.zeros((6, 8))), cuda.to_device(table())
    np.testing.assert_array_equal(run(target[:, ::2], source[:, 1::2], where)["target"].values, table()[:, 1::2])
    assert not target.copy_to_host().any()
    assert run(source[:, 1:5], source[:, 0:4], where).findings[0].count == 18


@pytest.mark.parametrize(
    ("args", "error", "words"),
    [
        (table(), tv.KernelError, "must be a tuple"),
        ((table(),), tv.KernelError, r"takes 2 arguments \(target, source\), and was given 1"),
        ((table(), [[1.0]]), tv.KernelError, "`source` is a list.*np.array"),
        ((table(), None), tv.KernelError, "`source` is a NoneType"),
        ((table(), 2**70), tv.KernelError, "`source` is too large"),
        ((table(), np.array([["a"]])), tv.KernelError, "`source` has the dtype <U1"),
        ((table(), table().astype(">f8")), tv.KernelError, "`source` has the dtype >f8"),
        ((table(), np.zeros((6, 8), "f8,f8")), tv.UnsupportedError, "record array"),
        ((table(), np.zeros((1,) * 9)), tv.UnsupportedError, "9 dimensions"),
        ((whole := table(), whole.view(np.float32)), tv.UnsupportedError, "do not line up"),
    ],
)
def test_wrong_arguments(args, error, words):
    with pytest.raises(error, match=words):
        tv.trace(copy, 1, 1, args)
