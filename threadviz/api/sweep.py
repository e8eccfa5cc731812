"""Traces a problem for every combination of some sizes and launches."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from threadviz.analysis.causes.refusals import invalid_launch
from threadviz.analysis.tolerance import within
from threadviz.analysis.wording import words
from threadviz.analysis.wording.report import printable
from threadviz.api.problem import Problem, launch_for
from threadviz.api.progress_bar import in_notebook, progress_bar
from threadviz.api.trace import result_of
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
    """Every case of a sweep, for threadviz's own views."""

    problem: Problem
    backend: str
    axes: Mapping[str, tuple[Any, ...]]
    findings: tuple[Finding | None, ...]
    """Each case's worst finding, or None where it passed, in the order of `itertools.product` over the axes."""
    tolerances: tuple[list[float | None], ...]
    """Each case's `Result.tolerances`, in the same order."""


def _magnitude(values: Iterable[Any]) -> float:
    numbers = (part for value in values for part in (value if isinstance(value, tuple) else (value,)))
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


class Sweep:
    """Which cases of a `sweep` failed. Its length is the number of cases."""

    def __init__(self, verdicts: SweepVerdicts) -> None:
        self._verdicts = verdicts

    @property
    def failures(self) -> list[Failure]:
        """The failing cases as dicts, smallest first: by the product of their sizes, then by their threads."""
        axes, failures = self._verdicts.axes, []
        for values, finding in zip(itertools.product(*axes.values()), self._verdicts.findings, strict=True):
            if finding:
                failures.append(Failure(zip(axes, values, strict=True)))
                failures[-1].finding = finding
        return sorted(failures, key=_smallness)

    @property
    def ok(self) -> bool:
        """Whether every case passed."""
        return not any(self._verdicts.findings)

    def __len__(self) -> int:
        return len(self._verdicts.findings)

    def __repr__(self) -> str:
        failures, cases = self.failures, words.counted(len(self), "case")
        if not failures:
            return _clean_verdict(self._verdicts.tolerances)
        lines = [f"{len(failures):,} of {cases} failed. The smallest:"]
        for failure in failures[:_SHOWN_FAILURES]:
            lines.append(f"  {_spelled(failure) or 'the defaults'} ({failure.finding.kind}): {failure.finding.message}")
            if failure is failures[0] and failure.finding.hint:
                lines.append(f"    {failure.finding.hint}")
        return printable("\n".join(lines))

    def _repr_mimebundle_(self, **_: Any) -> Any:
        if not in_notebook():
            return {"text/plain": repr(self)}
        # By name, since widgets are built on this part and tracing must work without them.
        return import_module("threadviz.widgets.tabs.sweep_view").sweep_bundle(self)


def verdicts_of(swept: Sweep) -> SweepVerdicts:
    """For threadviz's own views."""
    return swept._verdicts


def _plain(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    return tuple(value) if isinstance(value, list) else value


def _axis(name: str, given: Any) -> tuple[Any, ...]:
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


def _judge(problem: Problem, backend: str, case: Mapping[str, Any]) -> tuple[Finding | None, list[float | None]]:
    """The case's worst finding, and the tolerances within which its values were compared."""
    sizes = {name: value for name, value in case.items() if name not in _LAUNCH}
    grid = block = None
    try:
        grid, block = launch_for(problem, case.get("grid"), case.get("block"), sizes)
        traced = problem.trace(grid, block, backend, **sizes)
    except LaunchError as error:
        return invalid_launch(error, grid, block), []
    except ThreadvizError as error:
        error.add_note(f"The sweep was at {_spelled(case) or 'the defaults'}.")
        raise
    return None if traced.ok else traced.findings[0], result_of(traced).tolerances


def sweep(problem: Problem, /, *, backend: str = "auto", **ranges: Any) -> Sweep:
    """Trace `problem` for each combination of the values given for its sizes, `grid` and `block`.

    What is left out has its default. A tuple of numbers is one grid or block; give several as a list.
    A launch that CUDA would refuse counts as a failure.

    >>> import threadviz as tv
    >>> swept = tv.sweep(tv.examples["grid-rounded-down"], n=range(7, 11))
    >>> [(failure, failure.finding.kind) for failure in swept.failures]
    [({'n': 7}, 'invalid-launch'), ({'n': 9}, 'unwritten'), ({'n': 10}, 'unwritten')]
    """
    if not isinstance(problem, Problem):
        raise KernelError(f"sweep takes a `Problem`, whose sizes it can change, not a {type(problem).__name__}.")
    axes = {name: _axis(name, given) for name, given in ranges.items()}
    count = math.prod(map(len, axes.values()))
    require_within("sweep_cases", count, "The sweep has {} cases")
    judged: list[tuple[Finding | None, list[float | None]]] = []
    with progress_bar("Sweeping") as report, progress.watching(lambda part: report((len(judged) + part) / count)):
        for values in itertools.product(*axes.values()):
            judged.append(_judge(problem, backend, dict(zip(axes, values, strict=True))))
            report(len(judged) / count)
    findings, tolerances = zip(*judged, strict=True)
    return Sweep(SweepVerdicts(problem, backend, axes, findings, tolerances))
