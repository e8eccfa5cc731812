"""`threadviz grade`: its options. `grade_folder` does the work, and is imported only when the command runs."""

from pathlib import Path
from typing import Annotated

import typer

from threadviz.cli.failure import fail
from threadviz.cli.limits import set_limits_from_environment
from threadviz.cli.termination import cleaning_up_when_terminated
from threadviz.model.errors import ThreadvizError


def grade(
    task: Annotated[str, typer.Argument(help="An exercise such as row-sums, a Python file, or FILE.py:NAME.")],
    folder: Annotated[Path, typer.Argument(help="A folder with a .cu or .py file for each student.")],
    *,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write marks.csv and the feedback pages.")],
    seconds: Annotated[int, typer.Option(min=1, max=86_400, help="Processor time for one submission.")] = 60,
    megabytes: Annotated[int, typer.Option(min=500, max=2**30, help="Memory for one submission.")] = 2000,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="How many to mark at a time.", show_default="one for each core, up to 16")
    ] = None,
) -> None:
    """Mark a folder of submissions, each in its own process. A .py submission runs with your rights.

    A task's file is run, and the last Exercise in it is used. The exit status is 0 once the marks are written.
    """
    from threadviz.analysis.wording.report import printable
    from threadviz.cli.grade_folder import grade_folder
    from threadviz.course.folder.worker import Allowance

    try:
        set_limits_from_environment()
        with cleaning_up_when_terminated():
            grade_folder(task, folder, out, Allowance(seconds, megabytes), jobs)
    except ThreadvizError as error:
        fail(printable(str(error)))
