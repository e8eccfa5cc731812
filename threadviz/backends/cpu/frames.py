"""Keeps each waiting thread of a block, as a suspended Numba generator, in plain memory.

Numba cannot put generators in a list. These lean on a generator being a pointer to a struct that can be moved.
"""

from typing import Any

from numba import types

from threadviz.instrument.jitable import I64, primitive


@primitive
def frame_bytes(_context: Any, generator: Any) -> Any:
    def generate(context: Any, _builder: Any, _signature: Any, _arguments: Any) -> Any:
        return I64(-(-context.get_abi_sizeof(context.get_data_type(generator)) // 16) * 16)

    return types.int64(generator), generate


@primitive
def park(_context: Any, _address: Any, generator: Any) -> Any:
    """Move a new generator to an address."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        address, frame = arguments
        builder.store(builder.load(frame), builder.inttoptr(address, frame.type))
        return context.get_dummy_value()

    return types.none(types.int64, generator), generate


def _advance(generator: Any) -> bool:
    for _ in generator:
        return True
    return False


@primitive
def resume(_context: Any, _address: Any, like: Any) -> Any:
    """Run the generator at an address, of the same type as `like`, to its next wait. False if it ended instead."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        frame = builder.inttoptr(arguments[0], arguments[1].type)
        return context.compile_internal(builder, _advance, types.boolean(like), [frame])

    return types.boolean(types.int64, like), generate
