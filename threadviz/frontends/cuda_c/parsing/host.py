"""What host code has and a kernel has not: launches, `new`, `goto`, and containers."""

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import CHAR, INT, LONG, ULONG, VOID, ArrayOf, CType, Number, Pointer, Record
from threadviz.frontends.cuda_c.parsing import libclang
from threadviz.frontends.cuda_c.parsing.initializers import Items, converted
from threadviz.frontends.cuda_c.parsing.libclang import Cursor, Kind, Locator, Type, kind, operands
from threadviz.frontends.cuda_c.parsing.statements import Reader
from threadviz.frontends.cuda_c.parsing.text import code_only
from threadviz.frontends.cuda_c.tree import Expression, Extent, Statement

_TYPE_ARGUMENT, _NUMBER_ARGUMENT = 1, 4
_FUNCTION_TYPE, _VARIABLE_ARRAY = 111, 115  # clang's kinds of type
_IDLE = ("cudaEventDestroy", "cudaStreamDestroy")


def _label_of(goto: Cursor) -> str:
    return str(next(goto.get_children()).spelling)


def _varies(cursor: Cursor) -> bool:
    """Whether it is an array whose length is worked out as the program runs. We keep a pointer in its place."""
    return bool(cursor.type.get_canonical()._kind_id == _VARIABLE_ARRAY)


def _spelt(value: int, declared: Type) -> str:
    """A template's argument, as C would write it."""
    canonical = declared.get_canonical()
    if canonical.spelling == "bool":
        return "true" if value else "false"
    return f"({canonical.spelling}){value}" if kind(canonical.get_declaration()) == Kind.ENUM else str(value)


def _served(name: str, result: CType, at: Extent | None, *arguments: Expression) -> Expression:
    return tree.Call(result, at, tree.Function(name, result, "", (), None), arguments)


