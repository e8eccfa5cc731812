import io
import sys

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.backends import progress
from threadviz.backends.progress import Stage
from threadviz.programs.progress.display import showing_progress

SCRIPT = "N = 2048\nSTEPS = 5000\nfor _ in range(STEPS):\n    k[N // 32, 32](a, N)\n"


class Program:
    """Feeds the reports of a program, on a clock of its own."""

    def __init__(self, path, launch):
        self.path, self.launch, self.now = path, launch, 0.0

    def shown(self):
        return showing_progress(self.path, [], lambda: self.now)

    def compile(self, seconds):
        if seconds:
            progress.announce_compiling()
            self.now += seconds

    def begin(self, compiling=0):
        progress.announce(Stage.PREPARING, self.launch)
        self.compile(compiling)
        progress.announce(Stage.RUNNING, self.launch)

    def work(self, seconds, fraction):
        began = self.now
        for tick in range(1, 4 * seconds + 1):
            self.now = began + tick / 4
            progress.report(fraction(tick / 4))

    def end(self, compiling=0):
        progress.announce(Stage.ANALYSING, self.launch)
        self.compile(compiling)
        progress.announce(Stage.DONE, self.launch)

    def repeat(self, count, seconds):
        for _ in range(count):
            self.begin()
            self.now += seconds
            self.end()


@pytest.fixture
def program(tmp_path, running):
    (tmp_path / "a.py").write_text(SCRIPT)
    return Program(tmp_path / "a.py", running(64, 32, a=(2048,), n=2048))


def test_a_long_launch_is_foretold_at_once_and_leaves_a_short_log(program, capsys):
    with program.shown():
        program.begin(compiling=30)
        program.work(2, lambda seconds: seconds / 300)
        assert capsys.readouterr() == (
            "",
            "threadviz: This launch of `k` will take about 5 minutes, since every access is recorded. "
            "To finish sooner, press Ctrl-C and lower `N` (2,048, at a.py:1).\n",
        )
        program.work(297, lambda seconds: (2 + seconds) / 300)
    lines = capsys.readouterr().err.splitlines()
    assert (len(lines), lines[0]) == (5, "threadviz: Launch 1, `k`: 3%, about 5 minutes left.")


@pytest.mark.parametrize("counted_at_start", [0, 1])
def test_the_rate_of_a_few_slow_blocks_is_taken_between_them(counted_at_start, program, capsys):
    with program.shown():
        program.begin()
        program.work(4, lambda seconds: (seconds // 4 + counted_at_start) / 8)
    assert "about 30 seconds" in capsys.readouterr().err


@pytest.mark.parametrize("fraction", [0.0, 1.0])
def test_one_long_block_gets_advice_and_no_made_up_time(fraction, program, capsys):
    with program.shown():
        program.begin()
        program.work(10, lambda _: fraction)
    advice, status = capsys.readouterr().err.splitlines()
    assert "has run for 5 seconds, with no sign yet" in advice
    assert "lower `N`" in advice
    assert status == "threadviz: Launch 1, `k`: 10 seconds so far."


def test_with_no_name_for_sure_the_evidence_is_given(program, capsys):
    program.path.write_text(SCRIPT.replace("2048", "int(input())"))
    with program.shown():
        program.begin()
        program.work(2, lambda seconds: seconds / 300)
    assert "It has grid 64, block 32, `n` = 2,048, 2,048 elements in `a`." in capsys.readouterr().err


def test_many_short_launches_are_foretold_from_their_loop(program, capsys):
    with program.shown():
        program.repeat(100, 1 / 16)
    (line,) = capsys.readouterr().err.splitlines()
    assert "about 16 a second. The loop at a.py:3 makes up to 5,000, which takes about 5 minutes." in line
    assert "lower `STEPS` (5,000, at a.py:2)" in line


def test_a_loop_of_unknown_length_gets_its_rate(program, capsys):
    program.path.write_text("while True:\n    k[64, 32](a, 2048)")
    with program.shown():
        program.repeat(100, 1 / 16)
    assert "about 16 a second. To finish sooner, give the loop at a.py:1 fewer rounds." in capsys.readouterr().err


def test_a_quick_program_shows_nothing_however_long_it_compiles(program, capsys):
    with program.shown():
        program.now += 60
        program.begin(compiling=60)
        program.work(3, lambda seconds: seconds / 3)
        program.end(compiling=60)
        program.repeat(3, 0.01)
    assert capsys.readouterr() == ("", "")


def test_a_terminal_gets_a_bar_and_its_cursor_back(program, monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal)
    with program.shown():
        program.begin()
        program.work(3, lambda seconds: seconds / 300)
    shown = terminal.getvalue()
    assert "will take about 5 minutes" in shown
    assert "Launch 1, `k`: 1%, about 5 minutes left" in shown
    assert shown.rindex("\x1b[?25h") > shown.rindex("\x1b[?25l")


@pytest.mark.usefixtures("compiled")
def test_a_trace_announces_its_stages_and_its_sizes():
    def scale(out, factor, n):
        if cuda.grid(1) < n:
            out[cuda.grid(1)] = factor

    heard = []
    with progress.watching_launches(lambda stage, running: heard.append((stage, running))):
        tv.trace(scale, 2, 4, (np.zeros(7), 0.5, 7))
    assert [stage for stage, _ in heard] == list(Stage)
    running = heard[0][1]
    assert (running.kernel.name, running.integers, running.shapes) == ("scale", {"n": 7}, {"out": (7,)})


def test_launches_that_were_interpreted_do_not_set_the_pace(program, capsys):
    with program.shown():
        program.repeat(20, seconds=0.05)
        program.begin(compiling=5)
        program.end()
        program.repeat(4979, seconds=0.001)
    assert "To finish sooner" not in capsys.readouterr().err
