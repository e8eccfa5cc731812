"""`threadviz links`: prints the links that open a lesson on a hosting service."""

from pathlib import Path
from typing import Annotated

import typer

from threadviz.cli.failure import fail
from threadviz.cli.notebook_links import binder_link, colab_link, nbgitpuller_link, read_repository
from threadviz.model.errors import ThreadvizError

_FIRST_LESSON = "notebooks/1-threads-and-blocks.ipynb"


def links(
    url: Annotated[str, typer.Argument(help="Your public copy of the threadviz repository, or one of its pages.")],
    hub: Annotated[str | None, typer.Option(help="The address of your JupyterHub.")] = None,
    ref: Annotated[str | None, typer.Option(help="A branch or a tag.", show_default="the default branch")] = None,
    notebook: Annotated[
        str | None, typer.Option(help="The notebook's path in the repository.", show_default=_FIRST_LESSON)
    ] = None,
) -> None:
    """Print the links that open a lesson on Binder, on Colab, and on a JupyterHub through nbgitpuller."""
    try:
        repository = read_repository(url)
        ref = ref or repository.ref
        notebook = Path(notebook or repository.notebook or _FIRST_LESSON).as_posix().lstrip("/")
        pull = nbgitpuller_link(repository, ref, notebook, hub)
    except ThreadvizError as error:
        fail(str(error))
    typer.echo(f"Binder:\n  {binder_link(repository, ref, notebook)}")
    if colab := colab_link(repository, ref, notebook):
        typer.echo(
            f"Colab:\n  {colab}\n  There, first run: %pip install git+{repository.url}{f'@{ref}' if ref else ''}"
        )
    else:
        typer.echo("Colab:\n  No link: it opens notebooks only from GitHub. Upload the notebook there instead.")
    typer.echo(f"nbgitpuller{'' if hub else ' (--hub fills in the address)'}:\n  {pull}")
