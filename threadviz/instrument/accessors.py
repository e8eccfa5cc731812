"""The functions through which a thread loads, stores and updates elements. An access is one call in its source:

    x = load_float32_0(t, steps, site, handle, offset, status, subscript, ...)
    store_float32_1(t, steps, site, handle, offset, status, subscript, ..., value)
    x = atomic_add_float32_2(t, steps, site, handle, offset, status, subscript, ..., value, expected)

An accessor is a function of `access.py` with its constants filled in, written once into the kernel's LLVM module.
An *inline* one is then copied into each call, which is quickest to run. A *shared* one is quickest to compile: it stays
a call, and also works out the offset and the status itself, from the numbers that they depend on.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from llvmlite import ir as llvm
from numba import from_dtype, types

from threadviz.instrument import access, races
from threadviz.instrument.atomics import atomic_update
from threadviz.instrument.cache import unique_name
from threadviz.instrument.jitable import I1, I64, emit_inline, named_primitive, numba_type
from threadviz.instrument.layout import Thread
from threadviz.instrument.values import BITS, RNG_STATE_TYPE, convert, reinterpret
from threadviz.model import ir
from threadviz.model.kernel import INDEX_AXES

_LEADING = (numba_type(Thread), types.int64, types.int64)  # `t`, `steps` and `site`
_OPERANDS = {"load": 0, "store": 1}
_ATOMIC_OPERANDS = 2  # the value, and the one that a compare-and-swap expects

# What a shared accessor can work out: these operators of `int64`, by LLVM's names, and the languages' bounds rules.
_OPERATORS = {"+": "add", "-": "sub", "*": "mul", "&": "and_", "|": "or_"}
_BOUNDS_RULES = {"wrapped": access.wrapped, "axis_status": access.axis_status, "pointer_status": access.pointer_status}


@dataclass(frozen=True)
class Accessor:
    operation: str
    """`load`, `store`, or the name of an atomic operation."""
    element: ir.MemoryRef
    """The element that it goes to, in terms of `parameters`. Its site means nothing."""
    parameters: tuple[ir.Local, ...]
    """Those between the site and the operands. All are `int64`."""
    ordered: bool
    """Whether the kernel has barriers or syncwarps that can order accesses."""
    inline: bool

    @property
    def value_type(self) -> Any:
        """Numba's type for the values that it moves."""
        return RNG_STATE_TYPE if self.element.dtype == ir.RNG_STATE else from_dtype(self.element.dtype)


def _is_workable(node: ir.Expr) -> bool:
    """Whether a shared accessor can work out this node from its children."""
    if isinstance(node, ir.BinaryOp):
        return node.type == ir.INT64 and node.op in _OPERATORS
    return isinstance(node, ir.Intrinsic) and node.name in _BOUNDS_RULES


def accessor_for(operation: str, ref: ir.MemoryRef, *, ordered: bool, inline: bool) -> tuple[Accessor, list[ir.Expr]]:
    """The accessor for an access, and the arguments for its `parameters`. Accesses of one form get equal accessors."""
    arguments: list[ir.Expr] = []

    def parameter(position: int) -> ir.Local:
        return ir.Local(f"p{position}", type=ir.INT64)

    def abstracted(node: ir.Expr) -> ir.Expr:
        if not inline and node == ir.integer(ref.dtype.itemsize):  # any other constant would make too many accessors
            return node
        if not inline and _is_workable(node):
            return ir.with_children(node, abstracted)
        if inline or node not in arguments:
            arguments.append(node)
            return parameter(len(arguments) - 1)
        return parameter(arguments.index(node))

    element = replace(ir.with_children(ref, abstracted), site=0)
    return Accessor(operation, element, tuple(map(parameter, range(len(arguments)))), ordered, inline), arguments


def _emit_access(accessor: Accessor, context: Any, builder: Any, arguments: Sequence[Any]) -> Any:
    """Write an accessor's body. It gives the element's old value, or None for a store."""
    t, steps, site, *others = arguments
    given, operands = dict(zip(accessor.parameters, others, strict=False)), others[len(accessor.parameters) :]

    def value_of(node: ir.Expr) -> Any:
        if isinstance(node, ir.BinaryOp):
            return getattr(builder, _OPERATORS[node.op])(value_of(node.left), value_of(node.right))
        if isinstance(node, ir.Intrinsic):
            table = [builder.extract_value(t, Thread._fields.index("table"))] if node.name == "pointer_status" else []
            return emit_inline(context, builder, _BOUNDS_RULES[node.name], *table, *map(value_of, node.arguments))
        if isinstance(node, ir.Immediate):
            return I64(node.value)
        assert isinstance(node, ir.Local)
        return given[node]

    element, value_type = accessor.element, accessor.value_type
    index = llvm.ArrayType(I64, INDEX_AXES)([0] * INDEX_AXES)
    for axis, subscript in enumerate(element.subscripts[:INDEX_AXES]):
        index = builder.insert_value(index, value_of(subscript), axis)
    handle, offset, status = map(value_of, (element.handle, element.offset, element.status))
    where = t, site, handle, offset, status, I64(element.dtype.itemsize), index, steps, I1(accessor.ordered)
    bits = [reinterpret(context, builder, operand, value_type, BITS) for operand in operands]

    if accessor.operation == "load":
        return reinterpret(context, builder, emit_inline(context, builder, access.load, *where), BITS, value_type)
    if accessor.operation == "store":
        emit_inline(context, builder, access.store, *where, *bits)
        return None
    needs_value, nowhere = I1(accessor.operation != "exch"), I64(0)
    address = emit_inline(context, builder, access.touch, *where, I64(races.ATOMIC), needs_value, bits[0], nowhere)
    update = atomic_update(accessor.operation, element.dtype)
    old = emit_inline(context, builder, update, address, *(builder.extract_value(each, 0) for each in bits))
    return reinterpret(context, builder, old, types.int64, value_type)


def _define(accessor: Accessor, name: str, context: Any, module: Any, parameter_types: Sequence[Any]) -> None:
    """Write an accessor's function into an LLVM module."""
    result = llvm.VoidType() if accessor.operation == "store" else context.get_value_type(accessor.value_type)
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
            passed[n] = convert(context, builder, passed[n], signature.args[n], accessor.value_type)
        if name not in builder.module.globals:
            _define(accessor, name, context, builder.module, [each.type for each in passed])
        result = builder.call(builder.module.globals[name], passed)
        return context.get_dummy_value() if is_store else result

    def typer(*given: Any) -> Any:
        result = types.none if is_store else accessor.value_type
        return result(*place, *map(types.unliteral, given[len(place) :])), generate

    return named_primitive(name, len(place) + _OPERANDS.get(accessor.operation, _ATOMIC_OPERANDS), typer)
