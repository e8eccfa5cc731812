"""What the caller says about a launch's right result, checked against its arrays."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.model.errors import KernelError
from threadviz.model.finding import KINDS, Finding
from threadviz.model.kernel import Space
from threadviz.model.launch import whole_number

Allowed = str | Iterable[str | tuple[str, str]]


@dataclass(frozen=True)
class Options:
    expect: Mapping[str, Any] = field(default_factory=dict)
    tolerance: float | None = None
    allow: Allowed = ()
    widths: Mapping[str, int] = field(default_factory=dict)
    copied_bytes: Mapping[str, int] = field(default_factory=dict)

    def checked(self, arrays: Mapping[str, Space]) -> "Options":
        """These options, with `allow` as a tuple, or a `KernelError` that says which does not fit the `arrays`."""
        everything = list(arrays)
        arguments = [name for name, space in arrays.items() if space == Space.GLOBAL]
        _check_names("expect", self.expect, arguments)
        for option, sizes, names, least in (
            ("widths", self.widths, everything, 1),
            ("copied_bytes", self.copied_bytes, arguments, 0),
        ):
            _check_names(option, sizes, names)
            for name, size in sizes.items():
                if whole_number(size) is None or size < least:
                    raise KernelError(f"{option}[{name!r}] must be a whole number, {least} or more, not {size!r}.")
        if self.tolerance is not None and not (
            isinstance(self.tolerance, int | float | np.floating) and self.tolerance >= 0
        ):
            raise KernelError(f"tolerance must be a number, 0 or more, not {self.tolerance!r}.")
        allow = allow_rules(self.allow, everything)
        return Options(self.expect, self.tolerance, allow, self.widths, self.copied_bytes)

    def allows(self, finding: Finding) -> bool:
        return any(rule in (finding.kind, (finding.kind, finding.array)) for rule in self.allow)

    def judged(self, finding: Finding) -> Finding:
        """What is allowed becomes a note, and needs no advice."""
        return replace(finding, severity="note", hint="") if self.allows(finding) else finding


def _check_names(option: str, given: Any, names: list[str]) -> None:
    if not isinstance(given, Mapping):
        raise KernelError(f"{option} must be a dict with array names as keys, not a {type(given).__name__}.")
    for name in given:
        if name not in names:
            raise KernelError(f"{option} names {name!r}, and the kernel's arrays are: {', '.join(names) or 'none'}.")


def allow_rules(allow: Any, names: list[str] | None = None) -> tuple[str | tuple[str, str], ...]:
    """`allow` as a tuple. For a whole program, the `names` of its arrays are not known."""
    given = list(allow) if isinstance(allow, Iterable) and not isinstance(allow, str) else [allow]
    if len(given) == 2 and given[0] in KINDS and given[1] not in KINDS and given[1] in (names or ()):
        given = [given]  # one (kind, array) pair, not in a list
    rules: list[str | tuple[str, str]] = []
    for rule in given:
        match rule:
            case str(kind) if kind in KINDS:
                rules.append(kind)
            case [str(kind), str(name)] if kind in KINDS:
                _check_names("allow", {name: None}, [name] if names is None else names)
                rules.append((kind, name))
            case _:
                raise KernelError(
                    f"allow holds kinds or (kind, array) pairs, not {rule!r}. The kinds: {', '.join(KINDS)}."
                )
    return tuple(rules)


def expected_values(name: str, given: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    """The right result in the array's shape. It may be given flat, or as one number for every element."""
    try:
        wanted = np.array(given)
    except (TypeError, ValueError) as error:
        raise KernelError(f"expect[{name!r}] cannot be read as an array: {error}") from None
    if wanted.dtype.kind not in "biufc":
        raise KernelError(f"expect[{name!r}] must hold numbers, not {wanted.dtype}.")
    if wanted.ndim == 0:
        return np.broadcast_to(wanted, shape)
    if wanted.shape != shape and not (wanted.size == np.prod(shape) and 1 in (wanted.ndim, len(shape))):
        raise KernelError(f"expect[{name!r}] has the shape {wanted.shape}, and `{name}` has {shape}.")
    return wanted.reshape(shape)
