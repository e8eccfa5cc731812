"""Conversions between the kernel's numbers and the bits that the recorder moves."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.errors import TypingError
from numba.np.numpy_support import as_dtype

from threadviz.instrument.jitable import I64, jitable, on_gpu, primitive

Bits = tuple[int, int]  # the low and the high 8 bytes of a value as it lies in memory

BITS = types.UniTuple(types.int64, 2)
RNG_STATE_TYPE = types.UniTuple(types.uint64, 2)

_REGISTERS = {16: "h", 32: "r", 64: "l"}  # by their bits, the letters of PTX's integer registers
_NUMBERS = (types.Number, types.Boolean)


def reinterpret(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    """Emit code that reads the bytes of `value`, with zeros after them, as another of Numba's types."""
    with builder.goto_entry_block():
        spot = builder.alloca(context.get_data_type(BITS))
    builder.store(ir.Constant(context.get_data_type(BITS), None), spot)
    context.pack_value(builder, source, value, builder.bitcast(spot, context.get_data_type(source).as_pointer()))
    return context.unpack_value(builder, target, builder.bitcast(spot, context.get_data_type(target).as_pointer()))


def _reinterpreting(source: Any, target: Any, *others: Any) -> Any:
    """The signature and the generator of a primitive that reinterprets its first argument, and ignores the `others`."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return reinterpret(context, builder, arguments[0], source, target)

    return target(source, *others), generate


@primitive
def to_bits(_context: Any, value: Any) -> Any:
    """The two words that hold a value in memory."""
    return _reinterpreting(types.unliteral(value), BITS)


@primitive
def bitcast(_context: Any, value: Any, target: Any) -> Any:
    """The same bits, read as the type `target`."""
    return _reinterpreting(types.unliteral(value), target.instance_type, target)


@primitive
def to_word(_context: Any, value: Any) -> Any:
    """The bits of a value that is shuffled between lanes."""
    source = types.unliteral(value)
    if not isinstance(source, types.Integer | types.Float | types.Boolean):
        raise TypingError(f"only integers and floats can be shuffled, not a {source}")
    return _reinterpreting(source, types.int64)


@primitive
def from_word(_context: Any, word: Any, like: Any) -> Any:
    """The value that a shuffle brought, which has the type of `like`."""
    return _reinterpreting(word, types.unliteral(like), types.unliteral(like))


def _saturate(builder: Any, value: Any, target: Any) -> Any:
    """A float as an integer, the way a GPU converts it. LLVM's plain conversion is undefined out of range."""
    bits = max(target.bitwidth, min(_REGISTERS))  # a byte is the low half of a 16-bit result
    wide, sign = ir.IntType(bits), "s" if target.signed else "u"
    single = isinstance(value.type, ir.FloatType)
    signature = ir.FunctionType(wide, [value.type])
    if on_gpu(builder):
        text = f"cvt.rzi.{sign}{bits}.f{32 if single else 64} $0, $1;"
        integer = builder.asm(
            signature, text, f"={_REGISTERS[bits]},{'f' if single else 'd'}", [value], side_effect=False
        )
    else:
        convert = builder.module.declare_intrinsic(f"llvm.fpto{sign}i.sat", [wide, value.type], signature)
        integer = builder.call(convert, [value])
        if bits == 64 or not single:  # where either type has 64 bits, a GPU turns a NaN into the top bit, and not 0
            integer = builder.select(builder.fcmp_unordered("uno", value, value), wide(1 << bits - 1), integer)
    return builder.trunc(integer, ir.IntType(target.bitwidth))


def convert(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    """Emit the conversion of a value from one of Numba's types to another, as a GPU makes it."""
    if isinstance(source, types.Float) and isinstance(target, types.Integer):
        return _saturate(builder, value, target)
    if isinstance(source, types.Boolean) and isinstance(target, types.Complex):  # Numba lacks the direct one
        return context.cast(builder, context.cast(builder, value, source, types.int8), types.int8, target)
    return context.cast(builder, value, source, target)


@primitive
def cast(_context: Any, value: Any, target: Any) -> Any:
    """A number, converted to the type `target`."""
    source, result = types.unliteral(value), target.instance_type
    if not isinstance(source, _NUMBERS) or (isinstance(source, types.Complex) and result not in types.complex_domain):
        raise TypingError(f"a value of type {source} cannot be converted to {result}")

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return convert(context, builder, arguments[0], source, result)

    return result(source, target), generate


@primitive
def as_index(_context: Any, value: Any) -> Any:
    """Any integer as an `int64`."""
    source = types.unliteral(value)
    if not isinstance(source, types.Integer):
        raise TypingError(f"an index must be an integer, and this one is a {source}")

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        index = context.cast(builder, arguments[0], source, types.int64)
        if source == types.uint64:  # a huge index must not pass for a negative one, and wrap
            return builder.select(builder.icmp_signed("<", index, I64(0)), I64(2**63 - 1), index)
        return index

    return types.int64(source), generate


@primitive
def truth(_context: Any, value: Any) -> Any:
    """Whether a number is not zero."""
    source = types.unliteral(value)
    if not isinstance(source, _NUMBERS):
        raise TypingError(f"only a number can be a condition, not a {source}")
    return types.boolean(source), lambda context, builder, _, arguments: context.is_true(builder, source, arguments[0])


@primitive
def type_code(_context: Any, value: Any) -> Any:
    """The NumPy character code of a number's type, which the host needs to read its bits."""
    source = types.unliteral(value)
    if not isinstance(source, _NUMBERS):
        raise TypingError(f"only numbers and literal strings can be printed, not a {source}")
    return types.int64(source), lambda *_: I64(ord(as_dtype(source).char))


def from_bits(low: int, high: int, dtype: np.dtype[Any]) -> Any:
    """The Python value of logged bits, on the host."""
    return np.frombuffer(np.array([low, high], np.int64).tobytes(), dtype, count=1)[0].item()


# Numba's CPU target has no float16, so it is stored as bits and computed with as a float32.
# These are the bits of the fraction, and the bias of the exponent, of a float16 and a float64.
_HALF_FRACTION, _HALF_BIAS = 10, 15
_DOUBLE_FRACTION, _DOUBLE_BIAS = 52, 1023
_HALF_SIGN, _HALF_INFINITY, _HALF_NAN = 0x8000, 0x7C00, 0x7E00
_HALF_OVERFLOW = 65520.0  # halfway from the largest float16 to the next power of two


@jitable
def _power_of_two(exponent: int) -> float:
    power: float = bitcast((exponent + _DOUBLE_BIAS) << _DOUBLE_FRACTION, types.float64)
    return power


@jitable
def to_half(x: float) -> int:
    """The bits of the float16 that is nearest to `x`."""
    if x != x:
        return _HALF_NAN
    sign = _HALF_SIGN if bitcast(x, types.int64) < 0 else 0
    if abs(x) >= _HALF_OVERFLOW:
        return sign | _HALF_INFINITY
    exponent: int = max((bitcast(abs(x), types.int64) >> _DOUBLE_FRACTION) - _DOUBLE_BIAS, 1 - _HALF_BIAS)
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
