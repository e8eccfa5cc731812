import importlib.util
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def bootstrap():
    spec = importlib.util.spec_from_file_location("bootstrap", Path(__file__).parents[1] / "bootstrap.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def pip(monkeypatch):
    """Stands in for a pip that `fails` for some commands, and gives the list of those that are no dry run."""

    def replace(fails):
        installs = []

        def run(command, **_):
            if "--dry-run" not in command:
                installs.append(command)
            return subprocess.CompletedProcess(command, int(fails(command)))

        monkeypatch.setattr(subprocess, "run", run)
        return installs

    return replace


def test_the_pins_are_installed_from_wheels_alone(bootstrap, pip, capsys):
    installs = pip(lambda command: False)
    bootstrap.install_project(".")
    (command,) = installs
    assert {"constraints.txt", "--only-binary=:all:"} <= set(command)
    assert capsys.readouterr().out == ""


def test_a_pin_with_no_wheel_is_said_and_left_out(bootstrap, pip, capsys):
    installs = pip(lambda command: "constraints.txt" in command)
    bootstrap.install_project(".[test]")
    _, command = installs
    assert command[-1] == ".[test]"
    assert any(word.startswith("--only-binary") and "llvmlite" in word for word in command)
    assert "Installing without the pins" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("fails", "message"),
    [(lambda command: True, "Check the network"), (lambda command: "--dry-run" not in command, "could not install")],
)
def test_other_failures_keep_the_pins(fails, message, bootstrap, pip, capsys):
    installs = pip(fails)
    with pytest.raises(bootstrap.SetupError, match=message):
        bootstrap.install_project(".")
    assert len(installs) == 1
    assert "without the pins" not in capsys.readouterr().out


def test_a_python_with_no_wheels_at_all_is_told_so(bootstrap, pip):
    pip(lambda command: "-e" in command)
    with pytest.raises(bootstrap.SetupError, match="an older Python"):
        bootstrap.install_project(".")
