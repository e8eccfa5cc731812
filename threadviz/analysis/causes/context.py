"""What the rules for hints share: the kernel's accesses, read once, and the user's own words for its numbers."""

import logging
import os
import re
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property, wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from threadviz.analysis.causes.symbolic.accesses import KernelAccesses, NamedValue, SymbolicAccess
from threadviz.analysis.causes.symbolic.evaluation import scalar_atom
from threadviz.analysis.causes.symbolic.flow import flow_of
from threadviz.analysis.causes.symbolic.index_terms import IndexTerm
from threadviz.analysis.causes.symbolic.polynomials import AXES, Atom, Polynomial, Uses, built_in_atom
from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.recording import Recording
from threadviz.model.cause import Cause
from threadviz.model.kernel import Operation, Site, Space

FAILURE_LOG = "THREADVIZ_HINT_FAILURES"
"""The environment variable that may name a file, to which the traceback of each rule that raises is added.

The tests set it. Unlike a log handler, it also reaches the processes that they start.
"""

_Arguments = ParamSpec("_Arguments")
_Answer = TypeVar("_Answer")

is_advice_wanted = ContextVar("is_advice_wanted", default=True)


def note_failure(what: str) -> None:
    """Log the exception that is being handled. It is a bug in a rule, and the user does without that rule's answer."""
    logging.getLogger(__name__).debug(what, exc_info=True)
    if path := os.environ.get(FAILURE_LOG):
        with suppress(OSError), Path(path).open("a", encoding="utf-8") as file:
            traceback.print_exc(file=file)


