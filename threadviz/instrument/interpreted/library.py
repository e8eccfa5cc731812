"""The functions of `model/intrinsics.py`, for Python's numbers. Each agrees with its twin in `compiled/library.py`."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from threadviz.instrument.interpreted import powers
from threadviz.instrument.interpreted.conversions import conversion
from threadviz.instrument.interpreted.floats import part_type, quotient, rounding
from threadviz.instrument.interpreted.libm import c_function
from threadviz.instrument.primitives.values import wrapper
from threadviz.model import ir, pointers
from threadviz.model.intrinsics import C_FUNCTIONS

Function = Callable[..., Any]
Maker = Callable[..., Function]
"""Given the types of its arguments, it makes a function."""

_HIGHEST_INDEX = 2**63 - 1


def _for_any_type(plain: Function) -> Maker:
    return lambda *_: plain


def _c(name: str) -> Maker:
    return lambda real, *_: c_function(name, real)


def _composed(outer: Maker, inner: Maker) -> Maker:
    def make(real: ir.Type) -> Function:
        second, first = outer(real), inner(real)
        return lambda x: second(first(x))

    return make


def _times(factor: float) -> Maker:
    def make(real: ir.Type) -> Function:
        rounded = rounding(real)
        return lambda x: rounded(x * rounded(factor))

    return make


def _reciprocal(real: ir.Type) -> Function:
    rounded = rounding(real)
    return lambda x: rounded(quotient(1.0, x))


def _without_whole_turns(real: ir.Type) -> Function:
    remainder = c_function("remainder", real)
    return lambda half_turns: remainder(half_turns, 2.0)


def _of_half_turns(name: str) -> Maker:
    return _composed(_c(name), _composed(_times(math.pi), _without_whole_turns))


def _fmin(x: float, y: float) -> float:
    """As on a GPU, a NaN is ignored and -0.0 is less than 0.0. The C library may give either zero."""
    return x if x < y or y != y or (x == y and _signbit(x)) else y


def _fmax(x: float, y: float) -> float:
    return x if x > y or y != y or (x == y and _signbit(y)) else y


def _signbit(x: float) -> bool:
    return math.copysign(1, x) < 0


def _extreme(of_floats: Function, of_integers: Function) -> Maker:
    return lambda common, _: of_floats if common.kind == "f" else of_integers


def _absolute(number: ir.Type) -> Function:
    if number.kind == "c":
        hypot = c_function("hypot", part_type(number))
        return lambda z: hypot(z.real, z.imag)
    if number.kind == "f":
        return abs
    wrap = wrapper(number)
    return lambda x: wrap(abs(x))


def _c_quotient(wide: ir.Type, _: ir.Type) -> Function:
    wrap = wrapper(wide)
    return lambda x, y: wrap((x - _c_remainder(x, y)) // y) if y else 0


def _c_remainder(x: int, y: int) -> int:
    if y == 0:
        return 0
    return -(-x % abs(y)) if x < 0 else x % abs(y)


def _shift_count(count: int) -> int:
    """A GPU's count has 32 bits, and one of 64 or more moves every bit out."""
    return min(count & 0xFFFFFFFF, 64)


def _shift_left(wide: ir.Type, _: ir.Type) -> Function:
    wrap = wrapper(wide)
    return lambda x, count: wrap(x << _shift_count(count))


def _of_bits(count: Callable[[int, int], int]) -> Maker:
    """A function of an integer's bits. `count` gets them without a sign, and how many there are."""

    def make(integer: ir.Type) -> Function:
        width = 8 * integer.itemsize
        return lambda x: count(x & ((1 << width) - 1), width)

    return make


def _advance(start: int, count: int, size: int) -> int:
    moved = start + count * size if abs(start) < pointers.WILD_OFFSET else start
    return min(max(moved, -pointers.WILD_OFFSET), pointers.WILD_OFFSET)


_MAKERS: dict[str, Maker] = {
    **{name: _c(name) for name in (*C_FUNCTIONS, "pow", "ldexp")},
    "fabs": _for_any_type(abs),  # Windows has no `fabsf`
    "copysign": _for_any_type(math.copysign),
    "fmin": _for_any_type(_fmin),
    "fmax": _for_any_type(_fmax),
    "round_away": _c("round"),
    "degrees": _times(180 / math.pi),
    "radians": _times(math.pi / 180),
    "rsqrt": _composed(_reciprocal, _c("sqrt")),
    "rcbrt": _composed(_reciprocal, _c("cbrt")),
    "exp10": lambda real: partial(c_function("pow", real), 10.0),
    "sinpi": _of_half_turns("sin"),
    "cospi": _of_half_turns("cos"),
    "normcdf": _composed(_times(0.5), _composed(_c("erfc"), _times(-math.sqrt(0.5)))),
    **{name: _for_any_type(getattr(math, name)) for name in ("isnan", "isinf", "isfinite", "frexp", "modf")},
    "signbit": _for_any_type(_signbit),
    "round": lambda real, _: powers.round_to_digits(real),
    "abs": _absolute,
    "lesser": _extreme(_fmin, min),
    "greater": _extreme(_fmax, max),
    "to_float": _for_any_type(float),
    "to_int": lambda given: conversion(given, ir.INT64) if given.kind == "f" else int,
    "quotient": _c_quotient,
    "remainder_of": _for_any_type(_c_remainder),
    "shift_left": _shift_left,
    "shift_right": _for_any_type(lambda x, count: x >> _shift_count(count)),
    "popc": _of_bits(lambda bits, _: bits.bit_count()),
    "clz": _of_bits(lambda bits, width: width - bits.bit_length()),
    "ffs": _of_bits(lambda bits, _: (bits & -bits).bit_length()),
    "brev": _of_bits(lambda bits, width: int(f"{bits:0{width}b}"[::-1], 2)),
    "complex": _for_any_type(complex),
    "real": _for_any_type(lambda z: z.real),
    "imag": _for_any_type(lambda z: z.imag),
    "conjugate": _for_any_type(lambda z: z.conjugate()),
    "is_complex_by_zero": lambda *given: lambda _, y: y == 0 and any(each.kind == "c" for each in given),
    "as_index": _for_any_type(partial(min, _HIGHEST_INDEX)),
    "advance": _for_any_type(_advance),
    "pointer_bits": _for_any_type(lambda handle, offset: wrapper(ir.INT64)(pointers.pointer_bits(handle, offset))),
    "handle_in": _for_any_type(lambda bits: pointers.unpacked(bits)[0]),
    "offset_in": _for_any_type(lambda bits: pointers.unpacked(bits)[1]),
}


@cache
def function(name: str, *given: ir.Type) -> Function:
    """The intrinsic of this name, for arguments of these types."""
    if name.startswith("complex_"):
        from threadviz.instrument.interpreted import complex_functions  # few kernels need these

        return complex_functions.function(name, *given)
    return _MAKERS[name](*given)
