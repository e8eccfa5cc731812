"""Conversions to and from the floats of 16 bits, which Numba's CPU target lacks.

`fraction` tells the two types apart: it is how many of their bits lie below the exponent.
"""

import math

import numpy as np

from threadviz.instrument.jitable import jitable
from threadviz.instrument.primitives.values import number_in, word_of
from threadviz.model import ir
from threadviz.model.halves import HALF_NAN

FRACTIONS = {ir.FLOAT16: 10, ir.BFLOAT16: 7}
_DOUBLE_FRACTION, _DOUBLE_BIAS = 52, 1023
_SIGN, _MAGNITUDE = 0x8000, 0x7FFF


@jitable
def _power_of_two(exponent: int) -> float:
    power: float = number_in((exponent + _DOUBLE_BIAS) << _DOUBLE_FRACTION, np.float64)
    return power


@jitable
def to_half(x: float, fraction: int) -> int:
    """The bits of the number that is nearest to `x`."""
    if x != x:
        return HALF_NAN
    bias, infinity = _MAGNITUDE >> (fraction + 1), _MAGNITUDE >> fraction << fraction
    sign = _SIGN if word_of(x, np.float64) < 0 else 0
    exponent: int = max((word_of(abs(x), np.float64) >> _DOUBLE_FRACTION) - _DOUBLE_BIAS, 1 - bias)
    if exponent > bias:
        return sign | infinity
    # Its leading 1 carries into the exponent, and from the largest number on to infinity.
    significand = round(abs(x) * _power_of_two(fraction - exponent))
    return sign | (((exponent + bias - 1) << fraction) + significand)


@jitable
def from_half(bits: int, fraction: int) -> float:
    """The value of the number with these bits."""
    bias, highest = _MAGNITUDE >> (fraction + 1), _MAGNITUDE >> fraction
    exponent, digits = (bits & _MAGNITUDE) >> fraction, bits & ((1 << fraction) - 1)
    if exponent == highest:
        magnitude = math.nan if digits else math.inf
    else:
        significand = digits + (1 << fraction) if exponent else digits
        magnitude = significand * _power_of_two(max(exponent, 1) - bias - fraction)
    return -magnitude if bits & _SIGN else magnitude


@jitable
def fused_half(x: int, y: int, z: int, fraction: int) -> int:
    """The bits of `x * y + z`, rounded once.

    The product fits a double. Where the sum does not, it goes to its neighbour with an odd last bit, which is no tie.
    """
    product, addend = from_half(x, fraction) * from_half(y, fraction), from_half(z, fraction)
    total = product + addend
    taken = total - product
    lost = (product - (total - taken)) + (addend - taken)  # Knuth's two-sum
    word = word_of(total, np.float64)
    if abs(lost) > 0 and word & 1 == 0:
        total = number_in(word + (1 if (lost > 0) == (total > 0) else -1), np.float64)
    return to_half(total, fraction)


HALF_FUNCTIONS = {each.__name__: each for each in (to_half, from_half, fused_half)}
