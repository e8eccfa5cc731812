"""`sweep` and its result. They stand above the widgets, because a `Sweep` shows itself as one."""

from typing import Any

from threadviz.api.problem import Problem
from threadviz.api.progress_bar import in_notebook
from threadviz.api.sweep import Failure, SweepVerdicts, run_sweep
from threadviz.model.errors import KernelError


class Sweep:
    """Which cases of a `sweep` failed. Its length is the number of cases."""

    def __init__(self, verdicts: SweepVerdicts) -> None:
        self._verdicts = verdicts

    @property
    def failures(self) -> list[Failure]:
        """The failing cases as dicts, smallest first: by the product of their sizes, then by their threads."""
        return self._verdicts.failures()

    @property
    def ok(self) -> bool:
        """Whether every case passed."""
        return not any(self._verdicts.findings)

    def __len__(self) -> int:
        return len(self._verdicts.findings)

    def __repr__(self) -> str:
        return self._verdicts.summary()

    def _repr_mimebundle_(self, **_: Any) -> Any:
        if not in_notebook():
            return {"text/plain": repr(self)}
        from threadviz.widgets.sweep_explorer import sweep_bundle  # sweeping needs none of the widget libraries

        return sweep_bundle(self._verdicts)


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
    return Sweep(run_sweep(problem, backend, ranges))
