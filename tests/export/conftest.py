import pytest

import threadviz as tv


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    for library in ("PIL", "jinja2", "matplotlib", "pygments"):
        pytest.importorskip(library)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("THREADVIZ_STATIC", raising=False)


@pytest.fixture(scope="session")
def border():
    return tv.examples["border-fill"].trace()
