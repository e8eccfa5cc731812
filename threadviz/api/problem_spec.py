"""The data of a `Problem`, and how a launch, its arguments and a run come from it for some sizes."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self, TypeVar

from threadviz.analysis.options import Following, Options
from threadviz.analysis.result import Result
from threadviz.analysis.validation import unset_masks
from threadviz.api.own_inputs import as_own, own_copy
from threadviz.api.running import run_launch
from threadviz.backends.arguments import NUMBERS
from threadviz.model.errors import KernelError, LimitError, ThreadvizError
from threadviz.model.kernel import ArgumentType, ArrayType, TupleType
from threadviz.model.launch import Dim3, Launch, as_dim3

_RESERVED = ("grid", "block", "backend")
_BY_ARRAY = ("expect", "widths", "copied_bytes")  # dicts, whose entries may each be a function too

Spec = TypeVar("Spec", bound="ProblemSpec")


@dataclass(frozen=True, eq=False)
class ProblemSpec:
    """The fields of a `Problem`, which describes them. The code behind a `Problem`'s methods needs no more."""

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
    variants: Mapping[str, Self] | None = None
    shared_bytes: Any = 0
    constants: Any = None
    expect: Any = None
    tolerance: Any = None
    allow: Any = ()
    unset: Any = ()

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


def run_problem(  # noqa: PLR0913 - a launch has this many parts
    problem: ProblemSpec,
    grid: Any = None,
    block: Any = None,
    backend: str = "auto",
    sizes: Mapping[str, int] | None = None,
    *,
    brief: bool = False,
    following: Following = "if cheap",
) -> Result:
    """Run a problem, with its own grid, block and sizes for those that are left out. `brief` is as in `analyse`."""
    grid, block = launch_for(problem, grid, block, sizes)
    known = {**_all_sizes(problem, sizes), "block": as_dim3(block, "block")}

    def value_of(field: str) -> Any:
        return evaluate_field(problem, field, known)

    launch = Launch.checked(grid, block, value_of("shared_bytes"))
    args = value_of("args")
    options = Options(*map(value_of, ("expect", "tolerance", "allow", "widths", "copied_bytes")))
    constants, unset = value_of("constants"), value_of("unset")
    return run_launch(
        problem.kernel, launch, args, constants, options, backend, brief=brief, unset=unset, following=following
    )


def launch_for(
    problem: ProblemSpec, grid: Any = None, block: Any = None, sizes: Mapping[str, int] | None = None
) -> tuple[Any, Any]:
    """The grid and the block, with the problem's own for what is left out. CUDA's limits are not checked."""
    known = _all_sizes(problem, sizes)
    block = evaluate("block", problem.block if block is None else block, known)
    grid = problem.grid if grid is None else grid
    if callable(grid):
        grid = evaluate("grid", grid, {**known, "block": as_dim3(block, "block")})
    return grid, block


def block_for(problem: ProblemSpec, block: Any, sizes: Mapping[str, int]) -> Any:
    """The given block, or for None the problem's own. The rule for the grid is not run, since it may fail."""
    _, block = launch_for(problem, 1, block, sizes)
    return block


def grid_for(problem: ProblemSpec, grid: Any, block: Any, sizes: Mapping[str, int]) -> Any:
    """The given grid, or for None the one that the problem's rule gives for this block."""
    grid, _ = launch_for(problem, grid, block, sizes)
    return grid


def arguments_for(problem: ProblemSpec, block: Any, sizes: Mapping[str, int]) -> Any:
    """The arguments that a trace with this block and these sizes would get."""
    return evaluate("args", problem.args, {**_all_sizes(problem, sizes), "block": as_dim3(block, "block")})


def as_launched(problem: Spec, launch: Launch, sizes: Mapping[str, int]) -> Spec:
    """The problem with these sizes and this launch as its own. It keeps its rules wherever they give that launch."""
    sized = replace(problem, sizes=_all_sizes(problem, sizes))
    if not _gives(lambda: block_for(sized, None, {}), launch.block):
        sized = replace(sized, block=launch.block)
    if not _gives(lambda: grid_for(sized, None, None, {}), launch.grid):
        sized = replace(sized, grid=launch.grid)
    return sized


def _gives(rule: Callable[[], Any], size: Dim3) -> bool:
    try:
        return as_dim3(rule(), "size") == size
    except ThreadvizError:
        return False


def spec_of(result: Result, spec_type: type[Spec]) -> Spec:
    """The launch that a result came from, with its inputs as they were then."""
    request, options = result.request, result.request.options
    arrays = map(as_own, result.recording.input_arrays())
    scalars = (scalar.value for scalar in request.scalars)

    def rebuild(kind: ArgumentType) -> Any:
        if isinstance(kind, TupleType):
            return tuple(map(rebuild, kind.items))
        return next(arrays) if isinstance(kind, ArrayType) else next(scalars)

    def expected(name: str) -> Any:
        given = options.expect[name]
        return given if isinstance(given, NUMBERS) else as_own(result.arrays[name].expected)

    return spec_type(
        request.source,
        result.launch.grid,
        result.launch.block,
        tuple(map(rebuild, request.types)),
        name=request.source.name,
        shared_bytes=result.launch.shared_bytes,
        constants=request.constants,
        expect={name: expected(name) for name in options.expect},
        tolerance=options.tolerance,
        allow=options.allow,
        unset=request.unset,
        widths=options.widths,
        copied_bytes=options.copied_bytes,
    )


def with_own_inputs(problems: Sequence[Spec]) -> list[Spec]:
    """The problems and their variants with copies of their arrays, which no later change of the user's can reach.

    An array that several have is copied once. A problem that has no array to copy is given back itself.
    """
    family: list[Any] = list(dict.fromkeys(each for problem in problems for each in _with_variants(problem)))
    all_args = own_copy([each.args for each in family])
    all_others = own_copy([(each.expect, each.constants) for each in family], to_host=True)
    owning: dict[Any, Any] = {}
    for each, args, (expect, constants) in zip(family, all_args, all_others, strict=True):
        variants = {name: owning.get(variant, variant) for name, variant in (each.variants or {}).items()}
        same = args is each.args and expect is each.expect and constants is each.constants and variants == each.variants
        owning[each] = each if same else replace(each, args=args, expect=expect, constants=constants, variants=variants)
    return [owning[problem] for problem in problems]


def _with_variants(problem: ProblemSpec) -> Iterator[ProblemSpec]:
    """A problem's variants, and theirs, and then itself."""
    for variant in (problem.variants or {}).values():
        if isinstance(variant, ProblemSpec):
            yield from _with_variants(variant)
    yield problem


def evaluate_field(problem: ProblemSpec, field: str, known: Mapping[str, Any]) -> Any:
    """The value of one of a problem's fields for the `known` sizes and block."""
    value = evaluate(field, getattr(problem, field), known)
    if field == "unset":
        return unset_masks(value)
    if field in _BY_ARRAY and value is None:
        return {}
    if field in _BY_ARRAY and isinstance(value, Mapping):
        return {name: evaluate(field, entry, known) for name, entry in value.items()}
    return value


def evaluate(field: str, value: Any, known: Mapping[str, Any]) -> Any:
    """`value`, or if it is a function, what it gives for those of `known` that its parameters name."""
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


def _all_sizes(problem: ProblemSpec, given: Mapping[str, Any] | None) -> dict[str, Any]:
    defaults = problem.sizes or {}
    for name in given or {}:
        if name not in defaults:
            raise KernelError(f"The problem has no size {name!r}. Its sizes are: {', '.join(defaults) or 'none'}.")
    return {**defaults, **(given or {})}
