"""A task with a check: a `Problem` that has something missing or wrong, and the values that it should give."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from itertools import islice, product
from typing import Any, Literal, NamedTuple

import numpy as np

from threadviz.api.problem import ExerciseProblem, Problem
from threadviz.backends.choice import choose
from threadviz.course.answers import ASKED, Answer, LauncherRule
from threadviz.course.attempt import Attempt, Reading
from threadviz.course.case import Case
from threadviz.course.grade import Grade, Shown, task_page
from threadviz.course.marking import Marking
from threadviz.course.requirements import Requirements
from threadviz.course.slips import check_passable
from threadviz.model.errors import BackendError, KernelError, LimitError, ThreadvizError
from threadviz.model.launch import whole_number

_MOST_CASES = 1000


class Exercise:
    """A task for a student. It shows itself as the problem's `name` and `story`, and a picture of its `expect`.

    Args:
        problem: What the student starts from. It needs `sizes`, and an `expect` of its own or in a `"fixed"` variant.
        asks: What an answer replaces: the `"kernel"`, the `"launch"`, or the `"index"`, which is the function `index`
            that a Python kernel calls, or the macro `INDEX` of a C one.
        sizes: The values to check, by size, in every combination. By default, a few around each size's own.
        hints: What `hint` gives, one at a time.
        most_reads: How often one thread may read global memory: a number, or a function of the sizes and the `block`.
        most_writes: The same for writes. An atomic is a write.
        unset: The arrays that start as junk, like memory from `cudaMalloc`. By default, the problem's own `unset`.
        require: What a right answer must also have: any of `"shared"` memory, `"coalescing"` and a `"launcher"`.
        launchers: Whether a kernel may bring its own launcher. By default it may, unless the launch is part of the
            task: one that is fixed, or that has a size which the arguments do not have.

    >>> import threadviz as tv
    >>> exercise = tv.Exercise(tv.examples["grid-rounded-down"], asks="launch", sizes={"n": [8, 20, 33]})
    >>> exercise.check(lambda n: (n // 8, 8)).sizes
    {'n': 20}
    >>> exercise.check(lambda n: ((n + 7) // 8, 8)).ok
    True
    """

    def __init__(  # noqa: PLR0913 - a released signature
        self,
        problem: Problem,
        *,
        asks: Literal["kernel", "launch", "index"] = "kernel",
        sizes: Mapping[str, Iterable[int]] | None = None,
        hints: Sequence[str] = (),
        most_reads: int | Callable[..., int] | None = None,
        most_writes: int | Callable[..., int] | None = None,
        unset: Iterable[str] = (),
        require: Iterable[str] = (),
        launchers: bool | None = None,
    ) -> None:
        if not isinstance(problem, Problem):
            raise KernelError(f"An exercise is made from a Problem, not from a {type(problem).__name__}.")
        if asks not in ASKED:
            raise KernelError(f"asks must be one of {', '.join(map(repr, ASKED))}, not {asks!r}.")
        expect = problem.expect
        if _is_empty(expect):
            expect = (problem.variants or {}).get("fixed", problem).expect
        if _is_empty(expect):
            raise KernelError("An exercise compares values, so its Problem needs an `expect`.")
        self._requirements = Requirements.of(most_reads, most_writes, require)
        own = ExerciseProblem(**{field.name: getattr(problem, field.name) for field in fields(Problem)})
        own = replace(own, expect=expect, variants=None, unset=unset or problem.unset)
        self._cases = _cases(own, sizes)
        rules = self._checked_rules(own, launches=asks != "launch")
        self._problem = replace(own, story=" ".join(filter(None, (problem.story, *rules))))
        launcher_rule = _launcher_rule(own, asks, self._requirements, allowed=launchers)
        self._answer = ASKED[asks](self._problem, launcher_rule)
        self._hints = [hints] if isinstance(hints, str) else list(hints)
        self._hints_given = 0

    @property
    def problem(self) -> Problem:
        """The starting point, to explore or to trace."""
        return self._problem

    def check(self, answer: Any, *, backend: str = "auto") -> Grade:
        """Trace the answer at each size, from the smallest up, until it has an error, a warning or a wrong value.

        A launch is a function of the sizes that returns `(grid, block)`, with no block to spare. A kernel is a Python
        one, one from `cuda_c`, or CUDA C as text, which may have a launcher; or else a Python function that launches
        one. An index is a function, or an expression as text. Any answer can also be the `Path` of a file.
        """
        return self._graded(answer, partial(Case.of, self._problem), backend)

    def _graded(self, answer: Any, case_for: Callable[[dict[str, int]], Case], backend: str) -> Grade:
        choose(backend)  # neither this nor the next can fail through the answer
        pictured = case_for(dict(self._problem.sizes or {}))
        try:
            readings = self._answer.readings(answer, pictured)
        except BackendError:
            raise
        except ThreadvizError as error:
            return Grade(str(error), self._cases)
        markings = []
        for reading in readings:
            of_all = partial(self._objection_to_all, reading, backend)
            markings.append(Marking(reading, map(case_for, self._cases), backend, self._objection, of_all))
            if not markings[-1].shown.fault:
                break
        best = max(markings, key=lambda marking: marking.passed_before)
        return Grade(best, self._cases, has_hints=self._hints_given < len(self._hints))

    def _objection(self, attempt: Attempt) -> str | None:
        over_cap = partial(self._requirements.over_cap, attempt.case)
        if (objection := over_cap(attempt.launches)) or attempt.result is None:
            return objection
        return self._answer.objection(attempt.result, lambda run: run.ok and not over_cap([run]))

    def _objection_to_all(self, reading: Reading, backend: str, attempt: Attempt) -> str | None:
        return reading.objection(attempt, backend) or self._requirements.unmet(attempt)

    def _checked_rules(self, problem: Problem, *, launches: bool) -> list[str]:
        """The requirements in words. Refuses what does not fit the problem's arrays, at any of the sizes."""
        rules: list[str] = []
        for sizes in self._cases:
            try:
                case = Case.unchecked(problem, sizes)
            except ThreadvizError:  # one of its functions fails, which `check` raises when it comes to these sizes
                continue
            check_passable(case := case.checked(), launches=launches)
            said = self._requirements.rules(case)
            rules = said if case.is_pictured else rules
            if launches and sizes is self._cases[-1]:
                self._requirements.check_judgeable(case)
        return rules

    def hint(self) -> Shown:
        """The hints so far, and one more each time."""
        self._hints_given = min(self._hints_given + 1, len(self._hints))
        given = enumerate(self._hints[: self._hints_given], 1)
        lines = [f"Hint {number} of {len(self._hints)}: {hint}" for number, hint in given]
        return Shown(lines or ["This exercise has no hints."])

    def _repr_html_(self) -> str:
        return task_page(self._problem, self._answer)

    def __repr__(self) -> str:
        return repr(Shown([self._problem.name or "Exercise", self._problem.story, self._answer.instructions()]))


class ExerciseParts(NamedTuple):
    """What another front end needs of an exercise, and users do not."""

    answer: Answer
    cases: Sequence[dict[str, int]]
    hints: Sequence[str]
    requirements: Requirements
    graded: Callable[[Any, Callable[[dict[str, int]], Case], str], Grade]
    """`check`, with a function that gives the case for some sizes, and a backend."""


def parts_of(exercise: Exercise) -> ExerciseParts:
    return ExerciseParts(*(getattr(exercise, f"_{name}") for name in ExerciseParts._fields))


def _is_empty(expect: Any) -> bool:
    return expect is None or (isinstance(expect, Mapping) and not expect)


def _launcher_rule(problem: Problem, asks: str, requirements: Requirements, *, allowed: bool | None) -> LauncherRule:
    is_required = "launcher" in requirements.required
    if (allowed or is_required) and (asks != "kernel" or allowed is False):
        raise KernelError('A launcher comes only with `asks="kernel"`, and cannot be both required and refused.')
    if is_required:
        return "required"
    return (
        "allowed" if (asks == "kernel" and _leaves_launch_open(problem) if allowed is None else allowed) else "refused"
    )


def _leaves_launch_open(problem: Problem) -> bool:
    """Whether an answer that launches itself still does the task.

    It does not if the launch is fixed or has a size of its own, as in an exercise on grid-stride loops. Nor can a
    launcher be given `constants` that hold data.
    """
    in_launch = _sizes_named(problem.grid) | _sizes_named(problem.block)
    constants = problem.constants or {}
    has_data = callable(constants) or any(map(np.ndim, constants.values()))
    return bool(in_launch) and in_launch - {"block"} <= _sizes_named(problem.args, problem.sizes or ()) and not has_data


def _sizes_named(rule: Any, all_sizes: Iterable[str] = ()) -> set[str]:
    """The sizes that a function of a problem takes. With `**sizes`, those are `all_sizes`."""
    parameters = inspect.signature(rule).parameters.values() if callable(rule) else ()
    return {name for each in parameters for name in (all_sizes if each.kind is each.VAR_KEYWORD else [each.name])}


def _cases(problem: Problem, asked: Mapping[str, Iterable[int]] | None) -> list[dict[str, int]]:
    """Every combination, and the problem's own sizes, smallest first."""
    own = dict(problem.sizes or {})
    if asked is None:
        asked = {name: _around(size, (problem.ranges or {}).get(name)) for name, size in own.items()}
    if not isinstance(asked, Mapping):
        raise KernelError(f"sizes must be a dict such as {{'n': [1, 8, 20]}}, not a {type(asked).__name__}.")
    values = {name: [size] for name, size in own.items()}
    for name, given in asked.items():
        if name not in own:
            raise KernelError(f"The problem has no size {name!r}. Its sizes are: {', '.join(own) or 'none'}.")
        listed = [whole_number(size) for size in islice(given, _MOST_CASES + 1)] if isinstance(given, Iterable) else []
        if not listed or None in listed:
            raise KernelError(f"sizes[{name!r}] must be a list of whole numbers, not {given!r}.")
        values[name] = [size for size in listed if size is not None]
    if math.prod(map(len, values.values())) > _MOST_CASES:
        raise LimitError(f"An exercise checks at most {_MOST_CASES:,} cases, and these sizes make more.")
    cases = sorted({*product(*values.values()), tuple(own.values())}, key=lambda case: (math.prod(case), case))
    if len(cases) < 2:
        raise KernelError("An answer could be hard-coded for a single case. Give the Problem `sizes` that can vary.")
    return [dict(zip(own, case, strict=True)) for case in cases]


def _around(size: int, offered: Sequence[int] | None) -> set[int]:
    """A smaller and two larger values, which a block that divides `size` is unlikely to divide."""
    wanted = {max(size // 2 - 1, 1), size, size + 1, 2 * size + 3}
    return {min(offered, key=lambda value: abs(value - each)) for each in wanted} if offered else wanted
