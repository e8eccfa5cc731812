"""What an answer did in one case, and the ways of running it that give that."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.result import Result
from threadviz.analysis.tolerance import within
from threadviz.api.problem_spec import run_problem
from threadviz.course.case import Case
from threadviz.model.errors import BackendError, ThreadvizError


class Output(NamedTuple):
    values: NDArray[Any]
    wrong: NDArray[np.bool_]
    tolerance: float | None


@dataclass(frozen=True)
class Attempt:
    case: Case
    """As the exercise has it."""
    fault: str | None = None
    result: Result | None = None
    """The launch to show, if any ran."""
    launches: Sequence[Result] = ()
    tolerances: Sequence[float | None] = ()
    outputs: Mapping[str, Output] = field(default_factory=dict)
    """What a launcher left in the expected arrays, by the exercise's names."""

    def objected(self, objection: str | None) -> "Attempt":
        """The attempt with a fault beside its right values. `objection` is a clause that can follow "but"."""
        if objection is None:
            return self
        return replace(self, fault=f"The values are right{within(self.tolerances)}, but {objection}.")


class Reading(ABC):
    """One way to run an answer. Where an answer has several, it is right if one of them passes every case."""

    note = ""
    """Sentences for the student on how it is run, where that is not as the task says."""

    def attempt(self, case: Case, backend: str) -> Attempt:
        try:
            return self._run(case, backend)
        except BackendError:  # no fault of the answer
            raise
        except ThreadvizError as error:
            return Attempt(case, str(error))

    def objection(self, attempt: Attempt, backend: str) -> str | None:
        """What else is wrong with the largest case that passes, as a clause that can follow "but"."""
        return None

    @abstractmethod
    def _run(self, case: Case, backend: str) -> Attempt: ...


class OneLaunch(Reading):
    """The exercise launches a kernel. `answered` gives a case with the answer in its place."""

    def __init__(self, answered: Callable[[Case], Case], note: str = "") -> None:
        self._answered, self.note = answered, note

    def _run(self, case: Case, backend: str) -> Attempt:
        result = run_problem(self._answered(case).problem, backend=backend, following="always")
        return Attempt(case, None if result.ok else result.findings[0].message, result, [result], result.tolerances)
