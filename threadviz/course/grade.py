"""What an exercise shows: its task, its hints, and the result of a check."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from threadviz.analysis.options import expected_values
from threadviz.analysis.result import Result
from threadviz.analysis.tolerance import within
from threadviz.analysis.wording.report import printable, report
from threadviz.analysis.wording.words import counted
from threadviz.api.problem import Problem
from threadviz.api.running import read_kernel
from threadviz.api.trace import Trace
from threadviz.course.answers import Answer, KernelAnswer
from threadviz.course.case import Case
from threadviz.model.finding import Severity, example_of
from threadviz.model.launch import Launch, rank

if TYPE_CHECKING:
    from threadviz.render.cells import Cells
    from threadviz.render.values import ValueCells

_MOST_FINDINGS = _MOST_INPUTS = 3


class Shown:
    """Lines of text, in which code is in backticks."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines

    def __repr__(self) -> str:
        return printable("\n".join(filter(None, self._lines)))

    def _repr_html_(self) -> str:
        from threadviz.export.exercise import card

        return card(lines=self._lines)


class Grade:
    """The result of `Exercise.check`. It is true if it is `ok`, and shows the target beside what the answer gave.

    >>> import threadviz as tv
    >>> result = tv.exercises["round-up"].check(lambda n: (n // 8, 8))
    >>> result.ok, result.sizes, result.trace.findings[0].kind
    (False, {'n': 9}, 'wrong-value')
    """

    def __init__(
        self,
        fault: str | None,
        case: Case | None = None,
        result: Result | None = None,
        passed: int = 0,
        *,
        has_hints: bool = False,
        tolerances: Sequence[float | None] = (),
    ) -> None:
        self._fault, self._case, self._result, self._passed, self._has_hints = fault, case, result, passed, has_hints
        self._tolerances = tolerances
        self._trace = None if result is None else Trace(result)

    @property
    def ok(self) -> bool:
        """Whether the answer is right in every case."""
        return self._fault is None

    @property
    def sizes(self) -> dict[str, int] | None:
        """The smallest failing case, or the problem's own sizes if none fails. None if the answer cannot be read."""
        return dict(self._case.sizes) if self._case else None

    @property
    def trace(self) -> Trace | None:
        """The answer's run at those sizes, or None if it could not run."""
        return self._trace

    def assert_ok(self) -> None:
        """Raise `AssertionError`, with the report, unless the answer is `ok`."""
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(repr(self))

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        result = self._result
        if result is None or result.ok:
            return repr(Shown([self._headline, self._fault or ""]))
        return repr(Shown([self._headline, report(without_hints(result))]))

    @property
    def _headline(self) -> str:
        if self._case is None:
            return "Not yet: the answer cannot be read."
        sizes = _spelled(self._case)
        if self.ok:
            return f"Right, in all {self._passed} cases{within(self._tolerances)}."
        if not self._passed:
            return f"Not yet. It fails in the smallest case: {sizes}."
        return f"Not yet. It passes {counted(self._passed, 'smaller case')}, and fails for {sizes}."

    def _repr_html_(self) -> str:
        from threadviz.export.exercise import card
        from threadviz.export.subject import Sentence

        case, result = self._case, self._result
        ran = f"{_spelled(case)}: {_launched(result.launch)}." if case and result else ""
        maps: Sequence[Cells] = _comparison(result) if result else [_target(case)] if case else []
        if self._fault is None:
            return card(sentences=[Sentence("ok", self._headline)], maps=maps[1:], footer=f"Shown for {ran}")
        found = [Sentence(tone, text) for tone, text in (_faults(result) if result else ())]
        footer = f"With {ran} " if ran else ""
        if self._has_hints:
            footer += "Stuck? The exercise's `hint()` gives one hint at a time."
        return card(title=self._headline, sentences=found or [Sentence("error", self._fault)], maps=maps, footer=footer)


def verdict_of(grade: Grade) -> tuple[str, str]:
    """A grade's headline, and what is wrong, if anything is."""
    return grade._headline, grade._fault or ""  # noqa: SLF001 - users have its text and its card


def task_maps(case: Case) -> list["ValueCells"]:
    """What is given in a case, and last its target."""
    return [*_inputs(case)[:_MOST_INPUTS], _target(case)]


def task_page(problem: Problem, answer: Answer) -> str:
    from threadviz.export.exercise import card

    case, listing = Case.of(problem, dict(problem.sizes or {})), read_kernel(problem.kernel).listing
    return card(
        title=problem.name or "Exercise",
        lines=[problem.story],
        maps=task_maps(case),
        # A kernel that is to be fixed gets copied to a cell, where its lines count from 1.
        listing=replace(listing, first_line=1) if type(answer) is KernelAnswer else listing,
        footer=f"The target is for {_spelled(case)}, and other sizes are checked too. {answer.instructions()}",
    )


def _spelled(case: Case) -> str:
    return ", ".join(f"{name} = {size:,}" for name, size in case.sizes.items())


def _launched(launch: Launch) -> str:
    grid, block = (
        " \N{MULTIPLICATION SIGN} ".join(map(str, size[: rank(size)])) for size in (launch.grid, launch.block)
    )
    return f"grid {grid}, block {block}"


def without_hints(result: Result) -> Result:
    """A hint knows nothing of the task: it would give the answer away, or advise a launch that the task rules out."""
    return replace(result, findings=tuple(replace(finding, hint="", _cause=None) for finding in result.findings))


def _faults(result: Result) -> list[tuple[Severity, str]]:
    """The worst findings, the first with its line. As in the text, their hints are left out."""
    wrong = {finding.array for finding in result.findings if finding.kind == "wrong-value"}
    faults: list[tuple[Severity, str]] = []
    for finding in result.findings:
        if finding.severity != "note" and not (finding.kind == "unwritten" and finding.array in wrong):
            span = None if faults else example_of(finding).span
            faults.append((finding.severity, finding.message + (f"\n{span.quote()}" if span else "")))
    return faults[:_MOST_FINDINGS]


def _arguments(problem: Problem) -> dict[str, Any]:
    return dict(zip(read_kernel(problem.kernel).parameters, problem.args, strict=False))


def _inputs(case: Case) -> list["ValueCells"]:
    """The arrays that start out with data in them."""
    from threadviz.render.values import ValueCells

    return [
        ValueCells("Given", name, given, (case.problem.widths or {}).get(name))
        for name, given in _arguments(case.problem).items()
        if isinstance(given, np.ndarray) and given.dtype.kind in "biufc" and len(np.unique(given)) > 1
    ]


def _target(case: Case) -> "ValueCells":
    """Nothing is run for this, since a starter need not compile."""
    from threadviz.render.values import ValueCells

    problem = case.problem
    name, wanted = next(iter(problem.expect.items()))
    shape = tuple(getattr(_arguments(problem).get(name), "shape", np.shape(wanted)))
    return ValueCells("Target", name, expected_values(name, wanted, shape), (problem.widths or {}).get(name))


def _comparison(result: Result) -> list["Cells"]:
    """The target and the result, for the checked array that the worst finding names, or else for the first."""
    from threadviz.render.values import ResultCells, ValueCells

    checked = {name: array for name, array in result.arrays.items() if array.expected is not None}
    named = (checked[finding.array] for finding in result.findings if finding.array in checked)
    array = next(named, next(iter(checked.values())))
    assert array.expected is not None
    target = ValueCells("Target", array.name, array.expected, array.width)
    return [target, ResultCells(result, array, target)]
