"""The type of one node of a Python kernel, given those of its operands, and the reasons why it may have none."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from threadviz.frontends.python import promotion
from threadviz.model import intrinsics, ir
from threadviz.model.ir import Type, promoted

_USERS_NAMES = {
    "lesser": "min",
    "greater": "max",
    "to_int": "int",
    "to_float": "float",
    "shift_left": "<<",
    "shift_right": ">>",
}


class MisfitError(Exception):
    """An operation does not take its operands' types. The message is a clause that says so."""


def does_not_work(name: str, operands: Iterable[ir.Expr]) -> str:
    spelled = _USERS_NAMES.get(name, name).removeprefix("complex_")
    return f"`{spelled}` does not work on ({', '.join(str(operand.type) for operand in operands)})"


def _conversion_misfit(value: ir.Expr, wanted: Type) -> str | None:
    if value.type.kind == "c" and wanted.kind != "c":
        return f"a value of type {value.type} cannot be converted to {wanted}"
    return None


def _cast(node: ir.Cast) -> ir.Expr:
    if reason := _conversion_misfit(node.value, node.type):
        raise MisfitError(reason)
    return node


def _unary(node: ir.UnaryOp) -> ir.Expr:
    result = promotion.unary_type(node.op, node.operand.type)
    if result is None:
        raise MisfitError(does_not_work(node.op, [node.operand]))
    return replace(node, type=result)


def _binary(node: ir.BinaryOp) -> ir.Expr:
    overload = promotion.arithmetic_types(node.op, node.left.type, node.right.type)
    if overload is None:
        raise MisfitError(does_not_work(node.op, [node.left, node.right]))
    left, right = map(promoted, (node.left, node.right), overload.parameters)
    return replace(node, left=left, right=right, type=overload.result)


def _compare(node: ir.Compare) -> ir.Expr:
    common = promotion.comparison_type(node.op, node.left.type, node.right.type)
    if common is None:
        raise MisfitError(does_not_work(node.op, [node.left, node.right]))
    return replace(node, left=promoted(node.left, common), right=promoted(node.right, common))


def _logical(node: ir.Logical) -> ir.Expr:
    common = promotion.unified(node.left.type, node.right.type)
    return replace(node, left=promoted(node.left, common), right=promoted(node.right, common), type=common)


def _select(node: ir.Select) -> ir.Expr:
    common = promotion.unified(node.yes.type, node.no.type)
    return replace(node, yes=promoted(node.yes, common), no=promoted(node.no, common), type=common)


def _intrinsic(node: ir.Intrinsic) -> ir.Expr:
    if node.name == "complex" and len(node.arguments) > 1 and any(each.type.kind == "c" for each in node.arguments):
        raise MisfitError(does_not_work(node.name, node.arguments))  # Numba gives it a type, but has no code for it
    if typed := intrinsics.try_call(node.name, *node.arguments):
        return replace(typed, span=node.span)
    if node.name == "as_index":
        raise MisfitError(f"an index must be an integer, and this one is a {node.arguments[0].type}")
    raise MisfitError(does_not_work(node.name, node.arguments))


def _tuple(node: ir.TupleOf) -> ir.Expr:
    return replace(node, type=ir.tuple_type(item.type for item in node.items))


def _tuple_item(node: ir.TupleItem) -> ir.Expr:
    types = node.items.type
    if isinstance(node.position, ir.Immediate) and isinstance(node.position.value, int):
        return replace(node, type=types[node.position.value])
    distinct = dict.fromkeys(types[name] for name in types.names or ())
    if len(distinct) > 1:
        raise MisfitError(f"only a constant can index a tuple that mixes {' and '.join(map(str, distinct))}")
    return replace(node, type=types[0])


_RULES: dict[type[ir.Expr], Callable[[Any], ir.Expr]] = {
    ir.Cast: _cast,
    ir.UnaryOp: _unary,
    ir.BinaryOp: _binary,
    ir.Compare: _compare,
    ir.Logical: _logical,
    ir.Select: _select,
    ir.Intrinsic: _intrinsic,
    ir.TupleOf: _tuple,
    ir.TupleItem: _tuple_item,
}
"""The other expressions have their types from the start."""


def typed_expression(node: ir.Expr) -> ir.Expr:
    """`node` with its type, and its operands promoted. They have their own types already."""
    rule = _RULES.get(type(node))
    typed = rule(node) if rule else node
    return promoted(typed, ir.value_type(typed.type))


def result_type(node: ir.Assignment) -> Type:
    """The type of what a statement assigns."""
    match node:
        case ir.Let(value=value) | ir.Shuffle(value=value):
            return value.type
        case ir.Load(ref=ref) | ir.Atomic(ref=ref):
            return ref.dtype
        case ir.ActiveMask() | ir.Vote(op="ballot" | "match"):
            return ir.UINT32
        case ir.VotingBarrier():
            return ir.INT32
    return ir.BOOL  # the other votes


def statement_misfit(node: ir.Stmt) -> str | None:
    """Why a statement does not take its operands' types, if it does not."""
    match node:
        case ir.Atomic(_, ref, _, value, ir.Expr() as expected):
            return _conversion_misfit(value, ref.dtype) or _conversion_misfit(expected, ref.dtype)
        case ir.Store(ref, value) | ir.Atomic(_, ref, _, value):
            return _conversion_misfit(value, ref.dtype)
        case ir.Vote(op="match", predicate=value) if value.type.kind == "c":
            return f"only integers and floats can be matched, not a {value.type}"
        case ir.Shuffle(value=value) if value.type.kind == "c":
            return f"only integers and floats can be shuffled, not a {value.type}"
    return None
