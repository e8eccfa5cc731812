"""The functions of `primitives/frames.py`, as LLVM. They keep suspended Numba generators in plain memory.

Numba cannot put generators in a list. These lean on a generator being a pointer to a struct that can be moved.
"""

from typing import Any

from numba import types
from numba.core.imputils import call_iternext

from threadviz.instrument.compiled.intrinsics import I64, primitive

_ALIGNMENT = 16  # enough for any number that a frame holds


@primitive
def frame_bytes(_context: Any, generator: Any) -> Any:
    def generate(context: Any, _builder: Any, _signature: Any, _arguments: Any) -> Any:
        size = context.get_abi_sizeof(context.get_data_type(generator))
        return I64(size + -size % _ALIGNMENT)

    return types.int64(generator), generate


@primitive
def park(_context: Any, _address: Any, generator: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        address, frame = arguments
        builder.store(builder.load(frame), builder.inttoptr(address, frame.type))
        return context.get_dummy_value()

    return types.none(types.int64, generator), generate


@primitive
def resume(_context: Any, _address: Any, like: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        frame = builder.inttoptr(arguments[0], arguments[1].type)
        return call_iternext(context, builder, like, frame).is_valid()

    return types.boolean(types.int64, like), generate
