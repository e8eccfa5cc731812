"""Writes an `Accessor` as a function of a kernel's LLVM module."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from llvmlite import ir as llvm
from numba import from_dtype, types

from threadviz.instrument import access, races
from threadviz.instrument.compiled import integers
from threadviz.instrument.compiled.accessors import OPERATORS, Accessor
from threadviz.instrument.compiled.atomics import emit_atomic
from threadviz.instrument.compiled.cache import unique_name
from threadviz.instrument.compiled.forms import jitable_form
from threadviz.instrument.compiled.intrinsics import I1, I64, emit_inline, named_primitive, numba_type
from threadviz.instrument.compiled.values import BITS, RNG_STATE_TYPE, convert, reinterpret
from threadviz.instrument.layout import Thread
from threadviz.model import ir
from threadviz.model.kernel import INDEX_AXES

_LEADING = (numba_type(Thread), types.int64, types.int64)  # `t`, `steps` and `site`
_OPERANDS = {"load": 0, "store": 1}
_ATOMIC_OPERANDS = 2  # the value, and the one that a compare-and-swap expects
_BOUNDS_RULES = {
    "wrapped": integers.wrapped,
    "axis_status": integers.axis_status,
    "pointer_status": jitable_form(access.pointer_status),
}


def _value_type(accessor: Accessor) -> Any:
    """Numba's type for the values that an accessor moves."""
    return RNG_STATE_TYPE if accessor.element.dtype == ir.RNG_STATE else from_dtype(accessor.element.dtype)


def _emit_access(accessor: Accessor, context: Any, builder: Any, arguments: Sequence[Any]) -> Any:
    """Write an accessor's body. It gives the element's old value, or None for a store."""
    t, steps, site, *others = arguments
    given, operands = dict(zip(accessor.parameters, others, strict=False)), others[len(accessor.parameters) :]

    def value_of(node: ir.Expr) -> Any:
        if isinstance(node, ir.BinaryOp):
            return getattr(builder, OPERATORS[node.op])(value_of(node.left), value_of(node.right))
        if isinstance(node, ir.Intrinsic):
            table = [builder.extract_value(t, Thread._fields.index("table"))] if node.name == "pointer_status" else []
            return emit_inline(context, builder, _BOUNDS_RULES[node.name], *table, *map(value_of, node.arguments))
        if isinstance(node, ir.Immediate):
            return I64(node.value)
        assert isinstance(node, ir.Local)
        return given[node]

    element, value_type = accessor.element, _value_type(accessor)
    index = llvm.ArrayType(I64, INDEX_AXES)([0] * INDEX_AXES)
    for axis, subscript in enumerate(element.subscripts[:INDEX_AXES]):
        index = builder.insert_value(index, value_of(subscript), axis)
    handle, offset, status = map(value_of, (element.handle, element.offset, element.status))
    where = t, site, handle, offset, status, I64(element.dtype.itemsize), index, steps, I1(accessor.ordered)
    bits = [reinterpret(context, builder, operand, value_type, BITS) for operand in operands]

    if accessor.operation == "load":
        return reinterpret(
            context, builder, emit_inline(context, builder, jitable_form(access.load), *where), BITS, value_type
        )
    if accessor.operation == "store":
        emit_inline(context, builder, jitable_form(access.store), *where, *bits)
        return None
    needs_value, nowhere = I1(accessor.operation != "exch"), I64(0)
    touch = jitable_form(access.touch)
    address = emit_inline(context, builder, touch, *where, I64(races.ATOMIC), needs_value, bits[0], nowhere)
    words = (builder.extract_value(each, 0) for each in bits)
    old = emit_atomic(context, builder, accessor.operation, element.dtype, address, *words)
    return reinterpret(context, builder, old, types.int64, value_type)


def _define(accessor: Accessor, name: str, context: Any, module: Any, parameter_types: Sequence[Any]) -> None:
    """Write an accessor's function into an LLVM module."""
    result = llvm.VoidType() if accessor.operation == "store" else context.get_value_type(_value_type(accessor))
    function = llvm.Function(module, llvm.FunctionType(result, parameter_types), name)
    function.linkage = "internal"
    function.attributes.add("alwaysinline" if accessor.inline else "noinline")
    builder = llvm.IRBuilder(function.append_basic_block())
    value = _emit_access(accessor, context, builder, function.args)
    if value is None:
        builder.ret_void()
    else:
        builder.ret(value)


@cache
def accessor_function(accessor: Accessor) -> Any:
    """The primitive that a thread's source calls. It converts its operands to the element's type."""
    name, is_store = unique_name(accessor.operation, repr(accessor)), accessor.operation == "store"
    place = (*_LEADING, *[types.int64] * len(accessor.parameters))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        passed = list(arguments)
        for n in range(len(place), len(passed)):
            passed[n] = convert(context, builder, passed[n], signature.args[n], _value_type(accessor))
        if name not in builder.module.globals:
            _define(accessor, name, context, builder.module, [each.type for each in passed])
        result = builder.call(builder.module.globals[name], passed)
        return context.get_dummy_value() if is_store else result

    def typer(*given: Any) -> Any:
        result = types.none if is_store else _value_type(accessor)
        return result(*place, *map(types.unliteral, given[len(place) :])), generate

    return named_primitive(name, len(place) + _OPERANDS.get(accessor.operation, _ATOMIC_OPERANDS), typer)
