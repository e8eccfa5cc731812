import os
from importlib.util import find_spec

import pytest


@pytest.fixture(scope="module")  # while Playwright is open, no other test can start an event loop
def _lab(tmp_path_factory):
    missing = [name for name in ("playwright", "jupyterlab") if not find_spec(name)]
    if not missing:
        from jupyter_lab import find_chromium, open_notebook

        missing = [] if find_chromium() else ["Chromium on the PATH"]
    if missing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"browser tests need {' and '.join(missing)}")
    with open_notebook(tmp_path_factory.mktemp("lab")) as notebook:
        notebook.python("import numpy as np\nfrom numba import cuda\nimport threadviz as tv")
        yield notebook


@pytest.fixture
def notebook(_lab):
    """A notebook in real JupyterLab, 1280 points wide. The test fails if the browser's console shows an error."""
    _lab.errors.clear()
    _lab.page.set_viewport_size({"width": 1280, "height": 1100})
    yield _lab
    assert _lab.errors == []
