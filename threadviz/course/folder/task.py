"""The exercise that a folder is marked against."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadviz.api.problem import Problem
from threadviz.course.case import Case
from threadviz.course.exercise import Exercise, parts_of
from threadviz.course.grade import Grade
from threadviz.model.errors import ThreadvizError
from threadviz.programs.emulate.emulation import emulate
from threadviz.programs.emulate.script import as_main


@dataclass(frozen=True)
class Task:
    source: str
    """What `load_task` was given."""
    name: str
    exercise: Exercise
    cases: list[Case]
    """Worked out beforehand, so that the author's functions run in the author's own surroundings."""
    script: Path | None = None

    def check(self, path: Path) -> Grade:
        """On the CPU, so that a mark does not depend on the machine."""
        by_sizes = {tuple(case.sizes.items()): case for case in self.cases}
        return parts_of(self.exercise).graded(path, lambda sizes: by_sizes[tuple(sizes.items())], "cpu")

    @property
    def remarks(self) -> list[str]:
        """What its author may not have meant."""
        if self.script is None:
            return []
        remarks = [
            f'`{name}` starts as zeros, so a kernel that only adds to it passes. To fail that, give unset=["{name}"].'
            for name in self.cases[-1].zeroed
        ]
        asked = parts_of(self.exercise).requirements
        if "shared" in self.exercise.problem.story.lower() and not asked.caps and "shared" not in asked.required:
            remarks.append('A kernel with no shared memory passes. To fail that, give require=["shared"].')
        return remarks


def load_task(source: str) -> Task:
    """`source` is a built-in exercise's name, `FILE.py` or `FILE.py:NAME`."""
    from threadviz.course.builtin import exercises

    if source in exercises:
        return _task(source, source, exercises[source])
    if not (named := re.fullmatch(r"(.+\.py)(?::(\w+))?", source)):
        listed = ", ".join(exercises)
        raise ThreadvizError(f"{source!r} is neither a .py file nor an exercise. The exercises: {listed}.")
    path = Path(named[1]).expanduser()
    if not path.is_file():
        raise ThreadvizError(f"There is no file {str(path)!r}.")
    script = path.resolve()
    with as_main(path) as run_script:  # a problem's functions run later, and may import
        with emulate():
            variables, status = run_script()
        if status:
            raise ThreadvizError(f"{path} ended with status {status}.")
        name = _chosen(variables, named[2], path)
        exercise = variables[name] if isinstance(variables[name], Exercise) else Exercise(variables[name])
        return _task(source, f"{path.name}:{name}", exercise, script)


def _chosen(variables: Mapping[str, Any], asked: str | None, path: Path) -> str:
    """The name that was asked for, or else that of the last exercise, or else that of the last problem."""
    names = [name for kind in (Problem, Exercise) for name, value in variables.items() if isinstance(value, kind)]
    if not names:
        raise ThreadvizError(f"{path} has no Exercise or Problem in a global variable.")
    if asked and asked not in names:
        raise ThreadvizError(f"{path} has no Exercise or Problem called {asked!r}. It has: {', '.join(names)}.")
    return asked or names[-1]


def _task(source: str, name: str, exercise: Exercise, script: Path | None = None) -> Task:
    cases = [Case.of(exercise.problem, sizes) for sizes in parts_of(exercise).cases]
    return Task(source, name, exercise, cases, script)
