"""What holds for every test, the doctests in `threadviz/` included."""

import gc
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from threadviz.analysis.causes.context import FAILURE_LOG

_HINT_FAILURES = pytest.StashKey[Path]()


def pytest_configure(config):
    gc.set_threshold(20_000, 20, 20)  # Numba's compiler makes so many objects that collecting took a tenth of the time
    folder = TemporaryDirectory(prefix="threadviz-hints-")
    config.add_cleanup(folder.cleanup)
    config.stash[_HINT_FAILURES] = path = Path(folder.name, "failures.txt")
    os.environ[FAILURE_LOG] = str(path)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Fail a test in which a hint rule raised, even in a fixture, on another thread or in a child process.

    A user gets the trace without its hint, so the rule would pass for one that has nothing to say.
    """
    try:
        return (yield)
    finally:
        path = item.config.stash[_HINT_FAILURES]
        if path.exists():
            tracebacks = path.read_text(encoding="utf-8")
            path.unlink()
            pytest.fail(f"A hint rule raised:\n{tracebacks}", pytrace=False)
