"""The kernel's atomic operations in compiled code: a GPU's own instruction where it has one."""

from typing import Any

import numpy as np

from threadviz.instrument.atomics import atomic_update
from threadviz.instrument.compiled.forms import jitable_form
from threadviz.instrument.compiled.intrinsics import I32, I64, emit_inline, on_gpu
from threadviz.instrument.compiled.memory import ptx


def _ptx_operation(operation: str, dtype: np.dtype[Any]) -> str | None:
    """The PTX instruction for an operation, if there is one. A million threads in a swapping loop take minutes."""
    bits = 8 * dtype.itemsize
    if operation in ("add", "sub"):
        return f"add.{'f' if dtype.kind == 'f' else 'u'}{bits}"
    if operation in ("and", "or", "xor", "exch"):
        return f"{operation}.b{bits}"
    if operation.endswith(("min", "max")) and dtype.kind != "f":
        return f"{operation[-3:]}.{'s' if dtype.kind == 'i' else 'u'}{bits}"
    return f"{operation}.u32" if operation in ("inc", "dec") and bits == 32 else None


def emit_atomic(context: Any, builder: Any, operation: str, dtype: np.dtype[Any], *arguments: Any) -> Any:
    """Write `atomic_update(operation, dtype)(*arguments)`."""
    native = _ptx_operation(operation, dtype)
    if not (on_gpu(builder) and native):
        return emit_inline(context, builder, jitable_form(atomic_update(operation, dtype)), *arguments)
    address, operand, _ = arguments
    width, register = (I32, "r") if dtype.itemsize == 4 else (I64, "l")
    operand = builder.trunc(operand, width)
    if operation == "sub":  # it adds the negative, since a GPU has no atomic subtraction
        sign = width(-1 << width.width - 1)
        operand = builder.xor(operand, sign) if dtype.kind == "f" else builder.neg(operand)
    text = f"{{ .reg .b{width.width} v, w; mov.b{width.width} v, $2; atom.global.{native} w, [$1], v;"
    text += f" mov.b{width.width} $0, w; }}"

    before = builder.block
    with builder.if_then(builder.icmp_unsigned("!=", address, I64(0)), likely=True):
        old = builder.zext(ptx(builder, text, width, f"={register},l,{register}", address, operand), I64)
        updating = builder.block
    merged = builder.phi(I64)
    merged.add_incoming(I64(0), before)
    merged.add_incoming(old, updating)
    return merged
