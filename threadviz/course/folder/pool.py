"""Runs a worker for each file, a few at a time, and collects what they leave."""

import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path
from tempfile import TemporaryDirectory

from threadviz.course.folder.marks import Mark
from threadviz.course.folder.task import Task
from threadviz.course.folder.warming import warm_up
from threadviz.course.folder.worker import PAGE, Allowance, mark_in, page_for, stopped, work
from threadviz.frontends.cuda_c.children import end_spares

# A fork starts with all that this process has loaded, which takes longer than most submissions do. On other systems
# it is not safe.
_FORKS = sys.platform == "linux"
_LOOK_EVERY = 0.2  # seconds

Marked = tuple[Path, Mark, str]
"""A file, its mark and its page."""


class _Worker:
    def __init__(self, task: Task, file: Path, allowance: Allowance) -> None:
        self._task, self.file, self._allowance = task, file, allowance
        self._scratch = TemporaryDirectory(prefix="threadviz-", ignore_cleanup_errors=True)
        arguments = task if _FORKS else task.source, file.parent.resolve() / file.name, Path(self._scratch.name)
        context = multiprocessing.get_context("fork") if _FORKS else multiprocessing.get_context("spawn")
        self.process = context.Process(target=work, args=(*arguments, allowance))
        self._deadline = time.monotonic() + allowance.clock_seconds
        self.process.start()

    @property
    def is_over(self) -> bool:
        return self.process.exitcode is not None or time.monotonic() > self._deadline

    def result(self) -> tuple[Mark, str]:
        """The mark and the page of a worker that `is_over`."""
        status, scratch = self.process.exitcode, Path(self._scratch.name)
        self._kill()
        mark = mark_in(scratch) if status == 0 else None
        mark = mark or stopped(self._task, self.file.name, scratch, self._why_stopped(status))
        if status == 0 and (scratch / PAGE).exists():
            return mark, (scratch / PAGE).read_text(encoding="utf-8")
        return mark, page_for(self._task, mark, self.file)

    def close(self) -> None:
        self._kill()
        self.process.close()
        self._scratch.cleanup()

    def _kill(self) -> None:
        """End it, and any processes that it has started."""
        if sys.platform != "win32" and self.process.pid:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.process.join()

    def _why_stopped(self, status: int | None) -> str:
        if status is None:
            return (
                f"It was stopped after {self._allowance.clock_seconds:g} s. Does it wait for something, or never end?"
            )
        if status >= 0:
            return f"It ended the process, with status {status}."
        if status == -signal.SIGXCPU:
            return f"It was stopped after {self._allowance.seconds:g} s of the processor's time. Is a loop endless?"
        return f"It crashed: {signal.strsignal(-status)}."


def marked(task: Task, files: Sequence[Path], allowance: Allowance, jobs: int) -> Generator[Marked, None, None]:
    """Each file, as its mark becomes known. Closing this ends the workers."""
    if _FORKS and len(files) > 2 * jobs:
        warm_up(files)
    end_spares()  # or two workers would take the same one
    waiting, workers = list(reversed(files)), list[_Worker]()
    try:
        while waiting or workers:
            while waiting and len(workers) < jobs:
                workers.append(_Worker(task, waiting.pop(), allowance))
            wait([worker.process.sentinel for worker in workers], _LOOK_EVERY)
            for worker in [each for each in workers if each.is_over]:
                yield worker.file, *worker.result()
                workers.remove(worker)
                worker.close()
    finally:
        for worker in workers:
            worker.close()
