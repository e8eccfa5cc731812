import tracemalloc
from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.api.own_inputs import own_copy
from threadviz.api.problem import problem_of
from threadviz.api.problem_spec import with_own_inputs
from threadviz.backends import caller_gpu
from threadviz.backends.arguments import read_arguments
from threadviz.backends.host import host_bytes

NUMBER = tv.examples["index-1d"].kernel


def test_copies_keep_their_strides_and_overlaps():
    base = np.arange(24.0).reshape(4, 6)
    given = (base[1:, ::2], (base.T, base[::-1]), np.broadcast_to(base[0], (3, 6)), base[:0], np.array(3), 7)
    copies = own_copy(given)
    arrays, copied = ([each[0], *each[1], *each[2:5]] for each in (given, copies))
    before = [array.copy() for array in arrays]
    base[:] = -1
    for array, copy, values in zip(arrays, copied, before, strict=True):
        assert (copy.strides, copy.tolist()) == (array.strides, values.tolist())
    assert copied[0].ctypes.data - copied[1].ctypes.data == 6 * 8
    assert copies[-1] == 7


def test_a_tensor_a_list_and_a_named_tuple_are_copied():
    class Tensor:
        values = np.ones(3)

        def detach(self):
            return self

        def __array__(self, dtype=None, copy=None):
            return self.values

    pair, listed = namedtuple("Pair", "left right"), [1, 2]
    copied = own_copy({"pair": pair(Tensor(), listed)})["pair"]
    Tensor.values[:], listed[0] = 0, 9
    assert (copied.left.tolist(), copied.right) == ([1, 1, 1], [1, 2])


class FakeDeviceBytes:
    """Device memory, as far as Numba's is used here. It lies on the host."""

    def __init__(self, array):
        self.array, self.shape, self.__cuda_array_interface__ = array, array.shape, array.__array_interface__

    def copy_to_device(self, other):
        self.array[:] = other.array

    def copy_to_host(self):
        return self.array.copy()


def test_a_device_array_is_copied_on_the_device(monkeypatch):
    def from_interface(interface, owner):
        return FakeDeviceBytes(host_bytes(interface["data"][0], interface["data"][0] + interface["shape"][0]))

    fake = SimpleNamespace(
        synchronize=lambda: None,
        from_cuda_array_interface=from_interface,
        device_array=lambda shape, dtype: FakeDeviceBytes(np.empty(shape, dtype)),
    )
    monkeypatch.setattr(caller_gpu, "cuda", fake)
    base = np.arange(8, dtype=np.int32)
    given = FakeDeviceBytes(base[2::2]), FakeDeviceBytes(base)
    copies, on_host = own_copy(given), own_copy(given, to_host=True)
    base[:] = -1
    part, whole = read_arguments("k", "ab", copies).arrays
    assert (part.on_gpu, part.strides, part.address - whole.address) == (True, (8,), 8)
    assert on_host[0].tolist() == [2, 4, 6]
    assert tv.trace(NUMBER, 1, 1, copies[:1], backend="cpu")["out"].values.tolist() == [0, 4, 6]


def test_what_has_no_arrays_of_the_users_is_not_copied():
    traced = problem_of(tv.trace(NUMBER, 1, 4, (np.zeros(4, np.int32),), expect={"out": np.arange(4)}))
    problems = [traced, *tv.examples.values()]
    assert with_own_inputs(problems) == problems


def test_an_array_that_several_problems_have_is_copied_once():
    big = np.ones((2048, 2048), np.float32)
    variant = tv.Problem(NUMBER, 1, 2, (big[1:],))
    problems = [tv.Problem(NUMBER, 1, 1, (big,), variants={"other": variant}), tv.Problem(NUMBER, 1, 3, (big.T,))]
    tracemalloc.start()
    try:
        first, second = with_own_inputs(with_own_inputs(problems))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert big.nbytes < peak < 1.1 * big.nbytes
    assert np.shares_memory(first.variants["other"].args[0], second.args[0])


def test_an_argument_that_cannot_be_traced_is_left_for_the_run_to_refuse():
    (problem,) = with_own_inputs([tv.Problem(NUMBER, 1, 1, ([1, 2],))])
    with pytest.raises(tv.KernelError, match="`out` is a list"):
        problem.trace()


@pytest.mark.parametrize("to_host", [False, True])
def test_overlapping_arrays_on_a_real_gpu_are_kept_as_they_were(gpu, to_host):
    def shift(out, source):
        out[0] = source[1]

    numbers = cuda.to_device(np.arange(1.0, 7.0))
    copies = own_copy((numbers[2:], numbers[::2]), to_host=to_host)
    numbers.copy_to_device(np.zeros(6))
    t = tv.trace(shift, 1, 1, copies, backend="cuda")
    assert t["out"].values.tolist() == [3, 4, 5, 6]
    assert t["source"].writes.tolist() == [0, 1, 0]
