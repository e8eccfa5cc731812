"""How a launch went, as one frozen snapshot. It is computed from plain values, away from the state and its widgets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from threadviz.analysis.causes.launch.refusals import invalid_launch
from threadviz.analysis.result import Result
from threadviz.analysis.verdict import explained, with_values_followed
from threadviz.api.problem import Problem, trace_of_problem
from threadviz.api.problem_spec import block_for, grid_for, run_problem
from threadviz.api.trace import Trace
from threadviz.model.errors import LaunchError, ThreadvizError
from threadviz.model.launch import Launch, as_dim3
from threadviz.widgets.state.worker import StoppedError


@dataclass(frozen=True)
class Outcome:
    """A launch, with its run or the reason why there is none. While it is under way it has neither."""

    grid: Any
    block: Any
    """The grid and the block are each a `Dim3`, or what was asked for if no `Dim3` can be made of that."""
    result: Result | None = None
    """The run. It is enough for a map, but its findings are not to be quoted until there is a `trace` too."""
    trace: Trace | None = None
    as_trace: Callable[[Result], Trace] = Trace
    """Makes the `trace`, which needs the problem and its sizes to look for patches."""
    error: str | None = None
    error_hint: str = ""
    error_line: int | None = None
    error_file: str | None = None
    refused: bool = False
    """Whether the error is that CUDA would refuse the launch."""
    stopped: bool = False
    """Whether the error is that the run was stopped."""
    interrupted: bool = False
    """Whether Ctrl-C stopped it."""

    def failed(self, error: BaseException, sizes: Mapping[str, int] | None = None) -> "Outcome":
        """The outcome of the same launch, ended by `error`."""
        grid, block = self.grid, self.block
        if isinstance(error, StoppedError | KeyboardInterrupt):
            hint, interrupted = "Move a slider to run another launch.", isinstance(error, KeyboardInterrupt)
            return Outcome(
                grid, block, error="The run was stopped.", error_hint=hint, stopped=True, interrupted=interrupted
            )
        if isinstance(error, LaunchError):
            hint = invalid_launch(error, grid, block, sizes).hint
            return Outcome(grid, block, error=str(error), error_hint=hint, refused=True)
        if isinstance(error, ThreadvizError):
            return Outcome(grid, block, error=str(error), error_line=error.line, error_file=error.file)
        return Outcome(grid, block, error=f"The launch could not be made. {type(error).__name__}: {error}")


def launched(
    problem: Problem, backend: str, sizes: Mapping[str, int], pinned: Mapping[str, Any], outcome: Outcome
) -> Outcome:
    """Run a problem as far as its map needs. A grid or a block that cannot be worked out stays as in `outcome`."""
    grid, block = pinned.get("grid"), pinned.get("block")
    try:
        if block is not None:
            Launch.checked(1, block)  # before the problem's own rule for the grid divides by it
        block = block_for(problem, block, sizes)
        outcome = replace(outcome, block=as_size(block))
        grid = grid_for(problem, grid, block, sizes)
        outcome = replace(outcome, grid=as_size(grid))
        result = run_problem(problem, outcome.grid, outcome.block, backend, sizes, brief=True)
        return replace(outcome, result=result, as_trace=partial(trace_of_problem, problem=problem, sizes=sizes))
    except (Exception, KeyboardInterrupt) as error:  # the user's own functions run here, and a slider has no cell
        return outcome.failed(error, sizes)


def worded(outcome: Outcome) -> Outcome:
    """What `launched` gave, with its findings put into their full words."""
    return _completed(outcome, explained)


def followed(outcome: Outcome) -> Outcome:
    """What `worded` gave, with the findings that come from following its values. That takes a second run."""
    return _completed(outcome, with_values_followed)


def _completed(outcome: Outcome, complete: Callable[[Result], Result]) -> Outcome:
    if outcome.result is None:
        return outcome
    try:
        result = complete(outcome.result)
    except Exception as error:
        return outcome.failed(error)
    return replace(outcome, result=result, trace=outcome.as_trace(result))


def as_size(value: Any) -> Any:
    """A grid or a block as a `Dim3`. What is no size stays as it is, for the run to refuse."""
    try:
        return as_dim3(value, "size")
    except ThreadvizError:
        return value
