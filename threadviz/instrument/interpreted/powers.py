"""Powers with an integer for an exponent, and the rounding to digits that is made of them.

Numba works these out by repeated squaring, which wraps an integer and rounds a float at each step.
"""

import math
from collections.abc import Callable

from threadviz.instrument.interpreted.conversions import conversion
from threadviz.instrument.interpreted.floats import rounding, strict_quotient
from threadviz.instrument.interpreted.libm import c_function
from threadviz.instrument.primitives.values import wrapper
from threadviz.model import ir
from threadviz.model.intrinsics import LARGEST_SQUARED_EXPONENT

_EXACT_DIGITS = 22  # 10**22 is the greatest power of ten that a double holds exactly
_WORD_VALUES = 1 << 64


def _magnitude(exponent: int, dtype: ir.Type) -> int:
    """`abs(exponent)`. Numba raises, with no message, for the one exponent that its type cannot negate."""
    if exponent == -1 << 8 * dtype.itemsize - 1:
        raise OverflowError
    return abs(exponent)


def of_integer(dtype: ir.Type, exponent_type: ir.Type) -> Callable[[int, int], int]:
    """`**` on integers. A negative power is 0 unless the base is 1 or -1; that of 0 is the lowest `int64`."""
    wrap, saturate, c_pow = wrapper(dtype), conversion(ir.FLOAT64, dtype), c_function("pow", ir.FLOAT64)

    def power(base: int, exponent: int) -> int:
        magnitude = _magnitude(exponent, exponent_type)
        if exponent < 0 and abs(base) != 1:
            return 0 if base else -_WORD_VALUES // 2
        if magnitude > LARGEST_SQUARED_EXPONENT:
            return int(saturate(c_pow(base, exponent)))
        return wrap(pow(base, magnitude, _WORD_VALUES))

    return power


def of_float(real: ir.Type, exponent_type: ir.Type) -> Callable[[float, int], float]:
    """`**` on a float and an integer. A negative power is the reciprocal of the positive one, which may not be 0."""
    rounded, c_pow = rounding(real), c_function("pow", ir.FLOAT64)

    def power(base: float, exponent: int) -> float:
        bits = _magnitude(exponent, exponent_type)
        if bits > LARGEST_SQUARED_EXPONENT:
            return rounded(c_pow(base, exponent))
        product = base if bits & 1 else 1.0
        while bits := bits >> 1:
            base = rounded(base * base)
            if bits & 1:
                product = rounded(product * base)
        return rounded(strict_quotient(1.0, product)) if exponent < 0 else product

    return power


def round_to_digits(real: ir.Type) -> Callable[[float, int], float]:
    """`round(x, digits)`. Numba scales, rounds and scales back, so it is less exact than Python's."""
    rounded, rint, power = rounding(real), c_function("rint", real), of_float(ir.FLOAT64, ir.INT64)

    def to_digits(x: float, digits: int) -> float:
        if not math.isfinite(x):
            return x
        if digits < 0:
            unit = power(10.0, _magnitude(digits, ir.INT64))
            return rounded(rint(x / unit) * unit)
        # Two factors reach further than one could without overflowing.
        first, second = (digits - _EXACT_DIGITS, _EXACT_DIGITS) if digits > _EXACT_DIGITS else (digits, 0)
        inner, outer = power(10.0, first), power(10.0, second)
        scaled = x * inner * outer
        return x if math.isinf(scaled) else rounded(rint(scaled) / outer / inner)

    return to_digits
