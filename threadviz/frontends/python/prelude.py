"""Library functions in the kernel language. They are inlined into the user's line, and never called."""

import math
from typing import Any

from numpy import float32, float64, uint64


def total(iterable: Any, start: Any = 0) -> Any:
    for item in iterable:
        start += item
    return start


def array_sum(array: Any) -> Any:
    return total(array.flat, array.dtype.type(0))


def array_mean(array: Any) -> Any:
    return total(array.flat, 0.0) / array.size


def array_fill(array: Any, value: Any) -> None:
    array[...] = value


def smallest(array: Any) -> Any:
    items = array.flat
    best = items[0]
    for item in items[1:]:
        best = min(best, item)
    return best


def largest(array: Any) -> Any:
    items = array.flat
    best = items[0]
    for item in items[1:]:
        best = max(best, item)
    return best


# The generator of numba.cuda.random is xoroshiro128+, with the rotations 55 and 36 and the shift 14.


def _rotated(word: Any, bits: int) -> Any:
    return (word << uint64(bits)) | (word >> uint64(64 - bits))


def xoroshiro128p_next(states: Any, index: Any) -> Any:
    first, second = states[index]
    mixed = first ^ second
    states[index] = _rotated(first, 55) ^ mixed ^ (mixed << uint64(14)), _rotated(mixed, 36)
    return first + second


def xoroshiro128p_uniform_float64(states: Any, index: Any) -> Any:
    return (xoroshiro128p_next(states, index) >> uint64(11)) * 2.0**-53


def xoroshiro128p_uniform_float32(states: Any, index: Any) -> Any:
    return float32(xoroshiro128p_uniform_float64(states, index))


def _box_muller(states: Any, index: Any, real: Any) -> Any:
    """Numba draws both numbers as `float32`, whatever the type of the result."""
    radius = math.sqrt(real(-2.0) * math.log(xoroshiro128p_uniform_float32(states, index)))
    return radius * math.cos(real(math.tau) * xoroshiro128p_uniform_float32(states, index))


def xoroshiro128p_normal_float32(states: Any, index: Any) -> Any:
    return _box_muller(states, index, float32)


def xoroshiro128p_normal_float64(states: Any, index: Any) -> Any:
    return _box_muller(states, index, float64)
