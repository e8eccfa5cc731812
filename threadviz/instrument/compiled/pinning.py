"""Holds Numba to the kernel's types, where its own inference could arrive at others.

Numba types a loop in rounds, and an expression keeps a type that holds all that it has had. So the result depends on
the order in which Numba visits the code. But if each variable that changes type is cast where it is read, every
expression has the same type in all rounds.

Numba also takes a variable that only ever gets one literal for that literal, even on a path that leaves it unset, where
any other variable is 0. A cast hides the literal.
"""

from dataclasses import replace
from typing import Any

from threadviz.instrument.compiled.printer import converted
from threadviz.instrument.control_flow import operands, variables_in
from threadviz.model import ir
from threadviz.model.kernel import Kernel


def _written(node: ir.Node) -> dict[str, ir.Local]:
    """The variable that a statement sets, if any, by the name of its field."""
    if isinstance(node, ir.ForRange):
        return {"counter": node.counter}
    return {"target": node.target} if isinstance(node, ir.Assignment) else {}


def _perhaps_unset(body: ir.Body, assigned: set[str]) -> set[str]:
    """The variables that `body` may read before it sets them. Those that it surely sets are added to `assigned`."""
    found = set()
    for statement in body:
        written = {each.name for each in _written(statement).values()}
        found |= variables_in(*operands(statement)) - assigned
        inside = [assigned | written for _ in ir.blocks_of(statement)]
        for block, known in zip(ir.blocks_of(statement), inside, strict=True):
            found |= _perhaps_unset(block, known)
        if isinstance(statement, ir.Branch):
            assigned |= set.intersection(*inside)
        elif isinstance(statement, ir.Assignment):
            assigned |= written
    return found


def _as_cast(node: ir.Expr) -> ir.Local:
    """A node that prints as a cast of this one to its own type, which the printer would otherwise leave out."""
    return ir.Local(converted(node, node.type), type=node.type, span=node.span)


def pinned(kernel: Kernel) -> Kernel:
    """The kernel with those casts."""
    loops = any(isinstance(each, ir.Repeat) for each in ir.statements(kernel.body))
    drifting, unset = kernel.retyped if loops else frozenset(), _perhaps_unset(kernel.body, set())

    def pin(node: Any) -> Any:
        match node:
            case ir.Local(name) if name in drifting:
                return _as_cast(node)
            case ir.Let(target, value) if target.name in unset and value.type.kind in "biu":
                return replace(node, value=_as_cast(pin(value)))
        return ir.with_children(node, pin, **_written(node))

    return replace(kernel, body=tuple(map(pin, kernel.body))) if drifting or unset else kernel
