"""Streams, events, the device and `cuda.reduce`."""

import asyncio

import numpy as np
import pytest
from numba import cuda

import threadviz as tv

pytestmark = pytest.mark.usefixtures("run")


def test_events_give_a_time_and_say_what_it_is_worth():
    start, end = cuda.event(), cuda.event(timing=True)
    with pytest.raises(ValueError, match="recorded"):
        start.elapsed_time(end)
    start.record()
    end.record(cuda.default_stream())
    end.synchronize()
    with pytest.warns(UserWarning, match="nothing about a GPU"):
        assert cuda.event_elapsed_time(start, end) >= 0


def test_a_stream_is_always_done():
    stream, calls = cuda.stream(), []
    stream.add_callback(lambda *args: calls.append(args), "data")

    async def wait():
        return await stream.async_done()

    assert calls == [(stream, 0, "data")]
    assert asyncio.run(wait()) is stream


def test_the_device_has_cudas_limits(capsys):
    with cuda.gpus[0]:
        device = cuda.get_current_device()
    assert device is cuda.select_device(0) is cuda.current_context().device
    assert (device.WARP_SIZE, device.MAX_THREADS_PER_BLOCK, device.MAX_BLOCK_DIM_Z) == (32, 1024, 64)
    assert cuda.detect()
    assert device.name.decode("utf-8") in capsys.readouterr().out
    with pytest.raises(tv.BackendError, match="one device") as caught:
        cuda.select_device(1)
    assert isinstance(caught.value, IndexError)


def test_the_device_has_every_attribute_under_both_of_numbas_spellings():
    device = cuda.get_current_device()
    assert device.MAX_SHARED_MEMORY_PER_MULTIPROCESSOR >= device.MAX_SHARED_MEMORY_PER_BLOCK == 49152
    assert device.MAX_TEXTURE_3D_DEPTH_ALT == device.MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE == 32768
    assert device.MAX_THREADS_PER_MULTI_PROCESSOR == device.MAX_THREADS_PER_MULTIPROCESSOR == 1024
    assert not hasattr(device, "CORES")
    assert cuda.runtime.get_version() == (13, 0)


def test_reduce_folds_an_array():
    total = cuda.reduce(lambda a, b: a + b)
    numbers, result = cuda.to_device(np.arange(10)), cuda.device_array(1, np.int64)
    assert total(numbers, init=100) == 145
    total(numbers, size=4, res=result)
    assert result[0] == 6


def test_reduce_combines_in_numbas_order():
    """The values are those of numba-cuda 0.30.4 on an H200. Subtraction shows any change of order."""
    wanted = {1: -5, 31: -9460, 32: -10421, 33: -1029, 64: 72875, 65: -4101, 127: 365994, 129: -16389}
    wanted |= {1000: -5960081, 8191: 1938580650, 8193: -67108869, 100001: 9999999995}
    difference = cuda.reduce(lambda a, b: a - b)
    assert {size: difference(np.arange(size, dtype=np.int64) ** 2, init=5) for size in wanted} == wanted


def test_reduce_takes_device_functions_and_keeps_floats_accurate():
    @cuda.jit("float32(float32, float32)", device=True)
    def plus(a, b):
        return a + b

    tenths = np.full(1_000_000, 0.1, np.float32)
    assert cuda.reduce(plus)(tenths) == cuda.reduce(lambda a, b: plus(a, b))(tenths) == np.float32(100000.086)


def test_reduce_says_what_it_cannot_run():
    with pytest.raises(tv.UnsupportedError, match=r"cuda\.reduce"):
        cuda.reduce(lambda a, b: a + b + cuda.threadIdx.x)(np.arange(4))
