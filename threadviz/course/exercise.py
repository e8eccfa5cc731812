"""A task with a check: a `Problem` that has something missing or wrong, and the values that it should give."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from itertools import islice, product
from typing import Any, Literal, NamedTuple

from threadviz.analysis.reruns.activity import thread_stats
from threadviz.analysis.result import Result
from threadviz.analysis.tolerance import within
from threadviz.analysis.wording.words import counted
from threadviz.api.problem import ExerciseProblem, Problem
from threadviz.api.problem_spec import run_problem
from threadviz.course.answers import ASKED, Answer
from threadviz.course.case import Case
from threadviz.course.grade import Grade, Shown, task_page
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
        most_reads: How often one thread may read global memory. By default, any number of times.
        most_writes: The same for writes. An atomic is a write.
        unset: The arrays that start as memory which nothing has set. By default, the problem's own `unset`.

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
        most_reads: int | None = None,
        most_writes: int | None = None,
        unset: Iterable[str] = (),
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
        self._caps = _caps({"read": most_reads, "write": most_writes})
        rules = (f"A thread may make at most {counted(most, op)} of global memory." for op, most in self._caps.items())
        story = " ".join(filter(None, (problem.story, *rules)))
        own = ExerciseProblem(**{field.name: getattr(problem, field.name) for field in fields(Problem)})
        self._problem = replace(own, expect=expect, variants=None, story=story, unset=unset or problem.unset)
        self._answer = ASKED[asks](self._problem)
        self._cases = _cases(self._problem, sizes)
        _check_cases(self._problem, self._cases)
        self._hints = [hints] if isinstance(hints, str) else list(hints)
        self._hints_given = 0

    @property
    def problem(self) -> Problem:
        """The starting point, to explore or to trace."""
        return self._problem

    def check(self, answer: Any, *, backend: str = "auto") -> Grade:
        """Trace the answer at each size, from the smallest up, until it has an error, a warning or a wrong value.

        A launch is a function of the sizes that returns `(grid, block)`, with no block to spare. A kernel is a Python
        one, one from `cuda_c`, or CUDA C as text. An index is a function, or an expression as text.
        """
        try:
            answer = self._answer.read(answer)
        except ThreadvizError as error:
            return Grade(str(error))
        tolerances: list[float | None] = []
        for passed, sizes in enumerate(self._cases):
            case, result, fault = _attempt(self._answer, answer, Case.of(self._problem, sizes), self._caps, backend)
            if fault or result is None:
                return Grade(fault, case, result, passed, has_hints=self._hints_given < len(self._hints))
            tolerances += result.tolerances
            if sizes == self._problem.sizes:
                shown = case, result
        return Grade(None, *shown, len(self._cases), tolerances=tolerances)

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


def parts_of(exercise: Exercise) -> ExerciseParts:
    return ExerciseParts(exercise._answer, exercise._cases, exercise._hints)  # noqa: SLF001 - see above


def _is_empty(expect: Any) -> bool:
    return expect is None or (isinstance(expect, Mapping) and not expect)


def _check_cases(problem: Problem, cases: Iterable[dict[str, int]]) -> None:
    """Refuse a problem whose `expect` or other options do not fit its arrays, at any of the sizes."""
    for sizes in cases:
        try:
            case = Case.unchecked(problem, sizes)
        except ThreadvizError:  # one of its functions fails, which `check` raises when it comes to these sizes
            continue
        case.checked()


def _attempt(
    kind: Answer, answer: Any, case: Case, caps: Mapping[str, int], backend: str
) -> tuple[Case, Result | None, str | None]:
    """The case as the answer has it, its result if it ran, and what is wrong."""
    try:
        case = kind.apply(answer, case)
        result = run_problem(case.problem, backend=backend, following="always")
    except BackendError:  # no fault of the answer
        raise
    except ThreadvizError as error:
        return case, None, str(error)
    if not result.ok:
        return case, result, result.findings[0].message
    objection = _over_cap(result, caps) or kind.objection(case, result, lambda run: run.ok and not _over_cap(run, caps))
    if objection:
        return case, result, f"The values are right{within(result.tolerances)}, but {objection}."
    return case, result, None


def _caps(given: Mapping[str, Any]) -> dict[str, int]:
    caps = {}
    for op, value in given.items():
        if value is not None:
            most = whole_number(value)
            if most is None or most < 0:
                raise KernelError(f"most_{op}s must be a whole number from 0 up, not {value!r}.")
            caps[op] = most
    return caps


def _over_cap(result: Result, caps: Mapping[str, int]) -> str | None:
    if not caps:
        return None
    stats = thread_stats(result)
    for op, most in caps.items():
        counts = stats.reads if op == "read" else stats.writes
        if counts.max() > most:
            who, made = result.launch.describe(int(counts.argmax())), counted(int(counts.max()), op)
            return f"{who} makes {made} of global memory, and the limit is {most}"
    return None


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
