"""What an exercise shows: its task, its hints, and the result of a check."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from threadviz.analysis.result import Result
from threadviz.analysis.tolerance import within
from threadviz.analysis.wording.report import printable, report
from threadviz.analysis.wording.words import counted, number
from threadviz.api.problem import Problem
from threadviz.api.running import read_kernel
from threadviz.api.trace import Trace
from threadviz.course.answers import Answer, KernelAnswer
from threadviz.course.attempt import Attempt
from threadviz.course.case import Case
from threadviz.course.marking import CaseOutcome, Marking
from threadviz.model.finding import Severity, example_of
from threadviz.model.launch import Launch, rank

if TYPE_CHECKING:
    from threadviz.render.cells import Cells
    from threadviz.render.values import ValueCells

_MOST_FINDINGS, _MOST_INPUTS = 3, 6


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

    def __init__(self, marking: Marking | str, cases: Sequence[dict[str, int]] = (), *, has_hints: bool = False):
        """In place of a marking, an answer that cannot be read has the reason."""
        self._marking = marking if isinstance(marking, Marking) else None
        self._fault = marking.shown.fault if isinstance(marking, Marking) else marking
        self._cases, self._has_hints = cases, has_hints
        self._result = self._marking.shown.result if self._marking else None
        self._trace = None if self._result is None else Trace(self._result)

    @property
    def ok(self) -> bool:
        """Whether the answer is right in every case."""
        return self._fault is None

    @property
    def sizes(self) -> dict[str, int] | None:
        """The smallest failing case, or the problem's own sizes if none fails. None if the answer cannot be read."""
        return dict(self._marking.shown.case.sizes) if self._marking else None

    @property
    def trace(self) -> Trace | None:
        """The answer's run at those sizes, or None if it could not run. Of several launches, the one that is shown."""
        return self._trace

    @property
    def cases(self) -> list[CaseOutcome]:
        """The `sizes`, `ok` and `reason` of each case, smallest first. Those after the first failure are run now."""
        if self._marking:
            return list(self._marking.finish())
        return [CaseOutcome(dict(sizes), ok=False, reason=self._fault or "") for sizes in self._cases]

    @property
    def passed(self) -> int:
        """How many of the `cases` pass."""
        return sum(outcome.ok for outcome in self.cases)

    def assert_ok(self) -> None:
        """Raise `AssertionError`, with the report, unless the answer is `ok`."""
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(repr(self))

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        result = self._result
        told = report(without_hints(result)) if result and not result.ok else ""
        return repr(Shown([self._headline, self._other_fault, told, self._note]))

    @property
    def _headline(self) -> str:
        if self._marking is None:
            return "Not yet: the answer cannot be read."
        passed, case = self._marking.passed_before, self._marking.shown.case
        if self.ok:
            return f"Right, in all {passed} cases{within(self._marking.tolerances)}."
        if passed:
            return f"Not yet. It passes {counted(passed, 'smaller case')}, and fails for {case.spelled}."
        if case.sizes == self._cases[0]:
            return f"Not yet. It fails in the smallest case: {case.spelled}."
        return "Not yet. It does not do all that the task asks."

    @property
    def _other_fault(self) -> str:
        """What is wrong, unless the launch on show has that among its findings."""
        result = self._result
        is_told = result and not result.ok and any(each.message == self._fault for each in result.findings)
        return "" if is_told else self._fault or ""

    @property
    def _note(self) -> str:
        return self._marking.note if self._marking else ""

    def _repr_html_(self) -> str:
        return self._card("Stuck? The exercise's `hint()` gives one hint at a time." if self._has_hints else "")

    def _card(self, hint: str = "") -> str:
        from threadviz.export.exercise import card
        from threadviz.export.subject import Sentence

        attempt, result = self._marking.shown if self._marking else None, self._result
        ran = f"{_numbers(attempt.case)}: {_launched(result.launch)}." if attempt and result else ""
        maps = _comparison(attempt) if attempt else []
        if self.ok:
            footer = f"Shown for {ran} {self._note}" if ran else self._note
            return card(sentences=[Sentence("ok", self._headline)], maps=maps[1:], footer=footer.strip())
        found = [Sentence("error", self._other_fault)] if self._other_fault else []
        found += [Sentence(tone, text) for tone, text in (_faults(result) if result else ())]
        footer = " ".join(filter(None, [ran and f"With {ran}", self._note, hint]))
        maps += _inputs(attempt.case) if attempt else []
        return card(title=self._headline, sentences=found[:_MOST_FINDINGS], maps=maps, footer=footer)


