"""An exercise, a hint, the result of a check or a page of feedback, as HTML that needs no script and no widget."""

from base64 import b64encode
from collections.abc import Sequence

from markupsafe import Markup

from threadviz.export import templates
from threadviz.export.drawing import to_png
from threadviz.export.picture import map_picture
from threadviz.export.spans import prose
from threadviz.export.subject import Sentence
from threadviz.model.source import Listing
from threadviz.render.cells import Cells

_WIDTH, _RATIO = 470, 2  # two fit side by side in a JupyterLab window of 1280 points


def card(
    *,
    title: str = "",
    sentences: Sequence[Sentence] = (),
    lines: Sequence[str] = (),
    maps: Sequence[Cells] = (),
    listing: Listing | None = None,
    footer: str = "",
) -> str:
    """A card with whichever of these are given. In all its text, code is in backticks."""
    drawings = [map_picture(cells, _WIDTH, _RATIO) for cells in maps]
    pictures = [
        (cells.title, b64encode(to_png(each, small=True)).decode()) for cells, each in zip(maps, drawings, strict=True)
    ]
    return templates.render(
        "exercise.html",
        prose=prose,
        title=title,
        sentences=sentences,
        lines=lines,
        pictures=pictures,
        width=_WIDTH,
        listing=listing,
        footer=footer,
    )


def feedback_page(
    submission: str, task: str, summary: str, verdict: str, cases: Sequence[tuple[str, str]], listing: Listing | None
) -> str:
    """A whole page about a student's file. `verdict` is a `card`, and each case has its sizes and what is wrong."""
    return templates.render(
        "feedback.html",
        prose=prose,
        submission=submission,
        task=task,
        summary=summary,
        verdict=Markup(verdict),
        cases=cases,
        listing=listing,
    )
