"""The conversions and operators that Python does otherwise than compiled code: none of these raises for a zero."""

import math
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np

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


def rounding(real: ir.Type) -> Callable[[float], float]:
    """The function that rounds a double to the precision of a real or complex type."""
    return single if real in (ir.FLOAT32, ir.COMPLEX64) else float


def _saturating(source: ir.Type, target: ir.Type) -> Callable[[float], int]:
    """A float as an integer, the way a GPU converts it."""
    wide = np.dtype(f"{target.kind}{max(target.itemsize, 2)}")  # a byte is the low half of a 16-bit result
    least, most, wrap = int(np.iinfo(wide).min), int(np.iinfo(wide).max), wrapper(target)
    of_nan = 1 << 8 * wide.itemsize - 1 if wide.itemsize == 8 or source == ir.FLOAT64 else 0
    return lambda x: wrap(of_nan if x != x else int(min(max(x, least), most)))


@cache
def conversion(source: ir.Type, target: ir.Type) -> Callable[[Any], Any]:
    if target == ir.BOOL:
        return bool
    if target.kind in "iu":
        return _saturating(source, target) if source.kind == "f" else wrapper(target)
    if target.kind == "c":
        part = conversion(ir.FLOAT64 if source.kind == "c" else source, np.dtype(f"f{target.itemsize // 2}"))
        return lambda z: complex(part(z.real), part(z.imag))
    if target == ir.FLOAT32 and source in (ir.INT64, ir.UINT64):  # by way of a double, it would be rounded twice
        return lambda x: float(source.type(x).astype(np.float32))
    return rounding(target)


@cache
def counter(dtype: ir.Type) -> Callable[[int, int, int], Iterable[int]]:
    """`range`, for a counter of this type. Numba counts the trips from a difference that has a sign, and may wrap."""
    wrap, signed = wrapper(dtype), wrapper(np.dtype(f"i{dtype.itemsize}"))

    def values(start: int, stop: int, step: int) -> Iterable[int]:
        distance = signed(stop - start)
        counted = range(start, start + distance, signed(step))
        return counted if distance == stop - start else map(wrap, counted)

    return values


def quotient(x: float, y: float) -> float:
    """`x / y`, which is infinite or not a number where `y` is 0."""
    return x / y if y else x * math.copysign(math.inf, y)


def _real_divmod(real: ir.Type) -> Callable[[float, float], tuple[float, float]]:
    rounded, fmod, floor = rounding(real), c_function("fmod", real), c_function("floor", real)

    def divide(x: float, y: float) -> tuple[float, float]:
        if y == 0:
            return quotient(x, y), fmod(x, y)
        rest = fmod(x, y)
        whole = rounded(rounded(x - rest) / y)
        if rest == 0:
            rest = math.copysign(0, y)
        elif (rest < 0) != (y < 0):
            whole, rest = rounded(whole - 1), rounded(rest + y)
        if not (whole < 0 or whole > 0):
            return whole * whole * x / y, rest  # a zero with the quotient's sign, or not a number
        below = floor(whole)
        return rounded(below + 1) if whole - below > 0.5 else below, rest

    return divide


def _real(op: str, real: ir.Type, right: ir.Type) -> Operator:
    rounded, divide = rounding(real), _real_divmod(real)
    if op == "**":
        return lambda x, y: rounded(c_function("pow", ir.FLOAT64)(x, float(y)))
    if op == "/":
        return lambda x, y: rounded(quotient(x, y))
    return (lambda x, y: divide(x, y)[0]) if op == "//" else (lambda x, y: divide(x, y)[1])


def _integer(op: str, dtype: ir.Type) -> Operator:
    wrap = wrapper(dtype)
    if op == "%":
        return lambda x, y: x % y if y else 0
    if op == "//":
        return lambda x, y: wrap(x // y) if y else 0
    return lambda x, y: wrap(pow(x, y, 1 << 64)) if y >= 0 else 0


@cache
def binary(op: str, dtype: ir.Type, right: ir.Type) -> Operator:
    """An operator of `ir.BinaryOp`, for a result of `dtype` and a right operand of the type `right`."""
    if dtype.kind == "c":
        narrow = conversion(ir.COMPLEX128, dtype)
        plain = {"+": complex.__add__, "-": complex.__sub__, "*": complex.__mul__, "/": complex.__truediv__, "**": pow}
        return lambda x, y: narrow(plain[op](x, y))
    return _real(op, dtype, right) if dtype.kind == "f" else _integer(op, dtype)
