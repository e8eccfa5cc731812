"""A test that takes `backend` runs on the CPU, and has a twin that runs on the GPU where there is one.

On the CPU a small launch is interpreted, which spares most tests a compilation. The tests of what a kernel means and
of how it is recorded run there twice instead: always compiled as "cpu", and always interpreted as "python".
"""

from pathlib import Path

import pytest

import threadviz as tv
from threadviz.backends import choice, handover
from threadviz.backends.cpu import background
from threadviz.backends.flow import runs

ON_BOTH_ENGINES = ("frontends", "instrument", "backends", "analysis/reruns", "analysis/costs/test_costs.py", "safety")


def pytest_addoption(parser):
    backends = ["cpu", "python", "cuda"]
    parser.addoption("--backend", choices=backends, help="run the tests that take `backend` on this one only")


def is_on_both_engines(path):
    return any(path.is_relative_to(Path(__file__).parent / each) for each in ON_BOTH_ENGINES)


def backends_to_test(config, on_cpu):
    """With `--backend=cuda` the twins are collected even without a GPU, so that their skips say what is wrong."""
    if only := config.getoption("--backend"):
        return [only]
    return on_cpu if choice.gpu_problem() else [*on_cpu, "cuda"]


def pytest_report_header(config):
    header = f"threadviz backends: {', '.join(backends_to_test(config, ['cpu', 'python']))}"
    if not config.getoption("--backend") and (problem := choice.gpu_problem()):
        header += f" (no GPU: {problem})"
    return header


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        on_cpu = ["cpu", "python"] if is_on_both_engines(metafunc.definition.path) else ["cpu"]
        metafunc.parametrize("backend", backends_to_test(metafunc.config, on_cpu), indirect=True)


@pytest.fixture
def compiled(monkeypatch):
    """Makes the CPU compile every kernel, however small its launch."""
    monkeypatch.setattr(tv.limits, "interpret_seconds", 0)


def interpreted_if_small(runner, question):
    """Only the tests of following values need to wait for a second compilation."""
    return handover.interpreted_within(1, runner, question) or handover.ask(runner, question)


@pytest.fixture(autouse=True)
def engine(request, monkeypatch):
    """No explorer compiles behind a test's back, and "cpu" means compiled code in the tests of both engines."""
    monkeypatch.setattr(background.Patron, "compile_meanwhile", lambda *_: None)
    if is_on_both_engines(request.path):
        request.getfixturevalue("compiled")
    if request.path.parent.name != "flow":
        monkeypatch.setattr(runs, "ask", interpreted_if_small)


@pytest.fixture
def gpu():
    """Skips the test, with the reason, unless a real GPU works."""
    if problem := choice.gpu_problem():
        pytest.skip(f"no GPU: {problem}")


@pytest.fixture
def backend(request):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param
