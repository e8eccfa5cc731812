"""What `threadviz export` does: finds the problem or trace that its arguments name, and saves it."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

from threadviz.api.problem import Problem, problem_of
from threadviz.api.saving import save_problem
from threadviz.api.trace import Trace
from threadviz.export.files import checked_path
from threadviz.gallery import examples
from threadviz.model.errors import ThreadvizError
from threadviz.programs.emulate.emulation import emulate
from threadviz.programs.emulate.script import as_main

_NUMBER = r"-?\d{1,18}"  # so many digits fit in 64 bits


def export_file(
    source: str, output: Path, values: Sequence[str], variant: str | None, backend: str, **look: Any
) -> int:
    """Save what `source` names as `output`, and give the size of that file."""
    target, ranges = checked_path(output).absolute(), read_ranges(values)  # a script may change the folder
    with ExitStack() as stack:
        subject = examples[source] if source in examples else _from_script(source, stack)
        _save(subject, target, ranges, variant, backend, **look)
    return target.stat().st_size


def _save(
    subject: Problem | Trace, target: Path, ranges: dict[str, Any], variant: str | None, backend: str, **look: Any
) -> None:
    if isinstance(subject, Trace) and not ranges and variant is None and backend in ("auto", subject.backend):
        subject.save(target, **look)
        return
    problem = problem_of(subject) if isinstance(subject, Trace) else subject
    if variant is not None:
        variants = problem.variants or {}
        if variant not in variants:
            raise ThreadvizError(f"There is no variant {variant!r}. There is: {', '.join(variants) or 'none'}.")
        problem = variants[variant]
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


def _from_script(source: str, stack: ExitStack) -> Problem | Trace:
    """Run the script in `FILE.py` or `FILE.py:NAME`, and give what there is to save.

    The script's surroundings last as long as `stack`, since a problem's setup runs later and may import.
    """
    named = re.fullmatch(r"(.+\.py)(?::(\w+))?", source)
    if not named:
        raise ThreadvizError(f"{source!r} is neither a .py file nor an example. The examples: {', '.join(examples)}.")
    path, name = Path(named[1]).expanduser(), named[2]
    if not path.is_file():
        raise ThreadvizError(f"There is no file {str(path)!r}.")
    run_script = stack.enter_context(as_main(path))
    with emulate() as run:
        variables, status = run_script()
    if status:
        raise ThreadvizError(f"{path} ended with status {status}.")
    found = {key: value for key, value in variables.items() if isinstance(value, Problem | Trace)}
    if name:
        if name not in found:
            raise ThreadvizError(
                f"{path} has no Problem or trace called {name!r}. It has: {', '.join(found) or 'none'}."
            )
        return found[name]
    if found:
        return list(found.values())[-1]
    if not run.traces:
        raise ThreadvizError(f"{path} launched no kernel, and has no Problem or trace in a global variable.")
    return next((traced for traced in run.traces if not traced.ok), run.traces[-1])
