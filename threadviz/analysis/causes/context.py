"""What the rules share: one reading of the kernel, and the user's own words for its numbers."""

import logging
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, wraps
from typing import Literal, ParamSpec, TypeVar

from threadviz.analysis.causes.accesses import KernelAccesses, SymbolicAccess
from threadviz.analysis.causes.index_terms import IndexTerm
from threadviz.analysis.causes.linear import AXES, Linear
from threadviz.backends.plan import PlacedArray
from threadviz.backends.recording import Recording
from threadviz.instrument import layout
from threadviz.model.kernel import Operation, Site, Space

_Arguments = ParamSpec("_Arguments")
_Answer = TypeVar("_Answer")


def advice(rule: Callable[_Arguments, _Answer]) -> Callable[_Arguments, _Answer | Literal[""]]:
    """For the rules that findings call. A trace is worth having without its hint, so a failure is only logged."""

    @wraps(rule)
    def safely(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Answer | Literal[""]:
        try:
            return rule(*args, **kwargs)
        except Exception:
            logging.getLogger(__name__).debug("No hint from %s", rule.__name__, exc_info=True)
            return ""

    return safely


class HintContext:
    """It costs nothing until a rule asks for the accesses."""

    def __init__(self, recording: Recording, scalar_names: Sequence[str] = ()) -> None:
        self.recording, self.launch, self.kernel = recording, recording.launch, recording.kernel
        self.python = self.kernel.language == "python"
        self._scalar_names = scalar_names

    @cached_property
    def kernel_accesses(self) -> KernelAccesses:
        return KernelAccesses(self.recording)

    @cached_property
    def _by_site(self) -> dict[Site, SymbolicAccess | None]:
        found: dict[Site, SymbolicAccess | None] = {}
        for access in self.kernel_accesses.accesses:
            found[access.site] = access if access.view and access.site not in found else None
        return found

    @cached_property
    def _only_stored(self) -> frozenset[str]:
        """What goes into stored values, and into no index or guard."""
        accesses = self.kernel_accesses.accesses
        guards = (guard.excess.uses for access in accesses for guard in access.guards)
        return self.kernel_accesses.stored.difference(*(access.uses for access in accesses), *guards)

    def access(self, site: Site) -> SymbolicAccess | None:
        """None where the array is not known, or where the site stands in several places."""
        return self._by_site.get(site)

    def used(self, view: PlacedArray, *ops: Operation) -> list[SymbolicAccess]:
        """The accesses to an array that some thread made, or none if any of them is not known."""
        found = [self.access(site) for site in self.recording.sites_with(view.array.handle, layout.USED, *ops)]
        return [] if None in found else [access for access in found if access]

    def reads_axis(self, axis: int) -> bool:
        return bool(re.search(rf"\b((thread|block)_{AXES[axis]}|lane)\b", self.kernel.text))

    def builtin(self, name: str, axis: int) -> str:
        return f"{'cuda.' * self.python}{name}.{AXES[axis]}"

    def full_index(self, axis: int) -> str:
        block, size, thread = (self.builtin(name, axis) for name in ("blockIdx", "blockDim", "threadIdx"))
        return f"{block} * {size} + {thread}"

    def all_of(self, conditions: Iterable[str]) -> str:
        return (" and " if self.python else " && ").join(conditions)

    def name(self, access: SymbolicAccess, value: Linear) -> str | None:
        """A variable, or a subscript of this line, that holds this value. One that the access mentions is best."""
        span, mentioned = access.site.span, re.findall(r"[\w.]+", access.site.text)
        names = [
            name
            for name, (held, where) in access.names.items()
            if held == value and (value.terms or held.uses == value.uses)
            if where == span or (where.listing == span.listing and not re.search(r"[-+*/% ]", name))
        ]
        if not value.terms and not value.uses:  # a macro cannot be told from another of the same value
            return names[0] if len(names) == 1 else str(value.constant)
        return max(reversed(names), key=lambda name: (name in mentioned, name.isidentifier()), default=None)

    def part_name(self, access: SymbolicAccess, part: IndexTerm) -> str | None:
        if (name := self.name(access, part.unit)) or part.kind == "other":
            return name
        if part.kind != "global":
            return self.builtin(f"{part.kind}Idx", part.axis)
        return "cuda.grid(1)" if self.python and part.axis == 0 else self.full_index(part.axis)

    def _scalars(self, number: int) -> dict[str, str]:
        """By label, the arguments of this value that could be sizes: not those that only go into stored values."""
        given = enumerate(zip(self._scalar_names, self.recording.runner.plan.scalars, strict=False))
        equal = {f"scalar {n}": name for n, (name, value) in given if value.dtype.kind in "iu" and value == number}
        return {label: name for label, name in equal.items() if label not in self._only_stored}

    def stride_name(self, access: SymbolicAccess, number: int) -> str:
        """What the index multiplies by."""
        names = [
            name
            for name, (held, _) in access.names.items()
            if held == Linear(number) and held.uses and held.uses <= access.uses
        ]
        return names[-1] if names else str(number)

    def extent_name(self, access: SymbolicAccess, axis: int) -> str:
        """The length of an axis, or of the whole of a flat array."""
        assert access.view is not None
        array, extent = access.view.array, access.extents[axis]
        own = array.space == Space.GLOBAL and access.site.span.listing == self.kernel.listings[0]
        scalars = list(self._scalars(extent).values()) if own else []
        if len(scalars) == 1 and access.extents.count(extent) == 1:
            return scalars[0]
        if self.python and re.search(rf"\b{re.escape(array.name)}\b", access.site.text) and own:
            return f"{array.name}.shape[{axis}]" if len(access.extents) > 1 else f"{array.name}.size"
        return str(extent)

    def room_name(self, access: SymbolicAccess, axis: int, part: IndexTerm) -> str:
        """How many values of a part of this subscript fit."""
        if part.room * part.stride < access.extents[axis]:
            return self.stride_name(access, part.room)
        if part.stride == 1:
            return self.extent_name(access, axis)
        assert access.view is not None
        scalars = self._scalars(part.room) if access.view.array.space == Space.GLOBAL else {}
        names = [name for label, name in scalars.items() if label not in access.uses] or list(scalars.values())
        return names[0] if len(names) == 1 else str(part.room)