def verdict_of(grade: Grade) -> tuple[str, str]:
    """A grade's headline, and what is wrong, if anything is."""
    return grade._headline, grade._fault or ""  # noqa: SLF001 - users have its text and its card


class Summary(NamedTuple):
    passed_before: int
    """The cases that pass before the first that fails."""
    reason: str
    """That case, what is wrong in it, and how the answer was run."""
    has_run: bool


def summary_of(grade: Grade) -> Summary:
    """What is known of a grade with no further run."""
    marking, fault = grade._marking, grade._fault or ""  # noqa: SLF001 - as above
    if marking is None:
        return Summary(0, fault, has_run=False)
    shown = marking.shown
    reason = f"For {shown.case.spelled}: {fault} {marking.note}".rstrip() if fault else ""
    return Summary(marking.passed_before, reason, has_run=bool(shown.launches or shown.outputs))


def card_of(grade: Grade) -> str:
    """A grade's card for a reader who has no notebook to ask for hints in."""
    return grade._card()  # noqa: SLF001 - as above


def task_maps(case: Case) -> list["ValueCells"]:
    """What is given in a case, and then its targets."""
    return [*_inputs(case), *(_target(case, name) for name in case.problem.expect)]


def task_page(problem: Problem, answer: Answer) -> str:
    from threadviz.export.exercise import card

    case, listing = Case.of(problem, dict(problem.sizes or {})), read_kernel(problem.kernel).listing
    return card(
        title=problem.name or "Exercise",
        lines=[problem.story],
        maps=task_maps(case),
        # A kernel that is to be fixed gets copied to a cell, where its lines count from 1.
        listing=replace(listing, first_line=1) if type(answer) is KernelAnswer else listing,
        footer=f"The target is for {_numbers(case)}, and other sizes are checked too. {answer.instructions()}",
    )


def _numbers(case: Case) -> str:
    """The sizes, and the arguments that are other numbers."""
    others = {name: value for name, value in case.values.items() if name not in case.sizes and np.isscalar(value)}
    return ", ".join(
        [case.spelled, *(f"{name} = {number(np.asarray(value).item())}" for name, value in others.items())]
    )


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


def _inputs(case: Case) -> list["ValueCells"]:
    """The arrays that start out with data in them."""
    from threadviz.render.values import ValueCells

    names = list(filter(case.is_input, case.values))[:_MOST_INPUTS]
    return [ValueCells("Given", name, case.values[name], (case.problem.widths or {}).get(name)) for name in names]


def _target(case: Case, name: str) -> "ValueCells":
    from threadviz.render.values import ValueCells

    return ValueCells("Target", name, case.expected(name), (case.problem.widths or {}).get(name))


def _comparison(attempt: Attempt) -> list["Cells"]:
    """The target and the result, for the checked array that the worst finding names, or else for the first."""
    from threadviz.render.values import LeftCells, ResultCells, ValueCells

    result, case = attempt.result, attempt.case
    checked = {name: array for name, array in result.arrays.items() if array.expected is not None} if result else {}
    if result is None or not checked:  # it did not run, or a launcher's results are not what a launch left
        maps: list[Cells] = []
        for name in case.problem.expect:
            maps.append(target := _target(case, name))
            if output := attempt.outputs.get(name):
                maps.append(LeftCells(output.values, output.wrong, target))
        return maps
    named = (checked[finding.array] for finding in result.findings if finding.array in checked)
    array = next(named, next(iter(checked.values())))
    assert array.expected is not None
    target = ValueCells("Target", array.name, array.expected, array.width)
    return [target, ResultCells(result, array, target)]
