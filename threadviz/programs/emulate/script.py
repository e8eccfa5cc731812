"""Runs an ordinary Numba CUDA script under emulation, and tells a journal what it does."""

import ctypes
import linecache
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from threadviz.frontends.python.files import explained, require_decodable
from threadviz.model.errors import KernelError, LaunchError, LimitError, ThreadvizError
from threadviz.model.finding import Example, Finding
from threadviz.model.limits import limits
from threadviz.model.source import Listing, Span
from threadviz.programs.emulate import arrays, kernels
from threadviz.programs.emulate.configuration import Configuration
from threadviz.programs.emulate.emulation import Emulation, begin
from threadviz.programs.emulate.modules import compile_afresh, own_modules
from threadviz.programs.emulate.standard_streams import as_in_a_terminal, redirected
from threadviz.programs.journal import Journal


class _OutOfTimeError(BaseException):
    pass


class _Followed(Emulation):
    _follows_program = True

    def __init__(self, path: Path, journal: Journal, catch_up: Callable[[], None]) -> None:
        """`catch_up` gives the journal what the script has printed so far."""
        super().__init__()
        self._in_with_block = True
        self._filename, self._journal, self._catch_up = str(path.absolute()), journal, catch_up
        self._listing = Listing(path.name, "".join(linecache.updatecache(self._filename)), file=str(path))
        self.idle_since = time.monotonic()
        self.last_refusal: LaunchError | None = None

    def _here(self) -> Span | None:
        lines = (line for frame, line in traceback.walk_stack(None) if frame.f_code.co_filename == self._filename)
        return next((Span(self._listing, line) for line in lines), None)

    def _launch(
        self, kernel: kernels.Dispatcher, configuration: Configuration, args: Sequence[Any]
    ) -> kernels.Launched:
        self.idle_since, span = float("inf"), self._here()
        self._catch_up()
        try:
            launched = kernels.run_in_place(kernel, configuration, args, self._journal.backend)
            for finding in launched.losses:
                self.found(finding, span)
            self._journal.launched(launched.trace, launched.arrays, span)
            return launched
        except LaunchError as error:
            self.last_refusal = error
            self._journal.refused(kernel.py_func.__name__, error, configuration.grid, configuration.block, span)
            raise
        finally:
            self.idle_since = time.monotonic()

    def found(self, finding: Finding, span: Span | None) -> None:
        self._journal.found(replace(finding, line=span.line if span else None, _example=Example(span)))

    def ended_with(self, error: LaunchError) -> None:
        """A launch can also be wrong before it starts, as `kernel(a)` is. That has left no finding yet."""
        if error.__cause__ is not self.last_refusal:
            span = Span(self._listing, error.line) if error.line else None
            self.found(Finding("invalid-launch", "error", None, 1, None, str(error.__cause__)), span)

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


@contextmanager
def as_main(path: Path, argv: Sequence[str] = ()) -> Iterator[Callable[[], tuple[dict[str, Any], int]]]:
    """The surroundings of `python path`, with no standard input.

    Gives the function that runs the script, which gives its global variables and its exit status.
    """
    main = ModuleType("__main__")
    main.__file__ = str(path.absolute())
    saved = sys.argv, sys.modules["__main__"]
    with own_modules(path.resolve().parent), as_in_a_terminal():
        sys.argv, sys.modules["__main__"] = [str(path), *argv], main
        try:
            yield lambda: (vars(main), _execute(path, vars(main)))
        finally:
            sys.argv, sys.modules["__main__"] = saved


def _execute(path: Path, variables: dict[str, Any]) -> int:
    filename = variables["__file__"]
    require_decodable(path)
    try:
        exec(compile_afresh(filename), variables)
    except SystemExit as error:
        if not isinstance(error.code, int | None):
            print(error.code, file=sys.stderr)
        return error.code if isinstance(error.code, int) else int(error.code is not None)
    except (Exception, _OutOfTimeError) as error:
        own = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == filename]
        raise _failure(path, error, own[-1] if own else getattr(error, "lineno", None)) from error
    return 0


def _failure(path: Path, error: BaseException, line: int | None) -> ThreadvizError:
    """The error that tells of an exception which ended the script at `line`."""
    place = f" at line {line}" if line else ""
    if isinstance(error, _OutOfTimeError):
        return LimitError(
            f"{path} was stopped{place}, after {limits.script_seconds:g} s with no launch. "
            "If it is not in an endless loop, raise `threadviz.limits.script_seconds`.",
            line=line,
        )
    if isinstance(error, ThreadvizError):
        return type(error)(f"{path} failed{place}. {error}", line=error.line or line)
    cause = str(error)
    if isinstance(error, SyntaxError) and error.filename:
        name = Path(error.filename).name
        cause = explained(error) if name == path.name else f"In {name}, line {error.lineno}: {explained(error)}"
    return KernelError(f"{path} failed{place}: {type(error).__name__}: {cause}", line=line)


def run_script(path: Path, argv: Sequence[str], journal: Journal) -> int:
    """Gives the script's exit status."""
    with redirected("stdout", journal.write) as catch_up, as_main(path, argv) as run:
        followed = _Followed(path, journal, catch_up)
        with begin(followed), arrays.watching_copies(followed.copied), _watched(followed):
            try:
                return run()[1]
            except LaunchError as error:
                followed.ended_with(error)
                raise
