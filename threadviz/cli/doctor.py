"""`threadviz doctor`: says which backends work, and what to install."""

import os
import platform
import shlex
import shutil
import sys

import typer
from rich.console import Console
from rich.text import Text

from threadviz.cli.versions import SUPPORTED, installed_version, unsupported
from threadviz.model.errors import ThreadvizError
from threadviz.model.limits import limits

_REPORTED_PACKAGES = ("threadviz", "numba", "numba-cuda", "numpy", "libclang", "ipywidgets", "bqplot", "jupyterlab")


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


def _trial(backend: str) -> str | None:
    """Why the first example cannot be traced on `backend`, or None if it can."""
    from threadviz.gallery import examples

    usual, limits.interpret_seconds = limits.interpret_seconds, 0  # the compiler is what may be broken
    try:
        trace = examples["index-1d"].trace(backend=backend)
    except ThreadvizError as error:
        return str(error)
    finally:
        limits.interpret_seconds = usual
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