class HostReader(Reader):
    def __init__(self, locator: Locator, text: bytes) -> None:
        super().__init__(locator, text)
        self.launched: dict[str, None] = {}
        self._labels: list[str] = []  # those that a `goto` from here can reach

    def expression(self, cursor: Cursor) -> Expression:
        at = self.locate(cursor)
        if kind(cursor) == Kind.NEW:
            return self._new(cursor, at)
        if kind(cursor) == Kind.DELETE:
            return _served("delete", VOID, at, self.expression(operands(cursor)[0]))
        if kind(cursor) in (Kind.SIZEOF, Kind.UNARY) and (inner := operands(cursor)) and _varies(inner[0]):
            array = self.expression(inner[0])
            return array if kind(cursor) == Kind.UNARY else _served("__tv_sizeof", ULONG, at, array)
        if kind(cursor) == Kind.NAME and (named := cursor.referenced) is not None and kind(named) == Kind.FUNCTION:
            return self._pointer_to_kernel(named, at)
        if kind(cursor) == Kind.CALL and (callee := cursor.referenced) is not None:
            if Kind.GLOBAL_ATTRIBUTE in libclang.child_kinds(callee):
                return self._launch(cursor, callee, at)
            if kind(callee) in (Kind.CONSTRUCTOR, Kind.METHOD) and callee.is_default_method():
                self._check_copy(cursor)
        if kind(cursor) == Kind.IMPLICIT and "initializer_list<" in cursor.type.spelling and operands(cursor):
            (braces, *_), ctype = operands(cursor), self.ctype(cursor.type)
            if isinstance(items := self.ctype(braces.type), ArrayOf):
                start = tree.AddressOf(Pointer(items.item), None, self.expression(braces))
                return tree.Aggregate(ctype, at, ((0, start), (8, tree.Constant(ULONG, None, items.count or 0))))
        return super().expression(cursor)

    def ctype(self, declared: Type) -> CType:
        """A pointer to a function is taken for a plain one. Only a kernel can be pointed to, and not called so."""
        return VOID if declared.get_canonical()._kind_id == _FUNCTION_TYPE else super().ctype(declared)

    def _pointer_to_kernel(self, function: Cursor, at: Extent | None) -> Expression:
        """The kernel's name as a string, which is how the runtime's calls find the kernel."""
        if Kind.GLOBAL_ATTRIBUTE not in libclang.child_kinds(function):
            self.refuse("a pointer to a function")
        name = self._kernel_name(function)
        self.launched[name] = None
        return tree.StringLiteral(ArrayOf(CHAR, len(name.encode()) + 1), at, name.encode())

    def type_of(self, variable: Cursor) -> CType:
        if not _varies(variable):
            return super().type_of(variable)
        return Pointer(self.ctype(variable.type.get_canonical().get_array_element_type()))

    def _initialize(self, variable: tree.Variable, value: Cursor) -> None:
        if not _varies(value):
            super()._initialize(variable, value)

    def _declare(self, cursor: Cursor) -> Statement:
        variable = self.variable(cursor)
        if _varies(cursor):
            assert isinstance(variable.type, Pointer)
            item, lengths = variable.type.to, [each for each in operands(cursor) if not _varies(each)]
            if self._needs_values(item) or not lengths:
                self.refuse(f"values for `{variable.name}`, an array whose length is not constant")
            outermost = min(lengths, key=lambda each: each.extent.start.offset)
            size = tree.Constant(LONG, None, item.size)
            count = converted(self.expression(outermost), LONG)
            variable.initial = _served("__tv_stack", variable.type, variable.at, count, size)
        return super()._declare(cursor)

    def defaults(self, ctype: CType, offset: int = 0) -> Items:
        if isinstance(ctype, Record) and ctype.name.startswith("std::vector<"):  # an empty one is all zeros
            return [(offset + member.offset, tree.Constant(member.type, None, 0)) for member in ctype.fields]
        return super().defaults(ctype, offset)

    def _needs_values(self, item: CType) -> bool:
        line, defaults = self.line, self.defaults(item)
        self.line = line
        return bool(defaults)

    def _check_copy(self, call: Cursor) -> None:
        """The compiler's own copy is lowered as a copy of the bytes."""
        if list(call.get_arguments()) and self._copies_itself(ctype := self.ctype(call.type)):
            assert isinstance(ctype, Record)
            self.refuse(f"a copy of a `{ctype.name}`, which has a member such as a `std::vector`")

    def _copies_itself(self, ctype: CType) -> bool:
        if not isinstance(ctype, Record):
            return isinstance(ctype, ArrayOf) and self._copies_itself(ctype.item)
        parts = [member.type.item if isinstance(member.type, ArrayOf) else member.type for member in ctype.fields]
        constructors = (each for part in parts if isinstance(part, Record) for each in self._constructors(part))
        return any(each.is_copy_constructor() for each in constructors) or any(map(self._copies_itself, parts))

    @staticmethod
    def _would_run(destructor: Cursor) -> bool:
        """Destructors are not run, which is right only for those that would do nothing here."""
        bodies = (
            each for each in (destructor.get_definition() or destructor).get_children() if kind(each) == Kind.BLOCK
        )
        statements = (each for body in bodies for each in body.get_children())
        return any(kind(each) != Kind.CALL or each.spelling not in _IDLE for each in statements)

    def _launch(self, cursor: Cursor, kernel: Cursor, at: Extent | None) -> Expression:
        configure = operands(cursor)[1]
        shape = self._arguments(configure.referenced, self.function(configure.referenced), [*configure.get_arguments()])
        parameters = tuple(map(self.variable, kernel.get_arguments()))
        signature = tree.Function(kernel.spelling, VOID, "", parameters, None)
        arguments = self._arguments(kernel, signature, list(cursor.get_arguments()))
        self.locate(cursor)
        name = self._kernel_name(kernel)
        self.launched[name] = None
        return _served(f"<<<{name}", VOID, at, *shape, *arguments)

    def _kernel_name(self, kernel: Cursor) -> str:
        name, outer = kernel.spelling, kernel.semantic_parent
        while outer is not None:
            name = f"{outer.spelling}::{name}" if kind(outer) == Kind.NAMESPACE and outer.spelling else name
            outer = outer.semantic_parent
        if (template := libclang.template_of(kernel)) is None:
            return str(name)
        declared = [each for each in template.get_children() if kind(each) in libclang.TEMPLATE_PARAMETERS]
        arguments = []
        for position in range(kernel.get_num_template_arguments()):
            sort = libclang.template_argument_kind(kernel, position)
            if sort == _NUMBER_ARGUMENT:
                arguments.append(_spelt(kernel.get_template_argument_value(position), declared[position].type))
            elif sort == _TYPE_ARGUMENT and "(" not in (spelt := kernel.get_template_argument_type(position).spelling):
                arguments.append(spelt)
            else:
                self.refuse(f"a template argument of `{name}` that is neither a named type nor a whole number")
        return f"{name}<{', '.join(arguments)}>"

    def _new(self, cursor: Cursor, at: Extent | None) -> Expression:
        pointer, given = self.ctype(cursor.type), operands(cursor)
        assert isinstance(pointer, Pointer)
        spelt = code_only(self.text[at.start : at.end].decode(errors="replace")) if at else ""
        head, bracket, _ = spelt.partition("[")
        if not spelt.startswith("new") or spelt[3:].lstrip().startswith("("):
            self.refuse("`new` inside a macro, or with a placement")
        item = pointer.to
        count: Expression = tree.Constant(LONG, None, 1)
        several = bool(bracket) and "(" not in head and "{" not in head
        if several:
            if not given or kind(given[0]) == Kind.BRACES:
                self.refuse("`new[]` without a length")
            count = converted(self.expression(given.pop(0)), LONG)
            given = [each for each in given[-1:] if kind(each) in (Kind.BRACES, Kind.CALL)]
        size = tree.Constant(LONG, None, item.size)
        fresh = _served("new", pointer, at, count, size)  # all zeros
        if several:
            if self._needs_values(item) or (given and kind(given[0]) == Kind.BRACES and operands(given[0])):
                self.refuse("`new[]` with values or constructors for its elements")
            return fresh
        if not given or (isinstance(item, Number | Pointer) and spelt.replace(" ", "").endswith("()")):
            return fresh
        return self._initialized(fresh, self.initial(given[-1], item))

    @staticmethod
    def _initialized(fresh: Expression, value: Expression) -> Expression:
        if isinstance(value, tree.Aggregate) and not value.items:
            return fresh
        assignment = tree.Assign(value.type, fresh.at, "", tree.Dereference(value.type, fresh.at, fresh), value)
        return tree.AddressOf(fresh.type, fresh.at, assignment)

    def range_of(self, sequence: Expression) -> tuple[list[Statement], Expression, Expression]:
        record = sequence.type
        if not (isinstance(record, Record) and record.name.startswith(("std::vector<", "std::initializer_list<"))):
            return super().range_of(sequence)
        held = tree.Variable("range", record, None, reference="const", initial=sequence)
        start, count = (tree.Member(f.type, None, tree.Name(record, None, held), f.offset) for f in record.fields[:2])
        return [tree.Declare(None, held)], start, tree.Convert(INT, None, count)

    def statements(self, cursors: list[Cursor]) -> tuple[Statement, ...]:
        """A `goto` may leave any statement for a label further on in a block around it."""
        labels = [position for position, cursor in enumerate(cursors) if kind(cursor) == Kind.LABEL]
        if not labels:
            return super().statements(cursors)
        label = cursors[labels[-1]].spelling
        self._labels.append(label)
        before = tree.Block(None, self.statements(cursors[: labels[-1]]))
        self._labels.pop()
        return (tree.Skippable(None, label, before), *super().statements(cursors[labels[-1] :]))

    def statement(self, cursor: Cursor) -> Statement:
        if kind(cursor) != Kind.GOTO:
            return super().statement(cursor)
        at = self.locate(cursor)
        if _label_of(cursor) not in self._labels:
            self.refuse("a `goto` that jumps back, or into another statement")
        return tree.Goto(at, _label_of(cursor))

    def function(self, cursor: Cursor) -> tree.Function:
        outer, self._labels = self._labels, []
        try:
            return super().function(cursor)
        finally:
            self._labels = outer
