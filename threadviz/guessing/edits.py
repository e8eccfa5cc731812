"""Arguments for an edited kernel whose parameters have changed. Those that it still has keep their values."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from threadviz.api.problem import ExerciseProblem, Problem
from threadviz.api.problem_spec import arguments_for, block_for, evaluate_field, grid_for
from threadviz.api.running import read_kernel
from threadviz.backends.arguments import NUMBERS, read_arguments
from threadviz.frontends.python.kernel import PythonSource
from threadviz.guessing.cells import proposal_for
from threadviz.guessing.formulas import names_in, split_formula, substituted
from threadviz.guessing.host.values import HostLaunch
from threadviz.guessing.proposal import ParameterType, Proposal, Setting, flattened, sides_of
from threadviz.model.errors import ThreadvizError
from threadviz.model.halves import as_dtype, dtype_name, dtype_named
from threadviz.model.kernel import KernelSource
from threadviz.model.launch import Dim3, as_dim3

_C_CONSTANT = re.compile(r"^(?:#define|(?:static )?const(?:expr)? [\w ]*?) (\w+)[ \t=]+([\d( ][^;/\n]*)", re.MULTILINE)
_NAMING_ARRAYS = ("widths", "allow", "unset", "copied_bytes", "expect")  # of a problem's fields


class Revision(NamedTuple):
    """A guess, carried over to an edited kernel."""

    proposal: Proposal
    guessed: tuple[str, ...] = ()
    """The names of the settings and the sizes that are new."""
    converted: tuple[str, ...] = ()
    """The names of the arrays that have only got another type."""


class Adaptation(NamedTuple):
    """What must change in a problem, for an edited kernel to run in it."""

    fields: Mapping[str, Any]
    note: str = ""
    """What was guessed, in words."""


def note_on(guessed: Mapping[str, Setting | None], converted: Mapping[str, str]) -> str:
    """What was guessed for an edit, in words. A size, which has a slider, has no setting."""
    clauses = [each.described(name) if each else f"`{name}` has a slider" for name, each in guessed.items()]
    clauses += [f"`{name}` is converted to {dtype}" for name, dtype in converted.items()]
    return f"Guessed for this edit: {'; '.join(clauses)}." if clauses else ""


# A problem whose arguments the user gave


def with_own_launch(problem: Problem, kernel: KernelSource, launches: Sequence[HostLaunch]) -> Adaptation | None:
    """All of a problem's launch and arguments, for a pasted text that launches its `kernel`. They may name another."""
    with suppress(ThreadvizError):
        proposal = proposal_for(kernel, launches)
        if proposal.launch_line and not isinstance(problem, ExerciseProblem):
            fields = {name: value for name, value in vars(proposal.problem()).items() if name not in ("name", "story")}
            return Adaptation(fields, " ".join([proposal.origin, "The rest is guessed.", *proposal.notes]))
    return None


def adapted(problem: Problem, kernel: KernelSource) -> Adaptation:
    """Arguments for `kernel`, which is an edit of the problem's own. Where none can be guessed, its run says why."""
    dropped = _without_unused_constants(problem, kernel)
    fields, note = _adapted_arguments(replace(problem, **dropped), kernel)
    return Adaptation({**dropped, **fields}, note)


def _without_unused_constants(problem: Problem, kernel: KernelSource) -> dict[str, Any]:
    """The field `constants` without those that an edit has taken out of the text. Nothing, if it has taken out none."""
    before, after = (set(re.findall(r"\w+", each.listing.text)) for each in (read_kernel(problem.kernel), kernel))
    if problem.constants is None or not (gone := before - after):
        return {}

    def constants(block: Dim3, **sizes: int) -> dict[str, Any]:
        given = evaluate_field(problem, "constants", {**sizes, "block": block}) or {}
        return {name: value for name, value in given.items() if name not in gone}

    return {"constants": constants}


