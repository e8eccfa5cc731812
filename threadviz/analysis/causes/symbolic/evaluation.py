"""The expressions of a kernel in one launch, as linear polynomials in the thread's indices, and as conditions."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple

from threadviz.analysis.causes.symbolic.conditions import Condition, comparison, conjunction, disjunction
from threadviz.analysis.causes.symbolic.flow import flow_of, register_atom, register_uses
from threadviz.analysis.causes.symbolic.polynomials import Atom, Polynomial, Uses
from threadviz.backends.recording import Recording
from threadviz.model import ir
from threadviz.model.source import NOWHERE, Span

SymbolicValue = Polynomial | Condition

# An index is taken to survive a cast to these. A narrower type is there to cut it off.
_WIDE_TYPES = (ir.INT32, ir.UINT32, ir.INT64, ir.UINT64, ir.FLOAT32, ir.FLOAT64)
_LONGEST_SHIFT = 31  # a longer one may move an `int32`'s bits out
_UINT64_VALUES = 2**64

# The operators and intrinsics that are worked out where both operands are known and not negative. C and Python agree
# on those.
_FOLDED: dict[str, Callable[[Any, Any], int]] = {
    **dict.fromkeys(("//", "quotient"), operator.floordiv),
    **dict.fromkeys(("%", "remainder_of"), operator.mod),
    **dict.fromkeys((">>", "shift_right"), operator.rshift),
    "&": operator.and_,
    "lesser": min,
    "greater": max,
}

_ROUNDINGS: dict[str, Callable[[Any], int]] = {"floor": math.floor, "ceil": math.ceil, "to_int": math.trunc}

OFFSET = Atom("operation", "offset")
"""Stands among the `uses` of a value that an argument shifts, as in `first + i`, even where that argument is 0."""


def scalar_atom(number: int) -> Atom:
    """What stands among a value's `uses` for the scalar argument at this position."""
    return Atom("parameter", f"scalar {number}")


class Nonlinear(NamedTuple):
    """Arithmetic that gives no linear polynomial, such as `t % 8`. `op` is an operator or an intrinsic's name."""

    op: str
    left: Polynomial
    right: Polynomial


