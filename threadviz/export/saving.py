"""Turns one run into a file.

Each format is imported when it is chosen: JSON needs no library but NumPy, a page Jinja2, and a picture Pillow.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from threadviz.analysis.result import Result
from threadviz.export.document import to_json
from threadviz.export.files import checked_path, write_whole
from threadviz.export.subject import ExportedRun, Look, Slider, element_count, exported_run, require_room

if TYPE_CHECKING:
    from threadviz.export.drawing import Drawing

PICTURE_SUFFIXES = (".png", ".svg")
PRINT_RATIO = 4  # pixels to a point


def exported(run: ExportedRun, suffix: str, look: Look, name: str | None = None) -> bytes:
    """One launch, in the format that a suffix such as ".png" names."""
    if suffix in PICTURE_SUFFIXES:
        from threadviz.export.picture import picture

        return picture_file(picture(run, look, name, PRINT_RATIO), suffix)
    if run.result:
        look.array_in(run.result)  # refuses a name that is no array's
        require_room(suffix, element_count(run.result), "The arrays hold {} elements")
    return page_or_document([run], (), suffix, look, name)


def page_or_document(
    runs: Iterable[ExportedRun], sliders: Sequence[Slider], suffix: str, look: Look, name: str | None
) -> bytes:
    """Any number of launches with all their elements, as ".html" or as ".json"."""
    if suffix == ".json":
        return to_json(runs, name)
    from threadviz.export.page import to_html

    return to_html(runs, sliders, look, name)


def save_result(result: Result, path: Any, **look: Any) -> None:
    """What `Trace.save` does. `look` has the fields of a `Look`."""
    target = checked_path(path)
    write_whole(target, exported(exported_run(result), target.suffix.lower(), Look(**look)))


def picture_file(drawing: "Drawing", suffix: str) -> bytes:
    """A drawing as ".png" or as ".svg"."""
    from threadviz.export.drawing import to_png

    if suffix == ".png":
        return to_png(drawing)
    from threadviz.export.svg import to_svg

    return to_svg(drawing)
