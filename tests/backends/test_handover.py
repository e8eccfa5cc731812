"""Which engine answers on the CPU. Each test has a kernel that no other has compiled."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from numba import cuda
from numba.core import event

import threadviz as tv
from threadviz.analysis.reruns.arithmetic import thread_steps
from threadviz.analysis.reruns.schedules import other_schedules
from threadviz.api.unwrapping import result_of
from threadviz.backends import handover
from threadviz.backends.cpu import kernels
from threadviz.backends.python import device

MARK = 0
marks = itertools.count(1)


def repeat(out, trips):
    i = cuda.grid(1)
    for _ in range(trips):
        out[i % out.size] += MARK


@pytest.fixture
def trace(monkeypatch):
    """Traces a new kernel, with all the time in the world to interpret it."""
    monkeypatch.setattr(tv.limits, "interpret_seconds", 100)
    constants = {"MARK": next(marks)}

    def traced(grid=2, size=8, trips=1, backend="cpu"):
        t = tv.trace(repeat, grid, 4, (np.zeros(size), trips), constants=constants, backend=backend)
        assert t["out"].values.sum() == grid * 4 * trips * constants["MARK"]
        return t

    return traced


@pytest.fixture
def compiler():
    """Its `buffer` fills when Numba compiles anything, or loads it from the disk."""
    with event.install_recorder("numba:compiler_lock") as recorder:
        yield recorder


def pass_time(monkeypatch, module, seconds):
    """Let so many seconds pass whenever the module looks at the clock."""
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=itertools.count(0, seconds).__next__))


def test_no_question_about_a_small_launch_waits_for_the_compiler(trace, compiler, monkeypatch):
    monkeypatch.setattr(kernels, "is_on_disk", lambda _: False)
    t = trace(size=3)
    assert (t.backend, t.findings[0].kind) == ("cpu", "race")
    assert len(t.accesses("out", 0)) == 6
    assert t.thread_stats().writes.sum() == 8
    assert t.warp_stats()[0].requests == 2
    assert thread_steps(result_of(t).recording, 5).steps[0].text.endswith("= 5")
    assert other_schedules(result_of(t).recording)
    assert compiler.buffer == []


def test_a_large_array_is_not_interpreted(trace, compiler):
    trace(size=100_000)
    assert compiler.buffer


def test_a_run_that_proves_too_long_is_made_again_by_compiled_code(trace, compiler, monkeypatch):
    pass_time(monkeypatch, device, 10)
    t = trace(grid=1, trips=10**6)
    assert compiler.buffer
    assert (t.complete, t["out"].writes[0]) == (True, 10**6)


def test_a_second_run_that_proves_too_long_starts_afresh(trace, compiler, monkeypatch):
    monkeypatch.setattr(kernels, "is_on_disk", lambda _: False)
    t = trace(trips=600)
    pass_time(monkeypatch, device, 10)
    assert t.thread_stats().writes.tolist() == [600] * 8
    assert compiler.buffer


def test_a_kernel_that_is_run_again_and_again_is_compiled_in_the_end(trace, compiler, monkeypatch):
    monkeypatch.setattr(kernels, "is_on_disk", lambda _: False)
    pass_time(monkeypatch, handover, 60)
    trace(), trace()
    assert compiler.buffer == []
    trace()
    assert compiler.buffer


def test_one_that_is_in_the_disk_cache_is_loaded_much_sooner(trace, compiler, monkeypatch):
    pass_time(monkeypatch, handover, 1)
    kernels.compile_launch(result_of(trace()).recording._plan.program.code)  # as another process would
    compiler.buffer.clear()
    trace()
    assert compiler.buffer


def test_the_python_backend_never_compiles(trace, compiler, monkeypatch):
    monkeypatch.setattr(tv.limits, "interpret_seconds", 0)
    t = trace(size=70_000, backend="python")
    assert (t.backend, t.warp_stats()[0].requests, compiler.buffer) == ("python", 2, [])


@pytest.mark.usefixtures("gpu")
def test_on_a_gpu_a_click_compiles_only_where_the_interpreter_went_another_way(trace, compiler):
    clean = result_of(trace(backend="cuda")).recording
    racy = result_of(tv.trace(repeat, 1, 32, (np.zeros(1), 1), constants={"MARK": -1}, backend="cuda")).recording
    compiler.buffer.clear()
    assert thread_steps(clean, 5).steps[0].text.endswith("= 5")
    assert compiler.buffer == []
    assert "reads 0" in " ".join(step.text for step in thread_steps(racy, 5).steps)  # the interpreter reads -5
    assert compiler.buffer
