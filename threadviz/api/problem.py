"""A launch whose sizes can be changed: what sliders move."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Any

from threadviz.analysis.result import Result
from threadviz.api.problem_spec import ProblemSpec, as_launched, run_problem, spec_of
from threadviz.api.trace import Trace
from threadviz.api.unwrapping import gives_patches, result_of


@dataclass(frozen=True, eq=False)
class Problem(ProblemSpec):
    """A kernel with its launch and arguments, in terms of named sizes.

    `grid`, `block`, `args`, `widths`, `copied_bytes` and `trace`'s keywords may each be a function. It is called with
    the sizes that its parameters name, and with the block, as a `Dim3`, if it names `block`.

    Attributes:
        sizes: The default of each size.
        name: A title for the explorer.
        story: A few sentences under the title. Code goes in backticks.
        ranges: The values that a size's slider offers.
        widths: The row width at which to draw a flat array, by name.
        copied_bytes: How much of an array the program copies back to the host, by name.
        variants: Other versions to switch to, such as `"fixed"`.

    >>> import numpy as np, threadviz as tv
    >>> from numba import cuda
    >>> def fill(out):
    ...     out[cuda.grid(1)] = 1
    >>> p = tv.Problem(fill, lambda n, block: n // block.x, 4, lambda n: (np.zeros(n),), sizes={"n": 8})
    >>> p.trace().ok, p.trace(n=10).ok
    (True, False)
    """

    def trace(self, grid: Any = None, block: Any = None, backend: str = "auto", **sizes: int) -> Trace:
        """Trace the problem, with its own grid, block and sizes for those that are left out."""
        result = run_problem(self, grid, block, backend, sizes)
        return trace_of_problem(result, self, sizes)

    def save(
        self,
        path: str | PathLike[str],
        /,
        *,
        array: str | None = None,
        color: str = "block",
        show: str | None = None,
        slide: bool = False,
        backend: str = "auto",
        **ranges: Any,
    ) -> None:
        """Trace a set of launches, and write them as one `.html` page whose sliders need no Python, or as `.json`.

        `ranges` gives lists or ranges of values for sizes, `grid` and `block`. Every combination is run, for each
        variant. With none, a page gets a few values around the defaults. A `.png` or `.svg` takes one launch.
        `array`, `color`, `show` and `slide` are as in `Trace.save`.

        >>> import tempfile, threadviz as tv
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     tv.examples["border-fill"].save(f"{folder}/border.html", cols=range(5, 8), block=[(8, 8), (16, 16)])
        """
        from threadviz.api.saving import save_problem  # tracing needs none of the libraries that draw

        save_problem(self, path, ranges, backend, slide=slide, array=array, color=color, show=show)


@dataclass(frozen=True, eq=False)
class ExerciseProblem(Problem):
    """The starting point of an exercise. A patch would give its answer away, so none of its runs has any."""


def trace_of_problem(result: Result, problem: Problem, sizes: Mapping[str, int]) -> Trace:
    """A problem's run at some sizes, as a user sees it."""
    if isinstance(problem, ExerciseProblem):
        return Trace(result)
    return Trace(result, partial(as_launched, problem, result.launch, sizes))


def trace_of(result: Result) -> Trace:
    """A run that came from no `Problem`, as a user sees it."""
    return Trace(result, partial(spec_of, result, Problem))


def problem_of(traced: Trace) -> Problem:
    """The launch that a user's trace came from, with its inputs as they were then."""
    return spec_of(result_of(traced), Problem if gives_patches(traced) else ExerciseProblem)
