"""The mathematics and integer intrinsics that a kernel's body may call, typed as on a GPU on both backends.

A function of real numbers gives a `float32` if every argument is one, and a `float64` otherwise. Most have C's name.
"""

import cmath
import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from threadviz.instrument.compiled import offsets
from threadviz.instrument.compiled.intrinsics import I1, I32, I64, named_primitive, on_gpu, primitive, usually_else
from threadviz.instrument.compiled.values import cast, convert
from threadviz.model.intrinsics import C_FUNCTIONS, LARGEST_SQUARED_EXPONENT, ONLY_DOUBLE

Emit = Callable[..., Any]
"""Given an LLVM builder and the arguments, already converted, emits the result."""

# Those that LLVM has a form of. Most are one instruction of a processor.
_INSTRUCTIONS = ("sqrt", "fabs", "floor", "ceil", "trunc", "rint", "copysign", "fma", "pow")
COMPLEX_FUNCTIONS = (
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    *("exp", "log", "log10", "sqrt", "phase", "polar", "rect", "isnan", "isinf", "isfinite"),
)


def _function(name: str, count: int, choose: Callable[..., Any], emit: Emit) -> Any:
    """An intrinsic of `count` real arguments, whose signature `choose` picks from their types."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return emit(builder, *arguments)

    def typer(*given: Any) -> Any:
        real = all(isinstance(each, types.Integer | types.Float | types.Boolean) for each in given)
        signature = choose(*map(types.unliteral, given)) if real else None
        return None if signature is None else (signature, generate)

    return named_primitive(name, count, typer)


def _float_of(*given: Any) -> Any:
    """The type in which a function of reals is computed, for arguments of these types."""
    return types.float32 if all(each == types.float32 for each in given) else types.float64


def _floats(*given: Any) -> Any:
    """The signature of a function from reals to a real."""
    real = _float_of(*given)
    return real(*[real] * len(given))


def _call(builder: Any, name: str, *arguments: Any) -> Any:
    """Call the C function `name` at the precision of its first argument."""
    real = arguments[0].type
    single = real == ir.FloatType()
    c_name = f"{name}f" if single else name
    if on_gpu(builder):
        symbol = f"__nv_{c_name}"
    elif name in _INSTRUCTIONS:
        symbol = f"llvm.{name}.{'f32' if single else 'f64'}"
    elif name in ("fmin", "fmax"):
        return _real_extreme(builder, name, *arguments)
    elif single and name in ONLY_DOUBLE:
        widened = [builder.fpext(each, ir.DoubleType()) if each.type == real else each for each in arguments]
        return builder.fptrunc(_call(builder, name, *widened), real)
    else:
        symbol = c_name
    if symbol.startswith("llvm.pow"):
        arguments = (_opaque(builder, arguments[0]), arguments[1])
    declared = builder.module.globals.get(symbol)
    if declared is None:
        declared = ir.Function(builder.module, ir.FunctionType(real, [each.type for each in arguments]), symbol)
    return builder.call(declared, arguments)


def _opaque(builder: Any, x: Any) -> Any:
    """`x`, hidden from the optimiser. It would turn `pow(8, y)` into `exp2(3 * y)`, which loses several bits."""
    fence = builder.module.declare_intrinsic("llvm.arithmetic.fence", [x.type], ir.FunctionType(x.type, [x.type]))
    return builder.call(fence, [x])


def _real_extreme(builder: Any, name: str, x: Any, y: Any) -> Any:
    """`fmin` or `fmax`. As on a GPU, -0.0 is less than 0.0; LLVM's own give whichever zero suits the optimiser."""
    lower, upper = (x, y) if name == "fmin" else (y, x)
    wins_tie = builder.and_(builder.fcmp_ordered("==", x, y), _signbit(builder, lower))
    wins = builder.or_(builder.fcmp_ordered("<", lower, upper), wins_tie)
    return builder.select(builder.or_(wins, builder.fcmp_unordered("uno", y, y)), x, y)


def _c(name: str) -> Emit:
    """The C function of this name."""
    return lambda builder, *arguments: _call(builder, name, *arguments)


def _gpu_or(name: str, otherwise: Emit) -> Emit:
    """A function that libdevice has and a C library may lack."""
    return lambda builder, x: _call(builder, name, x) if on_gpu(builder) else otherwise(builder, x)


