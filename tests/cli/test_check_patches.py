import json

import pytest

import threadviz as tv
from threadviz.cli.check_report import check_file

SCRIPT = """import numpy as np
from numba import cuda

@cuda.jit
def fill(out):
\ti = cuda.grid(1)
\tout[i] = i  # [red]<b>\x1b

fill[2, 4](np.zeros(6))
"""


@pytest.fixture
def check(tmp_path, capsys):
    def check(text=SCRIPT, *, as_json=False):
        path = tmp_path / "script.py"
        path.write_text(text)
        status = check_file(str(path), [], [], "cpu", as_json=as_json, fix=True)
        assert path.read_text() == text
        return status, capsys.readouterr().out

    return check


def test_the_best_patch_follows_the_report_with_the_users_text_as_text(check):
    status, out = check()
    report, patch = out.split("\nPatch: ")
    assert status == 1
    assert report.endswith("1 error.\n")
    assert "\n-\tout[i] = i  # [red]<b>\\x1b\n" in patch
    assert "\n+\tif i < " in patch


def test_json_always_has_patches(check):
    (patch, *_) = json.loads(check(as_json=True)[1])["patches"]
    assert patch.keys() == {"description", "diff", "file", "source"}
    status, out = check(patch["source"], as_json=True)
    assert (status, json.loads(out)["patches"]) == (0, [])


def test_it_says_why_there_is_no_patch(check, monkeypatch):
    assert check(SCRIPT.replace("out[i] = i", "assert i < 0"))[1].endswith("No patch was found.\n")
    monkeypatch.setattr(tv.limits, "patch_seconds", 1e-9)
    assert "Time ran out" in check()[1]


def test_ctrl_c_ends_only_the_search(check, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("threadviz.cli.check_patches.find_program_patches", interrupted)
    status, out = check()
    assert (status, out.splitlines()[-1]) == (1, "The search for a patch was stopped by Ctrl-C.")
    assert json.loads(check(as_json=True)[1])["patches"] == []


def test_a_notebook_shows_a_list_of_patches_as_escaped_diffs(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    page = tv.run(tmp_path / "script.py").patches()._repr_html_()
    assert "[red]&lt;b&gt;\\x1b" in page
    assert "Values were not checked" in page
