"""The output of one pass: a builder, and the place in the user's text that it is at."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal, NoReturn

from threadviz.frontends.builder import Builder
from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import INT, Number
from threadviz.frontends.cuda_c.lowering.source_map import SourceMap
from threadviz.frontends.cuda_c.lowering.values import AnyValue, CScalar, dtype_of, map_scalars
from threadviz.frontends.cuda_c.refusal import error_at, refusal
from threadviz.model import ir
from threadviz.model.errors import LimitError
from threadviz.model.kernel import Operation
from threadviz.model.source import Span


def _atom(node: ir.Expr) -> ir.Expr | None:
    """The constant, variable or register that `node` is, but for conversions that only drop or rename its bits."""
    while isinstance(node, ir.Cast) and _only_drops_bits(node.value.type, node.type):
        node = node.value
    return node if isinstance(node, ir.Immediate | ir.Local | ir.SpecialRegister) else None


def _only_drops_bits(source: ir.Type, target: ir.Type) -> bool:
    return source.kind in "iu" and target.kind in "iu" and target.itemsize <= min(source.itemsize, INT.size)


def _moved(node: ir.Expr, span: Span) -> ir.Expr:
    return ir.with_children(node, lambda child: _moved(child, span), span=span)


class Emitter:
    """Attributes what is emitted to the user's text, and keeps values in variables of the body."""

    def __init__(self, source_map: SourceMap, start: Span) -> None:
        self.builder = Builder(start)
        self.source_map = source_map
        self._reassigned: set[ir.Expr] = set()

    # Places in the user's text. Code from our own headers has no extent, and counts as its caller's.

    def move_to(self, at: tree.Extent | None) -> None:
        """Attribute what follows to this place."""
        if at:
            self.builder.span = self.source_map.span(at)

    def located(self, value: AnyValue, at: tree.Extent | None) -> AnyValue:
        """The value, with this place on the nodes that have none yet."""
        if at is None:
            return value
        span = self.source_map.span(at)
        return map_scalars(value, lambda scalar: replace(scalar, node=ir.located(scalar.node, span)))

    def used_at(self, value: AnyValue, at: tree.Extent | None) -> AnyValue:
        """The value as it is used at this place. Its constants and variables may have been used elsewhere before."""
        if at is None:
            return value
        span = self.source_map.span(at)

        def use(scalar: CScalar) -> CScalar:
            node = _moved(scalar.node, span) if _atom(scalar.node) else ir.located(scalar.node, span)
            return replace(scalar, node=node)

        return map_scalars(value, use)

    def text(self, at: tree.Extent | None) -> str:
        """The user's text to show for an extent, or the current line where there is none."""
        span = self.builder.span
        return (at and self.source_map.text(at)) or span.listing.line_text(span.line).strip()

    def site(self, op: Operation, at: tree.Extent | None, **details: Any) -> int:
        """Move to `at`, and declare a site that is shown as the text there."""
        self.move_to(at)
        return self.builder.site(op, self.text(at), **details)

    def refuse(self, what: str) -> NoReturn:
        raise refusal(what, self.builder.span)

    @contextmanager
    def bounded_recursion(self, purpose: Literal["trace", "run"]) -> Iterator[None]:
        """Refuse code so deep that Python's stack overflows, before the builder has seen all of it."""
        try:
            yield
        except RecursionError:
            predicate = f"is nested too deeply to {purpose}, once its functions are inlined."
            raise error_at(LimitError, self.builder.span, predicate) from None

    # Variables of the body

    def local(self, number: Number) -> ir.Local:
        """A new variable, for a statement to set."""
        return self.builder.variable(dtype_of(number))

    def assign(self, variable: CScalar, value: CScalar) -> None:
        assert isinstance(variable.node, ir.Local)
        self.builder.emit(ir.Let(variable.node, value.node))

    def copy(self, value: CScalar) -> CScalar:
        """Evaluate it here and now, into a new variable."""
        here = self.builder.span
        if value.node.span == here:  # the same line, and the value's own columns say more than the last operand's
            self.builder.span = value.node.span
        variable = self.builder.assign(value.node)
        self.builder.span = here
        return CScalar(variable)

    def new_variable(self, value: CScalar) -> CScalar:
        """A variable that starts with this value, and that the user's code assigns to again."""
        variable = CScalar(self.builder.assign(value.node))
        self._reassigned.add(variable.node)
        return variable

    def unset_variable(self, name: str, stand_in: CScalar) -> CScalar:
        """The same, for one that the user's code calls `name`, and declares with no value."""
        variable = self.local(stand_in.type)
        self.builder.emit(ir.Let(variable, stand_in.node, declares=True))
        self.builder.variable_names[variable.name] = name
        self._reassigned.add(variable)
        return CScalar(variable)

    def pinned(self, value: AnyValue) -> AnyValue:
        """The value as it is now, in a form that is cheap to repeat."""

        def pin(scalar: CScalar) -> CScalar:
            atom = _atom(scalar.node)
            return self.copy(scalar) if atom is None or atom in self._reassigned else scalar

        return map_scalars(value, pin)

    def repeatable(self, value: AnyValue) -> AnyValue:
        """The value in a form that is cheap to repeat, for use before any variable changes."""
        return map_scalars(value, lambda scalar: scalar if _atom(scalar.node) else self.copy(scalar))
