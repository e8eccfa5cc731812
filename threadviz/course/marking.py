"""Takes one reading of an answer through an exercise's cases."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from threadviz.analysis.causes.context import is_advice_wanted, without_advice
from threadviz.analysis.following.followed_values import without_inputs
from threadviz.course.attempt import Attempt, Reading
from threadviz.course.case import Case


class CaseOutcome(NamedTuple):
    """How an answer did at one set of sizes."""

    sizes: dict[str, int]
    ok: bool
    reason: str
    """What is wrong, or nothing."""


Objector = Callable[[Attempt], str | None]
"""Gives what is wrong with an attempt whose values are right, as a clause that can follow "but"."""


class Marking:
    """It starts by running the cases up to the first that fails. The rest wait for `finish`.

    `of_each` is asked about each case that passes. `of_all` is asked once, about the largest, and its objection fails
    them all.
    """

    def __init__(self, reading: Reading, cases: Iterable[Case], backend: str, of_each: Objector, of_all: Objector):
        self.note = reading.note
        self.outcomes: list[CaseOutcome] = []
        self.tolerances: list[float | None] = []
        self._attempts = (_attempt(reading, case, backend) for case in cases)
        self._of_each, self._of_all = of_each, of_all
        self._largest_passed: Attempt | None = None
        for attempt in map(self._noted, self._attempts):
            if attempt.fault or attempt.case.is_pictured:
                self.shown = attempt
                """The first attempt that fails, or else the one at the problem's own sizes."""
            if attempt.fault:
                break
        else:
            self.shown = self._judge_whole() or self.shown
        self.passed_before = sum(outcome.ok for outcome in self.outcomes)
        """How many cases pass before the first that fails."""

    def finish(self) -> list[CaseOutcome]:
        with without_advice():
            for attempt in self._attempts:
                self._noted(attempt)
        self._judge_whole()
        return self.outcomes

    def _noted(self, attempt: Attempt) -> Attempt:
        attempt = attempt if attempt.fault else attempt.objected(self._of_each(attempt))
        self.outcomes.append(CaseOutcome(dict(attempt.case.sizes), not attempt.fault, attempt.fault or ""))
        self.tolerances += attempt.tolerances
        if not attempt.fault:
            self._largest_passed = attempt
        return attempt

    def _judge_whole(self) -> Attempt | None:
        """The largest passed attempt, if something is wrong with the answer as a whole."""
        largest, self._largest_passed = self._largest_passed, None
        if largest is None or not (fault := (failed := largest.objected(self._of_all(largest))).fault):
            return None
        self.outcomes = [each._replace(ok=False, reason=fault) if each.ok else each for each in self.outcomes]
        return failed


def _attempt(reading: Reading, case: Case, backend: str) -> Attempt:
    """Where a lost input would show in the results, inputs are followed only to explain a failure."""
    if not case.may_hide_a_loss:
        with without_inputs():
            attempt = reading.attempt(case, backend)
        if not (attempt.fault and attempt.launches and is_advice_wanted.get()):
            return attempt
    return reading.attempt(case, backend)
