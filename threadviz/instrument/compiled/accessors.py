"""The functions through which a thread loads, stores and updates elements. An access is one call in its source:

    x = load_float32_0(t, steps, site, handle, offset, status, subscript, ...)
    store_float32_1(t, steps, site, handle, offset, status, subscript, ..., value)
    x = atomic_add_float32_2(t, steps, site, handle, offset, status, subscript, ..., value, expected)

An accessor is a function of `access.py` with its constants filled in, written once into the kernel's LLVM module.
An *inline* one is then copied into each call, which is quickest to run. A *shared* one is quickest to compile: it stays
a call, and also works out the offset and the status itself, from the numbers that they depend on.
"""

from dataclasses import dataclass, replace

from threadviz.model import ir

# What a shared accessor can work out: these operators of `int64`, with LLVM's names, and the languages' bounds rules.
OPERATORS = {"+": "add", "-": "sub", "*": "mul", "&": "and_", "|": "or_"}
_BOUNDS_RULES = ("wrapped", "axis_status", "pointer_status")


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


def _is_workable(node: ir.Expr) -> bool:
    """Whether a shared accessor can work out this node from its children."""
    if isinstance(node, ir.BinaryOp):
        return node.type == ir.INT64 and node.op in OPERATORS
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
