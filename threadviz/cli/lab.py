"""`threadviz lab`: opens the notebooks in JupyterLab."""

import os
import shutil
from pathlib import Path
from typing import Annotated

import typer

from threadviz.cli.failure import fail

_START_NOTEBOOK = "start.ipynb"
# Defaults for JupyterLab's settings. Its question on news would cover the map, and a notebook that is saved with its
# widgets' state reopens with their pictures.
_DEFAULTS = Path(__file__).with_name("jupyter")


def lab(
    context: typer.Context,
    folder: Annotated[Path, typer.Option("--dir", help="Where your copies of the notebooks are kept.")] = Path(
        "threadviz-notebooks"
    ),
) -> None:
    """Open the start notebook in JupyterLab. Other options, such as --no-browser, go to JupyterLab.

    The notebooks are copied to a folder of yours. A file that is already there is never changed.
    """
    folder = folder.expanduser().resolve()
    try:
        _copy_notebooks(folder)
    except OSError as error:
        fail(f"Cannot put the notebooks in {folder}: {error.strerror}. Choose another folder with --dir.")
    typer.echo(f"Your notebooks are in {folder}")
    options = [f"--ServerApp.root_dir={folder}", f"--LabApp.default_url=/lab/tree/{_START_NOTEBOOK}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # as in most containers
        options.append("--allow-root")

    places = os.environ.get("JUPYTER_CONFIG_PATH"), str(_DEFAULTS)
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, places))

    from jupyterlab.labapp import main

    main(argv=[*options, *context.args])


def _copy_notebooks(folder: Path) -> None:
    package = Path(__file__).parents[1]
    # A wheel has them inside the package, and a checkout beside it.
    source = package / "notebooks" if (package / "notebooks").is_dir() else package.parent / "notebooks"
    folder.mkdir(parents=True, exist_ok=True)
    for notebook in source.glob("*.ipynb"):
        if not os.path.lexists(folder / notebook.name):
            shutil.copyfile(notebook, folder / notebook.name)
