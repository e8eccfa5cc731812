"""Clang's expressions as ours."""

import ast
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import ClassVar

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import VOID, ArrayOf, CType, Number, Pointer, Record
from threadviz.frontends.cuda_c.parsing import libclang
from threadviz.frontends.cuda_c.parsing.initializers import InitializerReader, converted
from threadviz.frontends.cuda_c.parsing.libclang import Cursor, Kind, kind, operands
from threadviz.frontends.cuda_c.parsing.types import decayed
from threadviz.frontends.cuda_c.tree import Expression, Extent
from threadviz.model.errors import LimitError

_MOST_NODES, _MOST_DEPTH = 60_000, 200
_REFUSED: dict[int, str] = {
    Kind.NEW: "`new`",
    Kind.DELETE: "`delete`",
    Kind.STATEMENT_EXPRESSION: "a statement expression, `({ ... })`",
}
CASTS = (Kind.C_CAST, Kind.STATIC_CAST, Kind.REINTERPRET_CAST, Kind.CONST_CAST, Kind.FUNCTIONAL_CAST)
_PLACES = (tree.Name, tree.Member, tree.Index, tree.Dereference, tree.Self)


def _all_constant(*nodes: Expression) -> bool:
    return all(isinstance(node, tree.Constant) for node in nodes)


def _dereferenced(node: Expression) -> Expression:
    """What `->` applies to; a struct is left as it is, for `.`."""
    if isinstance(node, tree.AddressOf) and not isinstance(node.operand.type, ArrayOf):
        return node.operand
    return tree.Dereference(node.type.to, node.at, node) if isinstance(node.type, Pointer) else node


