"""Clang's statements, variables and functions as ours."""

import re

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import BOOL, INT, ArrayOf, CType, Pointer, Record
from threadviz.frontends.cuda_c.parsing import libclang
from threadviz.frontends.cuda_c.parsing.expressions import ExpressionReader
from threadviz.frontends.cuda_c.parsing.libclang import Cursor, Kind, Locator, identity, kind
from threadviz.frontends.cuda_c.parsing.text import code_only
from threadviz.frontends.cuda_c.parsing.types import decayed, reference_of
from threadviz.frontends.cuda_c.tree import Extent, Statement
from threadviz.model.errors import KernelError

_REFUSED: dict[int, str] = {Kind.ASM: "inline PTX (`asm`)", Kind.GOTO: "`goto`"}
_LABELS = (Kind.CASE, Kind.DEFAULT)


def _for_headers(printed: str) -> list[list[bool]]:
    """For each three-part `for` of a function, which of its parts are there."""
    code, headers = code_only(printed), []
    for opening in re.finditer(r"\bfor \(", code):
        parts, depth = [""], 0
        for letter in code[opening.end() :]:
            depth += (letter in "([{") - (letter in ")]}")
            if depth < 0:
                break
            if letter == ";" and depth == 0:
                parts.append("")
            else:
                parts[-1] += letter.strip()
        if len(parts) > 1:
            headers.append([bool(part) for part in parts])
    return headers


