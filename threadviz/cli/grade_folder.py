"""What `threadviz grade` does and prints."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import typer

from threadviz.analysis.wording.report import printable
from threadviz.analysis.wording.words import counted
from threadviz.backends.choice import choose
from threadviz.course.folder.files import contents_of, page_names
from threadviz.course.folder.marks import Mark, write_marks
from threadviz.course.folder.pool import marked
from threadviz.course.folder.task import load_task
from threadviz.course.folder.worker import Allowance
from threadviz.model.errors import ThreadvizError

_MOST_JOBS = 16  # a container may be shown far more cores than it can use


def grade_folder(source: str, folder: Path, out: Path, allowance: Allowance, jobs: int | None) -> None:
    choose("cpu")
    folder, target = folder.absolute(), out.absolute()  # the task's script may change the working folder
    task = load_task(source)
    files, others = contents_of(folder, [each.resolve() for each in (task.script, target) if each])
    with _writing(out):
        target.mkdir(parents=True, exist_ok=True)
        (target / "marks.csv").open("a").close()  # a spreadsheet may have it open
    _say(f"Marking {counted(len(files), 'submission')} against {task.name}, in {len(task.cases)} cases.", *task.remarks)
    pages, marks = page_names(files), dict[Path, Mark]()
    with closing(marked(task, files, allowance, jobs or min(_cores(), _MOST_JOBS))) as results:
        for file, mark, page in results:
            marks[file] = mark
            with _writing(out):
                (target / pages[file]).write_text(page, encoding="utf-8")
            done = f"{len(marks):>{len(str(len(files)))}}/{len(files)}"
            _say(f"[{done}] {'yes' if mark.ok else 'no '}  {mark.passed} of {mark.cases}  {file.name}")
    with _writing(out):
        write_marks(target / "marks.csv", map(marks.__getitem__, files))
    _say(
        f"{sum(mark.ok for mark in marks.values())} of {len(files)} are right. Wrote {out / 'marks.csv'}, and a page "
        "for each.",
        _listed("Refused or stopped, so look at them yourself", [file for file in files if not marks[file].has_run]),
        _listed("Not marked, since they are no .cu or .py files", others),
    )


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _listed(heading: str, files: Sequence[Path]) -> str:
    return f"{heading}: {', '.join(file.name for file in files)}" if files else ""


def _say(*lines: str) -> None:
    for line in filter(None, lines):
        typer.echo(printable(line).replace("\n", r"\n"))


@contextmanager
def _writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ThreadvizError(f"The marks cannot be written to {str(out)!r}: {error.strerror}.") from None