def _times(factor: float) -> Emit:
    return lambda builder, x: builder.fmul(x, x.type(factor))


def _of_half_turns(name: str) -> Emit:
    """`sinpi` or `cospi`. Whole turns are dropped first, which is exact."""
    return lambda builder, x: _call(builder, name, _times(math.pi)(builder, _call(builder, "remainder", x, x.type(2))))


def _normcdf(builder: Any, x: Any) -> Any:
    return _times(0.5)(builder, _call(builder, "erfc", _times(-math.sqrt(0.5))(builder, x)))


def _power_signature(base: Any, exponent: Any) -> Any:
    """The signature of `pow`. An exponent that fits an `int32` leaves the precision to the base."""
    narrow = isinstance(exponent, types.Integer) and (exponent.bitwidth < 32 or exponent == types.int32)
    return _floats(base, base if narrow else exponent)


def _pair(builder: Any, pair_type: Any, first: Any, second: Any) -> Any:
    return builder.insert_value(builder.insert_value(pair_type(ir.Undefined), first, 0), second, 1)


def _frexp(builder: Any, x: Any) -> Any:
    with builder.goto_entry_block():
        exponent = builder.alloca(I32)
    fraction = _call(builder, "frexp", x, exponent)
    # C leaves the exponent of an infinity or a NaN open, and its libraries differ.
    defined = builder.select(_TESTS["isfinite"](builder, x), builder.load(exponent), I32(0))
    return _pair(builder, ir.LiteralStructType([x.type, I32]), fraction, defined)


def _modf(builder: Any, x: Any) -> Any:
    with builder.goto_entry_block():
        integral = builder.alloca(x.type)
    fraction = _call(builder, "modf", x, integral)
    return _pair(builder, ir.ArrayType(x.type, 2), fraction, builder.load(integral))


def _signbit(builder: Any, x: Any) -> Any:
    integer = I32 if x.type == ir.FloatType() else I64
    return builder.icmp_signed("<", builder.bitcast(x, integer), integer(0))


def _against_infinity(comparison: str) -> Emit:
    """A comparison of a number's magnitude with infinity."""
    return lambda builder, x: builder.fcmp_ordered(comparison, _call(builder, "fabs", x), x.type(math.inf))


_TESTS: dict[str, Emit] = {
    "isnan": lambda builder, x: builder.fcmp_unordered("uno", x, x),
    "isinf": _against_infinity("=="),
    "isfinite": _against_infinity("<"),
    "signbit": _signbit,
}
_DERIVED: dict[str, Emit] = {
    "round_away": _c("round"),
    "degrees": _times(180 / math.pi),
    "radians": _times(math.pi / 180),
    "rsqrt": _gpu_or("rsqrt", lambda builder, x: builder.fdiv(x.type(1), _call(builder, "sqrt", x))),
    "rcbrt": _gpu_or("rcbrt", lambda builder, x: builder.fdiv(x.type(1), _call(builder, "cbrt", x))),
    "exp10": _gpu_or("exp10", lambda builder, x: _call(builder, "pow", x.type(10), x)),
    "sinpi": _gpu_or("sinpi", _of_half_turns("sin")),
    "cospi": _gpu_or("cospi", _of_half_turns("cos")),
    "normcdf": _gpu_or("normcdf", _normcdf),
}


def _same_integer(x: Any) -> Any:
    return x(x) if isinstance(x, types.Integer) else None


def _word(x: Any) -> Any:
    """The type whose bits `brev` reverses. Numba takes 32 bits of anything but a `uint64`."""
    return x if x == types.uint64 else types.uint32


def _ffs(builder: Any, x: Any) -> Any:
    position = builder.add(builder.cttz(x, I1(0)), x.type(1))
    return builder.trunc(builder.select(builder.icmp_unsigned("==", x, x.type(0)), x.type(0), position), I32)


