"""The functions that an `ir.Intrinsic` may call, and their types, which are a GPU's on every backend.

A function of real numbers gives a `float32` if every argument is one, and a `float64` otherwise. Most have C's name.
`library.py` in `instrument/compiled/`, and its twin in `instrument/interpreted/`, implement them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from threadviz.model import ir
from threadviz.model.ir import BOOL, COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, INT32, INT64, UINT32, UINT64, Type


class Overload(NamedTuple):
    """The types that a function's arguments are converted to, and the type of its result."""

    parameters: tuple[Type, ...]
    result: Type


Rule = Callable[..., Overload | None]
"""Given the arguments' types, it picks the overload, or gives None if the function does not take them."""

_REAL_KINDS, _INTEGER_KINDS = "biuf", "iu"

C_FUNCTIONS = {
    **dict.fromkeys(("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"), 1),
    **dict.fromkeys(("asinh", "acosh", "atanh", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "logb"), 1),
    **dict.fromkeys(("sqrt", "cbrt", "erf", "erfc", "tgamma", "lgamma"), 1),
    **dict.fromkeys(("fabs", "floor", "ceil", "trunc", "rint", "nearbyint"), 1),
    **dict.fromkeys(("atan2", "hypot", "copysign", "fmod", "remainder", "nextafter", "fmin", "fmax", "fdim"), 2),
    "fma": 3,
}
"""The real functions that both the C library and CUDA's libdevice have, with how many arguments each takes."""
ONLY_DOUBLE = ("hypot", "ldexp", "frexp")
"""Windows has no `hypotf` or the like: its headers make them from the double-precision forms, and so does the CPU."""
LARGEST_SQUARED_EXPONENT = 2**16
"""Up to here, Numba's `**` multiplies. For an integer exponent of a greater magnitude it calls `pow`, on doubles."""
_OTHER_REAL_FUNCTIONS = ("round_away", "degrees", "radians", "rsqrt", "rcbrt", "exp10", "sinpi", "cospi", "normcdf")
_COMPLEX_FUNCTIONS = ("sin", "cos", "tan", "asin", "acos", "atan", "asinh", "atanh", "exp", "log", "sqrt")
# Numba's forms of these take no real number. The second kind have `float64` constants, which widen their results.
_ONLY_OF_COMPLEX, _ALWAYS_COMPLEX128 = ("sinh", "cosh"), ("tanh", "acosh", "log10")
_TESTS = ("isnan", "isinf", "isfinite")


def _all_of(kinds: str, *given: Type) -> bool:
    return all(each.kind in kinds for each in given)


def _precision(*given: Type) -> Type:
    return FLOAT32 if all(each == FLOAT32 for each in given) else FLOAT64


def _fits_single(given: Type) -> bool:
    """Whether Numba takes a number of this type to fit single precision. It does not think so of a `uint16`."""
    return bool(np.can_cast(given, COMPLEX64)) and given != np.uint16


def _component(given: Type) -> Type:
    """The type of a number's real part."""
    return {COMPLEX64: FLOAT32, COMPLEX128: FLOAT64}.get(given, given)


def _real(result: Callable[[Type], Type] = lambda real: real) -> Rule:
    """The rule for a function of real numbers. `result` gives its type from the precision that it works at."""

    def rule(*given: Type) -> Overload | None:
        real = _precision(*given)
        return Overload((real,) * len(given), result(real)) if _all_of(_REAL_KINDS, *given) else None

    return rule


def _complex(result: Callable[[Type], Type] = lambda number: number, kinds: str = "biufc") -> Rule:
    """The rule for a function of `cmath` that takes one number, of these kinds."""

    def rule(given: Type) -> Overload | None:
        number = COMPLEX64 if _fits_single(given) else COMPLEX128
        return Overload((number,), result(number)) if given.kind in kinds else None

    return rule


def _unconverted(kinds: str, result: Callable[..., Type]) -> Rule:
    """The rule for a function that takes numbers of these kinds as they are."""
    return lambda *given: Overload(given, result(*given)) if _all_of(kinds, *given) else None


def _on_int64s(*given: Type) -> Overload | None:
    return Overload((INT64,) * len(given), INT64) if _all_of("biu", *given) else None


def _power(base: Type, exponent: Type) -> Overload | None:
    narrow = exponent.kind in _INTEGER_KINDS and (exponent.itemsize < INT32.itemsize or exponent == INT32)
    return _real()(base, base if narrow else exponent)


def _fused(*given: Type) -> Overload | None:
    """`fma` is the one function of the `HALVES`, since to round its result from a wider type would round it twice."""
    return Overload(given, given[0]) if given[0] in ir.HALVES and len(set(given)) == 1 else _real()(*given)


def _ldexp(x: Type, exponent: Type) -> Overload | None:
    return Overload((_precision(x), INT32), _precision(x)) if _all_of(_REAL_KINDS, x, exponent) else None


def _extreme(x: Type, y: Type) -> Overload | None:
    if not _all_of(_REAL_KINDS, x, y):
        return None
    common = np.promote_types(x, y)
    return Overload((common, common), common)


def _c_division(x: Type, y: Type) -> Overload | None:
    wide = UINT64 if _all_of("u", x, y) else INT64
    return Overload((wide, wide), wide) if _all_of("biu", x, y) else None


