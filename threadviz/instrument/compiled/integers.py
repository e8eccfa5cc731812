"""The functions of `primitives/integers.py`, as LLVM. Unlike jitable functions, they cost no compilation."""

from typing import Any

from llvmlite import ir
from numba import types

from threadviz.instrument import layout
from threadviz.instrument.compiled.intrinsics import I1, I64, instruction, on_gpu, primitive, usually_else
from threadviz.model.kernel import INSIDE, OUTSIDE, WRAPPED


@primitive
def rarely(_context: Any, _condition: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if on_gpu(builder):
            return arguments[0]
        expect = builder.module.declare_intrinsic("llvm.expect", [I1], ir.FunctionType(I1, [I1, I1]))
        return builder.call(expect, [arguments[0], I1(0)])

    return types.boolean(types.boolean), generate


@instruction
def as_word(_builder: Any, value: Any) -> Any:
    return value


@instruction
def wrapped(builder: Any, index: Any, length: Any) -> Any:
    def outside() -> Any:
        shifted = builder.add(index, length)
        return builder.select(builder.icmp_unsigned("<", shifted, length), shifted, index)

    return usually_else(builder, builder.icmp_unsigned("<", index, length), index, outside)


@instruction
def axis_status(builder: Any, index: Any, length: Any) -> Any:
    def outside() -> Any:
        wraps = builder.icmp_unsigned("<", builder.add(index, length), length)
        return builder.select(wraps, I64(WRAPPED), I64(OUTSIDE))

    return usually_else(builder, builder.icmp_unsigned("<", index, length), I64(INSIDE), outside)


@instruction
def elements(builder: Any, offset: Any, size: Any) -> Any:
    return builder.ashr(offset, builder.cttz(size, I1(1)))


@instruction
def row_of(builder: Any, table: Any, handle: Any) -> Any:
    number = builder.lshr(handle, I64(layout.SPACE_BITS))
    return builder.add(builder.add(table, I64(layout.ROWS)), builder.mul(number, I64(layout.ROW_BYTES)))


@instruction
def blame(builder: Any, steps: Any, steps_at_entry: Any, inner: Any, outer: Any) -> Any:
    return builder.select(builder.icmp_signed(">", steps, builder.shl(steps_at_entry, I64(1))), inner, outer)


@instruction
def mailbox(builder: Any, slot: Any, rank: Any) -> Any:
    return builder.add(builder.add(slot, I64(layout.MAILBOXES)), builder.mul(rank, I64(layout.BOX_BYTES)))


@instruction
def mix(builder: Any, key: Any, value: Any) -> Any:
    product = builder.mul(builder.add(key, value), I64(layout.SCRAMBLER))
    return builder.xor(product, builder.lshr(product, I64(29)))


@instruction
def count_bits(builder: Any, mask: Any) -> Any:
    return builder.ctpop(mask)