def _adapted_arguments(problem: Problem, kernel: KernelSource) -> Adaptation:
    old = read_kernel(problem.kernel)
    try:
        fresh = proposal_for(kernel)
        block = as_dim3(block_for(problem, None, {}), "block")
        given = dict(zip(old.parameters, arguments_for(problem, block, {}), strict=True))
    except (ThreadvizError, TypeError, ValueError):  # the last two, if the arguments did not fit the original either
        return Adaptation({})
    old_types = dict.fromkeys(old.parameters)
    with suppress(ThreadvizError):
        old_types = _parameter_types(proposal_for(old), old)
    new_types = _parameter_types(fresh, kernel)
    kept = _kept_names(old_types, new_types)
    adaptation = _adaptation(problem, fresh, kernel, given, kept, {})
    if kernel.language == "python" and _compiles(replace(problem, kernel=kernel, **adaptation.fields)):
        return adaptation
    converted = {}
    for name, old_name in list(kept.items()):
        wanted, value = new_types[name], given[old_name]
        if wanted is None or wanted == old_types[old_name]:
            continue
        if not _has_form(value, wanted, kernel):
            del kept[name]
        elif wanted.axes and wanted.overrules(dtype_name(value.dtype)):
            converted[name] = wanted.dtype
    return _adaptation(problem, fresh, kernel, given, kept, converted)


def _parameter_types(proposal: Proposal, kernel: KernelSource) -> dict[str, Any]:
    """Each parameter's `ParameterType`, or for a struct a list of its members'."""

    def type_of(name: Any) -> Any:
        return list(map(type_of, name)) if isinstance(name, tuple) else proposal.types[name]

    return dict(zip(kernel.parameters, map(type_of, proposal.names), strict=True))


def _has_form(value: Any, wanted: Any, kernel: KernelSource) -> bool:
    """Whether a value is a number or an array, as a parameter wants it, whatever its dtype."""
    if not isinstance(wanted, ParameterType):
        return False
    if not wanted.axes:
        return isinstance(value, NUMBERS)
    return isinstance(value, np.ndarray) and (kernel.language == "c" or value.ndim == wanted.axes)


def _adaptation(
    problem: Problem,
    fresh: Proposal,
    kernel: KernelSource,
    given: Mapping[str, Any],
    kept: Mapping[str, str],
    converted: Mapping[str, str],
) -> Adaptation:
    """`given` has the original's arguments, and `kept` the old name of each parameter that keeps its value."""
    if list(kept.items()) == [(name, name) for name in given] and len(kept) == len(fresh.names) and not converted:
        return Adaptation({})
    old_names, examples = tuple(given), {name: given[old] for name, old in kept.items()}
    sides = {name: _sides_of_array(name, value) for name, value in examples.items() if hasattr(value, "shape")}
    formulas = {name: name if name in (problem.sizes or {}) else str(size) for name, size in fresh.sizes.items()}
    formulas |= _solved_sizes(fresh, sides)
    formulas |= {name: name for name, value in examples.items() if isinstance(value, int | np.integer)}
    nested = dict(zip(kernel.parameters, fresh.names, strict=True))
    guessed = {
        name: _setting(fresh, name, formulas)
        for parameter, names in nested.items()
        if parameter not in kept
        for name in flattened(names)
    }

    def args(block: Dim3, **sizes: int) -> tuple[Any, ...]:
        old = dict(zip(old_names, arguments_for(problem, block, sizes), strict=True))
        values = {name: old[old_name] for name, old_name in kept.items()}
        with np.errstate(all="ignore"):
            values |= {name: as_dtype(values[name], dtype_named(dtype)) for name, dtype in converted.items()}
        grid = as_dim3(grid_for(problem, None, block, sizes), "grid")
        known = sizes | sides_of("blockDim", block) | sides_of("gridDim", grid) | _numbers_in(values)
        for name, setting in guessed.items():
            if setting.is_integer:
                known[name] = setting.value(name, known)

        def made(name: Any) -> Any:
            return tuple(map(made, name)) if isinstance(name, tuple) else guessed[name].value(name, known)

        return tuple(values[name] if name in values else made(nested[name]) for name in kernel.parameters)

    new_names = {old: name for name, old in kept.items()}
    fields: dict[str, Any] = {field: _renamed(problem, field, old_names, new_names) for field in _NAMING_ARRAYS}
    # The right result, and the bytes that are copied back, are known only for the arguments that were given.
    if guessed or converted:
        fields["expect"] = None
    if converted:
        fields["copied_bytes"] = None
    return Adaptation({"args": args, **fields}, note_on(guessed, converted))


