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

_BITS = types.UniTuple(types.int64, 2)
_REGISTERS = {16: "h", 32: "r", 64: "l"}  # by their bits, the letters of PTX's integer registers
_NUMBERS = (types.Number, types.Boolean)


def _reinterpret(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    with builder.goto_entry_block():
        spot = builder.alloca(context.get_data_type(_BITS))
    builder.store(ir.Constant(context.get_data_type(_BITS), None), spot)
    context.pack_value(builder, source, value, builder.bitcast(spot, context.get_data_type(source).as_pointer()))
    return context.unpack_value(builder, target, builder.bitcast(spot, context.get_data_type(target).as_pointer()))


def _reinterpreting(source: Any, target: Any, *others: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _reinterpret(context, builder, arguments[0], source, target)

    return target(source, *others), generate


@primitive
def to_bits(_context: Any, value: Any) -> Any:
    return _reinterpreting(types.unliteral(value), _BITS)


@primitive
def bitcast(_context: Any, value: Any, target: Any) -> Any:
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
    return _reinterpreting(word, types.unliteral(like), types.unliteral(like))


def _saturate(builder: Any, value: Any, target: Any) -> Any:
    """A float as an integer, the way a GPU converts it. LLVM's plain conversion is undefined out of range."""
    bits = max(target.bitwidth, min(_REGISTERS))  # a byte is the low half of a 16-bit result
    wide, sign = ir.IntType(bits), "s" if target.signed else "u"
    single = isinstance(value.type, ir.FloatType)
    signature = ir.FunctionType(wide, [value.type])
    if on_gpu(builder):
        text = f"cvt.rzi.{sign}{bits}.f{32 if single else 64} $0, $1;"
        whole = builder.asm(signature, text, f"={_REGISTERS[bits]},{'f' if single else 'd'}", [value], False)
    else:
        convert = builder.module.declare_intrinsic(f"llvm.fpto{sign}i.sat", [wide, value.type], signature)
        whole = builder.call(convert, [value])
        if bits == 64 or not single:  # where either type has 64 bits, a GPU turns a NaN into the top bit, and not 0
            whole = builder.select(builder.fcmp_unordered("uno", value, value), wide(1 << bits - 1), whole)
    return builder.trunc(whole, ir.IntType(target.bitwidth))


@primitive
def cast(_context: Any, value: Any, target: Any) -> Any:
    source, result = types.unliteral(value), target.instance_type
    if not isinstance(source, _NUMBERS) or (isinstance(source, types.Complex) and result not in types.complex_domain):
        raise TypingError(f"a value of type {source} cannot be converted to {result}")

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if isinstance(source, types.Float) and isinstance(result, types.Integer):
            return _saturate(builder, arguments[0], result)
        if isinstance(source, types.Boolean) and isinstance(result, types.Complex):
            return context.cast(builder, context.cast(builder, arguments[0], source, types.int8), types.int8, result)
        return context.cast(builder, arguments[0], source, result)

    return result(source, target), generate


@primitive
def as_index(_context: Any, value: Any) -> Any:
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
    source = types.unliteral(value)
    if not isinstance(source, _NUMBERS):
        raise TypingError(f"only a number can be a condition, not a {source}")
    return types.boolean(source), lambda context, builder, _, arguments: context.is_true(builder, source, arguments[0])


@primitive
def is_integer_zero(_context: Any, dividend: Any, divisor: Any) -> Any:
    """Whether this is an integer division by zero."""
    operands = types.unliteral(dividend), types.unliteral(divisor)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if all(isinstance(operand, types.Integer | types.Boolean) for operand in operands):
            return builder.icmp_signed("==", arguments[1], arguments[1].type(0))
        return context.get_constant(types.boolean, False)

    return types.boolean(*operands), generate


@primitive
def type_code(_context: Any, value: Any) -> Any:
    """The NumPy character code of a number's type, which the host needs to read its bits."""
    source = types.unliteral(value)
    if not isinstance(source, _NUMBERS):
        raise TypingError(f"only numbers and literal strings can be printed, not a {source}")
    return types.int64(source), lambda *_: I64(ord(as_dtype(source).char))


def from_bits(low: int, high: int, dtype: np.dtype[Any]) -> Any:
    """On the host: the Python value of logged bits."""
    return np.frombuffer(np.array([low, high], np.int64).tobytes(), dtype, count=1)[0].item()


# Numba's CPU target has no float16, so it is stored as bits and computed with as a float32.


@jitable
def to_half(x: float) -> int:
    bits: int = bitcast(x, types.int64)
    sign = (bits >> 48) & 0x8000
    if x != x:
        return 0x7E00
    if abs(x) >= 65520.0:
        return sign | 0x7C00
    exponent = max(((bits >> 52) & 0x7FF) - 1023, -14)
    scale: float = bitcast((1023 + 10 - exponent) << 52, types.float64)
    return sign | (((exponent + 14) << 10) + round(abs(x) * scale))


@jitable
def from_half(bits: int) -> float:
    exponent, fraction = (bits >> 10) & 31, bits & 1023
    if exponent == 31:
        size = math.nan if fraction else math.inf
    else:
        size = (fraction + min(exponent, 1) * 1024) * bitcast((1023 + max(exponent, 1) - 25) << 52, types.float64)
    return -size if bits & 0x8000 else size
