"""Turns a comparison into a file, or into a notebook's output."""

from collections.abc import Sequence

from threadviz.analysis.comparing.table import Table, plain_text
from threadviz.export.comparison_picture import comparison_parts, comparison_picture, title_of
from threadviz.export.notebook import SCREEN_RATIO, Bundle, picture_bundle
from threadviz.export.saving import PICTURE_SUFFIXES, PRINT_RATIO, picture_file
from threadviz.export.slide import on_slide
from threadviz.render.array_cells import ArrayCells

SUFFIXES = (*PICTURE_SUFFIXES, ".html")


def comparison_file(table: Table, maps: Sequence[ArrayCells | None], suffix: str, *, slide: bool = False) -> bytes:
    """A comparison in the format that one of the `SUFFIXES` names. A page is the SVG picture, with a title."""
    if slide:
        return picture_file(on_slide(comparison_parts(table), title_of(table), plain_text(table)), suffix)
    drawing = comparison_picture(table, maps, PRINT_RATIO)
    if suffix in PICTURE_SUFFIXES:
        return picture_file(drawing, suffix)
    from threadviz.export import templates  # a PNG needs no Jinja2

    return templates.render("picture.html", title=drawing.title, svg=picture_file(drawing, ".svg").decode()).encode()


def comparison_bundle(table: Table, maps: Sequence[ArrayCells | None]) -> Bundle:
    """How a `Comparison` shows itself in a notebook."""
    data, metadata = picture_bundle(comparison_picture(table, maps, SCREEN_RATIO))
    return {**data, "text/plain": plain_text(table)}, metadata
