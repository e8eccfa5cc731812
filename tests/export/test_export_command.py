import json
import sys
from pathlib import Path

import pytest

import threadviz as tv

testing = pytest.importorskip("typer.testing")
from threadviz import cli  # noqa: E402 - it needs Typer

SCRIPT = """
import sys
import numpy as np
import threadviz as tv
from numba import cuda

@cuda.jit
def fill(out):
    out[cuda.grid(1)] = 1

"""


@pytest.fixture(autouse=True)
def _keep_the_search_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def export(*arguments):
    return testing.CliRunner().invoke(cli.app, ["export", *arguments])


def launches(source, *arguments):
    ended = export(source, "data.json", *arguments)
    assert ended.exit_code == 0, ended.output
    return json.loads(Path("data.json").read_text())["launches"]


def test_an_example_with_values_and_a_variant():
    found = launches("border-fill", "cols=2..6..2,9", "block=8x4", "--variant", "fixed")
    assert [(launch["sizes"]["cols"], launch["block"], launch["ok"]) for launch in found] == [
        (cols, [8, 4, 1], True) for cols in (2, 4, 6, 9)
    ]


def test_a_script_gives_a_problem_by_name_or_else_its_last():
    Path("s.py").write_text(f"{SCRIPT}p = tv.Problem(fill, 1, 4, (np.zeros(4),))\nt = p.trace(block=2)\nsys.exit(0)")
    assert [launch["threads"] for launch in launches("s.py:p", "grid=1,2")] == [4, 8]
    assert [launch["threads"] for launch in launches("s.py")] == [2]


def test_ordinary_numba_code_gives_its_first_faulty_launch():
    Path("s.py").write_text(f"{SCRIPT}for n in (8, 7, 6):\n    fill[2, 4](np.zeros(n))")
    assert launches("s.py")[0]["arrays"]["out"]["shape"] == [7]


def test_a_program_is_saved_with_its_own_verdict_timeline_and_output():
    host = "a = cuda.device_array(8)\nfor at in (0, 2):\n    fill[1, 2](a[at:])\nprint('done', a.copy_to_host().size)"
    Path("s.py").write_text(SCRIPT + host)
    launches("s.py")
    program = json.loads(Path("data.json").read_text())["program"]
    assert (program["ok"], program["output"], len(program["timeline"])) == (False, "done 8\n", 3)
    assert [(each["kind"], each["count"]) for each in program["findings"]] == [("unwritten", 4)]


def test_a_c_program_is_saved_too():
    assert export(str(tv.example_programs["comma-dim3"]), "x.svg").exit_code == 0
    picture = Path("x.svg").read_text()
    assert all(f">{text}" in picture for text in ("comma-dim3.cu", "Timeline", "Launch 1: ", "Output"))
    assert "No faults found" not in picture


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("borderfill x.png", "border-fill"),
        ("gone.py x.png", "no file 'gone.py'"),
        ("idle.py x.png", "launched no kernel"),
        ("idle.py:p x.png", "no Problem or trace called 'p'"),
        ("broken.py x.png", "broken.py failed at line 2: ZeroDivisionError"),
        ("border-fill x.html --slide", "A slide is a .png or an .svg"),
        ("border-fill x.gif", "must end in"),
        ("border-fill x.html cols=a..b", "Cannot read 'cols=a..b'"),
        ("border-fill x.html cols=1 cols=2", "given twice"),
        ("border-fill x.html cols=1..999999999999", "1,999,999,999,998 launches"),
        ("border-fill x.html --variant other", "There is: fixed"),
        ("border-fill x.html --backend tpu", "tpu"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(arguments, said):
    Path("idle.py").write_text("x = 1")
    Path("broken.py").write_text("x = 0\n1 / x")
    ended = export(*arguments.split())
    assert (ended.exit_code, list(Path().glob("x.*"))) == (2, [])
    assert said in ended.output
