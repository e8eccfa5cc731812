"""`threadviz export`: its options. `export_source` does the work, and is imported only when the command runs."""

from pathlib import Path
from typing import Annotated

import typer

from threadviz.cli.failure import fail
from threadviz.model.errors import ThreadvizError


def export(  # noqa: PLR0913 - Typer makes an option of each parameter
    source: Annotated[str, typer.Argument(help="An example such as border-fill, a .cu or .py file, or FILE.py:NAME.")],
    output: Annotated[Path, typer.Argument(help="The file to write: .html, .png, .svg or .json.")],
    values: Annotated[
        list[str] | None, typer.Argument(help="What the sliders offer: n=20 n=1..32 n=8..64..8 block=8x8,16x16")
    ] = None,
    *,
    variant: Annotated[str | None, typer.Option(help="Only this variant, such as fixed.")] = None,
    array: Annotated[str | None, typer.Option(help="The array to draw.", show_default="the faulty one")] = None,
    color: Annotated[str, typer.Option(help="block, thread, warp, global, count or value.")] = "block",
    show: Annotated[str | None, typer.Option(help="writes or reads.")] = None,
    slide: Annotated[bool, typer.Option("--slide", help="A 16:9 picture with large labels.")] = False,
    backend: Annotated[str, typer.Option(help="auto, cpu, cuda or python.")] = "auto",
) -> None:
    """Save a picture, a page that needs no Python, or the data.

    A file is run, with its launches traced. The last Problem or trace in it is saved, or else the whole program:
    its verdict, timeline and output, with the map of its first faulty launch.
    """
    from threadviz.analysis.wording.report import printable
    from threadviz.cli.export_source import export_file

    look = {"array": array, "color": color, "show": show, "slide": slide}
    try:
        size = export_file(source, output, values or [], variant, backend, **look)
    except ThreadvizError as error:
        fail(printable(str(error)))
    typer.echo(printable(f"Saved {output} ({max(1, round(size / 1000)):,} kB)"))
