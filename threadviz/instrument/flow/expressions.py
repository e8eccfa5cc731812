"""Takes expressions apart into single operations, and emits the statements that work out the tag of each."""

import itertools
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from threadviz.instrument.flow import graph, operations
from threadviz.instrument.flow.calls import FlowCall
from threadviz.instrument.flow.variables import may_overflow
from threadviz.model import intrinsics, ir
from threadviz.model.halves import dtype_name
from threadviz.model.kernel import Kernel
from threadviz.model.source import NOWHERE, Span

NO_TAG = ir.integer(0)
_NO_NUMBER = ir.Immediate(0.0, type=ir.FLOAT64)
_KINDS = {"+": graph.ADD, "-": graph.ADD, "*": graph.MULTIPLY}


class FlowSite(NamedTuple):
    """One place where a node is made. Nodes number these, and not the kernel's own sites."""

    span: Span
    text: str
    """An access as the user wrote it, a variable's name, or the name of an operator or a function."""
    operands: int = 0
    """For an operator or a function: how many it takes. 0 where its node does not hold enough to write it out."""


class Tagged(NamedTuple):
    """An expression, and another that gives its tag."""

    value: ir.Expr
    tag: ir.Expr = NO_TAG


def tag_variable(name: str) -> ir.Local:
    """The variable that holds the tag of another."""
    return ir.Local(f"tag_{name}", type=ir.INT64)


def _as_float(node: ir.Expr) -> ir.Expr:
    """A value as the functions of `operations.py` take it."""
    if node.type.names:
        return _NO_NUMBER
    return ir.Cast(intrinsics.call("abs", node) if node.type.kind == "c" else node, type=ir.FLOAT64)


