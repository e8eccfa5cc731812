"""An explorer interprets a new kernel, and has it compiled behind the user's back."""

import itertools
import os
import threading
import time

import numpy as np
import pytest
from numba import cuda
from numba.core import event

import threadviz as tv
from threadviz.backends.cpu import background, kernels
from threadviz.backends.python.device import Interpreter
from threadviz.widgets.state.selection import Element

COMPILE_MEANWHILE = background.Patron.compile_meanwhile
MARK = 0
marks = itertools.count(1)


def fill(out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = i + MARK


@pytest.fixture
def explore(monkeypatch):
    """Opens an explorer on a kernel that this process has not compiled."""
    monkeypatch.setattr(background.Patron, "compile_meanwhile", COMPILE_MEANWHILE)
    monkeypatch.setattr(background, "DELAY_SECONDS", 0.1)
    monkeypatch.setattr(kernels, "is_on_disk", lambda _: False)
    monkeypatch.setattr(tv.limits, "interpret_seconds", 100)
    opened = []

    def opening(n=16, mark=None):
        constants = {"MARK": mark or next(marks)}
        problem = tv.Problem(
            fill, lambda n: -(-n // 8), 8, lambda n: (np.zeros(n),), sizes={"n": n}, constants=constants
        )
        opened.append(tv.explore(problem, backend="cpu"))
        return opened[-1]

    yield opening
    for explorer in opened:
        explorer.close()


def compiler_threads():
    return [thread for thread in threading.enumerate() if thread.name == "threadviz-compiler"]


def wait_until_compiled():
    for thread in compiler_threads():
        thread.join()


def running_child():
    while not (background._queue._current and background._queue._current.child):
        time.sleep(0.01)
    return background._queue._current.child


def test_it_hands_over_with_no_compilation_in_this_process_and_no_change(explore, monkeypatch):
    with event.install_recorder("numba:compile") as compilations:
        explorer = explore()
        interpreted = explorer.trace
        wait_until_compiled()
        monkeypatch.setattr(Interpreter, "run", None)
        explorer.grid = 2
    assert compilations.buffer == []
    assert explorer.trace is not interpreted
    assert repr(explorer.trace) == repr(interpreted)
    np.testing.assert_array_equal(explorer.trace["out"].values, interpreted["out"].values)


def test_a_large_launch_takes_over_the_compilation_and_its_first_click_is_prepared(explore):
    explorer = explore()
    running_child()
    with event.install_recorder("numba:compile") as compilations:
        explorer.sizes = {"n": 100_000}
        wait_until_compiled()
        state = explorer._state
        state.select(Element("out", (70_000,)))
        assert "70000" in str(state.queries.steps(70_000))
    assert (explorer.trace.threads, compilations.buffer) == (100_000, [])


def test_closing_ends_the_child_and_leaves_nothing_behind(explore, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    explorer = explore(mark=os.getpid() + 1000)
    child = running_child()
    explorer.close()
    assert child.returncode not in (None, 0)
    assert (compiler_threads(), list(tmp_path.iterdir())) == ([], [])


def test_it_compiles_here_if_no_child_can_be_started(explore, monkeypatch):
    monkeypatch.setattr("sys.executable", "no-such-python")
    explorer = explore()
    wait_until_compiled()
    monkeypatch.setattr(Interpreter, "run", None)
    explorer.grid = 1
    assert explorer.trace["out"].unwritten.sum() == 8
