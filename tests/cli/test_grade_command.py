import csv
import subprocess
import sys

import pytest

from threadviz.course.folder.task import load_task

testing = pytest.importorskip("typer.testing")
pytest.importorskip("matplotlib")
from threadviz import cli  # noqa: E402 - it needs Typer

TASK = """
import threadviz as tv
exercise = tv.Exercise(tv.exercises["one-too-many"].problem, sizes={"n": [4]})
"""
RIGHT = """
from numba import cuda
print("noise")
@cuda.jit
def triple(out, a, n):
    if cuda.grid(1) < n:
        out[cuda.grid(1)] = 3 * a[cuda.grid(1)]
"""
FILES = {
    "=1+1.py": ("raise ValueError(';=cmd <script>')", "ValueError: ;'=cmd"),
    "a_spoils.py": ("import numpy, threadviz\nthreadviz.limits.threads = 1\nopen('b_right.py', 'w')", "no kernel"),
    "b_right.py": (RIGHT, ""),
    "copies.py": ("from b_right import *", "No module named 'b_right'"),
    "crashes.py": ("import os\nos.abort()", "It crashed"),
    "exits.py": (RIGHT + "import os\nos._exit(0)", "It ended the process"),
    "greedy.py": ("bytearray(2**31)", "MemoryError"),
    "loops.py": ("while True: pass", "It was stopped"),
    "wrong.py": (RIGHT.replace("< n", "<= n"), "For n = 10: "),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits memory")
def test_each_file_gets_its_own_mark_and_page(tmp_path):
    (tmp_path / "task.py").write_text(TASK)
    (tmp_path / "late.zip").touch()
    for name, (text, _) in FILES.items():
        (tmp_path / name).write_text(text)
    # With this many jobs nothing is compiled ahead. The clock's limit is three times as long, and so not reached.
    options = ["--out", "marks", "--seconds", "3", "--megabytes", "1000", "--jobs", "5"]
    command = [sys.executable, "-m", "threadviz", "grade", "task.py", ".", *options]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "[9/9]" in printed
    assert "late.zip" in printed
    assert "noise" not in printed

    with (tmp_path / "marks/marks.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["submission"] for row in rows] == ["'=1+1.py", *list(FILES)[1:]]
    for row, (name, (_, reason)) in zip(rows, FILES.items(), strict=True):
        passed = {"b_right.py": "2", "wrong.py": "1"}.get(name, "0")
        assert (row["ok"], row["passed"], row["cases"]) == ("no" if reason else "yes", passed, "2"), row
        assert reason in row["reason"]
    pages = {name: (tmp_path / f"marks/{name}.html").read_text(encoding="utf-8") for name in FILES}
    assert 'alt="Yours: `out`"' in pages["wrong.py"]
    assert "&lt;script&gt;" in pages["=1+1.py"]
    assert not any("<script" in page for page in pages.values())


def test_the_author_hears_of_what_the_task_lets_pass(tmp_path):
    problem = "dataclasses.replace(tv.exercises['row-sums'].problem, story='Use shared memory.')"
    (path := tmp_path / "task.py").write_text(f"import dataclasses, threadviz as tv\nproblem = {problem}")
    zeros, shared = load_task(str(path)).remarks
    assert 'unset=["sums"]' in zeros
    assert 'require=["shared"]' in shared


@pytest.mark.parametrize(
    ("task", "text", "message"),
    [
        ("row-sum", "", "neither a .py file nor an exercise"),
        ("row-sums", "", "has no .cu or .py file"),
        ("{}/.task.py", "x = 1", "has no Exercise or Problem"),
        ("{}/.task.py:other", TASK, "It has: exercise"),
        ("{}/.task.py", TASK.replace("sizes=", "unset=['C'], sizes="), "unset names 'C'"),
    ],
)
def test_a_slip_in_the_task_marks_nobody(task, text, message, tmp_path):
    (tmp_path / ".task.py").write_text(text)
    arguments = ["grade", task.format(tmp_path), str(tmp_path), "--out", str(tmp_path / "marks")]
    result = testing.CliRunner().invoke(cli.app, arguments)
    assert result.exit_code == 2
    assert message in result.output
    assert not (tmp_path / "marks").exists()
