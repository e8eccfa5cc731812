"""`threadviz check`: its options. `check_report` does the work, and is imported only when the command runs."""

from pathlib import Path
from typing import Annotated

import typer


def check(  # noqa: PLR0913 - one for each option
    file: Annotated[str, typer.Argument(help="A .cu program, a Numba .py script, or an example such as short-copy.")],
    args: Annotated[list[str] | None, typer.Argument(help="The program's own arguments, after --.")] = None,
    *,
    allow: Annotated[
        list[str] | None, typer.Option(help="A kind of finding that is intended, or KIND:ARRAY. May be repeated.")
    ] = None,
    include: Annotated[
        list[Path] | None,
        typer.Option("-I", metavar="DIR", help="Another folder whose headers a C program may read. May be repeated."),
    ] = None,
    fix: Annotated[
        bool, typer.Option("--fix", help="Also look for a patch, by running edited copies. No file is changed.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print only a JSON report.")] = False,
    backend: Annotated[str, typer.Option(help="auto, cpu, cuda or python.")] = "auto",
) -> None:
    """Run a whole program, and report the faults of its launches and copies. A script runs with your rights.

    The exit status is 0 if it is ok, 1 if there are errors or warnings, and 2 if it cannot be run.
    """
    from threadviz.cli.check_report import check_file

    raise typer.Exit(
        check_file(file, args or [], allow or [], backend, include=include or [], as_json=as_json, fix=fix)
    )
