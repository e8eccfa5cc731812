import pytest

from threadviz.backends import choice


def pytest_addoption(parser):
    parser.addoption("--backend", choices=["cpu", "cuda"], help="run the tests that take `backend` on this one only")


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        only = metafunc.config.getoption("--backend")
        metafunc.parametrize("backend", [only] if only else ["cpu", "cuda"], indirect=True)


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