class Expressions:
    """Attributes what it emits to `span`. `tagged` are the variables that have tags."""

    def __init__(self, kernel: Kernel, tagged: Collection[str], *, watches_floats: bool) -> None:
        self._block: list[ir.Stmt] = []
        self.span = NOWHERE
        self.perhaps_unset: Collection[str] = ()
        """The variables that the statement at hand may read before they are set."""
        self.sites: list[FlowSite] = []
        self.adds_inputs = False
        """Whether any sum so far has two operands with tags."""
        self._names, self._tagged, self._watches_floats = kernel.variable_names, tagged, watches_floats
        self._numbers = itertools.count()

    def emit(self, statement: ir.Stmt) -> None:
        self._block.append(replace(statement, span=self.span))

    @contextmanager
    def aside(self) -> Iterator[list[ir.Stmt]]:
        """Collect what is emitted, for a block inside the statement at hand."""
        outer, span, self._block = self._block, self.span, []
        yield self._block
        self._block, self.span = outer, span

    def site(self, text: str, operands: int = 0, span: Span = NOWHERE) -> ir.Expr:
        self.sites.append(FlowSite(self.span if span is NOWHERE else span, text, operands))
        return ir.integer(len(self.sites) - 1)

    def temporary(self, dtype: ir.Type = ir.INT64) -> ir.Local:
        return ir.Local(f"f{next(self._numbers)}", type=dtype)

    def call(self, function: Callable[..., int], *arguments: ir.Expr | int) -> ir.Local:
        """Emit a call of one of `FLOW_NAMES`, and give the variable that holds its result."""
        result = self.temporary()
        nodes = tuple(ir.integer(each) if isinstance(each, int) else each for each in arguments)
        self.emit(FlowCall(result, function.__name__, nodes))
        return result

    def held(self, node: ir.Expr) -> ir.Expr:
        """The same value, in a form that is cheap to repeat."""
        if isinstance(node, ir.Cast):
            return replace(node, value=self.held(node.value))
        if isinstance(node, ir.Local | ir.Immediate | ir.SpecialRegister):
            return node
        variable = self.temporary(node.type)
        self.emit(ir.Let(variable, node))
        return variable

    def use(self, node: ir.Expr, how: int) -> None:
        """Note that all which goes into `node` reaches an index, a branch or a print."""
        if isinstance(node, ir.Local | ir.Select | ir.Logical):
            if (tag := self.tagged(node).tag) != NO_TAG:
                self.call(operations.note_use, tag, how)
        else:
            for child in ir.children(node):
                assert isinstance(child, ir.Expr)
                self.use(child, how)

    def tagged(self, node: ir.Expr) -> Tagged:
        """An expression that gives the same as `node` after what this emits, with its tag."""
        if not any(map(self._has_tag, ir.walk(node))):
            return Tagged(node)
        match node:
            case ir.Local(name):
                return Tagged(node, self._variable(name, node.span))
            case ir.Select() | ir.Logical():
                return self._choice(node)
            case ir.TupleItem(ir.TupleOf(items), ir.Immediate(int(position))):
                return Tagged(node, self.tagged(items[position]).tag)
            case ir.TupleItem(items, position):
                self.use(position, graph.TO_INDEX)
                return Tagged(node, self.tagged(items).tag)
            case ir.ArrayProperty(_, handle):
                self.use(handle, graph.TO_INDEX)
                return Tagged(node)
        return self._operation(node)

    def combined(self, name: str, operands: list[Tagged], result: ir.Expr, span: Span = NOWHERE) -> ir.Expr:
        """The tag of the `result` of the operator or function `name`."""
        tag = NO_TAG if all(each.tag == NO_TAG for each in operands) else self._node(name, operands, span)
        return self.watched(name, [each.value for each in operands], Tagged(result, tag), span)

    def watched(self, name: str, operands: list[ir.Expr], result: Tagged, span: Span = NOWHERE) -> ir.Expr:
        """The tag of a result, which in a build that watches floats says whether it is finite."""
        if not self._watches_floats or (result.tag == NO_TAG and not may_overflow(result.value)):
            return result.tag
        first, *others = map(_as_float, operands)
        # The sum of several is finite only if each is.
        second = others[0] if len(others) == 1 else _NO_NUMBER
        if len(others) > 1:
            second = ir.BinaryOp("+", others[0], others[-1], type=ir.FLOAT64)
        site = self.site(name, len(operands), span)
        return self.call(operations.tag_if_not_finite, site, result.tag, _as_float(result.value), first, second)

    def _has_tag(self, node: ir.Node) -> bool:
        return node.name in self._tagged if isinstance(node, ir.Local) else self._watches_floats and may_overflow(node)

    def _variable(self, name: str, span: Span) -> ir.Expr:
        if name not in self.perhaps_unset:
            return tag_variable(name)
        return self.call(operations.tag_of_variable, self.site(self._names[name], span=span), tag_variable(name))

    def _operands(self, node: ir.Expr) -> tuple[Any, list[Tagged]]:
        """The node with its operands held in variables, and those with their tags."""
        operands: list[Tagged] = []

        def take(child: ir.Expr) -> ir.Expr:
            value, tag = self.tagged(child)
            operands.append(Tagged(self.held(value), tag))
            return operands[-1].value

        return ir.with_children(node, take), operands

    def _choice(self, node: ir.Select | ir.Logical) -> Tagged:
        """Only the operand that is picked is data, and only it is worked out: the other's guard may have failed."""
        value, tag = self.tagged(node.condition if isinstance(node, ir.Select) else node.left)
        condition, chosen = Tagged(self.held(value), tag), self.temporary()
        with self.aside() as first_way:
            picked = self.tagged(node.yes).tag if isinstance(node, ir.Select) else self._second_test(node, condition)
            self.emit(ir.Let(chosen, picked))
        with self.aside() as second_way:
            self.emit(ir.Let(chosen, self.tagged(node.no).tag if isinstance(node, ir.Select) else condition.tag))
        ways = (second_way, first_way) if isinstance(node, ir.Logical) and node.op == "or" else (first_way, second_way)
        self.emit(ir.Branch(condition.value, *map(tuple, ways)))
        if condition.tag == NO_TAG or (isinstance(node, ir.Logical) and node.type == ir.BOOL):
            return Tagged(node, chosen)
        return Tagged(node, self.call(operations.tag_of_choice, self.site(""), chosen, condition.tag))

    def _second_test(self, node: ir.Logical, first: Tagged) -> ir.Expr:
        """The tag of an `and` or an `or` that its first operand does not settle. A truth value is made of both."""
        second = self.tagged(node.right)
        return self.combined(node.op, [first, second], node, node.span) if node.type == ir.BOOL else second.tag

    def _operation(self, node: ir.Expr) -> Tagged:
        value, operands = self._operands(node)
        name = _name_of(node)
        if isinstance(node, ir.Cast) and not _drops_fraction(node):
            tag = operands[0].tag
            if may_overflow(node):
                tag = self.watched(name, [operands[0].value], Tagged(value, tag), node.span)
            return Tagged(value, tag)
        return Tagged(value, self.combined(name, operands, value, node.span))

    def _node(self, name: str, operands: list[Tagged], span: Span) -> ir.Expr:
        """Emit the nodes of one operation. One with more than two operands takes several."""
        if name == "fma":
            x, y, z = operands
            product = ir.BinaryOp("*", _as_float(x.value), _as_float(y.value), type=ir.FLOAT64)
            return self._node("+", [Tagged(product, self._node("*", [x, y], span)), z], span)
        is_plain = len(operands) <= 2 and all(ir.value_type(each.value.type).kind in "biuf" for each in operands)
        site = self.site(name, len(operands) if is_plain else 0, span)
        kind = _KINDS.get(name, graph.OTHER) if len(operands) == 2 else graph.OTHER
        left, *others = operands
        for right in others or [Tagged(_NO_NUMBER)]:
            self.adds_inputs |= kind == graph.ADD and NO_TAG not in (left.tag, right.tag)
            numbers = _as_float(left.value), _as_float(right.value)
            left = Tagged(left.value, self.call(operations.tag_of_operation, site, kind, left.tag, right.tag, *numbers))
        return left.tag


def _drops_fraction(node: ir.Cast) -> bool:
    """Whether a conversion changes a value so much that a formula must show it."""
    source = node.value.type
    return (source.kind == "f" and node.type.kind in "iu") or (node.type == ir.BOOL and source != ir.BOOL)


def _name_of(node: ir.Expr) -> str:
    match node:
        case ir.BinaryOp(op) | ir.Compare(op) | ir.UnaryOp(op) | ir.Intrinsic(op):
            return op
        case ir.Cast():
            return dtype_name(node.type)
    return "bits" if isinstance(node, ir.Bitcast) else "tuple"
