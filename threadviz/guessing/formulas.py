"""Arithmetic on sizes, as it is typed into a box: `rows, 2 * cols`."""

import ast
import operator
from collections.abc import Callable, Mapping
from typing import Any

from threadviz.model.errors import KernelError

_LONGEST = 500  # characters, which bounds the numbers that a formula can make
_LONGEST_SHIFT = 64
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Div: lambda a, b: a // b if isinstance(a + b, int) else a / b,  # as in C
    ast.LShift: lambda a, b: a << min(b, _LONGEST_SHIFT),
}


def evaluate(formula: str, known: Mapping[str, int], what: str) -> tuple[Any, ...]:
    """The values between a formula's commas. `what` is the subject of the error, such as "The shape of `a`"."""

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int() | float() as number):
                return number
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -value(operand)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(left), value(right))
            case ast.Call(func=ast.Name(id="min" | "max" as name), args=given):
                return (min if name == "min" else max)(map(value, given))
        return {"true": 1, "false": 0, **known}[ast.unparse(node)]

    try:
        if len(formula) > _LONGEST:
            raise ValueError
        parsed = ast.parse(formula.strip(), mode="eval").body
        return tuple(map(value, parsed.elts if isinstance(parsed, ast.Tuple) else [parsed]))
    except (SyntaxError, KeyError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError):
        names = "".join(f"`{name}`, " for name in known if not name.endswith((".y", ".z")))
        raise KernelError(
            f"{what} cannot be worked out from `{formula[:60]}`. Use {names}numbers and + - * /."
        ) from None


def split_formula(formula: str) -> list[str]:
    """The formulas between a formula's commas, or none if it cannot be read."""
    try:
        parsed = ast.parse(formula[:_LONGEST].strip(), mode="eval").body
        return [ast.unparse(side) for side in (parsed.elts if isinstance(parsed, ast.Tuple) else [parsed])]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