def _shift(value: Type, count: Type) -> Overload | None:
    wide = UINT64 if value.kind == "u" else INT64
    return Overload((wide, INT64), wide) if _all_of("biu", value, count) else None


def _absolute(given: Type) -> Overload:
    number = np.dtype(np.int8) if given == BOOL else given
    return Overload((number,), _component(number))


def _round_to_digits(number: Type, digits: Type) -> Overload | None:
    real = FLOAT32 if _fits_single(number) else FLOAT64
    return Overload((real, INT64), real) if _all_of(_REAL_KINDS, number, digits) else None


def _complex_of(*parts: Type) -> Type:
    return COMPLEX64 if all(part == FLOAT32 for part in parts) else COMPLEX128


def _reversed_bits(given: Type) -> Overload | None:
    word = UINT64 if given == UINT64 else UINT32  # Numba reverses 32 bits of anything but a `uint64`
    return Overload((word,), word) if given.kind in _INTEGER_KINDS else None


RULES: dict[str, Rule] = {
    # Real numbers. `round_away` is C's `round`, and `round` is Python's with a number of digits.
    **dict.fromkeys((*C_FUNCTIONS, *_OTHER_REAL_FUNCTIONS, "to_float"), _real()),
    **dict.fromkeys((*_TESTS, "signbit"), _real(lambda _: BOOL)),
    "fma": _fused,
    "pow": _power,
    "ldexp": _ldexp,
    "frexp": _real(lambda real: ir.tuple_type([real, INT32])),
    "modf": _real(lambda real: ir.tuple_type([real, real])),
    "round": _round_to_digits,
    "abs": _absolute,
    # The lesser and the greater of two numbers. As on a GPU, they ignore a NaN.
    **dict.fromkeys(("lesser", "greater"), _extreme),
    # Python's `int`, which leaves an integer's type alone, and saturates.
    "to_int": _unconverted(_REAL_KINDS, lambda given: given if given.kind in _INTEGER_KINDS else INT64),
    # C's `/` and `%`, in 64 bits. Dividing by 0 gives 0.
    **dict.fromkeys(("quotient", "remainder_of"), _c_division),
    # Shifts by a count that may be 64 or more, which moves every bit out.
    **dict.fromkeys(("shift_left", "shift_right"), _shift),
    # Bits.
    **dict.fromkeys(("popc", "clz"), _unconverted(_INTEGER_KINDS, lambda given: given)),
    "ffs": lambda given: Overload((UINT64,), UINT32) if given.kind in _INTEGER_KINDS else None,
    "brev": _reversed_bits,
    # Complex numbers.
    "complex": _unconverted("iufc", _complex_of),
    **dict.fromkeys(("real", "imag"), _unconverted("iufc", _component)),
    "conjugate": _unconverted("iufc", lambda given: given),
    **{f"complex_{name}": _complex() for name in _COMPLEX_FUNCTIONS},
    **{f"complex_{name}": _complex(kinds="c") for name in _ONLY_OF_COMPLEX},
    **{f"complex_{name}": _complex(lambda _: COMPLEX128, kinds="c") for name in _ALWAYS_COMPLEX128},
    **{f"complex_{name}": _complex(lambda _: BOOL) for name in _TESTS},
    "complex_phase": _complex(_component, kinds="c"),
    "complex_polar": _complex(lambda number: ir.tuple_type([_component(number)] * 2), kinds="c"),
    "complex_rect": _unconverted("f", _complex_of),
    "is_complex_by_zero": _unconverted("biufc", lambda *_: BOOL),
    # `as_index(i)` is an `int64`; a `uint64` that is too large for one stays positive, so that it cannot wrap.
    "as_index": _unconverted(_INTEGER_KINDS, lambda _: INT64),
    # Numba's bounds rule for one axis. `axis_status(i, n)` is INSIDE, WRAPPED or OUTSIDE, and `wrapped(i, n)` is
    # `i + n` where `i` wraps, else `i`.
    **dict.fromkeys(("axis_status", "wrapped"), _on_int64s),
    # C's bounds rule: `pointer_status(handle, offset, size)` is OUTSIDE unless the bytes are in the array, and aligned.
    "pointer_status": _on_int64s,
    # C's pointer sum, `advance(offset, count, size)`. It never wraps round: an offset that reaches 2^61 stays there.
    "advance": _on_int64s,
    # A pointer as an integer, `pointer_bits(handle, offset)`, and its two parts again.
    **dict.fromkeys(("pointer_bits", "handle_in", "offset_in"), _on_int64s),
}


def try_call(name: str, *arguments: ir.Expr) -> ir.Intrinsic | None:
    """The typed call of `name`, with its arguments promoted; or None if it does not take their types."""
    overload = RULES[name](*(argument.type for argument in arguments))
    if overload is None:
        return None
    return ir.Intrinsic(name, tuple(map(ir.promoted, arguments, overload.parameters)), type=overload.result)


def call(name: str, *arguments: ir.Expr) -> ir.Intrinsic:
    """The typed call of `name`, for a front end that knows the arguments to be of types that it takes."""
    typed = try_call(name, *arguments)
    if typed is None:
        raise TypeError(f"`{name}` does not take ({', '.join(str(each.type) for each in arguments)})")
    return typed