class Evaluator:
    """Whatever is not linear becomes a new `unknown` atom.

    Integers are taken not to wrap round, so what is concluded from these values must be checked against the run.
    """

    def __init__(self, recording: Recording) -> None:
        self.variables: dict[str, SymbolicValue] = {}
        self.span: Span = NOWHERE
        """That of the statement at hand. The guards that its conditions give get it."""
        self.sizes: dict[Atom, int] = {}
        """The integer arguments and the arrays' lengths that have been read, by what stands for each in `uses`."""
        self.operations: dict[Atom, Nonlinear] = {}
        """The arithmetic behind those unknowns that stand for some."""
        self._results: dict[Nonlinear, Atom] = {}
        self._recording = recording
        self._flow = flow_of(recording.kernel)
        self._unknowns = 0

    def unknown(self, uses: Uses) -> Polynomial:
        """A value that is equal to no other, and may depend on `uses`."""
        self._unknowns += 1
        return Polynomial(0, {(Atom("unknown", f"u{self._unknowns}"),): 1}, uses)

    def value(self, node: ir.Expr) -> SymbolicValue:
        handler = self._HANDLERS.get(type(node))
        value = handler(self, node) if handler else None
        if value is not None:
            return value
        inputs = self._flow.inputs(node)
        read = (self.variables[name].uses for name in inputs.variables if name in self.variables)
        return self.unknown(inputs.uses.union(*read))

    def number(self, node: ir.Expr) -> Polynomial:
        value = self.value(node)
        return value if isinstance(value, Polynomial) else self.unknown(value.uses)

    def condition(self, node: ir.Expr) -> Condition:
        value = self.value(node)
        if isinstance(value, Condition):
            return value
        return comparison(value, "!=", Polynomial(), self.span, (node.span, node.span))

    # Each handler gives None for a node that it cannot follow.

    def _immediate(self, node: ir.Immediate) -> Polynomial | None:
        return Polynomial(int(node.value)) if isinstance(node.value, int) else None

    def _local(self, node: ir.Local) -> SymbolicValue | None:
        return self.variables.get(node.name)

    def _special_register(self, node: ir.SpecialRegister) -> Polynomial:
        launch, uses = self._recording.launch, register_uses(node)
        if node.name == "block_dim":
            return Polynomial(launch.block[node.axis], uses=uses)
        if node.name == "grid_dim":
            return Polynomial(launch.grid[node.axis], uses=uses)
        return Polynomial(0, {(register_atom(node),): 1}, uses)

    def _scalar_argument(self, node: ir.ScalarArgument) -> Polynomial:
        given, atom = self._recording.scalars[node.number].item(), scalar_atom(node.number)
        if isinstance(given, int):
            self.sizes[atom] = int(given)
            return Polynomial(int(given), uses=frozenset([atom]))
        return Polynomial(0, {(Atom("unknown", atom.text),): 1}, frozenset([atom]))

    def _array_property(self, node: ir.ArrayProperty) -> Polynomial | None:
        if node.name == "nbytes" or not isinstance(node.handle, ir.Immediate):
            return None
        handle = int(node.handle.value.real)
        view, text = self._recording.views[handle], f"{node.name} {handle} {node.axis}"
        if node.name == "extent":
            atom = Atom("parameter", text)
            self.sizes[atom] = view.shape[node.axis]
            return Polynomial(view.shape[node.axis], uses=frozenset([atom]))
        return Polynomial(view.strides[node.axis], uses=frozenset([Atom("array", text)]))

    def _promotion(self, node: ir.Promotion) -> SymbolicValue:
        return self.value(node.value)

    def _cast(self, node: ir.Cast) -> SymbolicValue | None:
        if node.type == ir.BOOL:
            return self.condition(node.value)
        if node.type in ir.HALVES:  # like any float, it is taken to be exact
            return self.number(node.value)
        if node.type not in _WIDE_TYPES:
            return None
        if node.type.kind != "f" and node.value.type.kind == "f" and (real := self._real(node.value)) is not None:
            return Polynomial(math.trunc(real.constant), uses=real.uses)
        return self.number(node.value)

    def _real(self, node: ir.Expr) -> Polynomial | None:
        """The exact value of a number such as `n / 16.0`, if it is the same for all threads. It may be a fraction."""
        match node:
            case ir.Immediate(value=float(value)) if value.is_integer():
                return Polynomial(int(value))
            case ir.Cast(value=inner) | ir.Intrinsic(name="to_float", arguments=[inner]) if node.type.kind == "f":
                return self._real(inner)
            case ir.BinaryOp(op="/"):
                left, right = self._real(node.left), self._real(node.right)
                if left is None or not right:
                    return None
                return left.times(1 / Fraction(right.constant), right.uses)
        number = self.number(node)
        return None if number.terms else number

    def _unary(self, node: ir.UnaryOp) -> SymbolicValue | None:
        if node.op == "not":
            return self.condition(node.operand).negated
        return -self.number(node.operand) if node.op == "-" else None

    def _binary(self, node: ir.BinaryOp) -> Polynomial:
        left, right = self.number(node.left), self.number(node.right)
        if node.type == ir.UINT64 and node.op in ("+", "-", "*"):
            left, right = _as_signed(left), _as_signed(right)
        return self._arithmetic(node.op, left, right)

    def _arithmetic(self, op: str, left: Polynomial, right: Polynomial) -> Polynomial:
        if op == "+":
            return _sum(left, right)
        if op == "-":
            return left - right
        if op == "*" and not (left.terms and right.terms):
            return left * right
        if op in ("<<", "shift_left") and not right.terms and 0 <= right.constant <= _LONGEST_SHIFT:
            return left.times(1 << int(right.constant), right.uses)
        if op in _FOLDED and not (left.terms or right.terms) and left.constant >= 0 and right.constant > 0:
            return Polynomial(_FOLDED[op](left.constant, right.constant), uses=left.uses | right.uses)
        return self._nonlinear(Nonlinear(op, left, right))

    def _nonlinear(self, operation: Nonlinear) -> Polynomial:
        """An unknown, which is the same one wherever the kernel repeats the operation."""
        uses = operation.left.uses | operation.right.uses
        if operation not in self._results:
            (atom,) = self.unknown(uses).atoms
            self._results[operation], self.operations[atom] = atom, operation
        return Polynomial(0, {(self._results[operation],): 1}, uses)

    def _compare(self, node: ir.Compare) -> Condition:
        sides = node.left.span, node.right.span
        return comparison(self.number(node.left), node.op, self.number(node.right), self.span, sides)

    def _logical(self, node: ir.Logical) -> Condition | None:
        left, right = self.value(node.left), self.value(node.right)
        if not (isinstance(left, Condition) and isinstance(right, Condition)):
            return None  # of numbers, `and` gives a number
        return conjunction(left, right, self.span) if node.op == "and" else disjunction(left, right, self.span)

    def _intrinsic(self, node: ir.Intrinsic) -> Polynomial | None:
        match node.name, node.arguments:
            case "as_index", [index]:
                return self.number(index)
            case name, [argument] if name in _ROUNDINGS and (real := self._real(argument)) is not None:
                return Polynomial(_ROUNDINGS[name](real.constant), uses=real.uses)
            case "advance", [offset, count, size]:
                return _sum(self.number(offset), self.number(count).times(self.number(size).constant))
            case name, [left, right] if name in _FOLDED or name == "shift_left":
                return self._arithmetic(name, self.number(left), self.number(right))
        return None

    _HANDLERS: ClassVar[dict[type[ir.Expr], Callable[[Any, Any], SymbolicValue | None]]] = {
        ir.Immediate: _immediate,
        ir.Local: _local,
        ir.SpecialRegister: _special_register,
        ir.ScalarArgument: _scalar_argument,
        ir.ArrayProperty: _array_property,
        ir.Promotion: _promotion,
        ir.Cast: _cast,
        ir.UnaryOp: _unary,
        ir.BinaryOp: _binary,
        ir.Compare: _compare,
        ir.Logical: _logical,
        ir.Intrinsic: _intrinsic,
    }


def _sum(left: Polynomial, right: Polynomial) -> Polynomial:
    fixed, other = (right, left) if left.terms else (left, right)
    if other.terms and not fixed.terms and fixed.follows("parameter"):
        return left + right + Polynomial(uses=frozenset([OFFSET]))
    return left + right


def _as_signed(value: Polynomial) -> Polynomial:
    """Read the upper half of the `uint64` constants as negative. C's signed 64-bit sums are done in that type."""
    if value.terms or value.constant < _UINT64_VALUES // 2:
        return value
    return value - Polynomial(_UINT64_VALUES)
