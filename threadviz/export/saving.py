"""Turns one run into a file.

Each format is imported when it is chosen: JSON needs no library but NumPy, a page Jinja2, and a picture Pillow.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from threadviz.analysis.reruns.footprint import footprint
from threadviz.analysis.result import Result
from threadviz.analysis.selected_threads import Threads
from threadviz.export.document import to_json
from threadviz.export.files import checked_path, write_whole
from threadviz.export.subject import ExportedRun, Look, Slider, element_count, exported_run, require_room
from threadviz.model.errors import ThreadvizError

if TYPE_CHECKING:
    from threadviz.export.drawing import Drawing
    from threadviz.export.picture import Figure

PICTURE_SUFFIXES = (".png", ".svg")
PRINT_RATIO = 4  # pixels to a point


def check_slide(suffix: str, slide: object) -> None:
    """Refuse the slide form of a format that has none."""
    if not isinstance(slide, bool):
        raise ThreadvizError(f"slide is True or False, not {slide!r}.")
    if slide and suffix not in PICTURE_SUFFIXES:
        raise ThreadvizError(f"A slide is a .png or an .svg, and not a {suffix}.")


def exported(run: ExportedRun, suffix: str, look: Look, name: str | None = None, *, slide: bool = False) -> bytes:
    """One launch, in the format that a suffix such as ".png" names."""
    if suffix in PICTURE_SUFFIXES:
        from threadviz.export.picture import figure

        return figure_file(figure(run, look, name), suffix, slide=slide)
    if run.result:
        look.array_in(run.result)  # refuses a name that is no array's
        require_room(suffix, element_count(run.result), "The arrays hold {} elements")
    return page_or_document([run], (), suffix, look, run.titled(name) if name and suffix == ".html" else name)


def page_or_document(
    runs: Iterable[ExportedRun], sliders: Sequence[Slider], suffix: str, look: Look, name: str | None
) -> bytes:
    """Any number of launches with all their elements, as ".html" or as ".json"."""
    if suffix == ".json":
        return to_json(runs, name)
    from threadviz.export.page import to_html

    return to_html(runs, sliders, look, name)


def save_result(
    result: Result, path: Any, selected: Threads | None = None, *, slide: bool = False, **fields: Any
) -> None:
    """What `Trace.save` does. `fields` are those of a `Look`."""
    target, look, blocks = checked_path(path), Look(**fields), {}
    suffix = target.suffix.lower()
    check_slide(suffix, slide)
    if selected:
        if suffix not in PICTURE_SUFFIXES:
            raise ThreadvizError(f"Only a .png or an .svg can show a thread, a warp or a block, and not a {suffix}.")
        found = footprint(result, selected)
        look = replace(look, footprint=found, all_arrays=look.array is None and len(result.arrays) > 1)
        blocks = dict.fromkeys(result.arrays, found.block)
    write_whole(target, exported(exported_run(result, blocks), suffix, look, slide=slide))


def save_run(run: ExportedRun, path: Any, name: str | None, *, slide: bool = False, **fields: Any) -> None:
    """Write one run to a file. `fields` are those of a `Look`."""
    target = checked_path(path)
    check_slide(target.suffix.lower(), slide)
    write_whole(target, exported(run, target.suffix.lower(), Look(**fields), name, slide=slide))


def figure_file(figure: "Figure", suffix: str, *, slide: bool = False) -> bytes:
    """A figure as ".png" or as ".svg", for print or as a slide."""
    return picture_file(figure.on_slide() if slide else figure.on_page(PRINT_RATIO), suffix)


def picture_file(drawing: "Drawing", suffix: str) -> bytes:
    """A drawing as ".png" or as ".svg"."""
    from threadviz.export.drawing import to_png

    if suffix == ".png":
        return to_png(drawing)
    from threadviz.export.svg import to_svg

    return to_svg(drawing)
