import json
import subprocess
import sys
import textwrap

import pytest

import threadviz as tv
from threadviz.api.unwrapping import result_of
from threadviz.cli.check_report import check_file
from threadviz.programs import timeline
from threadviz.programs.run import report_of

HEAD = """import sys
import numpy as np
from numba import cuda

@cuda.jit
def fill(out, first, width):
    x, y = cuda.grid(2)
    out[first + x + y * width] = 1

d = cuda.device_array(64, np.int32)
"""


@pytest.fixture
def script(tmp_path):
    def script(body):
        path = tmp_path / "script.py"
        path.write_text(HEAD + textwrap.dedent(body))
        return path

    return script


def faults(run):
    return [(f.kind, f.count) for f in run.findings if f.severity != "note"]


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("fill[1, 32](d, 0, 0); fill[1, 32](d, 32, 0)", []),
        ("fill[1, 32](d, 0, 0); fill[1, 32](d[32:], 0, 0)", []),
        ("fill[1, 32](d[:32], 0, 0)", []),
        ("fill[1, 32](d, 0, 0); fill[1, 16](d, 32, 0)", [("unwritten", 16)]),
        ("fill[1, 16](d[:32], 0, 0); fill[1, 16](d[32:], 0, 0)", [("unwritten", 32)]),
        ("d.copy_to_device(np.zeros(64, np.int32)); fill[1, 60](d, 0, 0)", [("unwritten", 4)]),
        ("fill[1, 60](d, 0, 0); del d; fill[1, 8](np.zeros(8, np.int32), 0, 0)", [("unwritten", 4)]),
        ("fill[1, 64](d, 0, 0); d[:16].copy_to_host()", [("partial-copy", 48)]),
        ("fill[1, 64](d, 0, 0); d[:16].copy_to_host(); d[16:].copy_to_host()", []),
        ("fill[1, 64](d, 0, 0); d[:10].copy_to_host()", []),
        ("fill[1, (33, 33)](d, 0, 0)", [("invalid-launch", 1)]),
        ("import threadviz as tv; e = tv.emulate(); fill[1, 65](d, 0, 0); e.undo()", [("out-of-bounds", 1)]),
    ],
)
def test_a_buffer_is_judged_when_the_program_ends(script, body, wanted, backend):
    run = tv.run(script(body), backend=backend)
    assert faults(run) == wanted
    assert all(t.backend == backend for t in run.traces)
    assert wanted or all(t.ok for t in run.traces)


def test_the_trace_shows_the_row_width_and_the_short_copy(script):
    (traced,) = tv.run(script("fill[(2, 2), (8, 2)](d, 0, 16); d[:16].copy_to_host()")).traces
    out = result_of(traced).arrays["out"]
    assert (out.width, out.copied_elements) == (16, 16)


def test_many_launches_with_one_fault_give_one_finding(script, monkeypatch):
    monkeypatch.setattr(timeline, "MOST_STEPS", 5)
    run = tv.run(script("for n in range(150): fill[1, 65 + n % 3](d, 0, 0)"))
    account = report_of(run)
    assert (run.launches, faults(run), account.reported[0].times) == (150, [("out-of-bounds", 1)], 150)
    assert (len(run.traces), len(account.steps), account.steps[5].title) == (100, 11, "140 more launches and copies")


def test_arguments_output_and_allow(script):
    run = tv.run(script("print(sys.argv[1:], sys.stdin.read()); fill[1, 8](d, 0, 0)"), ["a b", 2], allow=["unwritten"])
    assert (run.output, faults(run)) == ("['a b', '2'] \n", [])


def check(path, capsys, *allow, as_json=False):
    status = check_file(str(path), [], allow, "cpu", as_json=as_json)
    return status, *capsys.readouterr()


def test_the_report(script, capsys):
    path = script("print('\\x1b[31mred'); fill[1, (8, 9)](d, 0, 8)")
    status, out, _ = check(path, capsys)
    assert status == 1
    assert out.startswith("\\x1b[31mred\n\nscript.py:8: error (out-of-bounds): ")
    assert out.index("  8 | ") < out.index("\n  8 stores land")
    assert "  8 | out[first + x + y * width] = 1" in out
    assert "    oooooooo\n    XXXXXXXX\n" in out
    assert "\x1b" not in out
    assert check(path, capsys, "out-of-bounds:out")[0] == 0


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("print('so far')\nwhile True: pass", "line 12, after 0.3 s with no launch"),
        ("print('so far')\nwhile True: print('x' * 1000)", "printed over 1,000,000 characters"),
        ("print('so far')\n1 / 0", "line 12: ZeroDivisionError"),
        ("print('so far')\nwhile True: fill[1, 64](d, 0, 0)", "limits.launches"),
    ],
)
def test_a_script_that_cannot_finish_keeps_its_output(script, capsys, monkeypatch, body, words):
    monkeypatch.setattr(tv.limits, "launches", 3)
    if "pass" in body:
        monkeypatch.setattr(tv.limits, "script_seconds", 0.3)
    status, out, err = check(script(body), capsys)
    assert (status, out[:7]) == (2, "so far\n")
    assert words in err


def test_files_that_cannot_be_run(tmp_path, capsys):
    (tmp_path / "a.cu").write_bytes(b"\x7fELF\0\0\xff")
    (tmp_path / "b.py").write_text("def (")
    for name, words in [
        ("nope.cu", "There is no file"),
        ("", "not a file"),
        ("a.cu", "binary"),
        ("b.py", "SyntaxError"),
    ]:
        status, _, err = check(tmp_path / name, capsys)
        assert (status, words in err) == (2, True), err
    assert check(tmp_path / "b.py", capsys, "races")[0] == 2


def test_json_is_all_that_standard_output_holds(script):
    path = script("import os; os.write(1, b'noise'); print(*sys.argv[1:]); fill[2, 16](d, 0, 0); sys.exit(3)")
    command = [sys.executable, "-m", "threadviz", "check", str(path), "--json", "--", "--n", "5"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    report = json.loads(done.stdout)
    assert (done.returncode, report["version"], report["output"], report["status"]) == (1, 1, "--n 5\n", 3)
    assert report["launches"] == [
        {
            "kernel": "fill",
            "grid": [2, 1, 1],
            "block": [16, 1, 1],
            "threads": 32,
            "arrays": {"out": {"unwritten": 32, "duplicated": 0, "oob_writes": 0, "oob_reads": 0}},
        }
    ]
    assert [(f["kind"], f["launch"], f["count"], f["line"]) for f in report["findings"]] == [("unwritten", 0, 32, 8)]


def test_ctrl_c_still_gives_the_report_so_far(script, capsys):
    path = script("print('begun'); fill[1, (8, 9)](d, 0, 8); raise KeyboardInterrupt")
    status, out, err = check(path, capsys)
    assert (status, err) == (130, "script.py was stopped by Ctrl-C.\n")
    assert out.startswith("begun\n\nscript.py:8: error (out-of-bounds)")
    with pytest.raises(KeyboardInterrupt):
        tv.run(path)