def _sides_of_array(name: str, array: Any) -> list[str]:
    axes = len(array.shape)
    return [f"{name}.size"] if axes == 1 else [f"{name}.shape[{axis}]" for axis in range(axes)]


def _numbers_in(values: Mapping[str, Any]) -> dict[str, int]:
    """The integers among some arguments, and the sides of the arrays, by their names in a formula."""
    known = {}
    for name, value in values.items():
        if isinstance(value, int | np.integer):
            known[name] = int(value)
        elif hasattr(value, "shape"):
            known |= dict(zip(_sides_of_array(name, value), value.shape, strict=True))
    return known


def _renamed(problem: Problem, field: str, old: Collection[str], new: Mapping[str, str]) -> Callable[..., Any]:
    """A field that names arrays. Of the `old` parameters it has only those that are left, by their `new` names."""

    def is_left(name: Any) -> bool:
        return name in new or name not in old

    def value(block: Dim3, **sizes: int) -> Any:
        found = evaluate_field(problem, field, {**sizes, "block": block})
        if isinstance(found, Mapping):
            return {new.get(name, name): entry for name, entry in found.items() if is_left(name)}
        if isinstance(found, str):
            return found
        kinds = [rule for rule in found if isinstance(rule, str)]
        pairs = [rule for rule in found if not isinstance(rule, str)]
        return kinds + [(kind, new.get(name, name)) for kind, name in pairs if is_left(name)]

    return value


# A problem whose arguments were guessed


def revised(old: Proposal, kernel: KernelSource, launches: Sequence[HostLaunch] = ()) -> Revision:
    """The guess for `kernel`, which is an edit of `old`'s. The launch stays, so that a slip is not made up for.

    An edit of the host code's `launches`, or of a constant such as `N = 100`, is followed.
    """
    try:
        fresh = proposal_for(kernel, launches)
    except ThreadvizError:  # its run says why
        return Revision(replace(old, kernel=kernel))
    before, after = _constants(old.kernel), _constants(kernel)
    if fresh.launch_checksum not in (0, old.launch_checksum) or any(
        after.get(name, was) != was for name, was in before.items()
    ):
        return Revision(fresh)
    kept = _kept_names(old.types, fresh.types)
    if not set(fresh.axes) <= set(old.axes) or (fresh.types and not kept):  # it is another kernel altogether
        return Revision(fresh, tuple(fresh.settings))
    revision = _revision(old, fresh, kept, {})
    if kernel.language == "python" and _compiles(revision.proposal.problem()):
        return revision
    converted = {}
    for name, old_name in list(kept.items()):
        wanted, had, setting = fresh.types[name], old.types[old_name], old.settings.get(old_name)
        if wanted is None or wanted == had:
            continue
        needs_whole_number = "int" in wanted.dtype and setting and not setting.fill and not setting.is_integer
        if wanted.axes != (had.axes if had else 0) or needs_whole_number:
            del kept[name]
        elif setting and wanted.overrules(setting.dtype):
            converted[name] = wanted.dtype
    return _revision(old, fresh, kept, converted)


def _constants(kernel: KernelSource) -> dict[str, Any]:
    """The whole numbers that a kernel is compiled with, as values or as they are written."""
    if not isinstance(kernel, PythonSource):
        return {name: "".join(value.split()) for name, value in _C_CONSTANT.findall(kernel.listing.text)}
    values = {name: kernel.function.__globals__.get(name) for name in kernel.function.__code__.co_names}
    return {name: value for name, value in values.items() if isinstance(value, int)}


