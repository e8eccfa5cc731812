"""When an emulation prints the faults that a later launch might have mended."""

import subprocess
import sys

import numpy as np
import pytest
from numba import cuda

import threadviz as tv

pytestmark = pytest.mark.usefixtures("run")


def fill(out, first):
    i = first + cuda.grid(1)
    if i < out.size:
        out[i] = 1


def paint(picture):
    x, y = cuda.grid(2)
    picture[y, x] += 1


def test_a_host_array_may_be_filled_in_chunks(run, capsys):
    out = np.zeros(100)
    for first in range(0, 100, 32):
        cuda.jit(fill)[1, 32](out, first)
        assert run.traces[-1].threads == 32
    run.undo()
    assert (run.findings, capsys.readouterr().err) == ([], "")


def test_holes_are_printed_as_their_array_is_freed(capsys):
    out = cuda.device_array(100)
    cuda.jit(fill)[3, 32](out, 0)
    assert capsys.readouterr().err == ""
    del out
    printed = capsys.readouterr().err
    assert printed.startswith("threadviz: fill[3, 32]\n  warning: The grid is rounded down")
    assert "4 of the 100 elements" in printed


def test_holes_that_are_filled_later_leave_the_findings(run):
    out = cuda.device_array(100)
    cuda.jit(fill)[1, 50](out, 0)
    assert ([found.count for found in run.findings], run.traces[0].ok) == ([50], False)
    cuda.jit(fill)[1, 50](out, 50)
    assert (run.findings, run.traces[0].ok) == ([], True)


def test_a_2d_grid_that_is_rounded_down_on_a_filled_array(run):
    picture = cuda.to_device(np.zeros((8, 10)))
    cuda.jit(paint)[1, (10, 8)](picture)
    cuda.jit(paint)[(2, 2), (4, 4)](picture)
    assert [(found.kind, found.severity, found.count) for found in run.findings] == [("unwritten", "warning", 16)]


def test_a_cell_prints_the_holes_of_its_own_launches(capsys):
    interactiveshell = pytest.importorskip("IPython.core.interactiveshell")
    main = sys.modules["__main__"]
    shell = interactiveshell.InteractiveShell.instance()
    hooks = list(shell.events.callbacks["post_run_cell"])

    def printed(cell):
        shell.run_cell(cell, store_history=True).raise_error()
        return [line for line in capsys.readouterr().err.splitlines() if line.startswith("threadviz:")]

    try:
        with tv.emulate():
            shell.user_ns.update(fill=cuda.jit(fill), out=cuda.device_array(100))
            assert printed("fill[3, 32](out, 0)") == ["threadviz: fill[3, 32]"]
            assert printed("copy = out.copy_to_host()") == []
            assert printed("fill[3, 32](out, 0)") == ["threadviz: fill[3, 32]"]
            assert printed("fill[2, 32](out, 0)") == ["threadviz: fill[2, 32]"]
            assert printed("fill[4, 32](out, 0)") == []
            assert printed("fill[1, 50](out, 0); fill[1, 50](out, 50)") == []
        assert shell.events.callbacks["post_run_cell"] == hooks
    finally:
        interactiveshell.InteractiveShell.clear_instance()
        sys.modules["__main__"] = main


def test_a_script_that_never_undoes_it_prints_its_holes_at_exit(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("""
import threadviz as tv
from numba import cuda
tv.emulate()
assert type(tv.examples["index-1d"].kernel).__module__.startswith("numba")

@cuda.jit
def fill(out):
    out[cuda.grid(1)] = 1

out = cuda.device_array(10)
fill[1, 8](out)
""")
    printed = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True).stderr
    assert printed.startswith("threadviz: fill[1, 8]\n  warning: The grid is rounded down")
    assert "2 of the 10 elements" in printed
    assert printed.count("\n") == 2


def test_a_kernel_that_outlives_its_emulation_prints_at_once(run, capsys):
    kernel, out = cuda.jit(fill), np.zeros(100)
    run.undo()
    kernel[3, 32](out, 0)
    assert (out.sum(), run.launches) == (96, 0)
    assert "4 of the 100 elements" in capsys.readouterr().err


def test_a_runaway_launch_leaves_no_holes(run, monkeypatch):
    @cuda.jit
    def stuck(out):
        out[0] = 1
        while out[1] == 0:
            pass

    monkeypatch.setattr(tv.limits, "loop_steps", 1000)
    stuck[1, 1](np.zeros(4))
    assert [found.kind for found in run.findings] == ["runaway-loop"]


def test_spare_room_in_a_filled_array_is_no_short_grid(run):
    @cuda.jit
    def up_to(out, n):
        if cuda.grid(1) < n:
            out[cuda.grid(1)] = 2

    @cuda.jit
    def each(out):
        out[cuda.grid(1)] = 2

    padded, offsets = cuda.device_array(70), cuda.device_array(65)
    for out in padded, offsets:
        cuda.jit(fill)[3, 32](out, 0)
    up_to[2, 32](padded, 64)
    each[2, 32](offsets)
    assert run.findings == []
