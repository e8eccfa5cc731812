"""The table of all the syntax that a kernel may use, and the handlers that need no module of their own."""

import ast
from collections.abc import Callable
from typing import Any

from threadviz.frontends.python import assignments, calls, loops, names, operators, subscripts
from threadviz.frontends.python.lowering import Lowering
from threadviz.frontends.python.notes import note
from threadviz.frontends.python.values import Const, Items, Value, negated
from threadviz.frontends.python.variables import merge
from threadviz.model import ir


def _constant(_lowering: Lowering, node: ast.Constant) -> Value:
    return Const(node.value, literal=True)


def _tuple(lowering: Lowering, node: ast.Tuple) -> Value:
    return Items(calls.spread(lowering, node.elts))


def _expression(lowering: Lowering, node: ast.Expr) -> None:
    value = lowering.value(node.value)
    if not isinstance(node.value, ast.Call | ast.NamedExpr):
        lowering.warn_if_uncalled(node.value, value)


def _pass(lowering: Lowering, _node: ast.Pass) -> None:
    lowering.builder.emit(ir.NoOp())


def _declaration(lowering: Lowering, node: ast.Global | ast.Nonlocal) -> None:
    for name in node.names:
        if name in lowering.frame.definition.assignments:
            raise lowering.refusal(f"Changing `{name}`, which belongs outside the kernel,", "Store to an array.")


def _leaves(branch: list[ast.stmt]) -> bool:
    """Whether the function ends in it, so that what it assigns does not matter afterwards."""
    return bool(branch) and isinstance(branch[-1], ast.Return | ast.Raise)


def _if(lowering: Lowering, node: ast.If) -> bool:
    test = lowering.value(node.test)
    truth = lowering.truth(test)
    note(lowering, "branch", node.test, test)
    if isinstance(truth, bool):  # the other branch may not even make sense for these arguments
        return lowering.run(node.body if truth else node.orelse)
    frame = lowering.frame
    before = dict(frame.variables)
    with lowering.builder.branch(truth):
        first_ended = lowering.run(node.body)
    first, frame.variables = frame.variables, frame.variables | before
    if not _leaves(node.orelse):
        frame.partly_set |= first.keys() - before.keys()
    second_ended = False
    if node.orelse:
        with lowering.builder.otherwise():
            second_ended = lowering.run(node.orelse)
    if _leaves(node.orelse):
        frame.variables = first
    elif not _leaves(node.body):
        frame.variables = merge(lowering, first, frame.variables)
    return first_ended and second_ended


def _return(lowering: Lowering, node: ast.Return) -> bool:
    value = lowering.value(node.value) if node.value else None
    if lowering.frame.leave:
        lowering.frame.leave(value)
    elif value is None or (isinstance(value, Const) and value.value is None):
        lowering.builder.emit(ir.Exit())
    else:
        raise lowering.error("A kernel cannot return a value. Store the result in an array.")
    return True


def _message(lowering: Lowering, node: ast.expr) -> str:
    """The text of a constant. Anything else is shown as it is written, and not evaluated."""
    value = lowering.value(node) if isinstance(node, ast.Constant | ast.Name) else None
    return str(value.value) if isinstance(value, Const) else lowering.text(node)


def _assert(lowering: Lowering, node: ast.Assert) -> None:
    truth = lowering.truth(lowering.value(node.test))
    if truth is not True:
        lowering.fail_if(negated(truth), lowering.text(node.test), _message(lowering, node.msg) if node.msg else "")


def _raise(lowering: Lowering, node: ast.Raise) -> bool:
    if node.exc is None:
        raise lowering.refusal("`raise` without an exception")
    kind, arguments = (node.exc.func, node.exc.args) if isinstance(node.exc, ast.Call) else (node.exc, [])
    message = ", ".join(_message(lowering, argument) for argument in arguments)
    lowering.fail(f"raise {lowering.text(kind)}", message)
    return True


HANDLERS: dict[type[ast.AST], Callable[[Lowering, Any], Any]] = {
    ast.Constant: _constant,
    ast.Tuple: _tuple,
    ast.Name: names.lower_name,
    ast.Attribute: names.lower_attribute,
    ast.Subscript: subscripts.lower_subscript,
    ast.Slice: subscripts.lower_slice,
    ast.BinOp: operators.lower_binary,
    ast.UnaryOp: operators.lower_unary,
    ast.BoolOp: operators.lower_boolean,
    ast.Compare: operators.lower_comparison,
    ast.IfExp: operators.lower_conditional,
    ast.Call: calls.lower_call,
    ast.NamedExpr: assignments.lower_named,
    ast.Assign: assignments.lower_assign,
    ast.AnnAssign: assignments.lower_annotated,
    ast.AugAssign: assignments.lower_augmented,
    ast.For: loops.lower_for,
    ast.While: loops.lower_while,
    ast.Break: loops.lower_break,
    ast.Continue: loops.lower_continue,
    ast.If: _if,
    ast.Return: _return,
    ast.Assert: _assert,
    ast.Raise: _raise,
    ast.Expr: _expression,
    ast.Pass: _pass,
    ast.Global: _declaration,
    ast.Nonlocal: _declaration,
}
