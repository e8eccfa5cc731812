"""Works out one thread's indices twice: as the machine does, and with integers that never wrap round.

It runs nothing again. Only what goes into addresses and conditions is worked out, and what other threads have a say in,
such as a value from shared memory, stays unknown.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from threadviz.analysis.causes.symbolic.flow import flow_of
from threadviz.analysis.thread_values import Number, Overflow, ThreadValues, applied
from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.recording import Recording
from threadviz.model import ir
from threadviz.model.kernel import Kernel, Site, Space

_LOAD_STEPS = 20  # what fetching an element from the backend counts for


class Visit(NamedTuple):
    """An access, by its offset in bytes."""

    site: Site
    view: PlacedArray
    offset: Number
    diverted_by: Overflow | None
    """An overflow that made an earlier condition come out the other way."""


class _LeaveError(Exception):
    """Unwinds the walk, for a `Break`, a `Continue`, or else the end of the thread."""

    def __init__(self, statement: ir.Stmt | None) -> None:
        self.statement = statement


@lru_cache(maxsize=32)
def _steering_variables(kernel: Kernel) -> frozenset[str]:
    """The variables that go into an address, a condition or a loop's bounds."""
    flow, sources = flow_of(kernel), dict[str, set[str]]()
    pending: list[str] = []
    for statement in ir.statements(kernel.body):
        roots: list[ir.Expr | None] = []
        match statement:
            case ir.Let(target=target, value=value):
                sources.setdefault(target.name, set()).update(flow.inputs(value).variables)
            case ir.Load(ref=ref) | ir.Store(ref=ref) | ir.Atomic(ref=ref):
                roots = [ref.handle, ref.offset]
            case ir.Branch():
                roots = [statement.condition]
            case ir.ForRange():
                roots = [statement.start, statement.stop, statement.step]
        pending += (name for root in roots if root for name in flow.inputs(root).variables)
    found: set[str] = set()
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += sources.get(name, ())
    return frozenset(found)


class ThreadWalk:
    """One thread's way through the kernel, for at most `steps` statements.

    With `exactly`, it takes the branches that it would if nothing wrapped round.
    """

    def __init__(self, recording: Recording, thread: int, steps: int, *, exactly: bool = False) -> None:
        self._recording, self._steps, self._exactly = recording, steps, exactly
        self._steering = _steering_variables(recording.kernel)
        self._values = ThreadValues(recording, thread)
        self._variables = self._values.variables
        self._diverted_by: Overflow | None = None

    def visits(self) -> Iterator[Visit]:
        """The accesses whose addresses are known, in order, up to the first branch that cannot be followed."""
        try:
            yield from self._block(self._recording.kernel.body)
        except _LeaveError:
            return

    def _block(self, body: ir.Body) -> Iterator[Visit]:
        for statement in body:
            match statement:
                case ir.Note():
                    continue
                case ir.Exit() | ir.Fail() | ir.Break() | ir.Continue():
                    raise _LeaveError(statement)
                case ir.Branch():
                    yield from self._branch(statement)
                case ir.Breakable():
                    yield from self._breakable(statement)
                case ir.Load() | ir.Store() | ir.Atomic():
                    yield from self._access(statement)
                case ir.Let(target=target, value=value) if target.name in self._steering:
                    self._variables[target.name] = self._values.of(value)
                case ir.Assignment(target=target):
                    self._variables[target.name] = None
            self._spend(1)

    def _spend(self, steps: int) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise _LeaveError(None)

    def _holds(self, condition: Number) -> bool:
        if self._exactly and bool(condition.exact) != bool(condition.actual):
            self._diverted_by = self._diverted_by or condition.overflow
        return bool(condition.exact if self._exactly else condition.actual)

    def _branch(self, branch: ir.Branch) -> Iterator[Visit]:
        if condition := self._values.of(branch.condition):
            yield from self._block(branch.then if self._holds(condition) else branch.otherwise)
            return
        for statement in ir.statements((branch,)):  # step over it, if that leads to the same place either way
            if isinstance(statement, ir.Exit | ir.Fail | ir.Break | ir.Continue):
                raise _LeaveError(None)
            if isinstance(statement, ir.Assignment):
                self._variables[statement.target.name] = None

    def _breakable(self, block: ir.Breakable) -> Iterator[Visit]:
        for _ in self._trips(block):
            self._spend(1)
            try:
                yield from self._block(block.body)
            except _LeaveError as leave:
                if isinstance(leave.statement, ir.Break):
                    return
                if not (isinstance(leave.statement, ir.Continue) and isinstance(block, ir.Repeat)):
                    raise

    def _trips(self, block: ir.Breakable) -> Iterator[None]:
        if not isinstance(block, ir.ForRange):
            while True:  # a `Once` ends in a `Break`
                yield
        counter, stop, step = map(self._values.of, (block.start, block.stop, block.step or ir.integer(1)))
        if not (counter and stop and step):
            raise _LeaveError(None)
        while self._holds(applied(ir.TRUE, "<" if step.actual > 0 else ">", [counter, stop])):
            self._variables[block.counter.name] = counter
            yield
            counter = applied(block.counter, "+", [counter, step])

    def _access(self, statement: ir.Load | ir.Store | ir.Atomic) -> Iterator[Visit]:
        handle, offset = self._values.of(statement.ref.handle), self._values.of(statement.ref.offset)
        view = self._recording.views.get(handle.actual) if handle else None
        if isinstance(statement, ir.Assignment):
            self._variables[statement.target.name] = None
        if view and offset:
            yield Visit(self._recording.kernel.sites[statement.ref.site], view, offset, self._diverted_by)
            if isinstance(statement, ir.Load) and statement.target.name in self._steering and not offset.overflow:
                self._variables[statement.target.name] = self._loaded(view, offset.actual, statement.ref.dtype)

    def _loaded(self, view: PlacedArray, offset: int, dtype: ir.Type) -> Number | None:
        """An element of a global array that no thread stores to."""
        recording = self._recording
        if view.array.space != Space.GLOBAL or dtype != view.array.dtype or dtype.kind not in "biuf":
            return None
        if any(recording.used_sites(alias, "write", "atomic") for alias in recording.aliases(view)):
            return None
        if (flat := element_at(view, offset)) is None:
            return None
        self._spend(_LOAD_STEPS)
        value = recording.records(view).sample(np.array([flat])).values[0].item()
        return Number(value, value)


def element_at(view: PlacedArray, offset: int) -> int | None:
    """The C-order index of the element at a byte offset, if there is one."""
    if abs(offset) > sum(abs(stride) * length for stride, length in zip(view.strides, view.shape, strict=True)):
        return None
    index = view.index_at(offset)
    if not view.contains(index) or view.offset_of(index) != offset:
        return None
    return int(np.ravel_multi_index(index, view.shape)) if index else 0
