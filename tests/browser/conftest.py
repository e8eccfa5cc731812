import os
from importlib.util import find_spec

import pytest


@pytest.fixture(scope="session")
def jupyter_lab():
    """The module of that name, once it is known that a browser can be driven here."""
    missing = [name for name in ("playwright", "jupyterlab") if not find_spec(name)]
    if not missing:
        import jupyter_lab

        missing = [] if jupyter_lab.find_chromium() else ["Chromium on the PATH"]
    if missing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"browser tests need {' and '.join(missing)}")
    return jupyter_lab


@pytest.fixture(scope="module")  # while Playwright is open, no other test can start an event loop
def _lab(jupyter_lab, tmp_path_factory):
    with jupyter_lab.open_notebook(tmp_path_factory.mktemp("lab")) as notebook:
        notebook.python("import numpy as np\nfrom numba import cuda\nimport threadviz as tv")
        yield notebook


@pytest.fixture
def notebook(jupyter_lab, _lab):
    """A notebook in real JupyterLab, on a laptop. The test fails if the browser's console shows an error."""
    _lab.errors.clear()
    _lab.page.set_viewport_size(jupyter_lab.LAPTOP)
    yield _lab
    assert _lab.errors == []
