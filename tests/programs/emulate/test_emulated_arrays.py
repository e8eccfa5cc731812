import copy

import numpy as np
import pytest
from numba import cuda, float32
from numba.cuda.cudadrv import devicearray

pytestmark = pytest.mark.usefixtures("run")


def test_host_and_device_copies_are_independent():
    host = np.arange(4)
    device = cuda.to_device(host)
    host[0] = 9
    snapshots = [device.copy_to_host(), np.asarray(device), copy.deepcopy(device)]
    device[1:3] = 7
    assert [list(snapshot) for snapshot in snapshots] == [[0, 1, 2, 3]] * 3
    assert device.copy_to_host(host) is host
    assert host.tolist() == [0, 7, 7, 3]


def test_views_share_memory_and_a_transpose_does_not():
    device = cuda.device_array((2, 3), np.int32)
    flipped = device.T
    device[0][1] = 1
    device.ravel()[2] = 2
    device.reshape(3, 2)[2] = cuda.to_device(np.array([3, 4], np.int32))
    next(device.ravel().split(2)).copy_to_device(np.array([5, 1], np.int32))
    assert device.copy_to_host().tolist() == [[5, 1, 2], [0, 3, 4]]
    assert flipped.copy_to_host().tolist() == [[0, 0]] * 3
    assert (device[1, 2], len(device), device.size, device.nbytes) == (4, 2, 6, 24)


def test_order_is_kept():
    fortran = np.asfortranarray(np.arange(6).reshape(2, 3))
    for device in (cuda.to_device(fortran), cuda.device_array_like(fortran), cuda.device_array((2, 3), order="F")):
        assert device.strides == device.copy_to_host().strides == fortran.strides


def test_to_device_can_fill_an_array_or_pass_one_through():
    device = cuda.device_array(3, np.int64)
    assert cuda.to_device(np.arange(3), to=device) is device
    assert cuda.to_device(device) is cuda.as_cuda_array(device) is device
    assert device.copy_to_host().tolist() == [0, 1, 2]
    assert cuda.is_cuda_array(device)
    assert not cuda.is_cuda_array(np.arange(3))


def test_mapped_memory_is_the_hosts():
    host = np.zeros(2)
    with cuda.mapped(host) as device:
        device[0] = 1
    assert host.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("error", "misuse"),
    [
        (TypeError, lambda device: device.copy_to_host(np.zeros((2, 2), np.float32))),
        (ValueError, lambda device: device.copy_to_device(np.zeros(4))),
        (ValueError, lambda device: device[:, 0].copy_to_device(np.zeros(2))),
        (ValueError, lambda device: cuda.to_device(np.zeros(8)[::2])),
        (TypeError, lambda device: device[[0, 1]]),
        (TypeError, lambda device: device + 1),
        (NotImplementedError, lambda device: device.ravel("F")),
        (NotImplementedError, lambda device: device[::-1].copy_to_host()),
        (NotImplementedError, lambda device: np.asarray(device[0][::-1])),
        (ValueError, lambda device: device.copy_to_host(np.zeros((2, 2), order="F"))),
        (ValueError, lambda device: device[0].copy_to_host(np.zeros((2, 2))[:, 0])),
        (ValueError, lambda device: device[:, 0].copy_to_host(np.zeros(2))),
        (ValueError, lambda device: device.copy_to_device(cuda.device_array((2, 2), order="F"))),
        (AttributeError, lambda device: device[0].copy_to_device([1.0, 2.0])),
        (TypeError, lambda device: device[..., 0]),
        (TypeError, lambda device: cuda.device_array(4, float32)),
    ],
)
def test_what_fails_on_a_gpu_fails_here(error, misuse):
    with pytest.raises(error):
        misuse(cuda.device_array((2, 2)))


def test_a_copy_keeps_the_strides_and_takes_what_lies_between():
    table = cuda.to_device(np.arange(6).reshape(3, 2))
    column, host = table[:, 0].copy_to_host(), np.zeros((3, 2), table.dtype)
    table[:, 0].copy_to_host(host[:, 0])
    assert (column.tolist(), column.strides) == ([0, 2, 4], table.strides[:1])
    assert host.tolist() == [[0, 1], [2, 3], [4, 0]]


@pytest.mark.parametrize(
    "host", [np.arange(3)[:, None], np.broadcast_to(np.arange(3), (2, 3)), np.array(5), np.zeros((0, 3))]
)
def test_odd_layouts_go_there_and_back(host):
    device = cuda.to_device(host)
    device.copy_to_device(host)
    assert np.array_equal(device.copy_to_host(), host)


def test_arrays_are_of_numbas_classes_and_have_its_interface():
    device, managed = cuda.to_device(np.arange(6).reshape(2, 3)), cuda.managed_array((2, 3))
    assert isinstance(device, devicearray.DeviceNDArray)
    assert isinstance(managed, devicearray.ManagedNDArray)
    assert (managed.T.shape, managed.nbytes, managed.mean()) == ((3, 2), 48, 0)
    interface = device[:, 1].__cuda_array_interface__
    assert (interface["shape"], interface["strides"]) == ((2,), device.strides[:1])
    assert cuda.from_cuda_array_interface(interface).copy_to_host().tolist() == [1, 4]
