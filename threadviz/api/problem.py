"""A launch whose sizes can be changed: what sliders move."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from typing import Any

from threadviz.analysis.options import Options
from threadviz.api.trace import Trace, request_of, result_of, run_launch
from threadviz.model.errors import KernelError, LimitError, ThreadvizError
from threadviz.model.kernel import ArgumentType, ArrayType, TupleType
from threadviz.model.launch import Launch, as_dim3

_RESERVED = ("grid", "block", "backend")


@dataclass(frozen=True, eq=False)
class Problem:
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

    kernel: Any
    grid: Any
    block: Any
    args: Any = ()
    _: KW_ONLY
    sizes: Mapping[str, int] | None = None
    name: str | None = None
    story: str = ""
    ranges: Mapping[str, Sequence[int]] | None = None
    widths: Any = None
    copied_bytes: Any = None
    variants: Mapping[str, "Problem"] | None = None
    shared_bytes: Any = 0
    constants: Any = None
    expect: Any = None
    tolerance: Any = None
    allow: Any = ()

    def __post_init__(self) -> None:
        for field in ("sizes", "ranges", "variants"):
            given = getattr(self, field)
            if not isinstance(given, Mapping | None):
                raise KernelError(f"{field} must be a dict, not a {type(given).__name__}.")
            object.__setattr__(self, field, dict(given or {}))
        for name in _RESERVED:
            if name in (self.sizes or {}):
                raise KernelError(f"A size cannot be called {name!r}: `trace` takes that name for itself.")
        _all_sizes(self, self.ranges)

    def trace(self, grid: Any = None, block: Any = None, backend: str = "auto", **sizes: int) -> Trace:
        """Trace it, with defaults for what is left out."""
        grid, block = launch_for(self, grid, block, sizes)
        known = {**_all_sizes(self, sizes), "block": as_dim3(block, "block")}

        def get(field: str) -> Any:
            return _evaluate(field, getattr(self, field), known)

        def by_array(field: str) -> Any:
            given = get(field)
            if not isinstance(given, Mapping):
                return {} if given is None else given
            return {name: _evaluate(field, value, known) for name, value in given.items()}

        launch = Launch.checked(grid, block, get("shared_bytes"))
        args = get("args")
        options = Options(
            by_array("expect"), get("tolerance"), get("allow"), by_array("widths"), by_array("copied_bytes")
        )
        return run_launch(self.kernel, launch, args, get("constants"), options, backend)

    def save(
        self,
        path: str | PathLike[str],
        /,
        *,
        array: str | None = None,
        color: str = "block",
        show: str | None = None,
        backend: str = "auto",
        **ranges: Any,
    ) -> None:
        """Trace a set of launches, and write them as one `.html` page whose sliders need no Python, or as `.json`.

        `ranges` gives lists or ranges of values for sizes, `grid` and `block`. Every combination is run, for each
        variant. With none, a page gets a few values around the defaults. A `.png` or `.svg` takes one launch.
        `array`, `color` and `show` are as in `Trace.save`.

        >>> import tempfile, threadviz as tv
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     tv.examples["border-fill"].save(f"{folder}/border.html", cols=range(5, 8), block=[(8, 8), (16, 16)])
        """
        from threadviz.api.saving import save_problem  # tracing needs none of the libraries that draw

        save_problem(self, path, ranges, backend, array=array, color=color, show=show)


def _all_sizes(problem: Problem, given: Mapping[str, Any] | None) -> dict[str, Any]:
    defaults = problem.sizes or {}
    for name in given or {}:
        if name not in defaults:
            raise KernelError(f"The problem has no size {name!r}. Its sizes are: {', '.join(defaults) or 'none'}.")
    return {**defaults, **(given or {})}


def _evaluate(field: str, value: Any, known: Mapping[str, Any]) -> Any:
    if not callable(value):
        return value
    named: dict[str, Any] = {}
    for name, parameter in inspect.signature(value).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            named |= {size: amount for size, amount in known.items() if size != "block"}
        elif name in known:
            named[name] = known[name]
        elif parameter.default is parameter.empty and parameter.kind is not parameter.VAR_POSITIONAL:
            raise KernelError(
                f"The function for {field} takes {name!r}, and can only have: {', '.join(known) or 'none'}."
            )
    try:
        return value(**named)
    except ThreadvizError:
        raise
    except Exception as error:  # it is the user's function, and a slider may have taken it anywhere
        kind = LimitError if isinstance(error, MemoryError) else KernelError
        raise kind(f"The function for {field} failed for {named}: {type(error).__name__}: {error}") from error


def launch_for(
    problem: Problem, grid: Any = None, block: Any = None, sizes: Mapping[str, int] | None = None
) -> tuple[Any, Any]:
    """The grid and the block, with the problem's own for what is left out. CUDA's limits are not checked."""
    known = _all_sizes(problem, sizes)
    block = _evaluate("block", problem.block if block is None else block, known)
    grid = problem.grid if grid is None else grid
    return (_evaluate("grid", grid, {**known, "block": as_dim3(block, "block")}) if callable(grid) else grid), block


def arguments_for(problem: Problem, block: Any, sizes: Mapping[str, int]) -> Any:
    """The arguments that a trace with this block and these sizes would get."""
    return _evaluate("args", problem.args, {**_all_sizes(problem, sizes), "block": as_dim3(block, "block")})


def problem_of(traced: Trace) -> Problem:
    """The launch that a trace came from, with its inputs as they were then."""
    request, result = request_of(traced), result_of(traced)
    arrays: Iterator[Any] = iter(result.recording.runner.input_arrays())
    scalars = iter(request.scalars)

    def rebuild(kind: ArgumentType) -> Any:
        if isinstance(kind, TupleType):
            return tuple(map(rebuild, kind.items))
        return next(arrays if isinstance(kind, ArrayType) else scalars)

    options = request.options
    return Problem(
        request.source,
        traced.grid,
        traced.block,
        tuple(map(rebuild, request.types)),
        name=request.source.name,
        shared_bytes=result.launch.shared_bytes,
        constants=request.constants,
        expect=options.expect,
        tolerance=options.tolerance,
        allow=options.allow,
        widths=options.widths,
        copied_bytes=options.copied_bytes,
    )