def _extreme(name: str, comparison: str) -> Callable[..., Any]:
    """`min` or `max` of two numbers. Numba's own differ between the targets: a GPU's ignore a NaN."""

    def generate(_context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        common = signature.return_type
        if isinstance(common, types.Float):
            return _call(builder, name, *arguments)
        compare = builder.icmp_signed if getattr(common, "signed", False) else builder.icmp_unsigned
        return builder.select(compare(comparison, *arguments), *arguments)

    def typer(context: Any, x: Any, y: Any) -> Any:
        common = context.unify_types(types.unliteral(x), types.unliteral(y))
        real = isinstance(common, types.Integer | types.Float | types.Boolean)
        return (common(common, common), generate) if real else None

    typer.__name__ = name[1:]
    return primitive(typer)


def _integer(name: str, choose: Callable[[Any], Any], emit: Emit) -> Any:
    """An intrinsic of one integer."""
    return _function(name, 1, lambda x: choose(x) if isinstance(x, types.Integer) else None, emit)


def _truncated(x: float) -> Any:
    return cast(x, types.int64)


@primitive
def _to_int(_context: Any, x: Any) -> Any:
    """`int`, which leaves an integer's type alone, and saturates where Numba's own is undefined on the CPU."""
    given = types.unliteral(x)
    if isinstance(given, types.Float):
        return types.int64(given), lambda context, builder, *call: context.compile_internal(builder, _truncated, *call)
    if not isinstance(given, types.Integer | types.Boolean):
        return None
    integer = given if isinstance(given, types.Integer) else types.int64
    return integer(integer), lambda _context, _builder, _signature, arguments: arguments[0]


@primitive
def _is_complex_by_zero(_context: Any, x: Any, y: Any) -> Any:
    """Whether `x / y` is a complex division by zero."""
    operands = types.unliteral(x), types.unliteral(y)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if any(isinstance(each, types.Complex) for each in operands):
            return builder.not_(context.is_true(builder, operands[1], arguments[1]))
        return I1(0)

    return types.boolean(*operands), generate


_UNSIGNED_POWER = types.uint64(types.uint64, types.uint64)


def _by_squaring(base: int, bits: int) -> int:
    product: int = types.uint64(1)
    while bits:
        if bits & 1:
            product *= base
        base *= base
        bits >>= 1
    return product


@primitive
def _wrapping_power(_context: Any, _x: Any, _y: Any) -> Any:
    """The low 64 bits of a power. Numba's own may not overflow, and in Numba 0.61 it is rounded to a double."""
    return _UNSIGNED_POWER, lambda context, builder, *call: context.compile_internal(builder, _by_squaring, *call)


@primitive
def _integer_power(context: Any, x: Any, y: Any) -> Any:
    """`**` on integers. As on a GPU it wraps round, or saturates if the exponent is huge; LLVM defines neither."""
    numbas = context.resolve_function_type(operator.pow, (types.unliteral(x), types.unliteral(y)), {})

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def numbas_power() -> Any:
            return context.get_function(operator.pow, signature)(builder, arguments)

        def unusual_power() -> Any:
            given = zip(arguments, (signature.return_type, signature.args[1]), strict=True)
            base, exponent = (context.cast(builder, value, source, types.float64) for value, source in given)
            real = _call(builder, "pow", base, exponent)
            saturated = convert(context, builder, real, types.float64, signature.return_type)
            is_negative = builder.fcmp_ordered("<", exponent, exponent.type(0))
            return builder.select(is_negative, numbas_power(), saturated)

        if on_gpu(builder):
            return numbas_power()
        is_usual = builder.icmp_unsigned("<=", arguments[1], I64(LARGEST_SQUARED_EXPONENT))
        usual = context.compile_internal(builder, _by_squaring, _UNSIGNED_POWER, arguments)
        return usually_else(builder, is_usual, usual, unusual_power)

    return numbas, generate


@primitive
def _safe_step(_context: Any, start: Any, stop: Any, step: Any) -> Any:
    """A range's step; or 1, which makes no trips, where Numba would count them by a division that traps."""
    counter = types.unliteral(step)

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        start, stop, step = arguments
        is_lowest = builder.icmp_signed("==", builder.sub(stop, start), step.type(-1 << counter.bitwidth - 1))
        traps = builder.and_(is_lowest, builder.icmp_signed("==", step, step.type(-1)))
        return builder.select(traps, step.type(1), step)

    return counter(counter, counter, counter), generate


def _c_division(name: str, *, remainder: bool) -> Callable[..., Any]:
    """C's `/` or `%` of integers, in 64 bits. Dividing by 0 gives 0, and nothing traps."""

    def generate(_context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x, y = arguments
        signed = signature.return_type.signed
        by_zero = builder.icmp_signed("==", y, I64(0))
        negating = builder.icmp_signed("==", y, I64(-1 if signed else 0))
        safe = builder.select(builder.or_(by_zero, negating), I64(1), y)
        if remainder:
            return builder.srem(x, safe) if signed else builder.urem(x, safe)
        quotient = builder.sdiv(x, safe) if signed else builder.udiv(x, safe)
        return builder.select(by_zero, I64(0), builder.select(negating, builder.neg(x), quotient))

    def typer(_context: Any, x: Any, y: Any) -> Any:
        if not all(isinstance(each, types.Integer | types.Boolean) for each in (x, y)):
            return None
        wide = types.int64 if any(getattr(each, "signed", True) for each in (x, y)) else types.uint64
        return wide(wide, wide), generate

    typer.__name__ = name
    return primitive(typer)


def _shift(operation: Callable[[int, int], int]) -> Callable[..., Any]:
    """`<<` or `>>`, typed as in Numba. Too long a shift moves every bit out, as on a GPU; LLVM's own is undefined."""

    def generate(_context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, count = arguments[0], builder.and_(arguments[1], I64(2**32 - 1))  # a GPU's count has 32 bits
        fits = builder.icmp_unsigned("<", count, I64(64))
        count = builder.select(fits, count, I64(63))
        if operation is operator.rshift and signature.return_type.signed:
            return builder.ashr(value, count)
        shifted = builder.shl(value, count) if operation is operator.lshift else builder.lshr(value, count)
        return builder.select(fits, shifted, I64(0))

    def typer(context: Any, x: Any, y: Any) -> Any:
        numbas = context.resolve_function_type(operation, (types.unliteral(x), types.unliteral(y)), {})
        return numbas and (numbas.return_type(numbas.return_type, types.int64), generate)

    typer.__name__ = operation.__name__
    return primitive(typer)


REAL_FUNCTIONS = C_FUNCTIONS | dict.fromkeys(_DERIVED, 1) | {"pow": 2}
"""The functions from reals to a real, with how many arguments each takes."""

NAMES: dict[str, object] = {
    "inf": math.inf,
    "nan": math.nan,
    **{name: _function(name, count, _floats, _c(name)) for name, count in C_FUNCTIONS.items()},
    **{name: _function(name, 1, _floats, emit) for name, emit in _DERIVED.items()},
    **{name: _function(name, 1, lambda x: types.boolean(_float_of(x)), emit) for name, emit in _TESTS.items()},
    "pow": _function("pow", 2, _power_signature, _c("pow")),
    "ldexp": _function("ldexp", 2, lambda x, _: _float_of(x)(_float_of(x), types.int32), _c("ldexp")),
    "frexp": _function("frexp", 1, lambda x: types.Tuple((_float_of(x), types.int32))(_float_of(x)), _frexp),
    "modf": _function("modf", 1, lambda x: types.UniTuple(_float_of(x), 2)(_float_of(x)), _modf),
    "lesser": _extreme("fmin", "<"),
    "greater": _extreme("fmax", ">"),
    "to_float": _function("float", 1, _floats, lambda _, x: x),
    "to_int": _to_int,
    "is_complex_by_zero": _is_complex_by_zero,
    "wrapping_power": _wrapping_power,
    "integer_power": _integer_power,
    "safe_step": _safe_step,
    "quotient": _c_division("quotient", remainder=False),
    "remainder_of": _c_division("remainder_of", remainder=True),
    "shift_left": _shift(operator.lshift),
    "shift_right": _shift(operator.rshift),
    **offsets.NAMES,
    "popc": _integer("popc", _same_integer, lambda builder, x: builder.ctpop(x)),
    "clz": _integer("clz", _same_integer, lambda builder, x: builder.ctlz(x, I1(0))),
    "ffs": _integer("ffs", lambda _: types.uint32(types.uint64), _ffs),
    "brev": _integer("brev", lambda x: _word(x)(_word(x)), lambda builder, x: builder.bitreverse(x)),
    **{f"complex_{name}": getattr(cmath, name) for name in COMPLEX_FUNCTIONS},
}
