import gc
import sys
import weakref
from types import SimpleNamespace

import numpy as np
from numba import cuda

import threadviz as tv
from threadviz.programs import kept_traces, tally
from threadviz.programs.emulate import verdicts


def fill(out):
    out[cuda.grid(1)] = 1


def launch(threads, elements):
    cuda.jit(fill)[1, threads](np.zeros(elements, np.int32))


def test_a_long_program_keeps_the_first_fault_and_the_latest_launches(run, monkeypatch):
    monkeypatch.setattr(kept_traces, "MOST_TRACES", 4)
    launch(1, 1)
    dropped = weakref.ref(run.traces[0]["out"].values)
    launch(3, 2)
    launch(4, 2)
    for threads in range(5, 10):
        launch(threads, threads)
    gc.collect()
    assert run.launches == 8
    assert [t.threads for t in run.traces] == [3, 7, 8, 9]
    assert [found.count for found in run.findings] == [1, 2]
    assert dropped() is None


def test_large_traces_are_dropped_sooner(run, monkeypatch):
    monkeypatch.setattr(tv.limits, "recorded_bytes", 4 << 20)
    for _ in range(40):
        launch(1024, 1024)
    assert 1 < len(run.traces) < 40
    launch(1024, 100_000)
    assert [t["out"].values.size for t in run.traces] == [100_000]


def test_findings_are_worst_first_distinct_and_bounded(run, monkeypatch):
    monkeypatch.setattr(tally, "MOST_FINDINGS", 2)
    for threads in (1, 1, 2, 3, 9):
        launch(threads, 8)
    assert [(found.kind, found.count) for found in run.findings] == [
        ("out-of-bounds", 1),
        ("unwritten", 7),
        ("unwritten", 6),
    ]


def test_a_fault_in_a_loop_is_printed_a_few_times_in_each_cell(run, capsys, monkeypatch):
    shell = SimpleNamespace()
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    for shell.execution_count in (1, 2):
        for _ in range(10):
            launch(1, 8)
        printed = capsys.readouterr().err
        assert printed.count("fill[1, 1]") == verdicts.REPEATS
        assert printed.count("not printed") == 1
