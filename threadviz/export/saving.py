"""Turns one run into a file, or into a notebook's output."""

import os
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from threadviz.analysis.result import Result
from threadviz.analysis.wording.report import report
from threadviz.export.document import to_json
from threadviz.export.drawing import to_png, to_svg
from threadviz.export.files import checked_path, write_whole
from threadviz.export.page import to_html
from threadviz.export.picture import picture
from threadviz.export.subject import ExportedRun, Look, Slider, element_count, require_room
from threadviz.model.finding import example_of
from threadviz.model.limits import limits

Bundle = tuple[dict[str, Any], dict[str, Any]]
"""A notebook output's data and metadata, each by MIME type."""

PICTURE_SUFFIXES = (".png", ".svg")
_SCREEN_RATIO, _PRINT_RATIO = 2, 4  # pixels to a point


def exported_run(result: Result, shared_blocks: Mapping[str, int] | None = None, **facts: Any) -> ExportedRun:
    """A run to export. Each shared array is the copy of the block asked for, else of one that shows its fault.

    `facts` are the other fields of the `ExportedRun`.
    """
    blocks = {
        finding.array: threads[0] // result.launch.block_threads
        for finding in reversed(result.findings)
        if finding.severity != "note" and (threads := example_of(finding).threads)
    } | dict(shared_blocks or {})
    arrays = {name: result.array_in_block(name, blocks.get(name, 0)) for name in result.arrays}
    return ExportedRun(replace(result, arrays=arrays), **facts)


def exported(run: ExportedRun, suffix: str, look: Look, name: str | None = None) -> bytes:
    """One launch, in the format that a suffix such as ".png" names."""
    if suffix in PICTURE_SUFFIXES:
        drawing = picture(run, look, name, _PRINT_RATIO)
        return to_png(drawing) if suffix == ".png" else to_svg(drawing)
    if run.result:
        look.array_in(run.result)  # refuses a name that is no array's
        require_room(suffix, element_count(run.result), "The arrays hold {} elements")
    return page_or_document([run], (), suffix, look, name)


def page_or_document(
    runs: Iterable[ExportedRun], sliders: Sequence[Slider], suffix: str, look: Look, name: str | None
) -> bytes:
    """Any number of launches with all their elements, as ".html" or as ".json"."""
    return to_json(runs, name) if suffix == ".json" else to_html(runs, sliders, look, name)


def save_result(result: Result, path: Any, **look: Any) -> None:
    """What `Trace.save` does. `look` has the fields of a `Look`."""
    target = checked_path(path)
    write_whole(target, exported(exported_run(result), target.suffix.lower(), Look(**look)))


def static_mode() -> str:
    """What THREADVIZ_STATIC asks for in place of widgets: "picture", "html", or "" for widgets after all."""
    setting = os.environ.get("THREADVIZ_STATIC", "").strip().lower()
    if setting in ("", "0", "false", "no", "off"):
        return ""
    return "html" if setting == "html" else "picture"


def bundle(run: ExportedRun, look: Look, name: str | None = None) -> Bundle:
    """A picture that reads with no kernel and no script behind it. In the static mode "html", the viewer too."""
    drawing = picture(run, look, name, _SCREEN_RATIO)
    data = {"image/png": b64encode(to_png(drawing, small=True)).decode()}
    if static_mode() == "html" and run.result and element_count(run.result) <= limits.exported_elements:
        data["text/html"] = to_html([run], (), look, name, fragment=True).decode()
    return data, {"image/png": {"width": drawing.width, "alt": drawing.description}}


def result_bundle(result: Result) -> Bundle:
    """How a `Trace` shows itself in a notebook."""
    data, metadata = bundle(exported_run(result), Look())
    return {**data, "text/plain": report(result)}, metadata
