"""The value of an expression, where the text alone decides it."""

import math
import operator
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from threadviz.patching.counts.origins import called_name, origin, trail
from threadviz.patching.document import Document
from threadviz.patching.syntax.node import Node

Number = int | float

_REAL_TYPES = ("float", "double", "float32", "float64")
_LARGEST_EXPONENT = 64  # no size is larger, and the text's own numbers must not keep this busy
_MOST_NODES = 500  # for the same reason, and for definitions that lead back to themselves
_OPERATORS: Mapping[str, Callable[[Any, Any], Number]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "**": operator.pow,
}
_FUNCTIONS: Mapping[str, Callable[..., Number]] = {
    **dict.fromkeys(("ceil", "ceilf"), math.ceil),
    **dict.fromkeys(("floor", "floorf"), math.floor),
    "min": min,
    "max": max,
    "round": round,
}


class _UnknownError(Exception):
    """The value depends on something that only a run could tell."""


def value_of(document: Document, node: Node) -> Number | None:
    with suppress(_UnknownError, ArithmeticError, ValueError, TypeError, RecursionError):
        return _Evaluation(document).value(node)
    return None


def converted(node: Node) -> tuple[type, Node] | None:
    """For a conversion, such as `(float)n` or `int(x)`: `float` or `int`, and what is converted."""
    if node.kind == "cast":
        words, value = node.children[0].text.split(), node.child("value")
    elif node.kind == "call" and len(node.all("argument")) == 1:
        name, value = called_name(node), node.child("argument")
        words = node.children[0].code.removesuffix(">").split("<")[1:] if name == "static_cast" else [name]
        if not (name == "static_cast" or name in (*_REAL_TYPES, "int", "int32", "int64", "unsigned", "size_t")):
            return None
    else:
        return None
    return (float if any(word in _REAL_TYPES for word in words) else int, value) if value else None


def is_real(document: Document, node: Node) -> bool:
    """Whether an expression of C has a floating-point type."""
    for each in trail(document, node):
        if declared := _declared_type(each):
            return declared is float
        if conversion := converted(each):
            return conversion[0] is float
    last = origin(document, node)
    if last.kind == "number":
        return isinstance(value_of(document, last), float)
    return any(is_real(document, operand) for operand in last.all("operand"))


def _declared_type(value: Node) -> type | None:
    """`float` or `int`, for the value with which a variable of such a type is declared."""
    variable = next((outer for outer in value.ancestors() if outer.kind != "group"), None)
    declared = variable.parent.child("type") if variable and variable.kind == "variable" and variable.parent else None
    if not declared or declared.text in ("auto", "dim3"):
        return None
    return float if declared.text in _REAL_TYPES else int


class _Evaluation:
    def __init__(self, document: Document) -> None:
        self._document, self._nodes = document, 0

    def value(self, node: Node) -> Number:
        self._nodes += 1
        if self._nodes > _MOST_NODES:
            raise _UnknownError
        nodes = trail(self._document, node)
        value = self._worked_out(nodes[-1])
        for declared in filter(None, map(_declared_type, reversed(nodes[1:]))):
            value = declared(value)
        return value

    def _worked_out(self, node: Node) -> Number:
        if node.kind == "number":
            return _number(node.text)
        if conversion := converted(node):
            number: Number = conversion[0](self.value(conversion[1]))
            return number
        if node.kind == "call" and called_name(node) in _FUNCTIONS:
            return _FUNCTIONS[called_name(node)](*map(self.value, node.all("argument")))
        if node.kind == "unary" and node.operator == "-":
            return -self.value(node.children[-1])
        if node.kind == "arithmetic" and node.operator in _OPERATORS:
            return self._arithmetic(node.operator, *map(self.value, node.all("operand")))
        raise _UnknownError

    def _arithmetic(self, sign: str, left: Number, right: Number) -> Number:
        if sign in ("<<", "**") and right > _LARGEST_EXPONENT:
            raise _UnknownError
        result = _OPERATORS[sign](left, right)
        divides_integers = sign == "/" and not self._document.python and isinstance(left + right, int)
        return int(result) if divides_integers else result


def _number(text: str) -> Number:
    digits = text.replace("'", "").rstrip("uUlL")
    with suppress(ValueError):
        return int(digits, 0)
    return float(digits.rstrip("fF"))
