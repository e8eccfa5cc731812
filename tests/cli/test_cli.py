import json
import os
import subprocess
import sys
import time
import tomllib
import urllib.request
from pathlib import Path

import pytest

import threadviz as tv
from threadviz.backends import choice

testing = pytest.importorskip("typer.testing")
from threadviz import cli  # noqa: E402 - it needs Typer

ROOT = Path(__file__).parents[2]


def invoke(*arguments, **options):
    return testing.CliRunner().invoke(cli.app, [str(argument) for argument in arguments], **options)


def test_lab_serves_a_copy_of_the_start_notebook(tmp_path):
    pytest.importorskip("jupyterlab")
    runtime = tmp_path / "runtime"
    folders = {f"JUPYTER_{name}_DIR": str(tmp_path / name.lower()) for name in ("RUNTIME", "CONFIG", "DATA")}
    command = [sys.executable, "-m", "threadviz", "lab", "--no-browser", "--ip=127.0.0.1", "--port=0"]
    server = subprocess.Popen(command, cwd=tmp_path, env=os.environ | folders)
    try:
        deadline = time.monotonic() + 120
        while not any(file.stat().st_size for file in runtime.glob("jpserver-*-open.html")):  # it starts out empty
            assert server.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.1)
        assert "lab/tree/start.ipynb" in next(runtime.glob("jpserver-*-open.html")).read_text()
        about = json.loads(next(runtime.glob("jpserver-*.json")).read_text())
        url = f"http://127.0.0.1:{about['port']}/files/start.ipynb?token={about['token']}"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=60) as reply:
            assert reply.read() == (ROOT / "notebooks/start.ipynb").read_bytes()
        assert Path(about["root_dir"]) == tmp_path.resolve() / "threadviz-notebooks"
    finally:
        server.terminate()
        server.wait()


def test_lab_never_overwrites_a_notebook(tmp_path, monkeypatch):
    monkeypatch.setattr(pytest.importorskip("jupyterlab.labapp"), "main", lambda argv: None)
    (tmp_path / "start.ipynb").write_text("my work")
    assert invoke("lab", "--dir", tmp_path).exit_code == 0
    assert (tmp_path / "start.ipynb").read_text() == "my work"


def test_lab_names_a_folder_that_it_cannot_use(tmp_path):
    (tmp_path / "file").touch()
    result = invoke("lab", "--dir", tmp_path / "file")
    assert result.exit_code == 2
    assert "--dir" in result.output


def test_doctor_reports_the_backends_of_this_machine():
    result = invoke("doctor")
    assert result.exit_code == 0
    assert "CPU: works" in result.output
    assert ("GPU: works" in result.output) == (choice.gpu_problem() is None)


def test_doctor_advises_what_the_gpu_extras_install(monkeypatch):
    monkeypatch.setattr(choice, "gpu_problem", lambda: "no [bold]driver")
    output = invoke("doctor").output
    assert "GPU: not available: no [bold]driver" in output
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    for requirement in extras["cuda12"] + extras["cuda13"]:
        assert requirement.split(">=")[0] in output


def test_doctor_fails_when_the_cpu_backend_does(monkeypatch):
    monkeypatch.setattr(tv.limits, "threads", 1)
    result = invoke("doctor")
    assert result.exit_code == 1
    assert "CPU: not available" in result.output
