"""The functions of `cmath`, with the results that Numba's have.

Python's own raise where these give an infinity or a NaN, treat infinite arguments otherwise, and have no single
precision. For a `complex64`, Numba makes some steps in single precision and some in double. A later step may cancel
most digits of an earlier one, so each is made here at the same precision: `own` is the argument's.
"""

import cmath
import math
from collections.abc import Callable
from functools import partial
from math import copysign, inf, isfinite, isinf, isnan, nan
from typing import Any

import numpy as np

from threadviz.instrument.interpreted.complex_operators import NOT_A_NUMBER
from threadviz.instrument.interpreted.conversions import conversion
from threadviz.instrument.interpreted.floats import part_type, rounding, strict_quotient
from threadviz.instrument.interpreted.libm import c_function
from threadviz.model import intrinsics, ir

# Beyond these, the inverse functions use their asymptotes. The bounds are those of a `float32` at either precision.
_HUGE = float(np.finfo(np.float32).max) / 4
_HUGE_TO_SQUARE, _TINY_TO_SQUARE = math.sqrt(_HUGE), math.sqrt(np.finfo(np.float32).tiny)


class _Precision:
    """Real arithmetic in one type. The C library's functions are its attributes, such as `own.cos`."""

    def __init__(self, real: ir.Type) -> None:
        self._real = real
        self.rounded = rounding(real)
        self.root_limit = self.rounded(float(np.finfo(real).max) / self.rounded(1 + math.sqrt(2)))
        """From here on, the sum of a complex number's length and one of its parts may overflow."""

    def __getattr__(self, name: str) -> Callable[..., float]:
        return c_function(name, self._real)


_DOUBLE = _Precision(ir.FLOAT64)

Function = Callable[[_Precision, complex], complex]


def _times_i(z: complex) -> complex:
    return complex(-z.imag, z.real)


def _over_i(z: complex) -> complex:
    return complex(z.imag, -z.real)


def _circular(hyperbolic: Function) -> Function:
    """The circular twin of an odd hyperbolic function."""
    return lambda own, z: _over_i(hyperbolic(own, _times_i(z)))


def _stretched(unit: float, infinity: float) -> float:
    """A cosine or a sine times an infinite length. A zero stays what it is."""
    return unit * infinity if unit else unit


# Polar form, exponentials and logarithms


def _phase(own: _Precision, z: complex) -> float:
    return own.atan2(z.imag, z.real)


def _polar(own: _Precision, z: complex) -> tuple[float, float]:
    return own.hypot(z.real, z.imag), _phase(own, z)


def _rect(of_angle: _Precision, length: float, angle: float) -> complex:
    if not isfinite(angle) and length == 0:
        return 0j
    if not isfinite(angle) and isinf(length):
        return complex(length, angle)
    units = of_angle.cos(angle), of_angle.sin(angle)
    return complex(*(unit * (length if unit or not isinf(length) else copysign(1, length)) for unit in units))


def _exp(own: _Precision, z: complex) -> complex:
    x, y = z.real, z.imag
    if isnan(x):
        return complex(x, x if y else y)
    if not isfinite(y):
        return {inf: complex(inf, nan), -inf: 0j}.get(x, NOT_A_NUMBER)
    if x == inf:
        return complex(_stretched(own.cos(y), x), _stretched(own.sin(y), x))
    length = own.exp(x)
    return complex(length * own.cos(y), length * own.sin(y))


def _log(own: _Precision, z: complex) -> complex:
    length, angle = _polar(own, z)
    return complex(own.log(length), angle)


def _log10(own: _Precision, z: complex) -> complex:
    natural = _log(own, z)
    return complex(natural.real / math.log(10), natural.imag / math.log(10))


def _root_of_special(z: complex) -> complex:
    """The square root of 0, of a number with an infinite part, or of one whose real part is a NaN."""
    x, y = z.real, z.imag
    if z == 0 or isinf(y):
        return complex(abs(y), y)
    if isnan(x):
        return complex(x, x)
    lesser = y if isnan(y) else 0.0
    return complex(inf, copysign(lesser, y)) if x > 0 else complex(abs(lesser), copysign(inf, y))


def _sqrt(own: _Precision, z: complex) -> complex:
    if z == 0 or cmath.isinf(z) or isnan(z.real):
        return _root_of_special(z)
    scale = 2 if abs(z.real) >= own.root_limit or abs(z.imag) >= own.root_limit else 1
    x, y = z.real / scale**2, z.imag / scale**2
    greater = _DOUBLE.sqrt((abs(x) + _DOUBLE.hypot(x, y)) / 2)
    lesser = strict_quotient(abs(y), 2 * greater)
    real, imaginary = (greater, lesser) if x >= 0 else (lesser, greater)
    return complex(real * scale, copysign(imaginary, y))  # Numba does not scale the imaginary part back


# Hyperbolic functions


def _sinh(own: _Precision, z: complex) -> complex:
    x, y = z.real, z.imag
    if not isinf(x):
        return complex(own.cos(y) * own.sinh(x), own.sin(y) * own.cosh(x))
    return z if isnan(y) else complex(_stretched(own.cos(y), x), _stretched(own.sin(y), inf))


def _cosh(own: _Precision, z: complex) -> complex:
    x, y = z.real, z.imag
    if not isinf(x):
        return complex(own.cos(y) * own.cosh(x), own.sin(y) * own.sinh(x))
    if y == 0 or isnan(y):
        rightwards = complex(inf, y)
    else:
        rightwards = complex(copysign(inf, own.cos(y)), copysign(inf, own.sin(y)))
    return rightwards if x > 0 else rightwards.conjugate()


