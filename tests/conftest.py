"""A test that takes `backend` runs on the CPU, and has a twin that runs on the GPU where there is one."""

import pytest

from threadviz.backends import choice


def pytest_addoption(parser):
    parser.addoption("--backend", choices=["cpu", "cuda"], help="run the tests that take `backend` on this one only")


def backends_to_test(config):
    """With `--backend=cuda` the twins are collected even without a GPU, so that their skips say what is wrong."""
    if only := config.getoption("--backend"):
        return [only]
    return ["cpu"] if choice.gpu_problem() else ["cpu", "cuda"]


def pytest_report_header(config):
    header = f"threadviz backends: {', '.join(backends_to_test(config))}"
    if not config.getoption("--backend") and (problem := choice.gpu_problem()):
        header += f" (no GPU: {problem})"
    return header


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        metafunc.parametrize("backend", backends_to_test(metafunc.config), indirect=True)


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
