"""Operators. Constants are folded only where Python's result is Numba's."""

import ast
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal

import numpy as np

from threadviz.frontends.python.dtypes import dtype_of
from threadviz.frontends.python.lowering import Lowering, has_effect
from threadviz.frontends.python.values import (
    Const,
    Items,
    Scalar,
    Value,
    describe,
    intrinsic,
    is_number,
    known_integer,
    negated,
)
from threadviz.frontends.python.variables import fill, new_cell
from threadviz.model import ir

_ARITHMETIC: dict[type[ast.operator], tuple[str, Callable[[Any, Any], Any]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.Div: ("/", operator.truediv),
    ast.FloorDiv: ("//", operator.floordiv),
    ast.Mod: ("%", operator.mod),
    ast.Pow: ("**", operator.pow),
    ast.LShift: ("<<", operator.lshift),
    ast.RShift: (">>", operator.rshift),
    ast.BitAnd: ("&", operator.and_),
    ast.BitOr: ("|", operator.or_),
    ast.BitXor: ("^", operator.xor),
}
_COMPARISONS: dict[type[ast.cmpop], tuple[str, Callable[[Any, Any], Any]]] = {
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
}
_SIGNS: dict[type[ast.unaryop], tuple[Literal["-", "+", "~"], Callable[[Any], Any]]] = {
    ast.USub: ("-", operator.neg),
    ast.UAdd: ("+", operator.pos),
    ast.Invert: ("~", operator.invert),
}
_SHIFTS: dict[type[ast.operator], str] = {ast.LShift: "shift_left", ast.RShift: "shift_right"}
_FALSE = Const(value=False)
_BITS = 64  # Numba shifts every integer at this width
_LARGEST_EXPONENT = 128


def plain_number(value: Value) -> int | float | None:
    """A constant that Numba computes with as an `int64` or a `float64`."""
    if not isinstance(value, Const):
        return None
    known = value.value.item() if isinstance(value.value, np.signedinteger | np.float64) else value.value
    if isinstance(known, float) or (isinstance(known, int) and (value.literal or -(2**63) <= known < 2**63)):
        return known
    return None


def _fold(op: ast.operator, left: Value, right: Value) -> Const | None:
    x, y = plain_number(left), plain_number(right)
    if x is None or y is None:
        return None
    # Python itself folds literals before Numba sees them.
    literal = all(isinstance(each, Const) and each.literal for each in (left, right))
    growing = isinstance(op, ast.Pow | ast.LShift) and isinstance(x, int) and isinstance(y, int)
    if growing and (y > _LARGEST_EXPONENT or int(x).bit_length() > _LARGEST_EXPONENT or (y < 0 and not literal)):
        return None
    with suppress(ArithmeticError, TypeError, ValueError):
        result = Const(_ARITHMETIC[type(op)][1](x, y), literal)
        return result if plain_number(result) is not None else None
    return None


def guard_division(lowering: Lowering, left: Value, right: Value, text: str) -> tuple[ir.Expr, ir.Expr]:
    """The code of both operands, once the divisor has been checked."""
    x, y = lowering.code(left), lowering.code(right)
    if not (isinstance(right, Const) and right.value != 0):
        x, y = lowering.atom(x), lowering.atom(y)
        lowering.builder.emit(ir.CheckDivisor(lowering.builder.site("divide", text), x, y))
    return x, y


def arithmetic(lowering: Lowering, op: ast.operator, left: Value, right: Value, text: str) -> Value:
    if type(op) not in _ARITHMETIC:
        raise lowering.refusal("The matrix product `@`", "Write it as a loop.")
    if isinstance(op, ast.Add) and isinstance(left, Items) and isinstance(right, Items):
        return Items(left.items + right.items)
    if folded := _fold(op, left, right):
        return folded
    x, y = (lowering.code(each, f"an operand of `{text}`") for each in (left, right))
    if isinstance(op, ast.FloorDiv | ast.Mod):
        x, y = guard_division(lowering, left, right, text)
    elif isinstance(op, ast.Div) and lowering.has_complex:  # the one division that Numba raises an exception for
        x, y = lowering.atom(x), lowering.atom(y)
        lowering.fail_if(intrinsic("is_complex_by_zero", x, y), text, "complex division by zero")
    elif type(op) in _SHIFTS and known_integer(right) not in range(_BITS):
        return Scalar(intrinsic(_SHIFTS[type(op)], x, y))
    return Scalar(ir.BinaryOp(_ARITHMETIC[type(op)][0], x, y))


def lower_binary(lowering: Lowering, node: ast.BinOp) -> Value:
    return arithmetic(lowering, node.op, lowering.value(node.left), lowering.value(node.right), lowering.text(node))


def _negation(lowering: Lowering, value: Value) -> Value:
    truth = lowering.truth(value)
    return Const(not truth) if isinstance(truth, bool) else Scalar(negated(truth))


def lower_unary(lowering: Lowering, node: ast.UnaryOp) -> Value:
    operand = lowering.value(node.operand)
    if isinstance(node.op, ast.Not):
        return _negation(lowering, operand)
    symbol, apply = _SIGNS[type(node.op)]
    known = plain_number(operand)
    # Numba's `~True` is False, and Python's -2.
    if isinstance(operand, Const) and (type(known) is int or (isinstance(known, float) and symbol != "~")):
        return Const(apply(known), operand.literal)
    return Scalar(ir.UnaryOp(symbol, lowering.code(operand, f"`{lowering.text(node.operand)}`")))


def _short_circuit(lowering: Lowering, word: Literal["and", "or"], operands: Sequence[Callable[[], Value]]) -> Value:
    """`and` or `or` of operands that are lowered only where they would be evaluated."""
    result = operands[0]()
    for operand in operands[1:]:
        truth = lowering.truth(result)
        if isinstance(truth, bool):
            if truth != (word == "and"):
                break
            result = operand()
            continue
        with lowering.perhaps() as statements:
            second = lowering.code(operand())
        if has_effect(statements):
            outcome = lowering.hold(truth)
            with lowering.builder.branch(outcome if word == "and" else negated(outcome)):
                lowering.builder.place(statements)
                lowering.builder.emit(ir.Let(outcome, second))
            result = Scalar(outcome)
        else:
            result = Scalar(ir.Logical(word, truth, second))
    return result


def lower_boolean(lowering: Lowering, node: ast.BoolOp) -> Value:
    word: Literal["and", "or"] = "and" if isinstance(node.op, ast.And) else "or"
    return _short_circuit(lowering, word, [partial(lowering.value, operand) for operand in node.values])


def lower_conditional(lowering: Lowering, node: ast.IfExp) -> Value:
    truth = lowering.truth(lowering.value(node.test))
    if isinstance(truth, bool):
        return lowering.value(node.body if truth else node.orelse)
    with lowering.perhaps() as before_first:
        first = lowering.value(node.body)
    with lowering.perhaps() as before_second:
        second = lowering.value(node.orelse)
    if is_number(first) and is_number(second) and not has_effect(before_first + before_second):
        return Scalar(ir.Select(truth, lowering.code(first), lowering.code(second)))
    cell = new_cell(lowering, node, first)
    with lowering.builder.branch(truth):
        lowering.builder.place(before_first)
        fill(lowering, node, cell, first)
    with lowering.builder.otherwise():
        lowering.builder.place(before_second)
        fill(lowering, node, cell, second)
    return cell


def sequence_value(lowering: Lowering, node: ast.expr) -> Value:
    """After `in`, Python makes a tuple of a list display, so Numba takes one there."""
    return Items(tuple(map(lowering.value, node.elts))) if isinstance(node, ast.List) else lowering.value(node)


def lower_comparison(lowering: Lowering, node: ast.Compare) -> Value:
    operands = [lowering.value(node.left)]

    def link(op: ast.cmpop, operand: ast.expr) -> Value:
        operands.append(sequence_value(lowering, operand))
        return _compare(lowering, op, *operands[-2:])

    links = [partial(link, *pair) for pair in zip(node.ops, node.comparators, strict=True)]
    return _short_circuit(lowering, "and", links)


def _compare(lowering: Lowering, op: ast.cmpop, left: Value, right: Value) -> Value:
    if is_number(left) and is_number(right) and type(op) in _COMPARISONS:
        symbol, apply = _COMPARISONS[type(op)]
        x, y = plain_number(left), plain_number(right)
        if x is not None and y is not None:
            return Const(apply(x, y))
        return Scalar(ir.Compare(symbol, lowering.code(left), lowering.code(right)))
    for negative, positive in (ast.NotEq, ast.Eq), (ast.IsNot, ast.Is), (ast.NotIn, ast.In):
        if isinstance(op, negative):
            return _negation(lowering, _compare(lowering, positive(), left, right))
    equal = partial(_compare, lowering, ast.Eq())
    match op, left, right:
        case ast.In(), _, Items(items):
            return _short_circuit(lowering, "or", [lambda: _FALSE, *(partial(equal, left, x) for x in items)])
        case ast.Eq(), Items(ours), Items(theirs):
            pairs = [partial(equal, *pair) for pair in zip(ours, theirs, strict=False)]
            return _short_circuit(lowering, "and", [lambda: Const(len(ours) == len(theirs)), *pairs])
        case ast.Eq() | ast.Is(), Const(x), Const(y):
            types = not (isinstance(x, str) and isinstance(y, str)) and None not in map(_type_name, (x, y))
            return Const(_type_name(x) == _type_name(y) if types else bool(x == y))
        case (ast.Eq() | ast.Is(), Const(None), _) | (ast.Eq() | ast.Is(), _, Const(None)):
            return _FALSE
        case ast.Is(), Scalar(), Const(bool()):
            return equal(left, right)
    raise lowering.error(f"These cannot be compared: one is {describe(left)}, and the other {describe(right)}.")


def _type_name(thing: Any) -> str | None:
    dtype = dtype_of(thing)
    return None if dtype is None else dtype.name
