"""The functions of `cuda.fp16`. Each rounds its operands to `float16`, and its result too."""

from collections.abc import Callable
from functools import partial

from threadviz.frontends.python.arguments import Handler, take_numbers
from threadviz.frontends.python.lowering import CallArguments, Lowering
from threadviz.frontends.python.values import Scalar, Value, binary, cast, compare, intrinsic
from threadviz.model import ir

_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OF_ONE = ("sin", "cos", "tanh", "log", "log2", "log10", "exp", "exp2", "exp10", "sqrt", "rsqrt")
_TO_WHOLE = ("floor", "ceil", "rint", "trunc")


def _operands(count: int, lowering: Lowering, call: CallArguments) -> list[ir.Expr]:
    """They are given as doubles, in which even `fma` is near enough to exact to be rounded once more."""
    return [cast(cast(each, ir.FLOAT16), ir.FLOAT64) for each in take_numbers(lowering, call, *"abc"[:count])]


def _rounded(operation: Callable[..., ir.Expr], count: int, lowering: Lowering, call: CallArguments) -> Value:
    return Scalar(cast(operation(*_operands(count, lowering, call)), ir.FLOAT16))


def _compared(op: str, lowering: Lowering, call: CallArguments) -> Value:
    """Even `hne` is false for a NaN."""
    a, b = map(lowering.atom, _operands(2, lowering, call))
    return Scalar(ir.Logical("or", compare("<", a, b), compare(">", a, b)) if op == "!=" else compare(op, a, b))


def _function(name: str, count: int = 1) -> Handler:
    return partial(_rounded, partial(intrinsic, name), count)


HALF_CALLS: dict[str, Handler] = {
    **{f"h{name}": partial(_rounded, partial(binary, op), 2) for name, op in _OPERATORS.items()},
    **{f"h{name}": partial(_compared, op) for name, op in _COMPARISONS.items()},
    **{f"h{name}": _function(name) for name in (*_OF_ONE, *_TO_WHOLE)},
    "habs": _function("fabs"),
    "hmax": _function("fmax", 2),
    "hmin": _function("fmin", 2),
    "hfma": _function("fma", 3),
    "hneg": partial(_rounded, partial(ir.UnaryOp, "-"), 1),
    "hrcp": partial(_rounded, partial(binary, "/", 1), 1),
}
