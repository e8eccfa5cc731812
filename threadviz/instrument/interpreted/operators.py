"""The operators that Python does otherwise than compiled code, and `range`. No real division raises for a zero."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

import numpy as np

from threadviz.instrument.interpreted import complex_operators, powers
from threadviz.instrument.interpreted.floats import floor_division, quotient, rounding
from threadviz.instrument.interpreted.libm import c_function
from threadviz.instrument.primitives.values import single, wrapper
from threadviz.model import ir

Operator = Callable[[Any, Any], Any]

NAMES = {
    "+": "add",
    "-": "subtract",
    "*": "multiply",
    "/": "divide",
    "//": "floor_divide",
    "%": "modulo",
    "**": "power",
}

_BEYOND_INT64 = 1 << 63


@cache
def counter(dtype: ir.Type) -> Callable[[int, int, int], Iterable[int]]:
    """`range`, for a counter of this type. Numba counts the trips from a difference that has a sign, and may wrap."""
    wrap, signed = wrapper(dtype), wrapper(np.dtype(f"i{dtype.itemsize}"))
    lowest = -1 << 8 * dtype.itemsize - 1

    def values(start: int, stop: int, step: int) -> Iterable[int]:
        if step == 0:  # the front end has checked the step, but its conversion to `dtype` may have left nothing of it
            raise ValueError("range() arg 3 must not be zero")
        distance, step = signed(stop - start), signed(step)
        if distance == lowest and step == -1:  # the number of trips wraps round to a negative one
            return ()
        counted = range(start, start + distance, step)
        return counted if distance == stop - start else map(wrap, counted)

    return values


def _real(op: str, real: ir.Type, right: ir.Type) -> Operator:
    if op == "**":
        return c_function("pow", real) if right.kind == "f" else powers.of_float(real, right)
    if op == "/":
        return (lambda x, y: single(quotient(x, y))) if real == ir.FLOAT32 else quotient
    divide = floor_division(real)
    return (lambda x, y: divide(x, y)[0]) if op == "//" else (lambda x, y: divide(x, y)[1])


def _signed_quotient(x: int, y: int) -> int:
    """`x // y`. Numba gives 0 for the one quotient that does not fit, which is that of the lowest `int64` and -1."""
    whole = x // y if y else 0
    return 0 if whole == _BEYOND_INT64 else whole


def _integer(op: str, dtype: ir.Type, right: ir.Type) -> Operator:
    if op == "**":
        return powers.of_integer(dtype, right)
    if op == "%":
        return lambda x, y: x % y if y else 0
    wrap = wrapper(dtype)
    return _signed_quotient if dtype == ir.INT64 else lambda x, y: wrap(x // y) if y else 0


@cache
def binary(op: str, dtype: ir.Type, right: ir.Type) -> Operator:
    """An operator of `ir.BinaryOp`, for a result of `dtype` and a right operand of the type `right`."""
    if dtype.kind == "c":
        return partial(complex_operators.OPERATORS[op], rounding(dtype))
    return _real(op, dtype, right) if dtype.kind == "f" else _integer(op, dtype, right)
