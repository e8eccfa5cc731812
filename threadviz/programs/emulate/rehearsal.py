"""Runs a script once more without the user noticing: from the same start, silently, and with no file changed.

This guards against what ordinary scripts do, and is no sandbox. Files that Python opens for writing are put in a
scratch folder. Any other change to a file, a new process and a connection are refused with `PermissionError`.
"""

import builtins
import functools
import inspect
import io
import logging
import os
import random
import re
import shutil
import sys
import tempfile
import traceback
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from threadviz.programs.emulate.standard_streams import redirected

_UNSEEN_WRITERS = re.compile(r"\b(imwrite|VideoWriter|h5py|netCDF4|to_hdf|to_parquet|torch\.save)\b")
_ENGINE = ("threadviz.backends.", "threadviz.instrument.", "threadviz.frontends.")  # it keeps a cache, and has children
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

# Python's audit events, each with the number of its first arguments that are paths which it changes.
_CHANGES = {
    **dict.fromkeys(("open", "os.remove", "os.rmdir", "os.mkdir", "os.truncate", "os.chmod", "os.utime"), 1),
    **dict.fromkeys(("shutil.rmtree", "sqlite3.connect"), 1),
    **dict.fromkeys(("os.rename", "os.link", "os.symlink"), 2),
}
_TEMPORARY = ("tempfile.mkstemp", "tempfile.mkdtemp")
_REACHING_OUT = ("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.fork", "socket.connect")


def writes_unseen(text: str) -> bool:
    """Whether a script names a library's function that writes files from C, where nothing here could stop it."""
    return bool(_UNSEEN_WRITERS.search(text))


@dataclass(frozen=True)
class Start:
    """What a script's first run found: the working folder, and the states of the shared random generators."""

    folder: Path
    python_random: Any
    numpy_random: Any

    @classmethod
    def now(cls) -> "Start":
        return cls(Path.cwd(), random.getstate(), np.random.get_state())

    def seed(self) -> None:
        random.setstate(self.python_random)
        np.random.set_state(self.numpy_random)


class _Files:
    """The files as a script sees them. `own_code` has the paths of the script and of its modules."""

    def __init__(self, own_code: Collection[str], scratch: Path) -> None:
        self._own_code, self._scratch, self._open = own_code, scratch, builtins.open
        self._stand_ins: dict[Path, Path] = {}
        self._temporary = [scratch.resolve()]

    def open(self, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        return self._open(file if kwargs.get("opener") else self._in_place_of(file, mode), mode, *args, **kwargs)

    def diverted(self, function: Callable[..., Any], mode: str) -> Callable[..., Any]:
        """A function of NumPy's that takes a file first, and opens that with a reference of its own to `open`."""
        return lambda fname, *args, **kwargs: function(self._in_place_of(fname, mode), *args, **kwargs)

    def _in_place_of(self, file: Any, mode: str) -> Any:
        # A library that was imported during the rehearsal may keep `open` for longer.
        if not (self in _guarded and isinstance(file, str | bytes | os.PathLike) and self._is_scripts_doing()):
            return file
        path = Path(os.fsdecode(file)).resolve()
        if set(mode) & set("wax+") and path not in self._stand_ins and not self._is_free(path):
            stand_in = self._scratch / f"{len(self._stand_ins)}{path.suffix}"
            if path.is_file() and mode[0] in "ra":
                shutil.copyfile(path, stand_in)
            self._stand_ins[path] = stand_in
        return self._stand_ins.get(path, file)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _TEMPORARY:
            self._temporary.append(Path(os.fsdecode(arguments[0])).resolve())
        if event not in _CHANGES and event not in _REACHING_OUT:
            return
        if (event == "open" and not arguments[2] & _WRITING) or not self._is_scripts_doing():
            return
        if event in _REACHING_OUT or not all(map(self._is_harmless, arguments[: _CHANGES[event]])):
            raise PermissionError(f"A script may not use {event} while threadviz tries a patch on it.")

    def _is_harmless(self, target: Any) -> bool:
        """Whether a change is to an open file, to a temporary one, or to none."""
        return isinstance(target, int) or target == ":memory:" or self._is_free(Path(os.fsdecode(target)).resolve())

    def _is_free(self, path: Path) -> bool:
        return path == Path(os.devnull) or any(map(path.is_relative_to, self._temporary))

    def _is_scripts_doing(self) -> bool:
        """Whether the script has led to this call, and not the tracing of its launch nor some other thread."""
        for frame, _ in traceback.walk_stack(inspect.currentframe()):
            if frame.f_code.co_filename in self._own_code:
                return True
            if f"{frame.f_globals.get('__name__')}.".startswith(_ENGINE):
                return False
        return False


_guarded: list[_Files] = []


@functools.cache
def _listen() -> None:
    """Python cannot take an audit hook away, so this one stays, and does nothing between rehearsals."""

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        for files in _guarded:
            files.audit(event, arguments)

    sys.addaudithook(audit)


@contextmanager
def _replaced(owner: object, name: str, value: object) -> Iterator[None]:
    saved = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, saved)


@contextmanager
def _without_figures() -> Iterator[None]:
    """Show no figure of matplotlib's, and close those that are made."""
    if (pyplot := sys.modules.get("matplotlib.pyplot")) is None:
        yield
        return
    before = set(pyplot.get_fignums())
    if before:
        pyplot.figure()  # or else the script would draw on the user's
    try:
        with _replaced(pyplot, "show", lambda *_, **__: None):
            yield
    finally:
        for number in set(pyplot.get_fignums()) - before:
            pyplot.close(number)


@contextmanager
def rehearsing(start: Start, own_code: Collection[str]) -> Iterator[None]:
    """The surroundings for another run of a script. `own_code` has the paths of the script and of its modules."""
    _listen()
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        files = _Files(own_code, Path(scratch))
        stack.callback(Start.now().seed)
        start.seed()
        stack.enter_context(chdir(start.folder))
        stack.enter_context(redirected("stderr", lambda _: None))
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable()  # the first run's handlers still hold the real streams and files
        stack.enter_context(_without_figures())
        for module in (builtins, io):
            stack.enter_context(_replaced(module, "open", files.open))
        for name, mode in (("savetxt", "w"), ("loadtxt", "r")):
            stack.enter_context(_replaced(np, name, files.diverted(getattr(np, name), mode)))
        _guarded.append(files)
        stack.callback(_guarded.remove, files)
        yield
