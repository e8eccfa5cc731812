"""A table of constants inside compiled code, for a long tuple that a kernel indexes at run time."""

import hashlib
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from threadviz.instrument.compiled.intrinsics import I8, on_gpu

_GPU_GLOBAL_MEMORY = 1  # an address space of NVVM. Its constant memory would hold only 64 KiB


def _lookup(_context: Any, digits: Any, position: Any, item: Any) -> Any:
    """The item at `position` of the array whose bytes the literal string `digits` gives in hexadecimal."""
    if not isinstance(digits, types.StringLiteral):
        return None
    data, item_type = bytes.fromhex(digits.literal_value), item.instance_type

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        name, space = f"table_{hashlib.sha256(data).hexdigest()}", _GPU_GLOBAL_MEMORY if on_gpu(builder) else 0
        table = builder.module.globals.get(name)
        if table is None:
            table = ir.GlobalVariable(builder.module, ir.ArrayType(I8, len(data)), name, space)
            table.initializer, table.global_constant = table.value_type(bytearray(data)), True
            table.linkage, table.align = "internal", 16
        first = builder.bitcast(table, context.get_data_type(item_type).as_pointer(space))
        stored = builder.load(builder.gep(first, [arguments[1]]))
        return context.data_model_manager[item_type].from_data(builder, stored)

    return item_type(digits, types.int64, item), generate


lookup = intrinsic(prefer_literal=True)(_lookup)
