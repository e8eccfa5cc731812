"""One thread's expressions, worked out twice: as the machine does, and with integers that never wrap round."""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from threadviz.backends.recording import Recording
from threadviz.model import ir
from threadviz.model.halves import as_numbers, bfloat16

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


def _held_by(dtype: ir.Type, value: Any) -> Any:
    """The value as a variable of this type has it."""
    if dtype.kind == "b":
        return bool(value)
    if dtype == ir.BFLOAT16:
        return as_numbers(bfloat16(float(value))).item()
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return float(dtype.type(value))
    values = 1 << 8 * dtype.itemsize
    least = -values // 2 if dtype.kind == "i" else 0
    return (int(value) - least) % values + least


def applied(node: ir.Expr, name: str, operands: list[Number]) -> Number:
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


class ThreadValues:
    """The values of expressions in one thread of a launch, given those of its `variables`."""

    def __init__(self, recording: Recording, thread: int) -> None:
        self.variables: dict[str, Number | None] = {}
        self._recording = recording
        launch = recording.launch
        block_index, thread_index = launch.locate(thread)
        self._registers = {
            "thread": thread_index,
            "block": block_index,
            "block_dim": launch.block,
            "grid_dim": launch.grid,
        }

    def of(self, node: ir.Expr) -> Number | None:
        """What an expression gives, if that is known."""
        if isinstance(node, ir.Local):
            return self.variables.get(node.name)
        if (given := self._given(node)) is not None:
            return Number(given, _held_by(ir.INT64, given) if node.type == ir.UINT64 else given)
        name = function_of(node)
        if name not in _FUNCTIONS or node.type.kind not in "biuf":
            return None
        operands = [self.of(child) for child in ir.children(node) if isinstance(child, ir.Expr)]
        known = [each for each in operands if each]
        try:
            return applied(node, name, known) if len(known) == len(operands) else None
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
            case ir.ArrayProperty() if node.name != "nbytes" and (handle := self.of(node.handle)):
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
