"""The mathematical and bit functions that mathematics.h declares, as calls of the lowered body's library."""

from collections.abc import Sequence

from threadviz.frontends.cuda_c.ctype import CType, Number
from threadviz.frontends.cuda_c.lowering.values import CScalar, Value, convert

# Each has the same name in C, with or without an `f` for single precision, and in the library.
_REAL = {
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinpi", "cospi", "hypot"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc", "normcdf", "tgamma", "lgamma"),
    *("exp", "exp2", "exp10", "expm1", "log", "log2", "log10", "log1p", "logb", "pow", "sqrt", "rsqrt", "cbrt"),
    *("fabs", "floor", "ceil", "trunc", "rint", "nearbyint", "round", "copysign", "fmod", "remainder", "nextafter"),
    *("fmin", "fmax", "fdim", "fma", "rcbrt"),
}
_TESTS = ("isnan", "isinf", "isfinite", "signbit")
_BITS = {"__popc": "popc", "__clz": "clz", "__ffs": "ffs", "__brev": "brev"}


def pure_call(name: str, result: CType, arguments: Sequence[Value]) -> Value | None:
    """The result of a built-in function that has no effects, or None if there is no such function."""
    if name == "__builtin_expect":
        return arguments[0]
    numbers = [each for each in arguments if isinstance(each, CScalar)]
    return _mathematics(name, result, numbers) if isinstance(result, Number) else None


def _mathematics(name: str, result: Number, arguments: Sequence[CScalar]) -> CScalar | None:
    def call(function: str, *given: CScalar, loose: bool = False) -> CScalar:
        return CScalar(result, f"{function}({', '.join(each.exact for each in given)})", loose=loose)

    alike = [convert(each, result) for each in arguments]
    real = name if name in _REAL else name.removesuffix("f")
    if real in _REAL:
        return call("round_away" if real == "round" else real, *alike)
    if name in _TESTS:
        return call(name, *arguments)
    if real == "ldexp":
        return call(real, *arguments)
    if name in ("min", "max"):
        return call("lesser" if name == "min" else "greater", *alike)
    if name in ("abs", "labs", "llabs"):
        return call("fabs" if result.kind == "f" else "abs", *alike, loose=result.kind != "f")
    if name.removesuffix("ll") in _BITS:
        return call(_BITS[name.removesuffix("ll")], *arguments, loose=True)
    if "_as_" in name:
        return CScalar(result, f"bitcast({arguments[0].exact}, {result.name})")
    return None
