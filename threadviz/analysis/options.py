"""What the caller asks for: a kernel with its arguments, and what counts as the right result."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.arguments import NumberArgument
from threadviz.model.errors import KernelError
from threadviz.model.finding import Finding
from threadviz.model.halves import as_array, as_numbers
from threadviz.model.kernel import ArgumentType, KernelSource

AllowRule = str | tuple[str, str]
"""A kind of finding, or a kind and the name of an array."""
Allowed = str | Iterable[AllowRule]

Following = Literal["always", "if cheap"]
"""When a launch is run a second time, to follow its values."""

Unset = Mapping[str, NDArray[np.bool_]]
"""The elements that nothing has set, by the array's name. Each mask has its array's shape, or broadcasts to it."""


@dataclass(frozen=True)
class Options:
    """How a run is to be judged. `trace` and `Problem` describe each option, and `validation` checks them."""

    expect: Mapping[str, Any] = field(default_factory=dict)
    tolerance: float | None = None
    allow: Allowed = ()
    widths: Mapping[str, int] = field(default_factory=dict)
    copied_bytes: Mapping[str, int] = field(default_factory=dict)

    def allows(self, finding: Finding) -> bool:
        return any(rule in (finding.kind, (finding.kind, finding.array)) for rule in self.allow)

    def judged(self, finding: Finding) -> Finding:
        """The finding as it is to be reported: one that is allowed becomes a note, and needs no advice."""
        return replace(finding, severity="note", hint="", _cause=None) if self.allows(finding) else finding


@dataclass(frozen=True)
class TraceRequest:
    """All that a trace was given, but for the launch and the arrays' contents, which the recording keeps."""

    source: KernelSource
    types: tuple[ArgumentType, ...]
    scalars: tuple[NumberArgument, ...]
    constants: Mapping[str, Any]
    options: Options
    unset: Unset
    following: Following


def expected_values(name: str, given: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    """The right result in the array's shape. It may be given flat, or as one number for every element."""
    try:
        wanted = np.array(as_numbers(as_array(given)))
    except (TypeError, ValueError) as error:
        raise KernelError(f"expect[{name!r}] cannot be read as an array: {error}") from None
    if wanted.dtype.kind not in "biufc":
        raise KernelError(f"expect[{name!r}] must hold numbers, not {wanted.dtype}.")
    if wanted.ndim == 0:
        return np.broadcast_to(wanted, shape)
    if wanted.shape != shape and not (wanted.size == np.prod(shape) and 1 in (wanted.ndim, len(shape))):
        raise KernelError(f"expect[{name!r}] has the shape {wanted.shape}, and `{name}` has {shape}.")
    return wanted.reshape(shape)
