"""Runs an ordinary Numba CUDA script under emulation, and tells a journal what it does."""

import ctypes
import io
import linecache
import runpy
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from threadviz.api.trace import Trace
from threadviz.model.errors import KernelError, LaunchError, LimitError, ThreadvizError
from threadviz.model.limits import limits
from threadviz.model.source import Listing, Span
from threadviz.programs import arrays, kernels
from threadviz.programs.emulation import Emulation, begin
from threadviz.programs.journal import Journal


class _OutOfTimeError(BaseException):
    pass


class _Output(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def write(self, text: str) -> int:
        self._journal.write(text)
        return len(text)


class _Followed(Emulation):
    _follows_program = True

    def __init__(self, path: Path, journal: Journal) -> None:
        super().__init__()
        self._in_with_block = True
        self._path, self._journal = str(path), journal
        linecache.checkcache(self._path)
        self._listing = Listing(path.name, "".join(linecache.getlines(self._path)))
        self.idle_since = time.monotonic()

    def _here(self) -> Span | None:
        lines = (line for frame, line in traceback.walk_stack(None) if frame.f_code.co_filename == self._path)
        return next((Span(self._listing, line) for line in lines), None)

    def _launch(
        self, kernel: kernels.Dispatcher, grid: Any, block: Any, shared_bytes: Any, args: Sequence[Any]
    ) -> Trace:
        self.idle_since = float("inf")
        try:
            traced, given = kernels.run_in_place(kernel, grid, block, shared_bytes, args, self._journal.backend)
            self._journal.launched(traced, given, self._here())
            return traced
        except LaunchError as error:
            self._journal.refused(kernel.py_func.__name__, error, grid, block, self._here())
            raise
        finally:
            self.idle_since = time.monotonic()

    def copied(self, direction: Any, device: Any) -> None:
        self._journal.copy(direction, device, span=self._here())


@contextmanager
def _watched(followed: _Followed) -> Iterator[None]:
    """Raise `_OutOfTimeError` in this thread if the script's own code goes on for too long between two launches."""
    done, script = threading.Event(), ctypes.c_ulong(threading.get_ident())

    def watch() -> None:
        while not done.wait(0.1):
            if time.monotonic() - followed.idle_since > limits.script_seconds:
                followed.idle_since = time.monotonic()
                ctypes.pythonapi.PyThreadState_SetAsyncExc(script, ctypes.py_object(_OutOfTimeError))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def run_as_main(path: Path, argv: Sequence[str] = ()) -> tuple[dict[str, Any], int]:
    """As `python path` would, with no standard input. Gives its global variables and its exit status."""
    saved = sys.argv, sys.stdin, sys.path
    sys.argv, sys.stdin, sys.path = [str(path), *argv], io.StringIO(), [str(path.absolute().parent), *sys.path]
    try:
        return runpy.run_path(str(path), run_name="__main__"), 0
    except (Exception, SystemExit, _OutOfTimeError) as error:
        own = [step for step in traceback.walk_tb(error.__traceback__) if step[0].f_code.co_filename == str(path)]
        if isinstance(error, SystemExit):
            if not isinstance(error.code, int | None):
                print(error.code, file=sys.stderr)
            return own[0][0].f_globals, error.code if isinstance(error.code, int) else int(error.code is not None)
        line = own[-1][1] if own else getattr(error, "lineno", None)
        place = f" at line {line}" if line else ""
        if isinstance(error, _OutOfTimeError):
            raise LimitError(
                f"{path} was stopped{place}, after {limits.script_seconds:g} s with no launch. "
                "If it is not in an endless loop, raise `threadviz.limits.script_seconds`.",
                line=line,
            ) from None
        if isinstance(error, ThreadvizError):
            raise type(error)(f"{path} failed{place}. {error}", line=error.line or line) from error
        raise KernelError(f"{path} failed{place}: {type(error).__name__}: {error}", line=line) from error
    finally:
        sys.argv, sys.stdin, sys.path = saved


def run_script(path: Path, argv: Sequence[str], journal: Journal) -> int:
    """Gives the script's exit status."""
    followed = _Followed(path, journal)
    with (
        begin(followed),
        arrays.watching_copies(followed.copied),
        redirect_stdout(_Output(journal)),
        _watched(followed),
    ):
        return run_as_main(path, argv)[1]
