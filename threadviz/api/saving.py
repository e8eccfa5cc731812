"""Runs a set of a problem's launches, and turns them into one file."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from threadviz.api.launch_set import LaunchSet
from threadviz.api.problem_spec import ProblemSpec
from threadviz.api.progress_bar import progress_bar
from threadviz.backends import progress
from threadviz.export.files import checked_path, write_whole
from threadviz.export.saving import PICTURE_SUFFIXES, check_slide, exported, page_or_document
from threadviz.export.subject import ExportedRun, Look, exported_run
from threadviz.model.errors import KernelError, LaunchError, LimitError, ThreadvizError, UnsupportedError

Framing = Callable[[ExportedRun], ExportedRun]
"""Adds to a launch of a set what only the caller knows, such as the program that it is a part of."""


def _as_it_is(run: ExportedRun) -> ExportedRun:
    return run


def save_problem(
    problem: ProblemSpec,
    path: Any,
    ranges: Mapping[str, Any],
    backend: str,
    *,
    slide: bool = False,
    framed: Framing = _as_it_is,
    **fields: Any,
) -> None:
    """What `Problem.save` does. `fields` are those of a `Look`."""
    target, look = checked_path(path), Look(**fields)
    suffix = target.suffix.lower()
    check_slide(suffix, slide)
    if suffix not in PICTURE_SUFFIXES:
        launches = LaunchSet.around(problem) if suffix == ".html" and not ranges else LaunchSet(problem, ranges)
        write_whole(target, exported_set(launches, suffix, look, backend, framed))
        return
    only, *others = LaunchSet(replace(problem, variants=None), ranges)
    if others:
        raise ThreadvizError(f"A picture shows one launch, and this set has {len(others) + 1:,}. Save it as .html.")
    run = framed(exported_run(only.run(backend), story=problem.story, sizes=only.sizes))
    write_whole(target, exported(run, suffix, look, problem.name, slide=slide))


def exported_set(launches: LaunchSet, suffix: str, look: Look, backend: str, framed: Framing = _as_it_is) -> bytes:
    """All launches of a set, as ".html" or as ".json"."""
    launches.require_room(suffix)
    with progress_bar("Exporting") as report:
        runs = map(framed, _runs(launches, look, backend, report))
        return page_or_document(runs, launches.sliders, suffix, look, launches.problem.name)


def _runs(launches: LaunchSet, look: Look, backend: str, report: Callable[[float], object]) -> Iterator[ExportedRun]:
    """Run the launches one at a time. Those that cannot run keep their message, unless none can."""
    errors: list[ThreadvizError] = []
    has_array = False  # the one that `look` asks for, which only one variant may have
    for done, member in enumerate(launches):
        report(done / len(launches))
        facts: dict[str, Any] = {"story": member.problem.story, "variant": member.variant, "sizes": member.sizes}
        try:
            with progress.watching(partial(_report_overall, report, done, len(launches))):
                run = exported_run(member.run(backend), look.shared_blocks, chosen=member.chosen, **facts)
        except (LaunchError, KernelError, UnsupportedError, LimitError) as error:  # not a stop, or a lost GPU
            errors.append(error)
            run = ExportedRun(None, str(error), chosen=member.chosen, **facts)
        if run.result and not has_array:
            last, has_array = run.result, look.array in (None, *run.result.arrays)
        yield run
    if len(errors) == len(launches):
        raise errors[0]
    if not has_array:
        look.array_in(last)  # raises, with the names that there are


def _report_overall(report: Callable[[float], object], done: int, count: int, fraction_of_next: float) -> None:
    report((done + fraction_of_next) / count)
