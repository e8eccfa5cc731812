"""Keeps CPU code on disk, so that a new process need not compile it again.

Numba's own cache notices a change to one source file only, and loads a damaged entry as it finds it. So it works in a
temporary folder here, and what lasts is a zip of that folder: named after all that the code depends on, checked by its
CRCs, and replaced in one step. Where the cache cannot be read or written, the function is just compiled.
"""

import gc
import hashlib
import os
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import FunctionType
from typing import Any

import llvmlite
import numba

from threadviz.instrument.compiled.compiler import Linkable, compile_for_linking, processor
from threadviz.instrument.compiled.interrupts import interruptible_compilation

_MAX_ENTRIES = 1000  # about 100 MB
_LINKABLE = "linkable"  # the one file in the entry of a function that has no machine code of its own
_UNREADABLE = (OSError, zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, NotImplementedError)


def directory() -> Path:
    """The folder that holds the cache."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "threadviz")
    return Path(os.environ.get("THREADVIZ_CACHE_DIR") or default).expanduser()


@cache
def _fingerprint() -> str:
    """A hash of all that compiled code depends on, apart from its own key. Numba adds the processor's features.

    That code is made by the backends, and import-linter holds that they import only from these three packages.
    """
    root = Path(__file__).parents[2]
    sources = sorted(file for package in ("model", "instrument", "backends") for file in (root / package).rglob("*.py"))
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {llvmlite.__version__}".encode())
    for source in sources:
        digest.update(source.read_bytes())
    return digest.hexdigest()


def unique_name(name: str, key: str) -> str:
    """A name for compiled code. Numba tells functions of one name apart by a counter that each process restarts."""
    return f"{name}_{hashlib.sha256(f'{_fingerprint()} {key}'.encode()).hexdigest()[:32]}"


def _entry(name: str) -> Path:
    return directory() / f"threadviz-{name}.zip"


def _read(name: str) -> dict[str, bytes]:
    """An entry's files by name, or none if it is missing or damaged."""
    entry = _entry(name)
    with suppress(*_UNREADABLE), zipfile.ZipFile(entry) as archive:
        if archive.comment == entry.name.encode():
            files = {Path(member).name: archive.read(member) for member in archive.namelist()}
            with suppress(OSError):
                entry.touch()  # pruning goes by last use
            return files
    return {}


def _write(name: str, files: dict[str, bytes]) -> None:
    """Make an entry of these files, and drop the entries that have gone unused for longest."""
    entry = _entry(name)
    with suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=entry.parent) as staging:
            with zipfile.ZipFile(Path(staging, entry.name), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.comment = entry.name.encode()
                for file_name, data in files.items():
                    archive.writestr(file_name, data)
            Path(staging, entry.name).replace(entry)
        for old in sorted(entry.parent.glob("threadviz-*.zip"), key=os.path.getmtime)[:-_MAX_ENTRIES]:
            old.unlink()


@contextmanager
def _without_collection() -> Iterator[None]:
    """Pause the garbage collector. Numba makes millions of objects that stay alive, and it would scan them in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _name_of(function: Callable[..., Any], signature: Any, key: str, options: dict[str, Any]) -> str:
    return unique_name(function.__name__, f"{function.__module__} {signature} {key} {options}")


def is_cached(function: Callable[..., Any], signature: Any, key: str = "", **options: Any) -> bool:
    """Whether `compile_cached` would find an entry for these arguments."""
    return bool(_read(_name_of(function, signature, key, options)))


def compile_cached(function: Callable[..., Any], signature: Any, key: str = "", **options: Any) -> Any:
    """`njit(signature, **options)(function)`. `key` must tell it from other copies that have other globals."""
    name = _name_of(function, signature, key, options)
    with interruptible_compilation(), _without_collection(), TemporaryDirectory() as temporary:
        stand_in = Path(temporary, "cached.py")  # Numba puts its cache beside the source, and stamps it with the time
        stand_in.touch()
        os.utime(stand_in, (0, 0))
        code = function.__code__.replace(co_filename=str(stand_in))
        twin = FunctionType(code, function.__globals__, name)
        twin.__qualname__ = name
        dispatcher = numba.njit(cache=True, error_model="numpy", **options)(twin)
        folder = Path(dispatcher.stats.cache_path)
        try:
            for file_name, data in _read(name).items():
                (folder / file_name).write_bytes(data)
            dispatcher.compile(signature)
            dispatcher.disable_compile()
            if not dispatcher.stats.cache_hits:
                _write(name, {file.name: file.read_bytes() for file in folder.glob("*.nb[ic]")})
        finally:
            shutil.rmtree(folder, ignore_errors=True)  # NUMBA_CACHE_DIR moves it out of the temporary folder
    return dispatcher


def link_cached(function: Callable[..., Any], signature: Any) -> Linkable:
    """`compile_for_linking`, for a function of this package that has no closure."""
    name = unique_name(function.__name__, f"{function.__module__} {signature} {processor()}")
    if cached := _read(name).get(_LINKABLE):
        return Linkable.from_bytes(cached)
    twin = FunctionType(function.__code__, function.__globals__, name)
    twin.__qualname__ = name
    compiled = compile_for_linking(twin, signature.args, signature.return_type)
    _write(name, {_LINKABLE: compiled.to_bytes()})
    return compiled
