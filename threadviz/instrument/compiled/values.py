"""Conversions between numbers, and between them and their bits, as LLVM. `primitives/values.py` has the plain forms."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.errors import TypingError

from threadviz.instrument.compiled.intrinsics import I64, on_gpu, primitive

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
def word_of(_context: Any, value: Any, target: Any) -> Any:
    source, element = types.unliteral(value), target.instance_type

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        converted = convert(context, builder, arguments[0], source, element)
        return reinterpret(context, builder, converted, element, types.int64)

    return types.int64(source, target), generate


number_in = bitcast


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
