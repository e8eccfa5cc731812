"""`threadviz site`: its options. The package `site` does the work, and is imported only when the command runs."""

from pathlib import Path
from typing import Annotated

import typer

from threadviz.cli.failure import fail
from threadviz.model.errors import ThreadvizError


def site(
    folder: Annotated[Path, typer.Argument(help="Where to write the site.")],
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            help="Examples, exercises, Python files, or FILE.py:NAME.", show_default="the gallery and the exercises"
        ),
    ] = None,
) -> None:
    """Write a site whose pages run kernels in the reader's browser. Any web host can serve it.

    It has a page for each source, and index.html. A Python file is published whole, with the files that it reads.
    """
    from threadviz.analysis.wording.report import printable
    from threadviz.site.writing import write_site

    try:
        write_site(folder, sources or [], lambda line: typer.echo(printable(line)))
    except ThreadvizError as error:
        fail(printable(str(error)))
    typer.echo("To look at it, run `python -m http.server` in that folder, and open http://localhost:8000.")
