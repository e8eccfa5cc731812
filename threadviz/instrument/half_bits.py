"""Rewrites a tree so that it holds each float of 16 bits as a `uint16`, and no engine needs to know those types.

A copy then keeps every bit, as on a GPU. A conversion becomes an `Intrinsic` that names a function of `halves.py`.
"""

from typing import Any

import numpy as np

from threadviz.instrument.atomics import HALF_ADDITIONS
from threadviz.instrument.halves import FRACTIONS
from threadviz.model import ir
from threadviz.model.halves import HALF_NAN, as_dtype

_BITS = np.dtype(np.uint16)


def with_halves_as_bits(body: ir.Body) -> ir.Body:
    """The body with no node of one of the `ir.HALVES`. One that has none is given back itself."""
    types = {
        node.dtype if isinstance(node, ir.MemoryRef) else node.type
        for node in ir.walk(*body)
        if isinstance(node, ir.MemoryRef | ir.Expr)
    }
    return body if types.isdisjoint(ir.HALVES) else tuple(map(_rewritten, body))


def _rewritten(node: Any) -> Any:
    if isinstance(node, ir.Expr):
        return _as_bits(node) if node.type in ir.HALVES else _expression(node)
    match node:
        case ir.MemoryRef(dtype=dtype) if dtype in ir.HALVES:
            return ir.with_children(node, _rewritten, dtype=_BITS)
        case ir.Store(ref, value) if ref.dtype in ir.HALVES:
            return ir.with_children(node, _rewritten, value=_rounded(value, ref.dtype))
        case ir.Atomic(ref=ref, value=value) if ref.dtype in ir.HALVES:
            return ir.with_children(node, _rewritten, op=HALF_ADDITIONS[ref.dtype], value=_rounded(value, ref.dtype))
    return ir.with_children(node, _rewritten)


def _expression(node: ir.Expr) -> ir.Expr:
    if isinstance(node, ir.Cast) and node.value.type in ir.HALVES:
        return ir.Cast(_widened(node.value), type=node.type, span=node.span)
    return ir.with_children(node, _rewritten)


def _as_bits(node: ir.Expr) -> ir.Expr:
    match node:
        case ir.Immediate(value):
            bits = HALF_NAN if value != value else int(as_dtype(value, node.type).view(_BITS))
            return ir.Immediate(bits, type=_BITS, span=node.span)
        case ir.Cast(value):
            return _rounded(value, node.type)
        case ir.Intrinsic("fma", operands):
            return ir.Cast(_call("fused_half", node.type, ir.INT64, *map(_as_word, operands)), type=_BITS)
    return ir.with_children(node, _rewritten, type=_BITS)


def _call(name: str, half: ir.Type, result: ir.Type, *arguments: ir.Expr) -> ir.Expr:
    return ir.Intrinsic(name, (*arguments, ir.integer(FRACTIONS[half])), type=result)


def _as_word(half: ir.Expr) -> ir.Expr:
    return ir.Cast(_as_bits(half), type=ir.INT64)


def _widened(half: ir.Expr) -> ir.Expr:
    """The value as a `float32`, of which a `bfloat16` is the upper bits."""
    if half.type == ir.BFLOAT16:
        upper = ir.BinaryOp("<<", _as_word(half), ir.integer(8 * _BITS.itemsize), type=ir.INT64)
        return ir.Bitcast(ir.Cast(upper, type=ir.UINT32), type=ir.FLOAT32)
    return ir.Cast(_call("from_half", half.type, ir.FLOAT64, _as_word(half)), type=ir.FLOAT32)


def _rounded(value: ir.Expr, half: ir.Type) -> ir.Expr:
    """The bits of any real number as a `half`."""
    if value.type == half:
        return _as_bits(value)
    return ir.Cast(_call("to_half", half, ir.INT64, _expression(ir.Cast(value, type=ir.FLOAT64))), type=_BITS)
