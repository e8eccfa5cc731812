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
from threadviz.export.saving import PICTURE_SUFFIXES, exported, page_or_document
from threadviz.export.subject import ExportedRun, Look, exported_run
from threadviz.model.errors import KernelError, LaunchError, LimitError, ThreadvizError, UnsupportedError


def save_problem(problem: ProblemSpec, path: Any, ranges: Mapping[str, Any], backend: str, **look: Any) -> None:
    """What `Problem.save` does. `look` has the fields of a `Look`."""
    target = checked_path(path)
    suffix = target.suffix.lower()
    if suffix in PICTURE_SUFFIXES:
        problem = replace(problem, variants=None)
    launches = LaunchSet.around(problem) if suffix == ".html" and not ranges else LaunchSet(problem, ranges)
    write_whole(target, exported_set(launches, suffix, Look(**look), backend))


def exported_set(launches: LaunchSet, suffix: str, look: Look, backend: str) -> bytes:
    """All launches of a set, in the format that a suffix such as ".html" names."""
    name = launches.problem.name
    if suffix in PICTURE_SUFFIXES:
        if len(launches) > 1:
            raise ThreadvizError(f"A picture shows one launch, and this set has {len(launches):,}. Save it as .html.")
        only = next(iter(launches))
        return exported(exported_run(only.run(backend), story=only.problem.story, sizes=only.sizes), suffix, look, name)
    launches.require_room(suffix)
    with progress_bar("Exporting") as report:
        return page_or_document(_runs(launches, look, backend, report), launches.sliders, suffix, look, name)


def _runs(launches: LaunchSet, look: Look, backend: str, report: Callable[[float], object]) -> Iterator[ExportedRun]:
    """Run the launches one at a time. Those that cannot run keep their message, unless none can."""
    errors: list[ThreadvizError] = []
    has_array = False  # the one that `look` asks for, which only one variant may have
    for done, member in enumerate(launches):
        report(done / len(launches))
        facts: dict[str, Any] = {"story": member.problem.story, "variant": member.variant, "sizes": member.sizes}
        try:
            with progress.watching(partial(_report_overall, report, done, len(launches))):
                run = exported_run(member.run(backend), chosen=member.chosen, **facts)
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