def ruling(
    rule: Callable[Concatenate["HintContext", _Arguments], _Answer],
) -> Callable[Concatenate["HintContext", _Arguments], _Answer | None]:
    """Mark a rule that decides a finding's severity. It runs in every context, so it must not run the launch again.

    If the rule raises it gives None, for a trace is worth having without its answer.
    """

    @wraps(rule)
    def safely(context: "HintContext", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Answer | None:
        try:
            return rule(context, *args, **kwargs)
        except Exception:
            note_failure(f"No hint from {rule.__name__}")
            return None

    return safely


def advice(
    rule: Callable[Concatenate["HintContext", _Arguments], _Answer],
) -> Callable[Concatenate["HintContext", _Arguments], _Answer | None]:
    """Mark a rule that decides only a finding's words. It gives None if it raises, or if the context asks none."""
    safely = ruling(rule)

    @wraps(rule)
    def if_wanted(context: "HintContext", /, *args: _Arguments.args, **kw: _Arguments.kwargs) -> _Answer | None:
        return safely(context, *args, **kw) if context.advises and is_advice_wanted.get() else None

    return if_wanted


@contextmanager
def without_advice() -> Iterator[None]:
    """Judge runs with no search for their causes, which may take seconds. Findings keep their kinds and severities."""
    token = is_advice_wanted.set(False)
    try:
        yield
    finally:
        is_advice_wanted.reset(token)


def first_cause(causes: Iterable[Cause | None]) -> Cause | None:
    """The answer of the first rule that has one."""
    return next(filter(None, causes), None)


class HintContext:
    """One run, as the rules for hints see it. The kernel is not read until a rule asks for its accesses."""

    def __init__(self, recording: Recording, scalar_names: Sequence[str] = (), *, advises: bool = True) -> None:
        self.recording, self.launch, self.kernel = recording, recording.launch, recording.kernel
        self.python = self.kernel.language == "python"
        self.advises, self.scalar_names = advises, scalar_names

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
    def _only_stored(self) -> Uses:
        """What goes into stored values, and into no index or guard."""
        accesses = self.kernel_accesses.accesses
        guards = (guard.excess.uses for access in accesses for guard in access.guards)
        return self.kernel_accesses.stored.difference(*(access.uses for access in accesses), *guards)

    def access(self, site: Site) -> SymbolicAccess | None:
        """The access at a site. None where its array is not known, or where the site stands in several places."""
        return self._by_site.get(site)

    def used(self, view: PlacedArray, *ops: Operation) -> list[SymbolicAccess]:
        """The accesses to an array that some thread made, or none if any of them is not known."""
        found = [self.access(site) for site in self.recording.used_sites(view, *ops)]
        return [] if None in found else [access for access in found if access]

    def made(self, *ops: Operation) -> list[SymbolicAccess]:
        """The accesses to global arrays that some thread made. Those of an inlined function count for each call."""
        views = (view for view in self.recording.views.values() if view.array.space == Space.GLOBAL)
        used = {(view, site) for view in views for site in self.recording.used_sites(view, *ops)}
        return [access for access in self.kernel_accesses.accesses if (access.view, access.site) in used]

    def reads_axis(self, axis: int) -> bool:
        """Whether the kernel can tell apart threads that differ only along this axis."""
        registers = flow_of(self.kernel).registers
        return any(built_in_atom(name, AXES[axis]) in registers for name in ("threadIdx", "blockIdx"))

    # Code to quote, in the kernel's language

    def builtin(self, name: str, axis: int) -> str:
        """The code for a built-in variable, such as `cuda.threadIdx.x`."""
        return f"cuda.{name}.{AXES[axis]}" if self.python else f"{name}.{AXES[axis]}"

    def full_index(self, axis: int) -> str:
        """The code for a thread's place in the whole grid."""
        block, size, thread = (self.builtin(name, axis) for name in ("blockIdx", "blockDim", "threadIdx"))
        return f"{block} * {size} + {thread}"

    def all_of(self, conditions: Iterable[str]) -> str:
        """The code that tests all of these conditions."""
        return (" and " if self.python else " && ").join(conditions)

    def name(self, access: SymbolicAccess, value: Polynomial) -> str | None:
        """A variable, or a subscript of the access's line, that holds this value. One that the access has is best."""
        span, mentioned = access.site.span, re.findall(r"[\w.]+", access.site.text)

        def serves(text: str, named: NamedValue) -> bool:
            # Two numbers may be equal by chance, so they must also come from the same place.
            if named.value != value or not (value.terms or named.value.uses == value.uses):
                return False
            is_formula = re.search(r"[-+*/% ]", text)
            return named.span == span or (named.span.listing == span.listing and not is_formula)

        names = [text for text, named in access.names.items() if serves(text, named)]
        if not value.terms and not value.uses:  # a macro cannot be told from another of the same value
            return names[0] if len(names) == 1 else str(value.constant)
        return max(reversed(names), key=lambda name: (name in mentioned, name.isidentifier()), default=None)

    def term_name(self, access: SymbolicAccess, term: IndexTerm) -> str | None:
        """The user's name for a term's unit, or else CUDA's, if it has one."""
        if (name := self.name(access, term.unit)) or term.kind == "other":
            return name
        if term.kind != "global":
            return self.builtin(f"{term.kind}Idx", term.axis)
        return "cuda.grid(1)" if self.python and term.axis == 0 else self.full_index(term.axis)

    def sizes_equal_to(self, number: int) -> dict[Atom, str]:
        """The names of the integer arguments of this value, but for those that only go into stored values."""
        arguments = zip(self.scalar_names, self.recording.scalars, strict=False)
        return {
            scalar_atom(position): name
            for position, (name, value) in enumerate(arguments)
            if value.dtype.kind in "iu" and value == number and scalar_atom(position) not in self._only_stored
        }

    def stride_name(self, access: SymbolicAccess, number: int) -> str:
        """The user's name for a number that the index multiplies by, or else its digits."""
        names = [
            text
            for text, (value, _) in access.names.items()
            if value == Polynomial(number) and value.uses and value.uses <= access.uses
        ]
        return names[-1] if names else str(number)

    def extent_name(self, access: SymbolicAccess, axis: int) -> str:
        """The code for the length of an axis, or of all of a flat array."""
        array, extent = access.array, access.extents[axis]
        if array.space != Space.GLOBAL or access.site.span.listing != self.kernel.listings[0]:
            return str(extent)  # the kernel's parameters say nothing of it, or are out of reach
        sizes = list(self.sizes_equal_to(extent).values())
        if len(sizes) == 1 and access.extents.count(extent) == 1:
            return sizes[0]
        if self.python and re.search(rf"\b{re.escape(array.name)}\b", access.site.text):
            return f"{array.name}.shape[{axis}]" if len(access.extents) > 1 else f"{array.name}.size"
        return str(extent)
