"""Runs an ordinary Numba CUDA script under emulation, and tells a journal what it does."""

import ctypes
import inspect
import linecache
import math
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from numpy.typing import NDArray

from threadviz.backends import progress
from threadviz.frontends.python.files import explained, require_decodable
from threadviz.model.errors import KernelError, LaunchError, LimitError, ThreadvizError
from threadviz.model.finding import Finding
from threadviz.model.limits import limits
from threadviz.model.source import Listing, Span
from threadviz.programs.emulate.callers import may_be_timed
from threadviz.programs.emulate.configuration import Configuration
from threadviz.programs.emulate.emulation import begin, end
from threadviz.programs.emulate.host_reads import HostReads
from threadviz.programs.emulate.modules import Sources, own_modules
from threadviz.programs.emulate.sessions import Session
from threadviz.programs.emulate.standard_streams import as_in_a_terminal, redirected
from threadviz.programs.journal import CopyDirection
from threadviz.programs.launching import Launched
from threadviz.programs.program_journal import ProgramJournal
from threadviz.programs.report import at_span

_WATCH_INTERVAL = 0.1  # seconds between two looks at the script's clock


class _OutOfTimeError(BaseException):
    """The script's own code has run for too long. Its own `except Exception` must not catch that."""


class _ScriptSession(Session):
    journal: ProgramJournal
    nests = follows_script = True

    def __init__(self, path: Path, journal: ProgramJournal, catch_up: Callable[[], None], sources: Sources) -> None:
        """`catch_up` gives the journal what the script has printed so far."""
        super().__init__(journal)
        self.backend, self._filename, self._catch_up = journal.backend, str(path.absolute()), catch_up
        text = sources.given.get(self._filename) or "".join(linecache.updatecache(self._filename))
        self._listing, self._sources = Listing(path.name, text, file=str(path)), sources
        journal.listings = (self._listing,)
        self.idle_since = time.monotonic()
        """When the last launch ended. It is infinite during a launch, whose time does not count."""
        self._last_refusal: LaunchError | None = None
        self._host_reads = HostReads(self._listing.text)

    def finish(self) -> None:
        for array in self._host_reads.stale_arrays():
            self.journal.lost_results.add_stale(array)
        folder, texts = Path(self._filename).resolve().parent, self._sources.compiled
        beside = [file for file in texts if file != self._filename and Path(file).is_relative_to(folder)]
        self.journal.modules = tuple(Listing(Path(file).name, texts[file], file=file) for file in beside)

    def current_span(self) -> Span | None:
        return next((Span(self._listing, frame.f_lineno) for frame in self._own_frames()), None)

    def launched(self, launched: Launched) -> None:
        self._host_reads.launched(self.journal.launches, list(self._own_frames()))
        self.journal.lost_results.is_timed = self.journal.lost_results.is_timed or may_be_timed()
        super().launched(launched)

    def copied(self, direction: CopyDirection, device: NDArray[Any], other: NDArray[Any], *, is_dropped: bool) -> None:
        self._host_reads.copied(other)
        super().copied(direction, device, other, is_dropped=is_dropped)

    def _own_frames(self) -> Iterator[FrameType]:
        """The script's running frames, innermost first."""
        return (
            frame
            for frame, _ in traceback.walk_stack(inspect.currentframe())
            if frame.f_code.co_filename == self._filename
        )

    @contextmanager
    def launching(self, kernel: str, configuration: Configuration) -> Iterator[None]:
        self.idle_since = math.inf
        try:
            self._catch_up()
            with super().launching(kernel, configuration):
                yield
        except LaunchError as error:
            self._last_refusal = error
            self.journal.launch_failed(kernel, str(error), self.current_span())
            raise
        finally:
            self.idle_since = time.monotonic()

    def ended_with(self, error: LaunchError) -> None:
        """A launch can also be wrong before it starts, as `kernel(a)` is. That has left no finding yet."""
        if error.__cause__ is not self._last_refusal:
            finding = Finding("invalid-launch", "error", None, 1, None, str(error.__cause__))
            self.journal.found(at_span(finding, Span(self._listing, error.line) if error.line else None))


@contextmanager
def _time_limit(session: _ScriptSession, watcher: Callable[[float], None] | None) -> Iterator[None]:
    """Raise `_OutOfTimeError` in this thread if the script's own code goes on for too long between two launches.

    It is stopped in the same way if `watcher` raises in the meantime, and that exception is then raised in its place.
    """
    done, script = threading.Event(), ctypes.c_ulong(threading.get_ident())
    stops: list[BaseException] = []

    def watch() -> None:
        while not done.wait(_WATCH_INTERVAL):
            idle = time.monotonic() - session.idle_since
            try:
                if watcher and idle > _WATCH_INTERVAL:
                    watcher(0.0)
            except BaseException as stop:
                stops.append(stop)
            if idle > (_WATCH_INTERVAL if stops else limits.script_seconds):
                session.idle_since = time.monotonic()
                ctypes.pythonapi.PyThreadState_SetAsyncExc(script, ctypes.py_object(_OutOfTimeError))

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        try:
            thread.join()
        finally:
            if stops:
                raise stops[0]


class ScriptEnd(NamedTuple):
    variables: dict[str, Any]
    """The script's globals."""
    status: int


@contextmanager
def as_main(path: Path, argv: Sequence[str] = (), sources: Sources | None = None) -> Iterator[Callable[[], ScriptEnd]]:
    """The surroundings of `python path`, with no standard input. Gives the function that runs the script."""
    main, texts = ModuleType("__main__"), sources or Sources()
    main.__file__ = str(path.absolute())
    saved = sys.argv, sys.modules["__main__"]
    with own_modules(path.resolve().parent, texts), as_in_a_terminal():
        sys.argv, sys.modules["__main__"] = [str(path), *argv], main
        try:
            yield lambda: ScriptEnd(vars(main), _execute(path, vars(main), texts))
        finally:
            sys.argv, sys.modules["__main__"] = saved


def _execute(path: Path, variables: dict[str, Any], sources: Sources) -> int:
    filename = variables["__file__"]
    if filename not in sources.given:
        require_decodable(path)
    try:
        exec(sources.compile(filename), variables)
    except SystemExit as error:
        if not isinstance(error.code, int | None):
            print(error.code, file=sys.stderr)
            return 1
        return error.code or 0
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


def run_script(
    path: Path,
    argv: Sequence[str],
    journal: ProgramJournal,
    texts: Mapping[str, str] | None = None,
    variables: dict[str, Any] | None = None,
) -> int:
    """Run the script at `path`, and give its exit status. Its globals are put in `variables`.

    `texts` stand in for the script's file and for its modules', by their absolute paths. Such a run is a trial, which
    whoever watches it can stop in host code too.
    """
    sources = Sources(texts)
    with redirected("stdout", journal.write) as catch_up, as_main(path, argv, sources) as run:
        session = _ScriptSession(path, journal, catch_up, sources)
        begin(session)
        try:
            with _time_limit(session, progress.watcher() if texts else None):
                ended = run()
        except LaunchError as error:
            session.ended_with(error)
            raise
        finally:
            end(session)
    if variables is not None:
        variables.update(ended.variables)
    return ended.status
