import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from threadviz.model.errors import ThreadvizError
from threadviz.site import downloads

RUNTIME = b"the runtime"
PINNED = downloads.PYODIDE._replace(sha256=hashlib.sha256(RUNTIME).hexdigest())


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Authorization"]))
        self.send_response(200 if self.server.body else 404)
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """A registry on the loopback address, which the user's .npmrc names. The cache is empty."""
    with HTTPServer(("127.0.0.1", 0), Registry) as server:
        server.asked, server.body, server.url = [], RUNTIME, f"http://127.0.0.1:{server.server_port}/npm"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        lines = ["; a comment", f'registry = "{server.url}"', f"{server.url[5:]}/:_authToken=${{TOKEN}}"]
        (tmp_path / "npmrc").write_text("\r\n".join(lines), encoding="utf-8-sig")
        for name in "NPM_CONFIG_REGISTRY", "npm_config_registry", "npm_config_userconfig":
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("NPM_CONFIG_USERCONFIG", str(tmp_path / "npmrc"))
        monkeypatch.setenv("TOKEN", "secret")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("THREADVIZ_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.chdir(tmp_path)
        yield server
        server.shutdown()


def test_it_is_fetched_once_from_the_users_registry(registry):
    told = []
    assert [downloads.contents(PINNED, told.append) for _ in range(2)] == [RUNTIME, RUNTIME]
    assert registry.asked == [(f"/npm/pyodide/-/{PINNED.file}", "Bearer secret")]
    assert len(told) == 1


def test_the_environment_overrules_the_file(registry, monkeypatch):
    monkeypatch.setenv("NPM_CONFIG_REGISTRY", registry.url + "/other/")
    downloads.contents(PINNED, print)
    assert registry.asked == [(f"/npm/other/pyodide/-/{PINNED.file}", None)]


def test_a_damaged_copy_in_the_cache_is_replaced(registry):
    PINNED.path.parent.mkdir(parents=True)
    PINNED.path.write_bytes(b"half")
    assert downloads.contents(PINNED, print) == PINNED.path.read_bytes() == RUNTIME


@pytest.mark.parametrize(("body", "reason"), [(b"another", "its SHA-256 differs"), (b"", "HTTP Error 404")])
def test_a_failed_fetch_says_why_and_what_to_do_and_keeps_nothing(registry, body, reason):
    registry.body = body
    with pytest.raises(ThreadvizError, match=f"(?s)Pyodide .* could not be fetched.*{reason}.*put it in") as raised:
        downloads.contents(PINNED, print)
    assert str(PINNED.path.parent) in str(raised.value)
    assert not PINNED.path.exists()


def test_the_wheel_is_asked_of_pip_with_its_own_settings(registry, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(ThreadvizError, match=r"(?s)NumPy .* could not be fetched\. pip .*No matching distribution"):
        downloads.contents(downloads.NUMPY, print)
