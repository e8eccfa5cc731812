"""How many low bits of an integer a compiler knows, once it has unrolled the loops.

`threadIdx.x * 16 + 4 * k` has four, if `k` is a loop's counter, so the compiler knows where in 16 aligned bytes that
offset lies. With an argument in place of the 16, it has none.
"""

from collections.abc import Collection
from typing import NamedTuple

from threadviz.model import ir

ALL = 64


class LowBits(NamedTuple):
    known: int
    zeros: int
    """How many of those are 0 on every trip."""


_UNKNOWN, _ZERO = LowBits(0, 0), LowBits(ALL, ALL)
_ONE = ir.integer(1)


def _either(*values: LowBits) -> LowBits:
    """What holds for each of these, and so for their sum."""
    return LowBits(min(each.known for each in values), min(each.zeros for each in values))


def _product(left: LowBits, right: LowBits) -> LowBits:
    known = min(left.known + right.zeros, right.known + left.zeros)
    return LowBits(min(known, ALL), min(left.zeros + right.zeros, ALL))


class KnownBits:
    """The answers for one kernel. A variable has what holds for all that is ever assigned to it.

    `changing` names the variables that go from trip to trip of a loop that is not unrolled. Only their zeros are known.
    """

    def __init__(self, body: ir.Body, changing: Collection[str] = ()) -> None:
        self._variables: dict[str, LowBits] = {}
        self._changing = changing
        statements, before = list(ir.statements(body)), None
        while before != self._variables:
            before = dict(self._variables)
            for statement in statements:
                self._learn_from(statement)

    def is_constant(self, node: ir.Expr) -> bool:
        return self.of(node).known == ALL

    def of(self, node: ir.Expr) -> LowBits:
        match node:
            case ir.Immediate(value=int(value)) if value:
                return LowBits(ALL, (value & -value).bit_length() - 1)
            case ir.Immediate():
                return _ZERO
            case ir.Local(name):
                return self._variables.get(name, _ZERO)
            case ir.Cast(value) | ir.Intrinsic("as_index" | "wrapped", (value, *_)) if value.type.kind in "iu":
                return self.of(value)
            case ir.BinaryOp("+" | "-", left, right):
                return _either(self.of(left), self.of(right))
            case ir.BinaryOp("*", left, right):
                return _product(self.of(left), self.of(right))
            case ir.Intrinsic("advance", (start, count, size)):
                return _either(self.of(start), _product(self.of(count), self.of(size)))
            case ir.BinaryOp("<<", value, count) | ir.Intrinsic("shift_left", (value, count)):
                shift = ir.uncast(count)
                zeros = int(shift.value.real) % ALL if isinstance(shift, ir.Immediate) else 0
                return _product(self.of(value), LowBits(ALL if self.is_constant(count) else 0, zeros))
        operands = [child for child in ir.children(node) if isinstance(child, ir.Expr)]
        is_constant = operands and not isinstance(node, ir.ArrayProperty) and all(map(self.is_constant, operands))
        return LowBits(ALL, 0) if is_constant else _UNKNOWN

    def _learn_from(self, statement: ir.Stmt) -> None:
        if isinstance(statement, ir.ForRange):
            name, value = statement.counter.name, _either(*map(self.of, (statement.start, statement.step or _ONE)))
        elif isinstance(statement, ir.Assignment):
            name, value = statement.target.name, self.of(statement.value) if isinstance(statement, ir.Let) else _UNKNOWN
        else:
            return
        if name in self._changing:
            value = LowBits(value.zeros, value.zeros)
        self._variables[name] = _either(self._variables.get(name, _ZERO), value)