def _revision(old: Proposal, fresh: Proposal, kept: Mapping[str, str], converted: Mapping[str, str]) -> Revision:
    """`kept` has the old name of each parameter that keeps its value."""
    settings = {}
    for name, old_name in kept.items():
        if old_name in old.settings:
            setting = old.settings[old_name]
            settings[name] = replace(setting, dtype=converted.get(name, setting.dtype))
        elif name != old_name:  # a size, whose slider stays
            settings[name] = Setting(old_name, "int32")
    # These are no parameters: macros, and dynamic shared memory.
    settings |= {name: each for name, each in old.settings.items() if name in fresh.settings.keys() - fresh.types}

    solved = _solved_sizes(fresh, {name: split_formula(each.formula) for name, each in settings.items() if each.fill})
    solved = {name: formula for name, formula in solved.items() if name not in old.sizes and name not in settings}
    formulas = {name: solved.get(name, name) for name in fresh.sizes}
    new = [name for name in fresh.settings if name not in settings and name not in kept]
    new += [name for name in solved if name in fresh.types]
    settings |= {name: _setting(fresh, name, formulas) for name in new}
    widths = {name: old.widths[old_name] for name, old_name in kept.items() if old_name in old.widths}
    widths |= {name: substituted(width, formulas) for name, width in fresh.widths.items() if name in new}

    texts = [*widths.values(), *(text for each in settings.values() for text in (each.formula, each.below))]
    needed = {*fresh.types, *names_in(*texts)} - settings.keys()
    sliders = {name: size for name, size in fresh.sizes.items() if name in needed and name not in old.sizes}
    # A shape may be in terms of a number that is a parameter no longer.
    relics = {name: each for name, each in old.settings.items() if name in needed and each.is_integer}
    sizes = {**old.sizes, **sliders}
    proposal = replace(
        fresh,
        sizes=sizes,
        settings=relics | settings,
        grid=old.grid,
        block=old.block,
        axes=old.axes,
        widths=widths,
        unguarded=tuple(name for name in fresh.unguarded if name in sizes),
        ends_inside={name: size for name, size in fresh.ends_inside.items() if sizes.get(name, size) == size},
        one_block=old.one_block and fresh.one_block,
        aliases={name: first for name, first in fresh.aliases.items() if name in old.aliases},
        given=tuple(name for name in old.given if name in fresh.given),
    )
    arrays = tuple(name for name in converted if settings[name].fill)
    return Revision(proposal, (*new, *sliders), arrays)


# Both kinds


def _kept_names(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, str]:
    """The old name of each new parameter that was there before. Both have the types, or None, in their order.

    One that stands in the place of a parameter that has gone, and is of its type, has only been renamed.
    """
    in_place = dict(zip(new, old, strict=False))
    kept = {}
    for name, kind in new.items():
        before = in_place.get(name)
        if name in old:
            kept[name] = name
        elif before is not None and before not in new and (None in (kind, old[before]) or kind == old[before]):
            kept[name] = before
    return kept


def _compiles(problem: Problem) -> bool:
    """Whether a kernel takes its arguments. Python's types are only inferred, so they change only where they must."""
    with suppress(ThreadvizError):
        known = {**(problem.sizes or {}), "block": as_dim3(block_for(problem, None, {}), "block")}
        args, constants = (evaluate_field(problem, field, known) for field in ("args", "constants"))
        kernel = problem.kernel
        kernel.lower(read_arguments(kernel.name, kernel.parameters, args).types, constants or {})
        return True
    return False


def _solved_sizes(fresh: Proposal, sides: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """A formula for each size of a fresh guess that is a side of an array whose real `sides` are known."""
    solved: dict[str, str] = {}
    for name, real in sides.items():
        setting = fresh.settings.get(name)
        guessed = split_formula(setting.formula) if setting and setting.fill and real else []
        flat = len(guessed) == 1 and len(real) > 1
        matching = [" * ".join(f"({side})" for side in real)] if flat else real
        if len(guessed) == len(matching):
            solved = {size: side for size, side in zip(guessed, matching, strict=True) if size in fresh.sizes} | solved
    return solved


def _setting(fresh: Proposal, name: str, formulas: Mapping[str, str]) -> Setting:
    """A fresh guess's setting for a name, with `formulas` in place of its sizes."""
    setting = fresh.settings.get(name) or Setting(name, "int32")
    return replace(setting, formula=substituted(setting.formula, formulas), below=substituted(setting.below, formulas))
