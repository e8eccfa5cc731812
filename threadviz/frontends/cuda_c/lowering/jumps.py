"""`break`, `continue` and `goto`. The lowered body can leave only its innermost scope, so longer jumps go by flags."""

from collections.abc import Iterator
from contextlib import contextmanager

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import BOOL
from threadviz.frontends.cuda_c.lowering.state import CLowering, Crossing, JumpKind, JumpScope
from threadviz.frontends.cuda_c.lowering.values import CScalar, literal
from threadviz.model import ir


@contextmanager
def inside(lowering: CLowering, scope: JumpScope) -> Iterator[None]:
    """Make what is emitted the body of `scope`. After it, each jump that has left it goes on its way."""
    builder, scopes = lowering.builder, lowering.scopes
    span = builder.span
    scopes.append(scope)
    with builder.aside() as statements, builder.forever() if scope.kind == "loop" else builder.once():
        yield
        if scope.kind != "loop":
            builder.span = span
            builder.emit(ir.Break())
    scopes.pop()
    builder.span = span
    for crossing in scope.crossings:
        if crossing.target is scopes[-1]:
            lowering.emitter.assign(crossing.flag, literal(0, BOOL))
    builder.place(statements)
    for crossing in scope.crossings:
        with builder.branch(crossing.flag.node):
            _go_on(lowering, crossing)


def jump(lowering: CLowering, target: JumpScope, kind: JumpKind) -> None:
    """Leave an open scope, or start its next trip."""
    innermost = lowering.scopes[-1]
    if innermost is target:
        _arrive(lowering, kind)
        return
    alike = (each for each in innermost.crossings if each.target is target and each.kind == kind)
    crossing = next(alike, None) or Crossing(CScalar(lowering.emitter.local(BOOL)), target, kind)
    lowering.emitter.assign(crossing.flag, literal(1, BOOL))
    _go_on(lowering, crossing)


def _go_on(lowering: CLowering, crossing: Crossing) -> None:
    """Take a jump whose flag is set one scope further."""
    innermost = lowering.scopes[-1]
    if innermost is crossing.target:
        _arrive(lowering, crossing.kind)
        return
    if crossing not in innermost.crossings:
        innermost.crossings.append(crossing)
    lowering.builder.emit(ir.Break(returns=crossing.target.kind == "function"))


def _arrive(lowering: CLowering, kind: JumpKind) -> None:
    scope = lowering.scopes[-1]
    if kind == "continue":
        lowering.builder.place(scope.before_continue)
    lowering.builder.emit(ir.Continue() if kind == "continue" else ir.Break(returns=scope.kind == "function"))


def lower_jump(lowering: CLowering, node: tree.Jump) -> None:
    wanted = ("loop",) if node.kind == "continue" else ("loop", "switch")
    jump(lowering, next(scope for scope in reversed(lowering.scopes) if scope.kind in wanted), node.kind)


def lower_skippable(lowering: CLowering, node: tree.Skippable) -> None:
    with inside(lowering, JumpScope("label", node.label)):
        lowering.statement(node.body)


def lower_goto(lowering: CLowering, node: tree.Goto) -> None:
    jump(lowering, next(scope for scope in reversed(lowering.scopes) if scope.label == node.label), "break")
