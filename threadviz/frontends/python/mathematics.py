"""`math`, `cmath`, NumPy's functions of numbers and `cuda.libdevice`, by their names in the body's library."""

import cmath
import math
from dataclasses import replace
from functools import partial
from types import ModuleType

import numpy as np

from threadviz.frontends.python import arrays
from threadviz.frontends.python.arguments import Handler, positional, pure, take, take_numbers
from threadviz.frontends.python.lowering import CallArguments, Lowering
from threadviz.frontends.python.operators import plain_number
from threadviz.frontends.python.values import ArrayRef, Const, Scalar, Value, cast, compare, intrinsic, pair_of
from threadviz.model import ir

_CIRCULAR = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_INVERSE = tuple(f"a{name}" for name in _CIRCULAR)
_TESTS = ("isnan", "isinf", "isfinite")
_GROWTH = ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sqrt", "cbrt", "fabs")
_ROUNDING = ("floor", "ceil", "trunc")
_OF_TWO = ("hypot", "copysign", "fmod", "nextafter")

_FAST = ("sin", "cos", "tan", "exp", "exp10", "log", "log2", "log10", "pow")


def _pair(name: str, lowering: Lowering, call: CallArguments) -> Value:
    return pair_of(lowering.hold(intrinsic(name, *take_numbers(lowering, call, "x"))))


def _rounding(name: str, lowering: Lowering, call: CallArguments) -> Value:
    known = plain_number(*take(lowering, call, "x"))
    if known is not None and math.isfinite(known):
        return Const(float(getattr(np, name)(float(known))))  # a GPU's give floats
    return pure(name)(lowering, call)


def _ufunc(handler: Handler, count: int, lowering: Lowering, call: CallArguments) -> Value:
    """Lower a NumPy ufunc of numbers, or of arrays with one more for the result, which a kernel cannot allocate."""
    operands = positional(lowering, call, count, count + 1)
    if len(operands) == count:
        return handler(lowering, call)
    out, text = operands[-1], lowering.text(call.node)
    inputs = [each for each in operands[:-1] if isinstance(each, ArrayRef)]
    if not isinstance(out, ArrayRef) or any(each.ndim != out.ndim for each in inputs):
        raise lowering.refusal(f"`{call.name}` with a result that is not an array of its operands' shape")
    for each in inputs:
        for ours, theirs in zip(each.shape, out.shape, strict=True):
            lowering.fail_if(compare("!=", ours, theirs), text, "the arrays differ in shape")
    with arrays.each_position(lowering, out.shape) as position:
        items = [arrays.item_of(lowering, x, position, text) if isinstance(x, ArrayRef) else x for x in operands[:-1]]
        result = handler(lowering, replace(call, arguments=tuple(items)))
        arrays.store(lowering, arrays.narrow(lowering, out, position, text), result, text)
    return out


def _typed(name: str, count: int, real: ir.Type, lowering: Lowering, call: CallArguments) -> Value:
    codes = take_numbers(lowering, call, *"xyz"[:count])
    return Scalar(intrinsic(name, *(cast(code, real) for code in codes)))


def libdevice_calls(module: ModuleType) -> dict[object, Handler]:
    """The functions of C's `math.h`. The `fast_` ones are computed to full precision."""
    counts = dict.fromkeys((*_CIRCULAR, *_INVERSE, *_GROWTH, *_ROUNDING, "erf", "erfc", "tgamma", "lgamma"), 1)
    counts |= dict.fromkeys(("rsqrt", "rcbrt", "exp10", "sinpi", "cospi", "normcdf", "rint", "nearbyint", "logb"), 1)
    counts |= dict.fromkeys((*_OF_TWO, "atan2", "pow", "remainder", "fmin", "fmax", "fdim"), 2) | {"fma": 3}
    forms = (("{}", ir.FLOAT64, counts), ("{}f", ir.FLOAT32, counts), ("fast_{}f", ir.FLOAT32, _FAST))
    return {
        getattr(module, spelled): partial(_typed, name, counts[name], real)
        for form, real, names in forms
        for name in names
        if hasattr(module, spelled := form.format(name))
    }


_UFUNCS = {
    **{name: (name, 1) for name in (*_CIRCULAR, *_GROWTH, *_TESTS, *_ROUNDING, "degrees", "radians", "rint")},
    **{f"arc{name}": (f"a{name}", 1) for name in _CIRCULAR},
    **{name: (name, 2) for name in (*_OF_TWO, "fmin", "fmax")},
    "arctan2": ("atan2", 2),
    "deg2rad": ("radians", 1),
    "rad2deg": ("degrees", 1),
    "absolute": ("abs", 1),
}

MATH_CALLS: dict[object, Handler] = {
    **{getattr(math, name): pure(name) for name in (*_CIRCULAR, *_INVERSE, *_GROWTH, *_TESTS)},
    **{getattr(math, name): pure(name) for name in ("erf", "erfc", "lgamma", "degrees", "radians")},
    **{getattr(math, name): pure(name, 2) for name in (*_OF_TWO, "atan2", "pow", "remainder", "ldexp")},
    **{getattr(math, name): partial(_rounding, name) for name in _ROUNDING},
    math.gamma: pure("tgamma"),
    math.frexp: partial(_pair, "frexp"),
    math.modf: partial(_pair, "modf"),
    **{getattr(cmath, name): pure(f"complex_{name}") for name in (*_CIRCULAR, *_INVERSE, *_TESTS)},
    **{getattr(cmath, name): pure(f"complex_{name}") for name in ("exp", "log", "log10", "sqrt", "phase")},
    cmath.rect: pure("complex_rect", 2),
    cmath.polar: partial(_pair, "complex_polar"),
    **{getattr(np, name): partial(_ufunc, pure(ours, count), count) for name, (ours, count) in _UFUNCS.items()},
}