class Reader(ExpressionReader):
    """Reads one function, and all that it uses."""

    def __init__(self, locator: Locator, text: bytes) -> None:
        super().__init__(locator, text)
        self._variables: dict[int, tree.Variable] = {}
        self._functions: dict[int, tree.Function] = {}
        self._inside: list[Cursor] = []

    def variable(self, cursor: Cursor) -> tree.Variable:
        cursor = cursor.get_definition() or cursor
        if known := self._variables.get(identity(cursor)):
            return known
        line, at = self.line, self.locate(cursor)
        if at:
            at = Extent(cursor.location.line, min(cursor.location.offset, at.end), at.end)  # from its name on
        variable = tree.Variable(cursor.spelling, self.type_of(cursor), at, reference=reference_of(cursor.type))
        self._variables[identity(cursor)] = variable
        if kind(cursor) == Kind.PARAMETER:
            variable.type = variable.type if variable.reference else decayed(variable.type)
        else:
            variable.storage = self._storage(cursor, at)
            if variable.storage != "shared" and (value := libclang.initializer(cursor)):
                self._initialize(variable, value)
        self.line = line
        return variable

    def type_of(self, variable: Cursor) -> CType:
        return self.ctype(variable.type)

    def has_read(self, variable: Cursor) -> bool:
        return identity(variable) in self._variables

    def _storage(self, cursor: Cursor, at: Extent | None) -> tree.Storage:
        attributes = libclang.child_kinds(cursor)
        if Kind.SHARED_ATTRIBUTE in attributes:
            return "shared"
        if not libclang.has_static_storage(cursor):
            return "automatic"
        if not cursor.is_definition() and libclang.initializer(cursor) is None:
            if at:
                raise KernelError(f"`{cursor.spelling}` is declared, but this source does not define it.", line=at.line)
            return "external"
        read_only = cursor.type.get_canonical().is_const_qualified()
        return "constant" if Kind.CONSTANT_ATTRIBUTE in attributes or read_only else "static"

    def _initialize(self, variable: tree.Variable, value: Cursor) -> None:
        outer, self.at_compile_time = self.at_compile_time, variable.storage != "automatic"
        variable.initial = self.initial(value, variable.type)
        self.at_compile_time = outer
        if isinstance(variable.initial.type, Pointer):
            variable.type = decayed(variable.type)
        trivial = isinstance(variable.initial, tree.Aggregate) and not variable.initial.items
        if trivial and kind(value) == Kind.CALL and not list(value.get_children()):  # `float4 a[8];` sets nothing
            variable.initial = None

    def function(self, cursor: Cursor) -> tree.Function:
        cursor = cursor.get_definition() or cursor
        if known := self._functions.get(identity(cursor)):
            return known
        line, at = self.line, self.locate(cursor)
        parameters = tuple(map(self.variable, cursor.get_arguments()))
        result = cursor.result_type
        function = tree.Function(cursor.spelling, self.ctype(result), reference_of(result), parameters, at)
        self._functions[identity(cursor)] = function
        children = list(cursor.get_children())
        if children and kind(children[-1]) == Kind.BLOCK:
            outer, self.at_compile_time = self.at_compile_time, False
            self._inside.append(cursor)
            setup = self._member_initializers(cursor, children, at) if kind(cursor) == Kind.CONSTRUCTOR else []
            function.body = tree.Block(at, (*setup, *self.statements(list(children[-1].get_children()))))
            self._inside.pop()
            self.at_compile_time = outer
        elif at and not cursor.spelling.startswith("__builtin_"):
            raise KernelError(f"`{cursor.spelling}` is declared, but this source does not define it.", line=line)
        self.line = line
        return function

    def _member_initializers(self, constructor: Cursor, children: list[Cursor], at: Extent | None) -> list[Statement]:
        record = self.ctype(constructor.semantic_parent.type)
        assert isinstance(record, Record)
        this, items, given = tree.Self(record, None), [], set()
        for before, child in zip([constructor, *children], children, strict=False):
            if kind(before) == Kind.MEMBER_NAME:
                offset = constructor.semantic_parent.type.get_offset(before.spelling) // 8
                items.append((offset, self.initial(child, self.ctype(before.type))))
                given.add(before.spelling)
            elif kind(child) == Kind.CALL and self.ctype(child.type) == record:  # it delegates to another
                return [tree.Evaluate(at, tree.Assign(record, None, "", this, self.expression(child)))]
        items = sorted(items + self.field_defaults(record, 0, given), key=lambda item: item[0])
        targets = ((tree.Member(node.type, None, this, offset), node) for offset, node in items)
        return [tree.Evaluate(at, tree.Assign(node.type, None, "", target, node)) for target, node in targets]

    def closure(self, cursor: Cursor, at: Extent | None) -> tree.Expression:
        found = at and re.match(rb"\[([^\]]*)\]", self.text[at.start : at.end])
        captures = [each.strip() for each in found[1].decode().split(",")] if found else ["?"]
        if not all(re.fullmatch(r"=|&?\s*\w*", capture) for capture in captures):
            self.refuse("this lambda's list of captures")
        body = list(cursor.get_children())[-1]
        inside = list(libclang.descendants(cursor))
        own = {identity(each) for each in inside if kind(each) in (Kind.VARIABLE, Kind.PARAMETER)}
        named = (each.referenced for each in libclang.descendants(body) if kind(each) == Kind.NAME)
        outer = {identity(each): each for each in named if each and identity(each) in self._variables.keys() - own}
        by_reference = {capture[1:].strip() for capture in captures if capture.startswith("&")}
        copied = tuple(
            variable
            for variable in map(self.variable, outer.values())
            if variable.storage == "automatic"
            and (variable.name in captures or ("=" in captures and variable.name not in by_reference))
        )
        return tree.Lambda(self.ctype(cursor.type), at, copied)

    def statements(self, cursors: list[Cursor]) -> tuple[Statement, ...]:
        return tuple(map(self.statement, cursors))

    def statement(self, cursor: Cursor) -> Statement:
        with self.nested():
            at = self.locate(cursor)
            if libclang.is_expression(cursor):
                return tree.Evaluate(at, self.expression(cursor))
            return self._statement(cursor, at, list(cursor.get_children()))

    def _statement(self, cursor: Cursor, at: Extent | None, children: list[Cursor]) -> Statement:
        match kind(cursor):
            case Kind.BLOCK | Kind.EMPTY:
                return tree.Block(at, self.statements(children))
            case Kind.ATTRIBUTED | Kind.LABEL if children:  # such as a loop under `#pragma unroll`
                return self.statement(children[-1])
            case Kind.DECLARATIONS:
                if any(kind(child) == Kind.UNEXPOSED_DECLARATION for child in children):
                    self.refuse("this kind of declaration")
                return tree.Block(at, tuple(self._declare(child) for child in children if kind(child) == Kind.VARIABLE))
            case Kind.IF:
                return self._if(at, children)
            case Kind.FOR:
                return self._for(cursor, at, children)
            case Kind.WHILE | Kind.DO | Kind.SWITCH if kind(children[0]) == Kind.VARIABLE:
                self.refuse("a declaration in the condition of a loop or a `switch`")
            case Kind.WHILE:
                return tree.Loop(at, self.expression(children[0]), self.statement(children[1]))
            case Kind.DO:
                body = self.statement(children[0])
                return tree.Loop(at, self.expression(children[1]), body, test_first=False)
            case Kind.RANGE_FOR:
                return self._range_for(at, children)
            case Kind.SWITCH:
                return self._switch(at, *children)
            case Kind.BREAK | Kind.CONTINUE:
                return tree.Jump(at, "break" if kind(cursor) == Kind.BREAK else "continue")
            case Kind.RETURN:
                return tree.Return(at, self.expression(children[0]) if children else None)
            case Kind.CASE | Kind.DEFAULT:
                self.refuse("a `case` label inside another statement")
        return self.refuse(_REFUSED.get(kind(cursor), "this kind of statement"))

    def _declare(self, cursor: Cursor) -> Statement:
        variable = self.variable(cursor)
        return tree.Declare(variable.at, variable)

    def _if(self, at: Extent | None, children: list[Cursor]) -> Statement:
        declared = [children.pop(0)] if kind(children[0]) == Kind.VARIABLE else []
        has_setup = len(children) > 3 or not libclang.is_expression(children[0]) or self.ctype(children[0].type) != BOOL
        setup = [self.statement(children.pop(0))] if has_setup else []
        setup += map(self._declare, declared)
        condition, branches = self.expression(children[0]), children[1:]
        if isinstance(condition, tree.Constant):  # so that a branch which a template rules out may hold anything
            return tree.Block(at, (*setup, *map(self.statement, branches[:1] if condition.value else branches[1:])))
        yes, *no = map(self.statement, branches)
        return tree.Block(at, (*setup, tree.If(at, condition, yes, no[0] if no else None)))

    def _for(self, cursor: Cursor, at: Extent | None, children: list[Cursor]) -> Statement:
        *parts, body = children
        if any(kind(part) == Kind.VARIABLE for part in parts):
            self.refuse("a declaration in the condition of a loop")
        present = [bool(parts)] * 3
        if len(parts) in (1, 2):  # libclang leaves out a missing part, and does not say which
            loops = [each for each in libclang.descendants(self._inside[-1]) if kind(each) == Kind.FOR]
            headers = _for_headers(libclang.printed(self._inside[-1]))
            found = [header for loop, header in zip(loops, headers, strict=False) if loop.data[1] == cursor.data[1]]
            if len(headers) != len(loops) or sum(found[0]) != len(parts):
                self.refuse("this `for` with a missing part")
            present = found[0]
        start, test, step = (parts.pop(0) if there else None for there in present)
        setup = [self.statement(start)] if start else []
        condition, advance = (self.expression(part) if part else None for part in (test, step))
        return tree.Block(at, (*setup, tree.Loop(at, condition, self.statement(body), advance)))

    def range_of(self, sequence: tree.Expression) -> tuple[list[Statement], tree.Expression, tree.Expression]:
        """What must run first, a pointer to the first element, and how many there are."""
        if not isinstance(sequence.type, ArrayOf):
            self.refuse("a range `for` over anything but an array")
        start = tree.AddressOf(Pointer(sequence.type.item), None, sequence)
        return [], start, tree.Constant(INT, None, sequence.type.count or 0)

    def _range_for(self, at: Extent | None, children: list[Cursor]) -> Statement:
        declared, (setup, start, count) = children[0], self.range_of(self.expression(children[-2]))
        if kind(declared) != Kind.VARIABLE:
            self.refuse("this kind of range `for`")
        # The loop's variable is initialised from clang's hidden iterator, which we stand in for.
        hidden = next(each for each in libclang.descendants(declared) if each.spelling.startswith("__begin"))
        pointer = start.type
        iterator = tree.Variable("iterator", pointer, None, initial=start)
        self._variables[identity(hidden.referenced)] = iterator
        left = tree.Variable("left", INT, None, initial=count)
        more = tree.Convert(BOOL, None, tree.Increment(INT, None, "-", tree.Name(INT, None, left), postfix=True))
        step = tree.Increment(pointer, None, "+", tree.Name(pointer, None, iterator), postfix=False)
        body = tree.Block(at, (self._declare(declared), self.statement(children[-1])))
        setup += [tree.Declare(at, iterator), tree.Declare(at, left)]
        return tree.Block(at, (*setup, tree.Loop(at, more, body, step)))

    def _switch(self, at: Extent | None, subject: Cursor, body: Cursor) -> Statement:
        sections: list[tuple[list[int | None], list[Statement]]] = [([], [])]
        for child in body.get_children() if kind(body) == Kind.BLOCK else [body]:
            inner = child
            if kind(inner) in _LABELS:
                sections.append(([], []))
            while kind(inner) in _LABELS:
                *label, inner = inner.get_children()
                if len(label) > 1:
                    self.refuse("a range of `case` values")
                sections[-1][0].append(int(libclang.evaluate(label[0]) or 0) if label else None)
            sections[-1][1].append(self.statement(inner))
        blocks = tuple(tree.SwitchSection(tuple(labels), tree.Block(at, tuple(body))) for labels, body in sections)
        return tree.Switch(at, self.expression(subject), blocks)
