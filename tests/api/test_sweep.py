import gc
import io
import itertools
import sys

import numpy as np
import pytest

import threadviz as tv
from threadviz.api import progress_bar
from threadviz.backends import progress

ROUNDED_DOWN, BORDER = tv.examples["grid-rounded-down"], tv.examples["border-fill"]


def verdicts_of(swept):
    return swept._verdicts


def test_failures_are_the_sizes_that_the_block_does_not_divide(backend):
    swept = tv.sweep(ROUNDED_DOWN, n=range(16, 7, -1), block=[8, 4], backend=backend)
    assert swept.failures == [{"n": n, "block": block} for n in range(8, 17) for block in (4, 8) if n % block]
    assert (len(swept), swept.ok) == (18, False)
    assert not ROUNDED_DOWN.trace(**swept.failures[0]).ok


def test_smallest_means_fewest_elements():
    failures = tv.sweep(BORDER, rows=[16, 2, 3], cols=np.array([16, 1])).failures
    assert [tuple(failure.values()) for failure in failures] == [(2, 1), (3, 1), (16, 1), (2, 16), (3, 16)]


def test_a_right_kernel_passes():
    swept = tv.sweep(BORDER.variants["fixed"], rows=range(15, 19), cols=7, block=[(16, 16), [4, 2]])
    assert (swept.ok, swept.failures, repr(swept)) == (True, [], "No faults found in 8 cases.")
    assert verdicts_of(swept).axes["block"] == ((16, 16), (4, 2))


def test_an_invalid_launch_is_a_failure():
    swept = tv.sweep(ROUNDED_DOWN, n=[16], grid=[2], block=[8, 0, 2048])
    assert [(failure["block"], failure.finding.kind) for failure in swept.failures] == [
        (0, "invalid-launch"),
        (2048, "invalid-launch"),
    ]
    assert "2 of 3 cases failed" in repr(swept)


@pytest.mark.parametrize(
    ("ranges", "error", "said"),
    [
        ({"n": range(10**12)}, tv.LimitError, "sweep_cases"),
        ({"n": itertools.count(1)}, tv.LimitError, "sweep_cases"),
        ({"n": range(1000), "block": range(1000)}, tv.LimitError, "1,000,000 cases"),
        ({"m": [1]}, tv.KernelError, "no size 'm'"),
        ({"n": []}, tv.KernelError, "no values"),
        ({"n": [-1], "grid": 1}, tv.KernelError, "was at n=-1"),
    ],
)
def test_bad_ranges(ranges, error, said):
    with pytest.raises(error, match=said):
        tv.sweep(ROUNDED_DOWN, **ranges)


def test_no_trace_is_kept():
    def live():
        gc.collect()
        return sum(type(each).__name__ == "Recording" for each in gc.get_objects())

    before, swept = live(), tv.sweep(ROUNDED_DOWN, n=range(9, 16))
    assert len(swept.failures) == 7
    assert live() <= before  # fewer, if the sweep has pushed an earlier test's out of a cache


def test_a_watcher_sees_the_progress_and_can_stop_it(monkeypatch):
    monkeypatch.setattr(progress, "INTERVAL", 1e-6)
    seen = []

    def watch(fraction):
        seen.append(fraction)
        if fraction >= 0.5:
            raise KeyboardInterrupt

    with progress.watching(watch), pytest.raises(KeyboardInterrupt):
        tv.sweep(ROUNDED_DOWN, n=range(8, 18), backend="cpu")
    assert seen == sorted(seen)
    assert 0.5 <= seen[-1] <= 0.6


@pytest.mark.parametrize("terminal", [True, False])
def test_only_a_terminal_gets_a_bar(terminal, monkeypatch):
    pytest.importorskip("rich")
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress_bar, "_PATIENCE", 0)
    monkeypatch.setenv("TERM", "xterm")
    tv.sweep(ROUNDED_DOWN, n=[8, 9])
    assert ("Sweeping" in stream.getvalue()) == terminal


def test_a_tuple_is_one_block():
    assert verdicts_of(tv.sweep(BORDER, block=(8, 4))).axes["block"] == ((8, 4),)
