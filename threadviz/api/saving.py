"""Turns a trace, or a set of a problem's launches, into a file or a notebook's output."""

import os
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from threadviz.api.launch_set import LaunchSet, require_room
from threadviz.api.problem import Problem
from threadviz.api.progress_bar import progress_bar
from threadviz.api.trace import Trace, array_of, result_of
from threadviz.backends import progress
from threadviz.export.document import to_json
from threadviz.export.drawing import to_png, to_svg
from threadviz.export.files import checked_path, write_whole
from threadviz.export.page import to_html
from threadviz.export.picture import picture
from threadviz.export.subject import ExportedRun, Look, Slider, element_count
from threadviz.model.errors import KernelError, LaunchError, LimitError, ThreadvizError, UnsupportedError
from threadviz.model.finding import example_of
from threadviz.model.limits import limits

Bundle = tuple[dict[str, Any], dict[str, Any]]
"""A notebook output's data and metadata, each by MIME type."""

_PICTURES = (".png", ".svg")
_SCREEN_RATIO, _PRINT_RATIO = 2, 4


def outcome_of(traced: Trace, shared_blocks: Mapping[str, int] | None = None, **facts: Any) -> ExportedRun:
    """A trace to export. Each shared array is the copy of the block asked for, else of one that shows its fault."""
    result = result_of(traced)
    blocks = {
        finding.array: threads[0] // result.launch.block_threads
        for finding in reversed(result.findings)
        if finding.severity != "note" and (threads := example_of(finding).threads)
    } | dict(shared_blocks or {})
    arrays = {
        name: array if array.block is None else array_of(traced.shared(name, blocks.get(name, 0)))
        for name, array in result.arrays.items()
    }
    return ExportedRun(replace(result, arrays=arrays), **facts)


def exported(outcome: ExportedRun, suffix: str, look: Look, name: str | None = None) -> bytes:
    """One launch, in the format that a suffix such as ".png" names."""
    if suffix in _PICTURES:
        return (to_png if suffix == ".png" else to_svg)(picture(outcome, look, name, _PRINT_RATIO))
    if outcome.result:
        look.array_in(outcome.result)
        require_room(suffix, element_count(outcome.result), "The arrays hold {} elements")
    return _interactive([outcome], (), suffix, look, name)


def exported_set(launches: LaunchSet, suffix: str, look: Look, backend: str) -> bytes:
    """All launches of a set. Those that cannot run keep their message, unless none can."""
    name = launches.problem.name
    if suffix in _PICTURES:
        if len(launches) > 1:
            raise ThreadvizError(f"A picture shows one launch, and this set has {len(launches):,}. Save it as .html.")
        only = next(iter(launches))
        return exported(outcome_of(only.trace(backend), story=only.problem.story, sizes=only.sizes), suffix, look, name)
    launches.require_room(suffix)

    def outcomes(report: Callable[[float], object]) -> Iterable[ExportedRun]:
        errors: list[ThreadvizError] = []
        found = False  # the array asked for, which only one variant may have
        for done, member in enumerate(launches):
            report(done / len(launches))
            facts: dict[str, Any] = {"story": member.problem.story, "variant": member.variant, "sizes": member.sizes}
            try:
                with progress.watching(partial(_report_part, report, done, len(launches))):
                    outcome = outcome_of(member.trace(backend), chosen=member.chosen, **facts)
            except (LaunchError, KernelError, UnsupportedError, LimitError) as error:  # not a stop, or a lost GPU
                errors.append(error)
                outcome = ExportedRun(None, str(error), chosen=member.chosen, **facts)
            if outcome.result and not found:
                last, found = outcome.result, look.array in (None, *outcome.result.arrays)
            yield outcome
        if len(errors) == len(launches):
            raise errors[0]
        if not found:
            look.array_in(last)

    with progress_bar("Exporting") as report:
        return _interactive(outcomes(report), launches.sliders, suffix, look, name)


def _report_part(report: Callable[[float], object], done: int, count: int, part: float) -> None:
    report((done + part) / count)


def _interactive(
    outcomes: Iterable[ExportedRun], sliders: Sequence[Slider], suffix: str, look: Look, name: Any
) -> bytes:
    return to_json(outcomes, name) if suffix == ".json" else to_html(outcomes, sliders, look, name)


def save_trace(traced: Trace, path: Any, **look: Any) -> None:
    target = checked_path(path)
    write_whole(target, exported(outcome_of(traced), _suffix(target), Look(**look)))


def save_problem(problem: Problem, path: Any, ranges: Mapping[str, Any], backend: str, **look: Any) -> None:
    target = checked_path(path)
    suffix = _suffix(target)
    if suffix in _PICTURES:
        problem = replace(problem, variants=None)
    launches = LaunchSet.around(problem) if suffix == ".html" and not ranges else LaunchSet(problem, ranges)
    write_whole(target, exported_set(launches, suffix, Look(**look), backend))


def _suffix(path: Path) -> str:
    return path.suffix.lower()


def static_mode() -> str:
    """What THREADVIZ_STATIC asks for in place of widgets: "picture", "html", or "" for widgets after all."""
    setting = os.environ.get("THREADVIZ_STATIC", "").strip().lower()
    return "" if setting in ("", "0", "false", "no", "off") else "html" if setting == "html" else "picture"


def bundle(outcome: ExportedRun, look: Look, name: str | None = None) -> Bundle:
    """A picture that reads with no kernel and no script behind it. In the static mode "html", the viewer too."""
    drawing = picture(outcome, look, name, _SCREEN_RATIO)
    data = {"image/png": b64encode(to_png(drawing, small=True)).decode()}
    if static_mode() == "html" and outcome.result and element_count(outcome.result) <= limits.exported_elements:
        data["text/html"] = to_html([outcome], (), look, name, fragment=True).decode()
    return data, {"image/png": {"width": drawing.width, "alt": drawing.description}}


def trace_bundle(traced: Trace) -> Bundle:
    data, metadata = bundle(outcome_of(traced), Look())
    return {**data, "text/plain": repr(traced)}, metadata
