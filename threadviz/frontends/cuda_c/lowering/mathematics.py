"""The mathematical and bit functions that mathematics.h declares, as calls of intrinsics."""

from collections.abc import Sequence

from threadviz.frontends.cuda_c.ctype import CType, Number
from threadviz.frontends.cuda_c.lowering.values import CScalar, Value, convert, intrinsic, reinterpreted, widened
from threadviz.model import intrinsics

# Each table has the intrinsic for a name of C. A real function also has a name with an `f`, for single precision.
_REAL = {
    **{name: name for name in intrinsics.C_FUNCTIONS},
    **{name: name for name in ("pow", "rsqrt", "rcbrt", "exp10", "sinpi", "cospi", "normcdf")},
    "round": "round_away",
}
# These work in the type of their result, to which their arguments are converted.
_IN_RESULT_TYPE = {
    **_REAL,
    **{f"{name}f": function for name, function in _REAL.items()},
    **{"min": "lesser", "max": "greater", "abs": "abs", "labs": "abs", "llabs": "abs"},
}
# These take their arguments as they are.
_IN_OWN_TYPES = {
    **{name: name for name in ("isnan", "isinf", "isfinite", "signbit")},
    **{"ldexp": "ldexp", "ldexpf": "ldexp", "__hfma": "fma"},
    **{f"__{name}{suffix}": name for name in ("popc", "clz", "ffs", "brev") for suffix in ("", "ll")},
}


def pure_call(name: str, result: CType, arguments: Sequence[Value]) -> Value | None:
    """The result of a built-in function that has no effects, or None if there is no such function."""
    if name == "__builtin_expect":
        return arguments[0]
    if not isinstance(result, Number):
        return None
    numbers = [each for each in arguments if isinstance(each, CScalar)]
    if name in _IN_RESULT_TYPE:
        function = "fabs" if name == "abs" and result.kind == "f" else _IN_RESULT_TYPE[name]
        return convert(intrinsic(function, *(widened(convert(each, result)) for each in numbers)), result)
    if name in _IN_OWN_TYPES:
        return convert(intrinsic(_IN_OWN_TYPES[name], *numbers), result)
    if "_as_" in name:  # such as `__float_as_int`
        return reinterpreted(numbers[0], result)
    return None