class ExpressionReader(InitializerReader):
    _nodes = 0
    _depth = 0
    at_compile_time = False
    """Set inside the initializer of a static variable, which has no side effects to lose."""

    @abstractmethod
    def variable(self, cursor: Cursor) -> tree.Variable: ...

    @abstractmethod
    def function(self, cursor: Cursor) -> tree.Function: ...

    @abstractmethod
    def closure(self, cursor: Cursor, at: Extent | None) -> Expression: ...

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._nodes += 1
        if self._nodes > _MOST_NODES:
            raise LimitError(f"With its macros expanded, the code has over {_MOST_NODES:,} parts: too many to trace.")
        if self._depth >= _MOST_DEPTH:
            raise LimitError(f"it is nested over {_MOST_DEPTH} deep, too deep to trace.", line=self.line)
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def expression(self, cursor: Cursor) -> Expression:
        with self.nested():
            at = self.locate(cursor)
            if kind(cursor) in _REFUSED:
                self.refuse(_REFUSED[kind(cursor)])
            if self.at_compile_time and (constant := self._folded(cursor, at)):
                return constant
            if handler := self._HANDLERS.get(kind(cursor)):
                return handler(self, cursor, at)
            return self._folded(cursor, at) or self.refuse("this kind of expression")  # literals and `sizeof`

    def _folded(self, cursor: Cursor, at: Extent | None) -> Expression | None:
        value = libclang.evaluate(cursor)
        return None if value is None else tree.Constant(self.ctype(cursor.type), at, value)

    def _or_folded(self, cursor: Cursor, node: Expression, *parts: Expression) -> Expression:
        return (_all_constant(*parts) and self._folded(cursor, node.at)) or node

    def _implicit(self, cursor: Cursor, at: Extent | None) -> Expression:
        ctype, inner = self.ctype(cursor.type), operands(cursor)
        if not inner:  # `int()`, a template's argument, or `__func__`
            return self._folded(cursor, at) or self.refuse("this kind of expression")
        if len(inner) > 1:
            return self._folded(cursor, at) or self.refuse("this kind of expression")
        node = self.expression(inner[0])
        return self._or_folded(cursor, converted(node, ctype), node)

    def _cast(self, cursor: Cursor, at: Extent | None) -> Expression:
        ctype, inner = self.ctype(cursor.type), operands(cursor)[-1]
        if kind(inner) == Kind.BRACES:
            return self.initial(inner, ctype)
        node = self.expression(inner)
        while kind(inner) == Kind.PARENTHESES:
            inner = operands(inner)[0]
        # A cast to a value has the loading of its operand as an implicit step. One to a reference has not.
        by_reference = isinstance(node, _PLACES) or (isinstance(node, tree.Call) and node.function.reference)
        if (
            by_reference
            and kind(inner) != Kind.IMPLICIT
            and kind(inner) not in CASTS
            and ctype not in (node.type, VOID)
        ):
            return tree.Dereference(ctype, at, tree.AddressOf(Pointer(ctype), at, node))
        return self._or_folded(cursor, converted(node, ctype), node)

    def _name(self, cursor: Cursor, at: Extent | None) -> Expression:
        if constant := self._folded(cursor, at):
            return constant
        declaration = cursor.referenced
        if declaration is None or kind(declaration) not in (Kind.VARIABLE, Kind.PARAMETER):
            self.ctype(cursor.type)
            self.refuse(f"this use of `{cursor.spelling}`")
        variable = self.variable(declaration)
        return tree.Name(variable.type, at, variable)

    def this_object(self, member: Cursor, at: Extent | None) -> Expression:
        """The object whose field or method `member` names."""
        if inner := operands(member):
            return _dereferenced(self.expression(inner[0]))
        return tree.Self(VOID, at)

    def _member(self, cursor: Cursor, at: Extent | None) -> Expression:
        field = cursor.referenced
        if field is None:  # an anonymous struct or union, whose members count from the struct around it
            return self.this_object(cursor, at)
        if kind(field) != Kind.FIELD:
            return self._name(cursor, at)
        owner = field.semantic_parent
        while libclang.is_anonymous_member(owner):
            owner = owner.semantic_parent
        if kind(owner) not in libclang.RECORDS:
            self.refuse("an anonymous union outside a struct")
        base = self.this_object(cursor, at)
        return tree.Member(self.ctype(field.type), at, base, owner.type.get_offset(field.spelling) // 8)

    def _subscript(self, cursor: Cursor, at: Extent | None) -> Expression:
        pointer, subscript = map(self.expression, operands(cursor))
        if isinstance(subscript.type, Pointer):
            pointer, subscript = subscript, pointer
        if not isinstance(pointer.type, Pointer):
            self.refuse("this kind of subscript")
        return tree.Index(pointer.type.to, at, pointer, subscript)

    def _unary(self, cursor: Cursor, at: Extent | None) -> Expression:
        op, node = libclang.operator(cursor), self.expression(operands(cursor)[0])
        if "x" in op and len(op) == len("x++"):
            return tree.Increment(node.type, at, op[1], node, postfix=op[0] == "x")
        if op == "*":
            return replace(_dereferenced(node), at=at)
        if op == "&":
            self.stored_type(operands(cursor)[0].type)
            return tree.AddressOf(Pointer(node.type), at, node)
        if op not in ("+", "-", "~", "!"):
            self.refuse(f"`{op}`")
        return self._or_folded(cursor, tree.Unary(node.type, at, op, node), node)

    def _binary(self, cursor: Cursor, at: Extent | None) -> Expression:
        op, (left, right) = libclang.operator(cursor), map(self.expression, operands(cursor))
        if op == "=" or kind(cursor) == Kind.COMPOUND_ASSIGN:
            return tree.Assign(left.type, at, op[:-1], left, right)
        if op in (".*", "->*", "<=>"):
            self.refuse(f"`{op}`")
        ctype = right.type if op == "," else decayed(self.ctype(cursor.type))
        return self._or_folded(cursor, tree.Binary(ctype, at, op, left, right), left, right)

    def _conditional(self, cursor: Cursor, at: Extent | None) -> Expression:
        condition, yes, no = operands(cursor)
        test = self.expression(condition)
        if isinstance(test, tree.Constant):
            return self.expression(yes if test.value else no)
        first = self.expression(yes)
        return tree.Conditional(first.type, at, test, first, self.expression(no))

    def _call(self, cursor: Cursor, at: Extent | None) -> Expression:
        callee, given = cursor.referenced, list(cursor.get_arguments())
        if callee is None and len(given) == 1 and isinstance(self.ctype(cursor.type), Record):  # an elided copy
            return self.expression(given[0])
        if callee is None or kind(callee) not in (Kind.FUNCTION, Kind.CONSTRUCTOR, *libclang.METHODS):
            self.refuse("a call through a pointer to a function")
        if kind(callee) == Kind.CONSTRUCTOR:
            return replace(self._construction(callee, self.ctype(cursor.type), given), at=at)
        if callee.spelling.startswith("__builtin_") and (constant := self._folded(cursor, at)):
            return constant
        this = None
        if kind(callee) in libclang.METHODS and not callee.is_static_method():
            if len(given) > len(list(callee.get_arguments())):  # an operator, whose object comes first
                this = self.expression(given.pop(0))
            else:
                this = self.this_object(operands(cursor)[0], at)
            if callee.is_default_method():
                return tree.Assign(this.type, at, "", this, self.expression(given[0]))
        function = self.function(callee)
        call = tree.Call(function.result, at, function, self._arguments(callee, function, given), this)
        return call if this else self._or_folded(cursor, call, *call.arguments)  # only a `constexpr` function folds

    def _construction(self, constructor: Cursor, ctype: CType, given: list[Cursor]) -> Expression:
        if isinstance(ctype, ArrayOf):
            return tree.Aggregate(ctype, None, tuple(self.defaults(ctype)))
        if not constructor.is_default_method():
            return self.construct(constructor, ctype, given)
        assert isinstance(ctype, Record)
        if given:  # the compiler's own copy, which is a value where its operand is a place
            return tree.Convert(ctype, None, self.expression(given[0]))
        return tree.Aggregate(ctype, None, tuple(self.field_defaults(ctype, 0, set())))

    def construct(self, constructor: Cursor, ctype: CType, arguments: list[Cursor]) -> Expression:
        function = self.function(constructor)
        return tree.Construct(ctype, None, function, self._arguments(constructor, function, arguments))

    def _arguments(self, callee: Cursor, function: tree.Function, given: list[Cursor]) -> tuple[Expression, ...]:
        nodes = []
        for position, (declared, parameter) in enumerate(zip(callee.get_arguments(), function.parameters, strict=True)):
            cursor = given[position] if position < len(given) else None
            if cursor is None or (kind(cursor) == Kind.IMPLICIT and not operands(cursor) and not cursor.location.file):
                defaults = operands(declared) or operands(list(callee.canonical.get_arguments())[position])
                cursor = cursor if cursor and libclang.evaluate(cursor) is not None else defaults[-1]
            nodes.append(self.initial(cursor, parameter.type))
        return (*nodes, *map(self.expression, given[len(nodes) :]))

    def _string(self, cursor: Cursor, at: Extent | None) -> Expression:
        ctype = self.ctype(cursor.type)
        if not (isinstance(ctype, ArrayOf) and isinstance(ctype.item, Number) and ctype.item.size == 1):
            self.refuse("a wide string")
        # Clang spells the bytes with escapes that Python shares.
        return tree.StringLiteral(ctype, at, ast.literal_eval("b" + cursor.spelling.removeprefix("u8")))

    def _this(self, cursor: Cursor, at: Extent | None) -> Expression:
        pointer = self.ctype(cursor.type)
        assert isinstance(pointer, Pointer)
        return tree.AddressOf(pointer, at, tree.Self(pointer.to, at))

    _HANDLERS: ClassVar[dict[int, Callable[["ExpressionReader", Cursor, Extent | None], Expression]]] = {
        Kind.IMPLICIT: _implicit,
        Kind.NAME: _name,
        Kind.MEMBER: _member,
        Kind.CALL: _call,
        Kind.STRING: _string,
        Kind.UNARY: _unary,
        Kind.SUBSCRIPT: _subscript,
        Kind.BINARY: _binary,
        Kind.COMPOUND_ASSIGN: _binary,
        Kind.CONDITIONAL: _conditional,
        Kind.THIS: _this,
        Kind.COMPOUND_LITERAL: _cast,
        Kind.PARENTHESES: lambda self, cursor, at: _parenthesized(self.expression(operands(cursor)[0]), at),
        Kind.BRACES: lambda self, cursor, _: self.initial(cursor, self.ctype(cursor.type)),
        Kind.LAMBDA: lambda self, cursor, at: self.closure(cursor, at),
        Kind.NULLPTR: lambda _, __, at: tree.Constant(Pointer(VOID), at, 0),
        **dict.fromkeys(CASTS, _cast),
    }


def _parenthesized(node: Expression, at: Extent | None) -> Expression:
    """A macro's parentheses stand where its name does, and that is the text to show for a constant."""
    return replace(node, at=at) if isinstance(node, tree.Constant) else node
