"""Compiles the programs that an explorer is interpreting, while it goes on.

Numba's compiler is mostly Python. On a thread it would take the GIL from the sliders for seconds, and could not be
stopped. So a child process compiles into the disk cache, and a thread here only loads the result. There is one child
at a time, however many explorers a notebook has.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from threadviz.backends import progress
from threadviz.backends.cpu.device import CPU
from threadviz.instrument.program import Program

DELAY_SECONDS = 1.5
"""Before a program is begun. Its first picture is painted by then, and a user who is only passing has left it."""


class Patron:
    """Someone who will run the same programs again, and is there for long enough to have them compiled."""

    @contextmanager
    def asking(self) -> Iterator[None]:
        """A context in which each program that is interpreted is also compiled meanwhile."""
        token = current_patron.set(self)
        try:
            yield
        finally:
            current_patron.reset(token)

    def compile_meanwhile(self, program: Program) -> None:
        """Have `program` compiled, in place of any of the same build that this patron is still waiting for."""
        if program not in CPU.compiled:
            _queue.add(_Job(self, program, time.monotonic() + DELAY_SECONDS))

    def leave(self, *, wait: bool) -> None:
        """Give up what was asked for. With `wait`, return only when the work on it has ended."""
        _queue.drop(lambda job: job.patron is self, wait=wait)


current_patron: ContextVar[Patron | None] = ContextVar("current_patron", default=None)


@dataclass(eq=False)
class _Job:
    patron: Patron
    program: Program
    due: float
    child: "subprocess.Popen[bytes] | None" = None
    dropped: bool = False


class _Queue:
    """The jobs, and the thread that does them, latest first. The thread ends when there are none."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: list[_Job] = []
        self._current: _Job | None = None
        self._thread: threading.Thread | None = None

    def add(self, job: _Job) -> None:
        code = job.program.code
        with self._changed:
            if any(other and other.program.code == code for other in (self._current, *self._waiting)):
                return
            kept = [
                each for each in self._waiting if (each.patron, each.program.code.build) != (job.patron, code.build)
            ]
            self._waiting = [*kept, job]
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, name="threadviz-compiler", daemon=True)
                self._thread.start()

    def drop(self, unwanted: Callable[[_Job], bool], *, wait: bool) -> None:
        with self._changed:
            self._waiting = [job for job in self._waiting if not unwanted(job)]
            if (current := self._current) and unwanted(current):
                current.dropped = True
                if current.child:
                    current.child.kill()
            self._changed.notify_all()
            thread, has_work = self._thread, bool(self._waiting or (current and not current.dropped))
        if wait and thread and not has_work and thread is not threading.current_thread():
            thread.join()

    def wait_for(self, program: Program) -> None:
        with self._changed:
            self._waiting = [job for job in self._waiting if job.program.code != program.code]
        while self._is_at_work_on(program):
            progress.report(0)  # so that Stop is heard

    def _is_at_work_on(self, program: Program) -> bool:
        """Whether the current job is for `program`, and still is after a short wait."""
        with self._changed:
            return not self._changed.wait_for(
                lambda: self._current is None or self._current.program.code != program.code, progress.INTERVAL
            )

    def _work(self) -> None:
        while job := self._next_job():
            with suppress(Exception):  # the loading below then compiles it
                self._compile_in_child(job)
            if not job.dropped:
                with suppress(Exception):  # a run that needs the code will say why there is none
                    CPU.compile(job.program)

    def _next_job(self) -> _Job | None:
        with self._changed:
            self._current = None
            self._changed.notify_all()
            while self._waiting and (early := self._waiting[-1].due - time.monotonic()) > 0:
                self._changed.wait(early)
            if self._waiting:
                self._current = self._waiting.pop()
            else:
                self._thread = None
            return self._current

    def _compile_in_child(self, job: _Job) -> None:
        from threadviz.backends.cpu.kernels import is_on_disk  # it imports Numba's compiler

        if is_on_disk(job.program.code):
            return
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch, TemporaryFile() as given:
            pickle.dump(job.program.code, given)
            given.seek(0)
            with self._changed:
                if job.dropped:
                    return
                job.child = subprocess.Popen(
                    [sys.executable, "-P", str(Path(__file__).with_name("child.py"))],
                    stdin=given,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "TMPDIR": scratch},
                    start_new_session=True,  # Jupyter sends an interrupt to the kernel's whole process group
                )
            job.child.wait()


_queue = _Queue()
atexit.register(_queue.drop, lambda _: True, wait=True)


def wait_for(program: Program) -> None:
    """Return when `program` is not being compiled here. If that has not begun, it is left to the caller."""
    _queue.wait_for(program)
