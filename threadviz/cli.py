"""The `threadviz` command."""

import os
import platform
import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from rich.console import Console
from rich.text import Text

from threadviz.links import binder_link, colab_link, nbgitpuller_link, read_repository
from threadviz.model.errors import ThreadvizError
from threadviz.versions import SUPPORTED, installed_version, unsupported

__all__ = ["app"]

app = typer.Typer(help="See what CUDA threads do.", no_args_is_help=True, add_completion=False)

_START_NOTEBOOK = "start.ipynb"
_FIRST_LESSON = "notebooks/1-threads-and-blocks.ipynb"
_REPORTED_PACKAGES = ("threadviz", "numba", "numba-cuda", "numpy", "libclang", "ipywidgets", "bqplot", "jupyterlab")


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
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
        _fail(f"Cannot put the notebooks in {folder}: {error.strerror}. Choose another folder with --dir.")
    typer.echo(f"Your notebooks are in {folder}")
    options = [f"--ServerApp.root_dir={folder}", f"--LabApp.default_url=/lab/tree/{_START_NOTEBOOK}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # as in most containers
        options.append("--allow-root")

    from jupyterlab.labapp import main

    main(argv=[*options, *context.args])


@app.command()
def doctor() -> None:
    """Run a kernel on each backend, say which ones work, and what to install or replace."""
    from threadviz.backends import choice

    _report_versions()
    cpu_problem = _trial("cpu")
    _report("CPU", cpu_problem, "works")
    gpu_problem = choice.gpu_problem() or _trial("cuda")
    _report("GPU", gpu_problem, "" if gpu_problem else f"works ({choice.gpu_name()})")
    if gpu_problem:
        if not cpu_problem:
            typer.echo("\nKernels will run on the CPU, which gives the same maps and findings.")
        typer.echo(_gpu_advice())
    if cpu_problem:
        raise typer.Exit(1)


@app.command()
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
        _fail(str(error))
    typer.echo(f"Binder:\n  {binder_link(repository, ref, notebook)}")
    if colab := colab_link(repository, ref, notebook):
        typer.echo(
            f"Colab:\n  {colab}\n  There, first run: %pip install git+{repository.url}{f'@{ref}' if ref else ''}"
        )
    else:
        typer.echo("Colab:\n  No link: it opens notebooks only from GitHub. Upload the notebook there instead.")
    typer.echo(f"nbgitpuller{'' if hub else ' (--hub fills in the address)'}:\n  {pull}")


@app.command()
def check(
    file: Annotated[str, typer.Argument(help="A .cu program, a Numba .py script, or an example such as short-copy.")],
    args: Annotated[list[str] | None, typer.Argument(help="The program's own arguments, after --.")] = None,
    allow: Annotated[
        list[str] | None, typer.Option(help="A kind of finding that is intended, or KIND:ARRAY. May be repeated.")
    ] = None,
    include: Annotated[
        list[Path] | None,
        typer.Option("-I", metavar="DIR", help="Another folder whose headers a C program may read. May be repeated."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print only a JSON report.")] = False,
    backend: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
) -> None:
    """Run a whole program, and report the faults of its launches and copies. A script runs with your rights.

    The exit status is 0 if it is ok, 1 if there are errors or warnings, and 2 if it cannot be run.
    """
    from threadviz.check_command import check_file

    raise typer.Exit(check_file(file, args or [], allow or [], backend, include=include or [], as_json=as_json))


@app.command()
def export(
    source: Annotated[str, typer.Argument(help="An example such as border-fill, a Python file, or FILE.py:NAME.")],
    output: Annotated[Path, typer.Argument(help="The file to write: .html, .png, .svg or .json.")],
    values: Annotated[
        list[str] | None, typer.Argument(help="What the sliders offer: n=20 n=1..32 n=8..64..8 block=8x8,16x16")
    ] = None,
    variant: Annotated[str | None, typer.Option(help="Only this variant, such as fixed.")] = None,
    array: Annotated[str | None, typer.Option(help="The array to draw.", show_default="the faulty one")] = None,
    color: Annotated[str, typer.Option(help="block, thread, warp, global, count or value.")] = "block",
    show: Annotated[str | None, typer.Option(help="writes or reads.")] = None,
    backend: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
) -> None:
    """Save a picture, a page that needs no Python, or the data.

    A file is run, with its launches traced. The last Problem or trace in it is saved, or else its first faulty launch.
    """
    from threadviz.analysis.report import printable
    from threadviz.export_command import export_file

    try:
        size = export_file(source, output, values or [], variant, backend, array=array, color=color, show=show)
    except ThreadvizError as error:
        _fail(printable(str(error)))
    typer.echo(printable(f"Saved {output} ({max(1, round(size / 1000)):,} kB)"))


def _copy_notebooks(folder: Path) -> None:
    package = Path(__file__).parent
    # A wheel has them inside the package, and a checkout beside it.
    source = package / "notebooks" if (package / "notebooks").is_dir() else package.parent / "notebooks"
    folder.mkdir(parents=True, exist_ok=True)
    for notebook in source.glob("*.ipynb"):
        if not os.path.lexists(folder / notebook.name):
            shutil.copyfile(notebook, folder / notebook.name)


def _trial(backend: str) -> str | None:
    """Why the first example cannot be traced on `backend`, or None if it can."""
    from threadviz.gallery import examples

    try:
        trace = examples["index-1d"].trace(backend=backend)
    except ThreadvizError as error:
        return str(error)
    return None if trace.ok else f"a correct kernel was reported as faulty: {trace.findings[0].message}"


def _gpu_advice() -> str:
    driver = "" if shutil.which("nvidia-smi") else "A GPU run needs an NVIDIA card and its driver; none was found. "
    lines = [f"{driver}To use a GPU, install the packages for the CUDA version that `nvidia-smi` shows:"]
    for major in (13, 12):
        lines.append(f"  CUDA {major}: {_typed(_pip_install(f'numba-cuda[cu{major}]', 'numpy<2.5'))}")
    return "\n".join(lines)


def _report_versions() -> None:
    installed = [f"{package} {version}" for package in _REPORTED_PACKAGES if (version := installed_version(package))]
    typer.echo(", ".join([f"Python {platform.python_version()}", *installed]))
    for package, version in unsupported().items():
        requirement = f"{package}{SUPPORTED[package]}"
        found = f"{package} {version} is outside the supported versions" if version else f"{package} is not installed"
        advice = f"{found}: threadviz needs {requirement}. Run:\n  {_typed(_pip_install(requirement))}"
        Console(soft_wrap=True).print(Text(advice, "yellow"))


def _pip_install(*requirements: str) -> list[str]:
    return [sys.executable, "-m", "pip", "install", *requirements]


def _typed(command: list[str]) -> str:
    """`command` as it is typed into this system's shell."""
    if os.name == "nt":
        return " ".join(f'"{word}"' if set(word) & set(" <>[") else word for word in command)
    return shlex.join(command)


def _report(backend: str, problem: str | None, success: str) -> None:
    status = Text(f"not available: {problem}", "yellow") if problem else Text(success, "green")
    Console(soft_wrap=True).print(Text.assemble((f"{backend}: ", "bold"), status))


def _fail(message: str) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(2)
