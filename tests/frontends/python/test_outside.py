import gc
import runpy
import types
import weakref

import numpy as np
import pytest
from numba import cuda

import threadviz as tv

SCALE = 2
OUT = np.zeros(1)


def test_a_repeat_is_not_lowered_again_until_something_that_it_read_changes(lower, monkeypatch):
    table, settings, shift = np.ones(2), types.ModuleType("settings"), 1
    settings.size = 3

    def shifted(x):
        return x + shift

    def other(x):
        return x - 1

    helper = shifted

    def kernel(out):
        out[0] = helper(table[0]) * SCALE + settings.size

    seen = [lower(kernel, OUT)]

    def changed():
        seen.append(lower(kernel, OUT))
        return seen[-1] is not seen[-2]

    assert not changed()
    monkeypatch.setitem(globals(), "SCALE", 2.0)
    assert changed()
    shift = 5
    assert changed()
    settings.size = 4
    assert changed()
    table[0] = 9
    assert changed()
    assert seen[-1].arrays[1].data.tolist() == [9, 1]
    helper = other
    assert changed()
    assert not changed()


def test_a_global_device_array_is_read_again(lower):
    with tv.emulate():
        table = cuda.to_device(np.ones(2))

        def kernel(out):
            out[0] = table[1]

        assert lower(kernel, OUT).arrays[1].data.tolist() == [1, 1]
        table.copy_to_device(np.arange(2.0))
        assert lower(kernel, OUT).arrays[1].data.tolist() == [0, 1]


def test_constants_replace_globals_and_closure_cells(run, backend):
    shift = 1

    def helper(x):
        return x + shift

    def kernel(out):
        out[0] = helper(SCALE)

    assert tv.trace(kernel, 1, 1, (OUT,), constants={"SCALE": 30, "shift": 4}, backend=backend)["out"].values == 34
    assert run(kernel, 1, 1, OUT, plain=False)["out"].values == 3


def test_an_unknown_constant_is_an_error(lower):
    def kernel(out):
        out[0] = SCALE

    with pytest.raises(tv.KernelError, match="`SCAEL`"):
        lower(kernel, OUT, SCAEL=1)


def test_names_are_not_trusted(lower):
    def sqrt(x):
        return x + 41

    cuda = types.ModuleType("cuda")
    cuda.grid = sqrt

    def kernel(out):
        out[0] = cuda.grid(1)

    assert lower(kernel, OUT).body[-1].value.value == 42


def test_the_cache_keeps_no_kernel_alive(tmp_path, lower):
    (tmp_path / "k.py").write_text("def helper():\n    return 1\ndef kernel(out):\n    out[0] = helper()\n")
    kernel = runpy.run_path(str(tmp_path / "k.py"))["kernel"]
    lower(kernel, OUT)
    pointer = weakref.ref(kernel)
    del kernel
    gc.collect()
    assert pointer() is None
