"""Conversions between numbers and the bits that the recorder moves.

Python has one type of integer and one of float. A narrower number is held in these, and always fits its own type.
"""

from collections.abc import Callable
from ctypes import c_float
from functools import cache
from struct import Struct
from typing import Any

import numpy as np

Bits = tuple[int, int]  # the low and the high 8 bytes of a value as it lies in memory

_WORD, _DOUBLE, _HALF_WORD, _SINGLE = Struct("<q"), Struct("<d"), Struct("<I"), Struct("<f")

# A processor sets the top bit of a NaN's fraction when it changes its width. The NaN may be an integer in disguise,
# which compiled code would copy as it is, so the bits of a NaN are moved by hand.
_SINGLE_SIGN, _SINGLE_EXPONENT, _SINGLE_FRACTION = 1 << 31, 0xFF << 23, (1 << 23) - 1
_DOUBLE_EXPONENT, _EXTRA_FRACTION_BITS = 0x7FF << 52, 52 - 23


def single(x: float) -> float:
    """The `float32` that is nearest to `x`."""
    return c_float(x).value


@cache
def wrapper(dtype: np.dtype[Any]) -> Callable[[int], int]:
    """The function that gives the integer of this type with the same low bits as another."""
    least, most = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    mask = most - least
    return lambda x: x if least <= x <= most else ((x - least) & mask) + least


_as_word = wrapper(np.dtype(np.int64))


def _double_bits(x: float) -> int:
    word: int = _WORD.unpack(_DOUBLE.pack(x))[0]
    return word


def _double_in(word: int) -> float:
    x: float = _DOUBLE.unpack(_WORD.pack(word))[0]
    return x


def _single_bits(x: float) -> int:
    if x != x:
        wide = _double_bits(x)
        return (wide >> 32 & _SINGLE_SIGN) | _SINGLE_EXPONENT | (wide >> _EXTRA_FRACTION_BITS & _SINGLE_FRACTION)
    bits: int = _HALF_WORD.unpack(_SINGLE.pack(x))[0]
    return bits


def _single_in(word: int) -> float:
    x: float = _SINGLE.unpack(_HALF_WORD.pack(word & 0xFFFFFFFF))[0]
    if x != x:
        fraction = (word & _SINGLE_FRACTION) << _EXTRA_FRACTION_BITS
        return _double_in(_as_word((word & _SINGLE_SIGN) << 32 | _DOUBLE_EXPONENT | fraction))
    return x


_ENCODERS: dict[str, Callable[[Any], Bits]] = {
    "bool": lambda x: (int(x), 0),
    "float32": lambda x: (_single_bits(x), 0),
    "float64": lambda x: (_double_bits(x), 0),
    "complex64": lambda z: (_as_word(_single_bits(z.real) | _single_bits(z.imag) << 32), 0),
    "complex128": lambda z: (_double_bits(z.real), _double_bits(z.imag)),
}
_DECODERS: dict[str, Callable[[Bits], Any]] = {
    "bool": lambda bits: bits[0] & 0xFF != 0,
    "float32": lambda bits: _single_in(bits[0]),
    "float64": lambda bits: _double_in(bits[0]),
    "complex64": lambda bits: complex(_single_in(bits[0]), _single_in(bits[0] >> 32)),
    "complex128": lambda bits: complex(_double_in(bits[0]), _double_in(bits[1])),
}
_as_unsigned = wrapper(np.dtype(np.uint64))


@cache
def encoder(dtype: np.dtype[Any]) -> Callable[[Any], Bits]:
    """The function that gives the bits of a value of this type, with zeros above them."""
    if dtype.names:  # a random state
        return lambda state: (_as_word(state[0]), _as_word(state[1]))
    if dtype.kind in "iu":
        mask = (1 << 8 * dtype.itemsize) - 1
        return lambda x: (_as_word(x & mask), 0)
    return _ENCODERS[dtype.name]


@cache
def decoder(dtype: np.dtype[Any]) -> Callable[[Bits], Any]:
    """The function that gives the value of this type which lies at the start of some bits."""
    if dtype.names:
        return lambda bits: (_as_unsigned(bits[0]), _as_unsigned(bits[1]))
    if dtype.kind in "iu":
        wrap = wrapper(dtype)
        return lambda bits: wrap(bits[0])
    return _DECODERS[dtype.name]


def word_of(value: Any, element: type[np.generic]) -> int:
    """The bits of an integer as another of the type `element`, or of a float as another."""
    return encoder(np.dtype(element))(single(value) if element is np.float32 else value)[0]


def number_in(word: int, element: type[np.generic]) -> Any:
    """The number of the type `element` that has these bits."""
    return decoder(np.dtype(element))((word, 0))
