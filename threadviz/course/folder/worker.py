"""The process that marks one file. It leaves its mark and its page in a scratch folder, and ends."""

import json
import math
import os
import re
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, NoReturn

from threadviz.analysis.causes.context import without_advice
from threadviz.course.folder.marks import Mark
from threadviz.course.folder.task import Task, load_task
from threadviz.course.grade import card_of, summary_of
from threadviz.course.marking import CaseOutcome
from threadviz.export.exercise import card, feedback_page
from threadviz.export.subject import Sentence
from threadviz.model.errors import ThreadvizError
from threadviz.model.limits import limits
from threadviz.model.source import Listing
from threadviz.programs.build import HEADER_SUFFIXES, read_text

MARK, PAGE = "mark.json", "page.html"
_MEGABYTE = 2**20
_LARGEST_FILE = 256 * _MEGABYTE
_MOST_INTERPRETED = 5000  # threads in all cases; with more, the interpreter would only delay the compiler
_GRACE_SECONDS = 5  # after the signal that a process can catch, and before the one that it cannot


class Allowance(NamedTuple):
    """What one submission may take."""

    seconds: float
    """Of the processor's time, so that a busy machine changes no mark."""
    megabytes: int

    @property
    def clock_seconds(self) -> float:
        """For one that waits, and so takes none of the processor's time."""
        return 3 * self.seconds


def work(task: Task | str, file: Path, scratch: Path, allowance: Allowance) -> NoReturn:
    """A process that was not forked has the task's source in its place, and loads it anew."""
    _detach()
    task = load_task(task) if isinstance(task, str) else task
    copy = _move_in(file, scratch / "folder")
    _restrict(allowance)
    if sum(case.threads for case in task.cases) > _MOST_INTERPRETED:
        limits.interpret_seconds = 0
    try:
        with without_advice():  # feedback has no hints
            _mark(task, file.name, copy, scratch)
    except MemoryError:
        _leave_reason(task, file.name, scratch, f"It needs more than the {allowance.megabytes:,} MB that it may take.")
    except BaseException as error:  # a fault of ours or of the machine's, or an exception of the file's own making
        cause = str(error) if isinstance(error, ThreadvizError) else f"{type(error).__name__}: {error}"
        _leave_reason(task, file.name, scratch, f"Its check failed. {cause}")
    os._exit(0)  # the file may have left threads running


def stopped(task: Task, name: str, scratch: Path, why: str) -> Mark:
    """The mark of a file whose check has not ended. It keeps what was known by then."""
    if (known := mark_in(scratch)) is None:
        return Mark(name, ok=False, passed=0, cases=len(task.cases), reason=f"Not marked. {why}", has_run=False)
    return known if known.ok else known._replace(reason=f"{known.reason} Not all of the larger cases were run. {why}")


def mark_in(scratch: Path) -> Mark | None:
    try:
        return Mark(*json.loads((scratch / MARK).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def page_for(task: Task, mark: Mark, file: Path, verdict: str = "", outcomes: list[CaseOutcome] | None = None) -> str:
    """With no `verdict`, which is a card, the page gives the mark's reason."""
    listing = None
    with suppress(ThreadvizError):
        listing = Listing(mark.submission, read_text(file))
    verdict = verdict or card(sentences=[Sentence("ok" if mark.ok else "error", mark.reason or "Right.")])
    rows = [(case.spelled, each.reason) for case, each in zip(task.cases, outcomes or (), strict=False)]
    summary = f"{mark.passed} of {mark.cases} cases pass."
    return feedback_page(mark.submission, task.exercise.problem.name or "Exercise", summary, verdict, rows, listing)


def _mark(task: Task, name: str, copy: Path, scratch: Path) -> None:
    grade = task.check(copy)
    summary, is_read = summary_of(grade), grade.sizes is not None
    mark = Mark(name, grade.ok, summary.passed_before, len(task.cases), summary.reason, summary.has_run)
    _leave(mark, scratch)  # the larger cases may take too long
    _leave(mark := mark._replace(passed=grade.passed), scratch)
    page = page_for(task, mark, copy, card_of(grade), grade.cases if is_read else None)
    (scratch / PAGE).write_text(page, encoding="utf-8")


def _leave(mark: Mark, scratch: Path) -> None:
    (scratch / "new.json").write_text(json.dumps(mark))
    (scratch / "new.json").replace(scratch / MARK)


def _leave_reason(task: Task, name: str, scratch: Path, why: str) -> None:
    _leave(stopped(task, name, scratch, why), scratch)


def _detach() -> None:
    """Leave the terminal, and become a group of processes that can be ended together."""
    if hasattr(os, "setsid"):
        os.setsid()
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nothing, descriptor)
    sys.stdin, sys.stdout, sys.stderr = (os.fdopen(nothing, mode, encoding="utf-8", closefd=False) for mode in "rww")


def _move_in(file: Path, folder: Path) -> Path:
    """Work in a folder that has a copy of the file, the headers beside it, and no other submission."""
    folder.mkdir()
    for header in file.parent.iterdir():
        if header.suffix.lower() in HEADER_SUFFIXES and header.is_file():
            with suppress(OSError):
                shutil.copyfile(header, folder / header.name)
    sys.path = [str(Path(place).resolve()) for place in sys.path if Path(place).resolve() != file.parent]
    os.chdir(folder)
    tempfile.tempdir = str(folder)
    return Path(shutil.copyfile(file, f"submission{file.suffix.lower()}"))


def _restrict(allowance: Allowance) -> None:
    nbytes = allowance.megabytes * _MEGABYTE
    limits.recorded_bytes, limits.program_bytes = min(limits.recorded_bytes, nbytes), min(limits.program_bytes, nbytes)
    if sys.platform == "win32":
        return
    import resource

    def lower(which: int, soft: int, hard: int) -> None:
        with suppress(ValueError, OSError):  # the machine's own limit is lower
            resource.setrlimit(which, (soft, hard))

    seconds = math.ceil(allowance.seconds + sum(os.times()[:2]))
    lower(resource.RLIMIT_CPU, seconds, seconds + _GRACE_SECONDS)
    lower(resource.RLIMIT_CORE, 0, 0)
    lower(resource.RLIMIT_FSIZE, _LARGEST_FILE, _LARGEST_FILE)
    with suppress(OSError):  # only Linux has this file, and keeps to this limit
        if taken := re.search(r"VmData:\s*(\d+) kB", Path("/proc/self/status").read_text()):
            most = int(taken[1]) * 1024 + nbytes
            lower(resource.RLIMIT_DATA, most, most)
