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
    with pytest.raises(tv.BackendError, match="one device"):
        cuda.select_device(1)


def test_reduce_folds_an_array():
    total = cuda.reduce(lambda a, b: a + b)
    numbers, result = cuda.to_device(np.arange(10)), cuda.device_array(1, np.int64)
    assert total(numbers, init=100) == 145
    total(numbers, size=4, res=result)
    assert result[0] == 6
