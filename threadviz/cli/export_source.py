"""What `threadviz export` does: finds the problem, trace or program that its arguments name, and saves it."""

import math
import re
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any
from unittest.mock import patch

from threadviz.api.problem import Problem, problem_of
from threadviz.api.saving import save_problem
from threadviz.api.trace import Trace
from threadviz.export.files import checked_path
from threadviz.gallery import examples
from threadviz.model.errors import ThreadvizError
from threadviz.model.limits import limits
from threadviz.programs.build import SOURCE_SUFFIXES, is_script
from threadviz.programs.emulate.script import as_main
from threadviz.programs.exporting import in_program, telling_launch
from threadviz.programs.run import FinishedRun, RunOutcome
from threadviz.programs.run_file import follow_file, follow_for_variables

_NUMBER = r"-?\d{1,18}"  # so many digits fit in 64 bits

Subject = Problem | Trace | FinishedRun


def export_file(
    source: str, output: Path, values: Sequence[str], variant: str | None, backend: str, **look: Any
) -> int:
    """Save what `source` names as `output`, and give the size of that file."""
    target, ranges = checked_path(output).absolute(), read_ranges(values)  # a script may change the folder
    with ExitStack() as stack:
        subject = examples[source] if source in examples else _from_file(source, backend, stack)
        _save(subject, target, ranges, variant, backend, **look)
    return target.stat().st_size


def _save(
    subject: Subject, target: Path, ranges: dict[str, Any], variant: str | None, backend: str, **look: Any
) -> None:
    is_whole = not ranges and variant is None
    if isinstance(subject, FinishedRun):
        report = subject.report
        number = telling_launch(report)
        if is_whole or number is None:
            subject.save(target, **look)
            return
        subject = report.traces[number]
        look["framed"] = partial(in_program, report=report, number=number, is_as_launched=False)
    if isinstance(subject, Trace) and is_whole and backend in ("auto", subject.backend):
        subject.save(target, **look)
        return
    problem = problem_of(subject) if isinstance(subject, Trace) else subject
    if variant is not None:
        variants = problem.variants or {}
        if variant not in variants:
            raise ThreadvizError(f"There is no variant {variant!r}. There is: {', '.join(variants) or 'none'}.")
        problem = variants[variant]
        look["framed"] = partial(replace, version=variant)
    save_problem(problem, target, ranges, backend, **look)


def read_ranges(words: Sequence[str]) -> dict[str, Any]:
    """Words such as `n=1..8,16` and `block=8x8,16x16`, as the keywords of `Problem.save`."""
    ranges: dict[str, Any] = {}
    for word in words:
        name, _, text = word.partition("=")
        if name in ranges:
            raise ThreadvizError(f"{name} is given twice. List its values once, with commas between them.")
        items = [_values(item.strip(), word) for item in text.split(",")]
        ranges[name] = items[0] if len(items) == 1 else chain(*items)
    return ranges


def _values(text: str, word: str) -> Sequence[Any]:
    if span := re.fullmatch(rf"({_NUMBER})\.\.({_NUMBER})(?:\.\.([1-9]\d{{0,17}}))?", text):
        return range(int(span[1]), int(span[2]) + 1, int(span[3] or 1))
    if not re.fullmatch(rf"{_NUMBER}(x{_NUMBER}){{0,2}}", text):
        raise ThreadvizError(f"Cannot read {word!r}. Write values as in n=20, n=1..32, n=8..64..8 or block=8x8,16x16.")
    sides = tuple(map(int, text.split("x")))
    return [sides if len(sides) > 1 else sides[0]]


def _run_script(path: Path, backend: str) -> tuple[RunOutcome, dict[str, Any]]:
    """A script that prepares a picture is the user's own, so it may take its time, and what it prints is shown."""
    with patch.object(limits, "script_seconds", math.inf):
        outcome, variables = follow_for_variables(path, backend)
    sys.stdout.write(outcome.run.output)
    return outcome, variables


def _from_file(source: str, backend: str, stack: ExitStack) -> Subject:
    """Run the program in `FILE` or the script in `FILE.py:NAME`, and give what there is to save.

    A script's surroundings last as long as `stack`, since a problem's setup runs later and may import.
    """
    named = re.fullmatch(r"(.+\.py):(\w+)", source)
    path, name = Path(named[1] if named else source).expanduser(), named and named[2]
    if not is_script(path) and path.suffix.lower() not in SOURCE_SUFFIXES:
        raise ThreadvizError(
            f"{source!r} is neither a .cu or .py file nor an example. The examples: {', '.join(examples)}."
        )
    if not path.is_file():
        raise ThreadvizError(f"There is no file {str(path)!r}.")
    whole_path = path.absolute()  # a script may change the folder
    (run, error), variables = (
        _run_script(path, backend) if is_script(path) else (follow_file(path, (), backend, ()), {})
    )
    if error:
        raise error
    found = {key: value for key, value in variables.items() if isinstance(value, Problem | Trace)}
    if run.report.status and (found or not run.launches):
        raise ThreadvizError(f"{path} ended with status {run.report.status}.")
    if name and name not in found:
        raise ThreadvizError(f"{path} has no Problem or trace called {name!r}. It has: {', '.join(found) or 'none'}.")
    if found:
        stack.enter_context(as_main(whole_path))
        return found[name] if name else list(found.values())[-1]
    if not run.launches and not run.report.faults:
        raise ThreadvizError(f"{path} launched no kernel, and has no Problem or trace in a global variable.")
    return run
