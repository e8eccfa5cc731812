"""Runs a problem for every combination of some sizes and launches."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from threadviz.analysis.causes.launch.refusals import invalid_launch
from threadviz.analysis.tolerance import within
from threadviz.analysis.wording import words
from threadviz.analysis.wording.report import printable
from threadviz.api.problem import Problem
from threadviz.api.problem_spec import launch_for, run_problem, with_own_inputs
from threadviz.api.progress_bar import progress_bar
from threadviz.backends import progress
from threadviz.model.errors import KernelError, LaunchError, LimitError, ThreadvizError
from threadviz.model.finding import Finding
from threadviz.model.launch import is_one_size, spelled
from threadviz.model.limits import limits, require_within

_LAUNCH = ("grid", "block")
_SHOWN_FAILURES = 5


class Failure(dict[str, Any]):
    """The swept values of one failing case, ready for `problem.trace(**failure)`. `finding` is its worst finding."""

    finding: Finding


@dataclass(frozen=True)
class SweepVerdicts:
    """How every case of a sweep went. A user sees this through a `Sweep`."""

    problem: Problem
    backend: str
    axes: Mapping[str, tuple[Any, ...]]
    """The values that were tried, by the name of a size, "grid" or "block"."""
    findings: tuple[Finding | None, ...]
    """Each case's worst finding, or None where it passed, in the order of `itertools.product` over the axes."""
    tolerances: tuple[list[float | None], ...]
    """Each case's `Result.tolerances`, in the same order."""
    unfollowed: int
    """In how many cases values were not followed."""

    def failures(self) -> list[Failure]:
        """The failing cases, smallest first."""
        failures = []
        for values, finding in zip(itertools.product(*self.axes.values()), self.findings, strict=True):
            if finding:
                failure = Failure(zip(self.axes, values, strict=True))
                failure.finding = finding
                failures.append(failure)
        return sorted(failures, key=_smallness)

    def summary(self) -> str:
        """The outcome as plain text, with the smallest failures."""
        failures, cases = self.failures(), words.counted(len(self.findings), "case")
        if not failures:
            caveat = f" Values were not followed in {self.unfollowed:,}, which are large." if self.unfollowed else ""
            return _clean_verdict(self.tolerances) + caveat
        lines = [f"{len(failures):,} of {cases} failed. The smallest:"]
        for failure in failures[:_SHOWN_FAILURES]:
            lines.append(f"  {_spelled(failure) or 'the defaults'} ({failure.finding.kind}): {failure.finding.message}")
            if failure is failures[0] and failure.finding.hint:
                lines.append(f"    {failure.finding.hint}")
        return printable("\n".join(lines))


class _CaseVerdict(NamedTuple):
    finding: Finding | None
    tolerances: list[float | None]
    is_unfollowed: bool = False


def run_sweep(problem: Problem, backend: str, ranges: Mapping[str, Any]) -> SweepVerdicts:
    """Run each combination of the values in `ranges`, keeping only its verdict."""
    axes = {name: _axis(name, given) for name, given in ranges.items()}
    count = math.prod(map(len, axes.values()))
    require_within("sweep_cases", count, "The sweep has {} cases")
    (problem,) = with_own_inputs([problem])  # a click on a case runs it again
    judged: list[_CaseVerdict] = []
    with progress_bar("Sweeping") as report, progress.watching(lambda done: report((len(judged) + done) / count)):
        for values in itertools.product(*axes.values()):
            judged.append(_judge(problem, backend, dict(zip(axes, values, strict=True))))
            report(len(judged) / count)
    findings, tolerances, unfollowed = zip(*judged, strict=True)
    return SweepVerdicts(problem, backend, axes, findings, tolerances, sum(unfollowed))


def _magnitude(values: Iterable[Any]) -> float:
    """The product of all numbers in these sizes, grids or blocks."""
    numbers = (side for value in values for side in (value if isinstance(value, tuple) else (value,)))
    return math.prod(abs(number) for number in numbers if isinstance(number, int | float))


def _smallness(case: Mapping[str, Any]) -> tuple[float, float]:
    sizes = (value for name, value in case.items() if name not in _LAUNCH)
    return _magnitude(sizes), _magnitude(case.get(name) for name in _LAUNCH)


def _spelled(case: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={spelled(value)}" for name, value in case.items())


def _clean_verdict(tolerances: Sequence[list[float | None]]) -> str:
    """What a sweep with no failure shows, given each case's tolerances."""
    verdict = f"No faults found in {words.counted(len(tolerances), 'case')}{within(itertools.chain(*tolerances))}."
    unchecked = sum(not case for case in tolerances)
    if unchecked == len(tolerances):
        return f"{verdict} Values were not checked."
    return f"{verdict} Values were not checked in {unchecked:,} of them." if unchecked else verdict


def _plain(value: Any) -> Any:
    """A swept value in Python's own types, with a list as a tuple."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    return tuple(value) if isinstance(value, list) else value


def _axis(name: str, given: Any) -> tuple[Any, ...]:
    """The values to try for `name`, which may have been given just one."""
    given = _plain(given) if np.isscalar(given) or getattr(given, "ndim", 1) == 0 else given
    if is_one_size(name, given) or isinstance(given, str) or not isinstance(given, Iterable):
        return (given,)
    values = tuple(map(_plain, itertools.islice(given, limits.sweep_cases + 1)))
    if not values:
        raise KernelError(f"There are no values of {name} to sweep.")
    if len(values) > limits.sweep_cases:
        advice = "Use fewer, or raise `threadviz.limits.sweep_cases`."
        raise LimitError(f"{name} alone has more than {limits.sweep_cases:,} values. {advice}")
    return values


def _judge(problem: Problem, backend: str, case: Mapping[str, Any]) -> _CaseVerdict:
    """The case's worst finding, and the tolerances within which its values were compared."""
    sizes = {name: value for name, value in case.items() if name not in _LAUNCH}
    grid = block = None
    try:
        grid, block = launch_for(problem, case.get("grid"), case.get("block"), sizes)
        result = run_problem(problem, grid, block, backend, sizes)
    except LaunchError as error:
        return _CaseVerdict(invalid_launch(error, grid, block, {**(problem.sizes or {}), **sizes}), [])
    except ThreadvizError as error:
        error.add_note(f"The sweep was at {_spelled(case) or 'the defaults'}.")
        raise
    return _CaseVerdict(None if result.ok else result.findings[0], result.tolerances, bool(result.unfollowed))
