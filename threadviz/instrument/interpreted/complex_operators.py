"""The operators of complex numbers.

Python's own will not do: they have no single precision, they raise for an overflow, and on some processors they fuse a
product with a sum. Each function here takes first the one that rounds to the precision of the operands.
"""

import cmath
import ctypes
import math
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from threadviz.instrument.primitives.values import single

Round = Callable[[float], float]

NOT_A_NUMBER = complex(math.nan, math.nan)

# Numba follows Python, which since 3.14 follows Annex G of the C standard: an infinite operand gives no pair of NaNs.
_RECOVERS_INFINITIES = sys.version_info >= (3, 14)


def add(rounded: Round, z: complex, w: complex) -> complex:
    return complex(rounded(z.real + w.real), rounded(z.imag + w.imag))


def subtract(rounded: Round, z: complex, w: complex) -> complex:
    return complex(rounded(z.real - w.real), rounded(z.imag - w.imag))


def _is_lost(z: complex) -> bool:
    return math.isnan(z.real) and math.isnan(z.imag)


def _direction(z: complex) -> complex:
    """A finite number that points the way `z` does: 1 for an infinite part and 0 for another, with their signs."""
    return complex(*(math.copysign(math.isinf(part), part) for part in (z.real, z.imag)))


def _without_nans(z: complex) -> complex:
    return complex(*(math.copysign(0, part) if math.isnan(part) else part for part in (z.real, z.imag)))


def _scaled_product(scale: float, z: complex, w: complex) -> complex:
    return complex(scale * (z.real * w.real - z.imag * w.imag), scale * (z.real * w.imag + z.imag * w.real))


def multiply(rounded: Round, z: complex, w: complex) -> complex:
    terms = [rounded(x * y) for x in (z.real, z.imag) for y in (w.real, w.imag)]
    both_real, real_by_imaginary, imaginary_by_real, both_imaginary = terms
    product = complex(rounded(both_real - both_imaginary), rounded(real_by_imaginary + imaginary_by_real))
    if _RECOVERS_INFINITIES and _is_lost(product) and any(map(cmath.isinf, (z, w, *terms))):
        z, w = (_direction(factor) if cmath.isinf(factor) else _without_nans(factor) for factor in (z, w))
        return _scaled_product(math.inf, z, w)
    return product


def _smiths_quotient(rounded: Round, z: complex, w: complex) -> complex:
    """Smith's method, which keeps clear of overflow by scaling both numbers with the greater part of `w`."""
    if abs(w.real) >= abs(w.imag):
        ratio = rounded(w.imag / w.real)
        length = w.real + rounded(w.imag * ratio)
        parts = z.real + rounded(z.imag * ratio), z.imag - rounded(z.real * ratio)
    else:
        ratio = rounded(w.real / w.imag)
        length = w.imag + rounded(w.real * ratio)
        parts = rounded(z.real * ratio) + z.imag, rounded(z.imag * ratio) - z.real
    return complex(*(rounded(rounded(part) / rounded(length)) for part in parts))


def divide(rounded: Round, z: complex, w: complex) -> complex:
    if w == 0:
        raise ZeroDivisionError("complex division by zero")
    quotient = NOT_A_NUMBER if cmath.isnan(w) else _smiths_quotient(rounded, z, w)
    if _RECOVERS_INFINITIES and _is_lost(quotient):
        if cmath.isinf(z) and cmath.isfinite(w):
            return _scaled_product(math.inf, _direction(z), w.conjugate())
        if cmath.isinf(w) and cmath.isfinite(z):
            return _scaled_product(0.0, z, _direction(w).conjugate())
    return quotient


class _CComplex(ctypes.Structure):
    _fields_ = (("real", ctypes.c_double), ("imag", ctypes.c_double))


@cache
def _c_power() -> Any:
    """The function of Python's C API that compiled code calls too."""
    return ctypes.PYFUNCTYPE(_CComplex, _CComplex, _CComplex)(("_Py_c_pow", ctypes.pythonapi))


def power(rounded: Round, z: complex, w: complex) -> complex:
    if w == 2:
        return multiply(rounded, z, z)
    if z == 0 and (w.real < 0 or w.imag != 0):
        return NOT_A_NUMBER
    result = _c_power()(_CComplex(z.real, z.imag), _CComplex(w.real, w.imag))
    real, imaginary = rounded(result.real), rounded(result.imag)
    if rounded is single and sys.platform != "win32":
        real += 0.0 * imaginary  # Numba's C helper joins the parts as `real + I * imaginary`, which can spoil the first
    return complex(real, imaginary)


OPERATORS = {"+": add, "-": subtract, "*": multiply, "/": divide, "**": power}
