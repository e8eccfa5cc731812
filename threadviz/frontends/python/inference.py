"""Gives every node of a lowered Python kernel its type, as Numba would infer it, and writes the promotions down.

Lowering cannot do this as it goes, because a variable's type at the top of a loop depends on what the loop's end
assigns. So the body is typed again and again, until the types that come round each loop stop changing.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from threadviz.frontends.python import promotion
from threadviz.frontends.python.node_types import (
    MisfitError,
    does_not_work,
    result_type,
    statement_misfit,
    typed_expression,
)
from threadviz.model import ir
from threadviz.model.errors import KernelError
from threadviz.model.ir import UNTYPED, Type, promoted
from threadviz.model.kernel import Kernel
from threadviz.model.source import Span

Scope = dict[str, Type]
"""The types, at one place, of the variables that are assigned more than once. A place that no path reaches has None."""

_LITERALS = (ir.BOOL, ir.INT64, ir.FLOAT64)  # a constant of another type is a call


def with_types(kernel: Kernel) -> Kernel:
    """The kernel with its body typed, less the statements that nothing reaches; or a `KernelError` for a misfit."""
    inference = _Inference(kernel.body)
    body = inference.run()
    if inference.complaints:
        span, reason = inference.complaints[0]
        message = f"`{kernel.name}` does not compile, at {kernel.where(span)}: {reason}."
        raise KernelError(f"{message}\n{span.quote()}", line=span.line)
    return replace(kernel, body=body)


def _met(scopes: Iterable[Scope | None]) -> Scope | None:
    """The variables where several paths meet."""
    reached = [scope for scope in scopes if scope is not None]
    if not reached:
        return None
    merged = dict(reached[0])
    for scope in reached[1:]:
        for name, given in scope.items():
            merged[name] = promotion.unified(merged.get(name, UNTYPED), given)
    return merged


@dataclass
class _Jumps:
    """The scopes at each `break` and `continue` of one loop."""

    breaks: list[Scope | None] = field(default_factory=list)
    continues: list[Scope | None] = field(default_factory=list)


class _Inference:
    def __init__(self, body: ir.Body) -> None:
        self._body = body
        self._assignments = Counter(map(_assigned_name, ir.statements(body)))
        self._latest: dict[str, Type] = {}
        """The type that each variable was last given. It is all there is to know of one that is assigned once."""
        self._coming_round: dict[int, Scope | None] = {}
        """For each loop, by its `id`: the scope that its end passes back to its start."""
        self._widest: dict[tuple[int, int], Type] = {}
        """For each expression, by the `id` of its statement and its own: a type that holds all that it has had."""
        self._statement = 0
        self._only_literals = False
        """Whether this is the round before the first, in which Numba knows only the variables that get a literal."""
        self._settled = False
        self._scope: Scope | None = {}
        self._jumps: list[_Jumps] = []
        self._handlers: dict[type[ir.Stmt], Callable[[Any], ir.Stmt]] = {
            ir.Branch: self._branch,
            ir.Once: self._once,
            ir.Forever: self._forever,
            ir.ForRange: self._for_range,
            **dict.fromkeys((ir.Break, ir.Continue, ir.Exit, ir.Fail), self._jump),
        }
        self.complaints: list[tuple[Span, str]] = []

    def run(self) -> ir.Body:
        self._only_literals = True
        self._block(self._body)
        self._only_literals = False
        self._latest.clear()
        while True:
            # A misfit in an early round may go away as types widen, so only the last round's count.
            self._scope, self._settled, self.complaints = {}, True, []
            typed = self._block(self._body)
            if self._settled:
                return typed

    def _judged(self, rule: Callable[[Any], ir.Expr], node: ir.Expr) -> ir.Expr:
        """What `rule` makes of `node`. A misfit is noted, and leaves it untyped."""
        try:
            return rule(node)
        except MisfitError as misfit:
            self.complaints.append((node.span, str(misfit)))
            return replace(node, type=UNTYPED)

    # Expressions

    def _typed(self, node: ir.Node) -> Any:
        """An expression or a `MemoryRef`, with types. One that holds a misfit stays untyped, and is not judged."""
        if self._only_literals and isinstance(node, ir.Expr):
            return node if isinstance(node, ir.Immediate) and node.type in _LITERALS else replace(node, type=UNTYPED)
        if isinstance(node, ir.Local):
            return self._judged(self._read, node)
        if isinstance(node, ir.Immediate | ir.SpecialRegister):
            return node
        place, node = (self._statement, id(node)), ir.with_children(node, self._typed)
        if not isinstance(node, ir.Expr):
            return node
        if any(isinstance(child, ir.Expr) and child.type == UNTYPED for child in ir.children(node)):
            return replace(node, type=UNTYPED)
        return self._never_narrowed(place, self._judged(typed_expression, node))

    def _never_narrowed(self, place: tuple[int, int], node: ir.Expr) -> ir.Expr:
        """Numba keeps what earlier rounds found: a product that was a `uint64`, and is now an `int64`, is a float."""
        if node.type == UNTYPED or node.type.names:
            return node
        widest = self._widest[place] = promotion.unified(self._widest.get(place, UNTYPED), node.type)
        return node if widest == node.type else ir.Cast(node, type=widest, span=node.span)

    def _read(self, node: ir.Local) -> ir.Expr:
        known = (self._scope or {}).get(node.name, self._latest.get(node.name))
        if known is None:
            raise MisfitError("a variable is used before it is given a value")
        return promoted(replace(node, type=known), ir.value_type(known))

    # Statements

    def _block(self, body: ir.Body) -> ir.Body:
        typed = []
        for statement in body:
            if self._scope is None:
                break
            self._statement = id(statement)
            typed.append(self._handlers.get(type(statement), self._plain)(statement))
        return tuple(typed)

    def _write(self, target: ir.Local, given: Type) -> ir.Local:
        self._latest[target.name] = given
        if self._assignments[target.name] > 1 and self._scope is not None:
            self._scope[target.name] = given
        return replace(target, type=given)

    def _plain(self, node: ir.Stmt) -> ir.Stmt:
        """Type a statement that has no blocks and does not jump."""
        if isinstance(node, ir.Assignment):
            node = ir.with_children(node, self._typed, target=node.target)
            given = UNTYPED if self._only_literals and not isinstance(node, ir.Let) else result_type(node)
            node = replace(node, target=self._write(node.target, given))
        else:
            node = ir.with_children(node, self._typed)
        if reason := statement_misfit(node):
            self.complaints.append((node.span, reason))
        return node

    def _branch(self, node: ir.Branch) -> ir.Stmt:
        condition, before = self._typed(node.condition), dict(self._scope or {})
        then = self._block(node.then)
        after_then, self._scope = self._scope, before
        otherwise = self._block(node.otherwise)
        self._scope = _met([after_then, self._scope])
        return replace(node, condition=condition, then=then, otherwise=otherwise)

    def _once(self, node: ir.Once) -> ir.Stmt:
        self._jumps.append(_Jumps())
        body = self._block(node.body)
        self._scope = _met(self._jumps.pop().breaks)
        return replace(node, body=body)

    def _trips(self, loop: ir.Repeat) -> tuple[ir.Body, Scope | None]:
        """Type a loop's body, from the scope at its start. Gives also the scope where a `break` leaves it."""
        self._jumps.append(_Jumps())
        body = self._block(loop.body)
        jumps, earlier = self._jumps.pop(), self._coming_round.get(id(loop))
        self._coming_round[id(loop)] = _met([earlier, self._scope, *jumps.continues])
        self._settled &= (self._coming_round[id(loop)] or {}) == (earlier or {})
        return body, _met(jumps.breaks)

    def _forever(self, node: ir.Forever) -> ir.Stmt:
        self._scope = _met([self._scope, self._coming_round.get(id(node))])
        body, self._scope = self._trips(node)
        return replace(node, body=body)

    def _for_range(self, node: ir.ForRange) -> ir.Stmt:
        given = {name: bound for name in ("start", "stop", "step") if (bound := getattr(node, name))}
        bounds = {name: self._typed(bound) for name, bound in given.items()}
        types = [bound.type for bound in bounds.values()]
        counter = UNTYPED if UNTYPED in types else promotion.counter_type(*types)
        if counter is None:
            counter = UNTYPED
            self.complaints.append((node.span, does_not_work("range", bounds.values())))
        self._scope = _met([self._scope, self._coming_round.get(id(node))])
        exhausted = dict(self._scope or {})
        target = self._write(node.counter, counter)
        body, broken = self._trips(node)
        self._scope = _met([exhausted, broken])
        converted: dict[str, Any] = {name: promoted(bound, counter) for name, bound in bounds.items()}
        return replace(node, counter=target, body=body, **converted)

    def _jump(self, node: ir.Stmt) -> ir.Stmt:
        if isinstance(node, ir.Break):
            self._jumps[-1].breaks.append(self._scope)
        elif isinstance(node, ir.Continue):
            self._jumps[-1].continues.append(self._scope)
        self._scope = None
        return node


def _assigned_name(statement: ir.Stmt) -> str | None:
    if isinstance(statement, ir.ForRange):
        return statement.counter.name
    return statement.target.name if isinstance(statement, ir.Assignment) else None
