"""Checks a caller's options against the kernel's arrays and the kinds of finding."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from threadviz.analysis.checks import KINDS
from threadviz.analysis.options import AllowRule, Options, Unset
from threadviz.model.errors import KernelError
from threadviz.model.kernel import Space
from threadviz.model.launch import whole_number


def checked_options(options: Options, arrays: Mapping[str, Space]) -> Options:
    """`options` with `allow` as a tuple of rules, or a `KernelError` that says which does not fit the `arrays`."""
    everything = list(arrays)
    arguments = [name for name, space in arrays.items() if space == Space.GLOBAL]
    _check_names("expect", options.expect, arguments)
    _check_sizes("widths", options.widths, everything, least=1)
    _check_sizes("copied_bytes", options.copied_bytes, arguments, least=0)
    tolerance = options.tolerance
    if tolerance is not None and not (isinstance(tolerance, int | float | np.floating) and tolerance >= 0):
        raise KernelError(f"tolerance must be a number, 0 or more, not {tolerance!r}.")
    return replace(options, allow=allow_rules(options.allow, everything))


def checked_unset(given: Any, arrays: Mapping[str, Space]) -> Unset:
    """The masks of `unset`, or a `KernelError` if it names anything but a global array."""
    masks = unset_masks(given)
    _check_names("unset", masks, [name for name, space in arrays.items() if space == Space.GLOBAL])
    return masks


def unset_masks(given: Any) -> Unset:
    """A user gives names, whose arrays are unset throughout. Only a whole program gives masks."""
    if isinstance(given, Mapping) and all(getattr(mask, "dtype", None) == np.bool_ for mask in given.values()):
        return dict(given)
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str | Mapping) else [given]
    if given is not None and not all(isinstance(name, str) for name in names):
        raise KernelError(f"unset must be a list of array names, not {given!r}.")
    return {} if given is None else dict.fromkeys(names, np.ones((), bool))


def allow_rules(allow: Any, names: list[str] | None = None) -> tuple[AllowRule, ...]:
    """`allow` as a tuple of rules. For a whole program, the `names` of its arrays are not known."""
    given = list(allow) if isinstance(allow, Iterable) and not isinstance(allow, str) else [allow]
    if len(given) == 2 and given[0] in KINDS and given[1] not in KINDS and given[1] in (names or ()):
        given = [given]  # one (kind, array) pair, not in a list
    rules: list[AllowRule] = []
    for rule in given:
        match rule:
            case str(kind) if kind in KINDS:
                rules.append(kind)
            case [str(kind), str(name)] if kind in KINDS:
                if names is not None:
                    _check_name("allow", name, names)
                rules.append((kind, name))
            case _:
                raise KernelError(
                    f"allow holds kinds or (kind, array) pairs, not {rule!r}. The kinds: {', '.join(KINDS)}."
                )
    return tuple(rules)


def _check_name(option: str, name: Any, names: list[str]) -> None:
    if name not in names:
        raise KernelError(f"{option} names {name!r}, and the kernel's arrays are: {', '.join(names) or 'none'}.")


def _check_names(option: str, given: Any, names: list[str]) -> None:
    if not isinstance(given, Mapping):
        raise KernelError(f"{option} must be a dict with array names as keys, not a {type(given).__name__}.")
    for name in given:
        _check_name(option, name, names)


def _check_sizes(option: str, sizes: Mapping[str, int], names: list[str], *, least: int) -> None:
    _check_names(option, sizes, names)
    for name, size in sizes.items():
        if whole_number(size) is None or size < least:
            raise KernelError(f"{option}[{name!r}] must be a whole number, {least} or more, not {size!r}.")