def _tanh(own: _Precision, z: complex) -> complex:
    x, y = z.real, z.imag
    if isinf(x):
        return complex(copysign(1, x), 0.0 if isinf(y) else copysign(0, _DOUBLE.sin(2 * y)))
    tanh, tan, sech = own.tanh(x), own.tan(y), 1 / own.cosh(x)
    mixed = own.rounded(tanh * tan)
    divisor = 1 + own.rounded(mixed * mixed)
    return complex(tanh * (1 + own.rounded(tan * tan)) / divisor, tan / divisor * sech * sech)


# Their inverses, by Kahan's formulas from "Branch Cuts for Complex Elementary Functions"


def _is_huge(z: complex) -> bool:
    return abs(z.real) > _HUGE or abs(z.imag) > _HUGE


def _half_length(z: complex) -> float:
    """Half of `abs(z)`, which cannot overflow."""
    return _DOUBLE.hypot(z.real / 2, z.imag / 2)


def _log_of_twice(z: complex) -> float:
    return _DOUBLE.log(_half_length(z)) + math.log(4)


def _root(real: float, imaginary: float) -> complex:
    return _sqrt(_DOUBLE, complex(real, imaginary))


def _acos(own: _Precision, z: complex) -> complex:
    x, y = z.real, z.imag
    if _is_huge(z):
        return complex(own.atan2(abs(y), x), copysign(_log_of_twice(z), -y))
    below, above = _root(1 - x, -y), _root(1 + x, y)
    cross = above.real * below.imag - above.imag * below.real
    return complex(2 * _DOUBLE.atan2(below.real, above.real), _DOUBLE.asinh(cross))


def _acosh(own: _Precision, z: complex) -> complex:
    if _is_huge(z):
        return complex(_log_of_twice(z), _phase(own, z))
    below, above = _root(z.real - 1, z.imag), _root(z.real + 1, z.imag)
    dot = below.real * above.real + below.imag * above.imag
    return complex(_DOUBLE.asinh(dot), 2 * _DOUBLE.atan2(below.imag, above.real))


def _asinh(own: _Precision, z: complex) -> complex:
    x, y = z.real, z.imag
    if _is_huge(z):
        return complex(copysign(_log_of_twice(z), x), own.atan2(y, abs(x)))
    above, below = _root(1 + y, -x), _root(1 - y, x)
    cross = above.real * below.imag - below.real * above.imag
    return complex(_DOUBLE.asinh(cross), _DOUBLE.atan2(y, above.real * below.real - above.imag * below.imag))


def _atanh_far_out(z: complex) -> complex:
    if cmath.isinf(z):
        real = copysign(0, z.real) if isinf(z.imag) else 0.0
    else:
        half = _half_length(z)
        real = z.real / 4 / half / half
    return complex(real, copysign(math.pi / 2, z.imag))


def _atanh_at_pole(own: _Precision, y: float) -> complex:
    """`atanh(1 + iy)`, for a `y` whose square would vanish."""
    if y == 0:
        return complex(inf, y)
    ratio = own.sqrt(abs(y)) / _DOUBLE.sqrt(_DOUBLE.hypot(y, 2))
    return complex(-_DOUBLE.log(ratio), copysign(_DOUBLE.atan2(2, -abs(y)) / 2, y))


def _atanh(own: _Precision, z: complex) -> complex:
    x, y = z.real, z.imag
    if x < 0:
        return -_atanh(own, -z)
    if isnan(x) or x > _HUGE_TO_SQUARE or abs(y) > _HUGE_TO_SQUARE:
        result = _atanh_far_out(z)
    elif x == 1 and abs(y) < _TINY_TO_SQUARE:
        result = _atanh_at_pole(own, y)
    else:
        gap, square = 1 - x, own.rounded(y * y)
        real = _DOUBLE.log1p(4 * x / (gap * gap + square)) / 4
        result = complex(real, -_DOUBLE.atan2(-2 * y, gap * (1 + x) - square) / 2)
    return complex(result.real, nan) if isnan(y) else result


def _atan(own: _Precision, z: complex) -> complex:
    result = _over_i(_atanh(own, _times_i(z)))
    return result.conjugate() if isinf(z.real) and isnan(z.imag) else result


_OF_ONE: dict[str, Callable[[_Precision, complex], Any]] = {
    "complex_phase": _phase,
    "complex_polar": _polar,
    "complex_exp": _exp,
    "complex_log": _log,
    "complex_log10": _log10,
    "complex_sqrt": _sqrt,
    "complex_sinh": _sinh,
    "complex_cosh": _cosh,
    "complex_tanh": _tanh,
    "complex_sin": _circular(_sinh),
    "complex_cos": lambda own, z: _cosh(own, _times_i(z)),
    "complex_tan": _circular(_tanh),
    "complex_asinh": _asinh,
    "complex_acosh": _acosh,
    "complex_atanh": _atanh,
    "complex_asin": _circular(_asinh),
    "complex_acos": _acos,
    "complex_atan": _atan,
    "complex_isnan": lambda _, z: cmath.isnan(z),
    "complex_isinf": lambda _, z: cmath.isinf(z),
    "complex_isfinite": lambda _, z: cmath.isfinite(z),
}


def function(name: str, *given: ir.Type) -> Callable[..., Any]:
    """The intrinsic of this name, for arguments of these types."""
    plain = partial(_rect if name == "complex_rect" else _OF_ONE[name], _Precision(part_type(given[-1])))
    overload = intrinsics.RULES[name](*given)
    if overload is None or overload.result != ir.COMPLEX64:
        return plain
    narrowed = conversion(ir.COMPLEX128, ir.COMPLEX64)
    return lambda *arguments: narrowed(plain(*arguments))
