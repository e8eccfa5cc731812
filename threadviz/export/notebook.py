"""Turns one run into a notebook's output."""

import os
from base64 import b64encode
from typing import Any

from threadviz.analysis.result import Result
from threadviz.analysis.wording.report import report
from threadviz.export.drawing import Drawing, to_png
from threadviz.export.parts import View
from threadviz.export.picture import figure
from threadviz.export.subject import ExportedRun, Look, element_count, exported_run
from threadviz.model.limits import limits

Bundle = tuple[dict[str, Any], dict[str, Any]]
"""A notebook output's data and metadata, each by MIME type."""

SCREEN_RATIO = 2  # pixels to a point


def static_mode() -> str:
    """What THREADVIZ_STATIC asks for in place of widgets: "picture", "html", or "" for widgets after all."""
    setting = os.environ.get("THREADVIZ_STATIC", "").strip().lower()
    if setting in ("", "0", "false", "no", "off"):
        return ""
    return "html" if setting == "html" else "picture"


def bundle(
    run: ExportedRun, look: Look, name: str | None = None, view: View | None = None, *, has_page: bool = True
) -> Bundle:
    """A picture that reads with no kernel and no script behind it. In the static mode "html", the viewer too.

    `has_page` is False for a `view` that the viewer cannot show.
    """
    data, metadata = picture_bundle(figure(run, look, name, view).on_page(SCREEN_RATIO))
    if has_page and static_mode() == "html" and run.result and element_count(run.result) <= limits.exported_elements:
        from threadviz.export.page import to_html  # only this format needs Jinja2

        data["text/html"] = to_html([run], (), look, name and run.titled(name), fragment=True).decode()
    return data, metadata


def picture_bundle(drawing: Drawing) -> Bundle:
    """A drawing as a PNG, at its own width."""
    data = {"image/png": b64encode(to_png(drawing, small=True)).decode()}
    return data, {"image/png": {"width": drawing.width, "alt": drawing.description}}


def result_bundle(result: Result) -> Bundle:
    """How a `Trace` shows itself in a notebook."""
    data, metadata = bundle(exported_run(result), Look())
    return {**data, "text/plain": report(result)}, metadata
