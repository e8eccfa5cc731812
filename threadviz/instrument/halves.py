"""Conversions to and from `float16`, which Numba's CPU target lacks. A kernel computes with it as a `float32`."""

import math

import numpy as np

from threadviz.instrument.jitable import jitable
from threadviz.instrument.primitives.values import number_in, word_of

# The bits of the fraction, and the bias of the exponent, of a float16 and a float64.
_HALF_FRACTION, _HALF_BIAS = 10, 15
_DOUBLE_FRACTION, _DOUBLE_BIAS = 52, 1023
_HALF_SIGN, _HALF_INFINITY, _HALF_NAN = 0x8000, 0x7C00, 0x7E00
_HALF_OVERFLOW = 65520.0  # halfway from the largest float16 to the next power of two


@jitable
def _power_of_two(exponent: int) -> float:
    power: float = number_in((exponent + _DOUBLE_BIAS) << _DOUBLE_FRACTION, np.float64)
    return power


@jitable
def to_half(x: float) -> int:
    """The bits of the float16 that is nearest to `x`."""
    if x != x:
        return _HALF_NAN
    sign = _HALF_SIGN if word_of(x, np.float64) < 0 else 0
    if abs(x) >= _HALF_OVERFLOW:
        return sign | _HALF_INFINITY
    exponent: int = max((word_of(abs(x), np.float64) >> _DOUBLE_FRACTION) - _DOUBLE_BIAS, 1 - _HALF_BIAS)
    significand = round(abs(x) * _power_of_two(_HALF_FRACTION - exponent))  # its leading 1 carries into the exponent
    return sign | (((exponent + _HALF_BIAS - 1) << _HALF_FRACTION) + significand)


@jitable
def from_half(bits: int) -> float:
    """The value of the float16 with these bits."""
    exponent, fraction = (bits & _HALF_INFINITY) >> _HALF_FRACTION, bits & ((1 << _HALF_FRACTION) - 1)
    if bits & _HALF_INFINITY == _HALF_INFINITY:
        magnitude = math.nan if fraction else math.inf
    else:
        significand = fraction + (1 << _HALF_FRACTION) if exponent else fraction
        magnitude = significand * _power_of_two(max(exponent, 1) - _HALF_BIAS - _HALF_FRACTION)
    return -magnitude if bits & _HALF_SIGN else magnitude
