"""Fetches the runtime, once, through the user's own package registries. Each file is pinned by its hash."""

import hashlib
import os
import re
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from threadviz.export.files import write_whole
from threadviz.instrument.compiled.cache import directory
from threadviz.model.errors import ThreadvizError

# NumPy's wheel must be built for Pyodide's Python and platform, so all these change together.
PYODIDE_VERSION, NUMPY_VERSION = "314.0.8", "2.6.0"
_PYTHON, _PLATFORM = "314", "pyemscripten_2026_0_wasm32"

_DEFAULT_NPM_REGISTRY = "https://registry.npmjs.org/"
_TIMEOUT_SECONDS = 60  # of silence
_NPM_SETTING = re.compile(r"""^[ \t]*([^#;=\s]+)[ \t]*=[ \t]*["']?(.*?)["']?[ \t]*$""", re.MULTILINE)


class _FetchError(Exception):
    """Its message says where a file was looked for, and what happened."""


class Download(NamedTuple):
    title: str
    file: str
    sha256: str
    fetch: Callable[[str], bytes]
    """Is given `file`."""

    @property
    def path(self) -> Path:
        return directory() / "site" / self.file


def contents(download: Download, tell: Callable[[str], None]) -> bytes:
    """The file from the cache, or else from its registry. `tell` hears of a fetch before it begins."""
    path = download.path
    if path.is_file() and _is_pinned(cached := path.read_bytes(), download):
        return cached
    tell(f"Fetching {download.title}, to keep in {path.parent}")
    try:
        fetched = download.fetch(download.file)
        if not _is_pinned(fetched, download):
            raise _FetchError("The file that came is not the one that threadviz was tested with: its SHA-256 differs.")
    except _FetchError as error:
        raise ThreadvizError(
            f"{download.title} could not be fetched. {error}\nCheck the network, any proxy, and the registry's "
            f"address. Or get {download.file} on another machine, and put it in {path.parent}."
        ) from None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, fetched)
    except (OSError, ThreadvizError):
        tell(f"{path.parent} cannot be written to, so it will be fetched again the next time.")
    return fetched


def _is_pinned(data: bytes, download: Download) -> bool:
    return hashlib.sha256(data).hexdigest() == download.sha256


def npm_settings() -> dict[str, str]:
    """What npm would be set to, had the user got it: by their own .npmrc, this folder's, and the environment."""
    prefix = "npm_config_"
    from_environment = {
        name[len(prefix) :].lower(): value for name, value in os.environ.items() if name.lower().startswith(prefix)
    }
    settings: dict[str, str] = {}
    for path in Path(from_environment.get("userconfig") or "~/.npmrc").expanduser(), Path(".npmrc"):
        if path.is_file():
            text = path.read_text(encoding="utf-8-sig", errors="replace")
            settings |= {name: os.path.expandvars(value) for name, value in _NPM_SETTING.findall(text)}
    return settings | from_environment


def _from_npm(file: str) -> bytes:
    settings = npm_settings()
    registry = (settings.get("registry") or _DEFAULT_NPM_REGISTRY).rstrip("/") + "/"
    try:
        request = urllib.request.Request(f"{registry}pyodide/-/{file}")
        address = urlsplit(registry)
        if token := settings.get(f"//{address.netloc}{address.path}:_authToken"):
            request.add_unredirected_header("Authorization", f"Bearer {token}")
        with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            return bytes(response.read())
    except (OSError, ValueError, HTTPException) as error:
        reason = str(error if hasattr(error, "code") else getattr(error, "reason", error)).rstrip(".")
        said = f"The npm registry is {registry}, and asking it failed: {reason}."
        raise _FetchError(re.sub(r"[^/'\s]*@", "", said)) from None  # without any password


def _from_pypi(file: str) -> bytes:
    """Only pip knows all the places where the user may have named an index."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-input", "--no-deps", "--dest", folder]
        command += ["--only-binary=:all:", "--platform", _PLATFORM, "--python-version", _PYTHON]
        unconstrained = os.environ | {"PIP_CONSTRAINT": os.devnull}  # a pin of NumPy is meant for this machine's
        ran = subprocess.run(
            [*command, f"numpy=={NUMPY_VERSION}"], capture_output=True, text=True, errors="replace", env=unconstrained
        )
        if not (wheel := Path(folder, file)).is_file():
            last_words = "\n".join(ran.stderr.strip().splitlines()[-3:])
            raise _FetchError(f"pip was asked for it, and said:\n{last_words}")
        return wheel.read_bytes()


PYODIDE = Download(
    f"Pyodide {PYODIDE_VERSION}",
    f"pyodide-{PYODIDE_VERSION}.tgz",
    "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb",
    _from_npm,
)
NUMPY = Download(
    f"NumPy {NUMPY_VERSION} for WebAssembly",
    f"numpy-{NUMPY_VERSION}-cp{_PYTHON}-cp{_PYTHON}-{_PLATFORM}.whl",
    "25d2d483a1f15de63ea4a840f2ba0995bcf6e752a51394d67d3460632022a7fc",
    _from_pypi,
)
RUNTIME = PYODIDE, NUMPY
