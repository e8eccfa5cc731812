"""Works out one thread's indices twice: as the machine does, and with integers that never wrap round.

It runs nothing again. Only what goes into addresses and conditions is worked out, and what other threads have a say in,
such as a value from shared memory, stays unknown.
"""

import math
import operator
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from threadviz.analysis.causes.symbolic.flow import flow_of
from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.recording import Recording
from threadviz.model import ir
from threadviz.model.kernel import Kernel, Site, Space

_LOAD_STEPS = 20  # what fetching an element from the backend counts for
_NARROW = (ir.INT32, ir.UINT32)
_GROWING = ("*", "+", "<<")
_MIXING = ("%", "remainder_of", "&", "|", "^")
_LONGEST_SHIFT = 63


def _quotient(dividend: int, divisor: int) -> int:
    """C's division, which rounds towards 0."""
    return abs(dividend) // abs(divisor) * (1 if (dividend < 0) == (divisor < 0) else -1)


def _shifted_left(value: int, count: int) -> int:
    return value << min(count, _LONGEST_SHIFT + 1)


# Operators and intrinsics, by their names in the tree.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv},
    **{"//": operator.floordiv, "%": operator.mod, "&": operator.and_, "|": operator.or_, "^": operator.xor},
    **{"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **dict.fromkeys(("<<", "shift_left"), _shifted_left),
    **dict.fromkeys((">>", "shift_right"), operator.rshift),
    **{"unary -": operator.neg, "unary +": operator.pos, "unary ~": operator.invert, "unary not": operator.not_},
    **{"lesser": min, "greater": max, "abs": abs, "floor": math.floor, "ceil": math.ceil},
    **dict.fromkeys(("cast", "as_index", "to_float", "to_int"), lambda value: value),
    "and": lambda left, right: left and right,
    "or": lambda left, right: left or right,
    "select": lambda condition, yes, no: yes if condition else no,
    "quotient": _quotient,
    "remainder_of": lambda dividend, divisor: dividend - divisor * _quotient(dividend, divisor),
    "advance": lambda offset, count, size: offset + count * size,
    "wrapped": lambda index, length: index + length if index < 0 else index,
}


class Overflow(NamedTuple):
    """An operation whose result did not fit in 32 bits."""

    node: ir.Expr
    operands: tuple[int, ...]
    exact: int
    wrapped: int
    is_mixed: bool = False
    """Whether a remainder, or some bits, have been taken since. A hash does that, and means to wrap."""


class Number(NamedTuple):
    """A value as the machine has it and as it would be without wrapping, with the overflow that parted the two."""

    actual: Any
    exact: Any
    overflow: Overflow | None = None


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


def _held_by(dtype: ir.Type, value: Any) -> Any:
    """The value as a variable of this type has it."""
    if dtype.kind == "b":
        return bool(value)
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return float(dtype.type(value))
    values = 1 << 8 * dtype.itemsize
    least = -values // 2 if dtype.kind == "i" else 0
    return (int(value) - least) % values + least


def _applied(node: ir.Expr, name: str, operands: list[Number]) -> Number:
    """The result of one of the `_FUNCTIONS`, with the overflow that it inherits or causes."""
    function = _FUNCTIONS[name]
    actual = _held_by(node.type, function(*(each.actual for each in operands)))
    overflow = next((each.overflow for each in operands if each.overflow), None)
    if overflow:
        exact = function(*(each.exact for each in operands))
        exact = int(exact) if node.type.kind in "iu" else _held_by(node.type, exact)
        if name in _MIXING:
            overflow = overflow._replace(is_mixed=True)
        return Number(actual, exact, None if exact == actual else overflow)
    if node.type not in _NARROW or name not in (*_GROWING, "-", "cast"):
        return Number(actual, _held_by(ir.INT64, actual) if node.type == ir.UINT64 else actual)
    # A small negative number keeps its meaning in an unsigned sum, such as `threadIdx.x + -1`.
    given = tuple(each.exact for each in operands)
    exact = int(function(*given))
    if np.iinfo(ir.INT32).min <= exact <= np.iinfo(node.type).max:
        return Number(actual, exact)
    return Number(actual, exact, Overflow(node, given, exact, actual))


class ThreadWalk:
    """One thread's way through the kernel, for at most `steps` statements.

    With `exactly`, it takes the branches that it would if nothing wrapped round.
    """

    def __init__(self, recording: Recording, thread: int, steps: int, *, exactly: bool = False) -> None:
        self._recording, self._steps, self._exactly = recording, steps, exactly
        launch = recording.launch
        block_index, thread_index = launch.locate(thread)
        self._registers = {
            "thread": thread_index,
            "block": block_index,
            "block_dim": launch.block,
            "grid_dim": launch.grid,
        }
        self._steering = _steering_variables(recording.kernel)
        self._variables: dict[str, Number | None] = {}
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
                    self._variables[target.name] = self.value(value)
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
        if condition := self.value(branch.condition):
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
        counter, stop, step = map(self.value, (block.start, block.stop, block.step or ir.integer(1)))
        if not (counter and stop and step):
            raise _LeaveError(None)
        while self._holds(_applied(ir.TRUE, "<" if step.actual > 0 else ">", [counter, stop])):
            self._variables[block.counter.name] = counter
            yield
            counter = _applied(block.counter, "+", [counter, step])

    def _access(self, statement: ir.Load | ir.Store | ir.Atomic) -> Iterator[Visit]:
        handle, offset = self.value(statement.ref.handle), self.value(statement.ref.offset)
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

    def value(self, node: ir.Expr) -> Number | None:
        """What an expression gives at this point of the walk, if that is known."""
        if isinstance(node, ir.Local):
            return self._variables.get(node.name)
        if (given := self._given(node)) is not None:
            return Number(given, _held_by(ir.INT64, given) if node.type == ir.UINT64 else given)
        name = function_of(node)
        if name not in _FUNCTIONS or node.type.kind not in "biuf":
            return None
        operands = [self.value(child) for child in ir.children(node) if isinstance(child, ir.Expr)]
        known = [each for each in operands if each]
        try:
            return _applied(node, name, known) if len(known) == len(operands) else None
        except (ArithmeticError, ValueError, TypeError):  # a division by zero, a NaN, or a complex operand
            return None

    def _given(self, node: ir.Expr) -> Any:
        """The value of a node that the launch decides, or else None."""
        match node:
            case ir.Immediate():
                return node.value
            case ir.SpecialRegister() if node.name != "lane":
                return int(self._registers[node.name][node.axis])
            case ir.ScalarArgument():
                return self._recording.scalars[node.number].item()
            case ir.ArrayProperty() if node.name != "nbytes" and (handle := self.value(node.handle)):
                view = self._recording.views[handle.actual]
                return (view.shape if node.name == "extent" else view.strides)[node.axis]
        return None


def function_of(node: ir.Expr) -> str:
    """The name of the operator or the intrinsic that a node applies."""
    match node:
        case ir.BinaryOp() | ir.Compare() | ir.Logical():
            return node.op
        case ir.UnaryOp():
            return f"unary {node.op}"
        case ir.Intrinsic():
            return node.name
        case ir.Cast():
            return "cast"
        case ir.Select():
            return "select"
    return ""


def element_at(view: PlacedArray, offset: int) -> int | None:
    """The C-order index of the element at a byte offset, if there is one."""
    if abs(offset) > sum(abs(stride) * length for stride, length in zip(view.strides, view.shape, strict=True)):
        return None
    index = view.index_at(offset)
    if not view.contains(index) or view.offset_of(index) != offset:
        return None
    return int(np.ravel_multi_index(index, view.shape)) if index else 0
